//! Taking a bad commit back with a new one.

use serde::Serialize;

use super::{commit, delivery};
use crate::base::{Result, add_once, is_sha, short_sha};
use crate::git::Logged;
use crate::model::App;
use crate::ops::apply::{Plan, RefreshStep, SyncStep, Verb};
use crate::ops::evidence::{At, Base, Chain, inspect, manifests};
use crate::ops::session::Session;
use crate::source::others::Others;
use crate::source::workspace::Checkout;
use crate::source::{impact, proposal};

const OFFERED: usize = 15;
/// Of the commits that touch its files.
const RENDERED: usize = 60;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Choice {
    #[serde(flatten)]
    pub logged: Logged,
    /// Argo CD's history has a sync to it.
    pub deployed: bool,
}

/// The newest commits that changed what the Application is rendered to.
pub async fn choices(session: &Session, app: &App) -> Result<Vec<Choice>> {
    let (Base { app, revisions, .. }, mut choices) = (Base::latest(session, app.clone().dry()).await?, Vec::new());
    for (index, _) in app.sources().iter().enumerate().filter(|(_, source)| source.is_git()) {
        let touching = manifests::log(session, &app, &revisions, index, None, RENDERED).await?;
        let sift = move |checkout: Checkout| Ok(impact::changing(&checkout, index, &touching, OFFERED));
        for logged in manifests::with_checkout(session, &app, &revisions, true, sift).await? {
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
    let propose = move |checkout: &Checkout, others: &Others| {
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
    let base = Base::written(session, &seen).await?;
    let others = base.others(session).await?;
    let (proposal, bad) = base.with_files(session, &others, propose).await?;
    let proved = Chain::prove(session, &seen, &base, others, proposal, None).await?;
    let mut plan = Plan::new(Verb::Revert, session.context(), [app]);
    let message = format!("Revert \"{}\"\n\nThis reverts commit {}.", bad.subject, bad.commit);
    request.add_push(&mut plan, &seen, proved, message, Vec::new())?;
    let (deploys, prune) = (app.policy().auto_sync && !request.pr, app.policy().prune);
    if deploys && !plan.followers.is_empty() && app.spec.source_hydrator.is_none() {
        let revisions = seen.diff.revisions.clone();
        plan.add(SyncStep { app: app.id(), revisions, after_push: true, prune, resources: Vec::new(), discard: false });
        delivery::add_followers(&mut plan, request.allow_unhealthy);
    } else if deploys {
        plan.add(RefreshStep { app: app.id(), hard: false })
    } else {
        plan.notes.push(format!("Once it is on the branch, `synchold finish {name}` deploys it."))
    }
    Ok(plan)
}
