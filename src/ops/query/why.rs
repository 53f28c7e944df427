//! Why an Application is unwell: its worst Pods, and the last commit that changed it.

use std::time::Duration;

use crate::base::{ago, json, short_sha};
use crate::git::Logged;
use crate::model::{App, Trouble};
use crate::ops::Session;
use crate::ops::evidence::{history, manifests, resources};

const GIT_PATIENCE: Duration = Duration::from_secs(3);

pub async fn read(session: &Session, app: &App) -> Trouble {
    let mut trouble = pods(session, app).await;
    if !trouble.causes.is_empty() {
        trouble.last_change = last_change(session, app).await.map(|commit| told(session, &commit));
    }
    trouble
}

/// Without the commit, which may take a clone.
pub async fn pods(session: &Session, app: &App) -> Trouble {
    Trouble::of(&resources::read(session, app).await, session.now())
}

pub fn told(session: &Session, commit: &Logged) -> String {
    format!("{} \"{}\", {}", short_sha(&commit.commit), commit.subject, ago(commit.at, session.now()))
}

/// Of those that are deployed, the newest that touches its files. If Git does not answer, the deployed one, from Argo CD.
pub async fn last_change(session: &Session, app: &App) -> Option<Logged> {
    let revisions = Some(app.synced_revisions()).filter(|synced| !synced.is_empty()).unwrap_or_else(|| app.revisions());
    let from_git = async {
        let mut found = Vec::new();
        for (n, (source, revision)) in
            app.sources().iter().zip(&revisions).enumerate().filter(|(_, (source, _))| source.is_git())
        {
            history::describe(session, source, revision, true).await.ok()?;
            found.extend(manifests::log(session, app, &revisions, n, None, 1).await.ok()?);
        }
        found.into_iter().max_by_key(|commit| commit.at)
    };
    if let Ok(Some(commit)) = tokio::time::timeout(GIT_PATIENCE, Box::pin(from_git)).await {
        return Some(commit);
    }
    let commit = revisions.into_iter().next().filter(|revision| crate::base::is_sha(revision))?;
    let told = session.argo.clone().ok()??.get(app, &format!("/revisions/{commit}/metadata"), &[]).await.ok()?;
    let subject = json::text(&told, "/message").lines().next()?.into();
    Some(Logged {
        commit,
        author: json::text(&told, "/author").into(),
        subject,
        at: json::text(&told, "/date").parse().ok()?,
    })
}
