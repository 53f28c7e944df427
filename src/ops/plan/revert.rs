//! Taking a bad commit back with a new one.

use serde::Serialize;

use super::commit;
use crate::base::{Result, add_once, is_sha, short_sha};
use crate::git::Logged;
use crate::model::App;
use crate::ops::apply::{Plan, RefreshStep, Verb};
use crate::ops::evidence::{At, inspect, manifests, proposals, trial};
use crate::ops::session::Session;
use crate::source::proposal;
use crate::source::workspace::Checkout;

const OFFERED: usize = 15;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Choice {
    #[serde(flatten)]
    pub logged: Logged,
    /// Argo CD's history has a sync to it.
    pub deployed: bool,
}

/// The newest commits that touch what the Application is rendered from.
pub async fn choices(session: &Session, app: &App) -> Result<Vec<Choice>> {
    let revisions = manifests::revisions_at(app, &manifests::heads(session, app).await?);
    let mut choices = Vec::new();
    for (index, _) in app.sources().iter().enumerate().filter(|(_, source)| source.is_git()) {
        for logged in manifests::log(session, app, &revisions, index, None, OFFERED).await? {
            let deployed = app.status.history.iter().any(|sync| sync.revisions().contains(&logged.commit));
            add_once(&mut choices, Choice { logged, deployed });
        }
    }
    choices.sort_by_key(|choice| std::cmp::Reverse(choice.logged.at));
    Ok(choices)
}

/// `revision` may be abbreviated.
pub async fn plan(session: &Session, app: &App, revision: &str, request: &commit::Request) -> Result<Plan> {
    let seen = inspect::inspect(session, app, At::Latest).await;
    let (app, name) = (&seen.app, seen.app.name());
    seen.refuse_auto_sync_over(seen.diff.hand_edits())?;
    let (wanted, hint) = (revision.to_owned(), format!("`synchold revert {name}` lists the commits"));
    let propose = move |checkout: &Checkout, others: &[App]| {
        let mut repos = checkout.repos.iter().zip(&checkout.revisions).enumerate();
        let found = repos.find_map(|(index, (repo, tip))| {
            let commit = repo
                .as_ref()?
                .expand(&wanted)
                .filter(|commit| is_sha(tip) && repo.iter().any(|repo| repo.contains(tip, commit) == Ok(true)))?;
            Some((index, repo.as_ref()?, tip, commit))
        });
        let (index, repo, tip, commit) =
            found.ok_or_else(|| failed!("the branch has no commit {wanted}").hint(&hint))?;
        let files = repo.reverted(tip, &commit)?;
        if files.is_empty() {
            return Err(refused!("{} is already reverted", short_sha(&commit)).hint(&hint));
        }
        Ok((proposal::of_files(checkout, index, &files, others)?, repo.describe(&commit)?))
    };
    let (mut proposal, bad) = proposals::with_files(session, &seen, propose).await?;
    trial::rehearse(session, &seen, &mut proposal).await?;
    let mut plan = Plan::new(Verb::Revert, session.context(), [app]);
    let message = format!("Revert \"{}\"\n\nThis reverts commit {}.", bad.subject, bad.commit);
    request.add_push(&mut plan, &seen, proposal, message, Vec::new())?;
    if app.policy().auto_sync && !request.pr {
        plan.add(RefreshStep { app: app.id(), hard: false })
    } else {
        plan.notes.push(format!("Once it is on the branch, `synchold finish {name}` deploys it."))
    }
    Ok(plan)
}
