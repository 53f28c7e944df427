//! An Application's syncs, with the commits that they deployed.

use std::time::Duration;

use jiff::Timestamp;

use crate::base::{Result, short_sha};
use crate::git::Logged;
use crate::model::{App, Operation, Source};
use crate::ops::session::Session;

/// The history is worth showing without its subjects.
const GIT_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// Newest first. Self-heals and syncs of chosen resources leave no entry.
    pub syncs: Vec<Synced>,
    /// Why commits are not described.
    pub gaps: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Synced {
    pub id: u64,
    pub at: Option<Timestamp>,
    pub trigger: String,
    /// One for each source.
    pub revisions: Vec<Revision>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    pub revision: String,
    /// `None` for a chart, or if Git does not have it.
    pub commit: Option<Logged>,
}

impl Revision {
    pub fn line(&self) -> String {
        let short = short_sha(&self.revision);
        self.commit.as_ref().map_or(short.into(), |commit| format!("{short} {} ({})", commit.subject, commit.author))
    }
}

pub async fn read(session: &Session, app: &App) -> History {
    let mut history = History::default();
    for deployed in app.status.history.iter().rev() {
        let mut revisions = Vec::new();
        for (index, revision) in deployed.revisions().into_iter().enumerate() {
            let commit = match app.sources().get(index).filter(|source| source.is_git()) {
                // After one failure, only what the clone already has is used.
                Some(source) => describe(session, source, &revision, history.gaps.is_empty())
                    .await
                    .map_err(|error| history.gaps.extend(history.gaps.is_empty().then(|| error.summary())))
                    .ok(),
                None => None,
            };
            revisions.push(Revision { revision, commit });
        }
        let trigger = Operation { initiated_by: deployed.initiated_by.clone(), ..Operation::default() }.trigger();
        history.syncs.push(Synced { id: deployed.id, at: deployed.deployed_at, trigger, revisions });
    }
    history
}

pub async fn describe(session: &Session, source: &Source, revision: &str, fetch: bool) -> Result<Logged> {
    let repo = session.git.repo(&source.repo_url)?;
    if fetch {
        let fetched = tokio::time::timeout(GIT_PATIENCE, repo.fetch(revision)).await;
        fetched.map_err(|_| failed!("Git has not answered in {} s", GIT_PATIENCE.as_secs()))??;
    }
    repo.describe(revision)
}
