//! Turning hand edits into a commit, and pushing it.

use serde_json::Value;

use super::apply::Run;
use super::inspect::{self, At, Inspection};
use super::session::Session;
use super::{blocking, manifests, pause};
use crate::model::diff::{Change, Class};
use crate::model::error::{Error, Kind, Result};
use crate::model::hold::{Hold, Pushed};
use crate::model::journal::Event;
use crate::model::object::AppId;
use crate::model::plan::{Commit, Plan, Step, Verb};
use crate::model::text::{self, count, short_sha};
use crate::source::capture;

/// How often a push is tried again when someone else pushed first.
const RACES: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub message: Option<String>,
}

pub async fn plan(session: &Session, object: &Value, request: &Request) -> Result<Plan> {
    let seen = inspect::inspect(session, object, At::Latest).await?;
    let mut plan = Plan::new(Verb::Capture, &session.cluster.context, std::slice::from_ref(&seen.app));
    if seen.diff.hand_edits().next().is_none() {
        seen.refuse_loss(session, Vec::new(), "release")?;
        plan.notes.push(format!("{} has no hand edit that Git lacks.", seen.app.name()));
    }
    add_steps(session, &mut plan, &seen, request).await?;
    Ok(plan)
}

pub(super) async fn add_steps(session: &Session, plan: &mut Plan, seen: &Inspection, request: &Request) -> Result<()> {
    let edits: Vec<Change> = seen.diff.hand_edits().cloned().collect();
    if edits.is_empty() {
        return Ok(());
    }
    let message = match request.message.as_deref().map(str::trim) {
        Some("") => return Err(Error::failed("the commit message is empty").hint("leave out -m to have one written")),
        Some(message) => message.to_owned(),
        None => default_message(seen, &edits),
    };
    for conflict in edits.iter().filter(|edit| edit.class == Class::Conflict) {
        plan.warn(format!("This overrides a newer value in Git: {}", conflict.summary()));
    }
    seen.diff.doubts.iter().for_each(|doubt| plan.warn(format!("There may be more to capture: {}", doubt.why)));
    let commit = build(session, seen, edits, message).await?;
    plan.notes.push("Rendered: it gives the live values, and changes nothing else.".into());
    plan.steps.push(Step::Push { app: seen.app.id(), commit: Box::new(commit) });
    Ok(())
}

async fn build(session: &Session, seen: &Inspection, edits: Vec<Change>, message: String) -> Result<Commit> {
    let heads = seen.heads.clone().map_err(|error| stay_held(&seen.app.name(), error))?;
    let checkout = manifests::checkout(session, &seen.app, &seen.diff.revisions, true).await?;
    let (proposal, edits) = blocking(move || (capture::propose(&checkout, &edits), edits)).await;
    let proposal = proposal.map_err(|error| match error.hint {
        Some(_) => error,
        None => error
            .details(seen.app.comparison_error())
            .hint(format!("change it in Git by hand, then run `synchold finish {}`", seen.app.name())),
    })?;
    let source = &seen.app.sources()[proposal.source];
    let head = heads[proposal.source].clone().and_then(|head| Some((head.branch?, head.commit)));
    let (branch, parent) = head.ok_or_else(|| {
        Error::refused(format!("{} is pinned to {}, which no push can change", seen.app.name(), source.target_revision))
            .hint("commit the fix on top of that revision, tag it, and point targetRevision at the new tag")
    })?;
    Ok(Commit {
        source: proposal.source,
        repo: source.repo_url.clone(),
        branch,
        parent,
        message,
        files: proposal.files,
        edits,
    })
}

fn stay_held(name: &str, error: Error) -> Error {
    let wait = format!("`synchold extend {name} --for 30m --reason TEXT` buys time");
    error.hint(format!("the fix and any hold are as they were. Put that right, then `synchold finish {name}`; {wait}"))
}

fn default_message(seen: &Inspection, edits: &[Change]) -> String {
    let hold = seen.app.metadata.hold().ok().flatten();
    let what =
        hold.as_ref().map_or_else(|| format!("keep {}", count(edits.len(), "live change")), |hold| hold.reason.clone());
    let subject = text::shorten(&format!("{}: {what}", seen.app.metadata.name), 72);
    let mut lines = vec![subject, String::new()];
    lines.extend(edits.iter().map(Change::summary));
    if let Some(Hold { owner, ticket, .. }) = hold {
        lines.extend([String::new(), format!("Held-by: {owner}")]);
        lines.extend(ticket.map(|ticket| format!("Ticket: {ticket}")));
    }
    lines.iter().map(|line| text::clean(line)).collect::<Vec<_>>().join("\n")
}

pub(super) async fn push(run: &Run<'_>, app: &AppId, planned: &Commit) -> Result<()> {
    let session = run.session;
    let repo = session.git.repo(&planned.repo)?;
    let mut commit = planned.clone();
    let mut races = 0;
    let sha = loop {
        let sha = repo.commit(&commit.parent, &commit.files, &text::hide_passwords(&commit.message)).await?;
        match repo.push(&sha, &commit.branch).await {
            Ok(()) => break sha,
            Err(error) if error.kind == Kind::Conflict && races < RACES => {
                races += 1;
                run.waiting("someone pushed first; proving the commit again on top of theirs".into());
                commit = rebase(session, app, &commit).await?;
            }
            Err(error) => return Err(stay_held(&app.name, error)),
        }
    };
    run.note(
        Event::Captured,
        app,
        format!("pushed {} to {}", short_sha(&sha), commit.branch),
        commit.edits.iter().map(Change::summary),
    );
    let planned_revisions = run.plan.steps.iter().find_map(|step| match step {
        Step::Sync(sync) => Some(&sync.revisions),
        _ => None,
    });
    let moved = |revision: &String| if *revision == planned.parent { sha.clone() } else { revision.clone() };
    run.outcome().revisions = planned_revisions.map(|revisions| revisions.iter().map(moved).collect());
    run.outcome().commit = Some(sha.clone());
    if let Ok(Some(hold)) = Hold::of(&session.cluster.get(&app.into()).await?) {
        let pushed = Pushed { commit: sha, source: commit.source };
        // The push stands, whatever became of the hold meanwhile.
        let noted = pause::edit_record(run, app, &hold.id, |_, hold| hold.pushed = Some(pushed.clone())).await;
        noted
            .err()
            .into_iter()
            .for_each(|error| run.warn(format!("The hold does not record the commit: {}", error.cause)));
    }
    Ok(())
}

/// The same commit on the branch's new head, unless the newer commits change this Application: nobody has seen those.
async fn rebase(session: &Session, app: &AppId, stale: &Commit) -> Result<Commit> {
    let seen = inspect::inspect(session, &session.cluster.get(&app.into()).await?, At::Latest).await?;
    let mut old = seen.diff.revisions.clone();
    let new = old.get(stale.source).cloned().unwrap_or_default();
    old.iter_mut().filter(|revision| **revision == new).for_each(|revision| revision.clone_from(&stale.parent));
    if manifests::at(session, &seen.app, &old, true).await?.objects != seen.manifests.target {
        return Err(Error::refused(format!("someone pushed a change to {} just now", app.name))
            .hint("nothing was pushed; run the command again to see the new plan"));
    }
    build(session, &seen, stale.edits.clone(), stale.message.clone()).await
}
