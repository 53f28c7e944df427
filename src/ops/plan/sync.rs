//! Syncing to the newest commit or a given one.

use super::{delivery, discard};
use crate::base::{Error, Result, is_sha, short_revisions, unique};
use crate::model::{Key, Stored, app_diff};
use crate::ops::apply::{Plan, Verb};
use crate::ops::evidence::{At, Incident, Inspection, inspect, refresh};
use crate::ops::session::Session;

const SHOWN_RESOURCES: usize = 12;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub revision: Option<String>,
    pub prune: bool,
    pub discard: bool,
    /// Empty for all.
    pub resources: Vec<Key>,
}

/// `names` are more resources, each as `Kind/name` or `namespace/Kind/name`.
pub async fn plan(session: &Session, app: &Stored, request: &Request, names: &[String]) -> Result<Plan> {
    let app = refresh::after_short_sync(session, app).await?;
    let mut seen = inspect::for_writing(session, &app).await;
    if let Some(revision) = &request.revision {
        let revisions = resolve(session, &seen, revision).await?;
        if revisions != seen.diff.revisions && seen.app.policy().auto_sync {
            let cause = format!("auto-sync would take {} straight back from {revision}", app.name());
            return Err(Error::refused(cause).hint("hold it first, or commit a revert"));
        }
        seen = inspect::inspect(session, &app, At::Exactly(revisions)).await;
    }
    let named = names.iter().map(|name| named(&seen, name)).collect::<Result<Vec<_>>>()?;
    let request = Request { resources: unique([request.resources.clone(), named].concat()), ..request.clone() };
    decide(session.context(), &Incident::before_sync(session, seen).await, &request)
}

pub fn decide(context: &str, incident: &Incident, request: &Request) -> Result<Plan> {
    let (seen, only) = (&incident.seen, &request.resources);
    let mut plan = Plan::new(Verb::Sync, context, [&seen.app]);
    // A sync of chosen resources must not cost the others their hand edits.
    if !only.is_empty() {
        let others: Vec<_> = seen.diff.hand_edits().filter(|edit| !only.contains(&edit.resource)).collect();
        if request.discard && !others.is_empty() {
            return Err(refused!("--discard would also undo hand edits of resources that were not chosen")
                .details(others.iter().map(|edit| edit.summary()))
                .hint("choose those too, or capture them first"));
        }
        if delivery::wakes_auto_sync(seen, others)? {
            plan.warn("Auto-sync is on, so the other resources are synced too.".into());
        }
    }
    if request.discard {
        discard::add_steps(&mut plan, seen, true, false);
    } else {
        seen.refuse_loss(seen.overwritten(only), "sync")?;
    }
    if let Some(rollback) = &incident.rollback {
        plan.warn(format!("This deploys again what was rolled back: {}.", short_revisions(&rollback.bad)));
    }
    delivery::add_sync(&mut plan, incident, request.prune, only, request.discard).map(|()| plan)
}

fn named(seen: &Inspection, typed: &str) -> Result<Key> {
    let all = app_diff::resources(&seen.app, &seen.manifests.target);
    let full = |key: &Key| format!("{}/{key}", key.namespace);
    let is_it = |key: &&Key| [key.to_string(), full(key)].iter().any(|name| name.eq_ignore_ascii_case(typed));
    match all.keys().filter(is_it).collect::<Vec<_>>()[..] {
        [key] => Ok(key.clone()),
        [] => Err(failed!("{} has no resource {typed}", seen.app.name())
            .details(all.keys().take(SHOWN_RESOURCES))
            .hint("name one as Kind/name")),
        ref many => Err(failed!("{} has more than one {typed}", seen.app.name())
            .details(many.iter().map(|key| full(key)))
            .hint("name one as namespace/Kind/name")),
    }
}

/// The revisions with `wanted`, which may be abbreviated, for the sources whose repository has it.
async fn resolve(session: &Session, seen: &Inspection, wanted: &str) -> Result<Vec<String>> {
    let mut revisions = seen.diff.revisions.clone();
    let mut found = false;
    for (source, revision) in seen.app.sources().iter().zip(&mut revisions).filter(|(source, _)| source.is_git()) {
        let repo = session.git.repo(&source.repo_url)?;
        let fetched = repo.fetch(if is_sha(wanted) { wanted } else { revision }).await;
        // With no access to Git from here, a full SHA is left for Argo CD to find.
        let trusted =
            (is_sha(wanted) && seen.heads.is_err() && seen.app.sources().len() == 1).then(|| wanted.to_owned());
        if let Some(commit) = fetched.ok().and_then(|()| repo.expand(wanted)).or(trusted) {
            (*revision, found) = (commit, true);
        }
    }
    if found {
        Ok(revisions)
    } else {
        Err(failed!("the repository of {} has no commit {wanted}", seen.app.name())
            .hint("pass the SHA of a pushed commit"))
    }
}
