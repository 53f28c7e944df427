//! Planning the commit that gives Git the hand edits.

use serde_json::Value;

use super::{commit, discard};
use crate::base::{Error, Result, count, text};
use crate::model::argo::App;
use crate::model::diff::{Change, Class, Diff, Origin, app_diff, made};
use crate::model::hold::{Hold, Mark, RESPECT_IGNORES};
use crate::model::k8s::Objects;
use crate::ops::apply::{Plan, Step, Verb};
use crate::ops::evidence::inspect::{self, At, Inspection};
use crate::ops::evidence::made_scan as objects_made;
use crate::ops::evidence::rollback::Rollback;
use crate::ops::session::Session;
use crate::source::capture;
use crate::source::proposal::{Files, Proposal};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub commit: commit::Request,
    /// Only the edits whose `Kind/name path` has one of these in it.
    pub only: Vec<String>,
    pub skip: Vec<String>,
    /// Exactly these edits, as chosen from a diff.
    pub chosen: Option<Vec<Change>>,
    /// The file to write to, from the top of the repository.
    pub file: Option<String>,
}

impl Request {
    /// The changes to commit, and the hand edits that this request leaves out, as temporary.
    pub fn choose(&self, diff: &Diff) -> Result<(Vec<Change>, Vec<Change>)> {
        let named = |names: &[String], change: &Change| names.iter().any(|typed| change.is_named(typed));
        let all: Vec<&Change> =
            diff.changes.iter().filter(|change| change.is_hand_edit() || change.class == Class::Unsure).collect();
        let picks = !self.only.is_empty() || self.chosen.is_some();
        let is_picked = |change: &Change| {
            named(&self.only, change) || self.chosen.iter().flatten().any(|other| other.same_edit(change))
        };
        let by_default = |change: &Change| {
            change.is_hand_edit() && (change.mark == Some(Mark::Keep) || change.mark.is_none() && !change.is_made())
        };
        let takes =
            |change: &&Change| !named(&self.skip, change) && if picks { is_picked(change) } else { by_default(change) };
        let mut edits: Vec<Change> = all.iter().copied().filter(takes).cloned().collect();
        let objects = all
            .iter()
            .filter(|change| change.is_made() && change.mark.is_none() && !takes(change) && !named(&self.skip, change));
        let objects: Vec<_> = objects.filter_map(|change| Some((&change.resource, change.live.as_ref()?))).collect();
        let needed = made::needed(&objects, &edits);
        edits.extend(
            all.iter()
                .filter(|change| change.is_made() && needed.contains(&&change.resource) && !change.resource.is_secret())
                .map(|&change| change.clone()),
        );
        if let Some(unknown) = self
            .only
            .iter()
            .filter(|_| edits.is_empty())
            .find(|typed| !all.is_empty() && !all.iter().any(|change| change.is_named(typed)))
        {
            return Err(Error::failed(format!("no hand edit has `{unknown}` in its name"))
                .details(all.iter().map(|change| change.summary()))
                .hint("match a part of one of these"));
        }
        let is_left = |change: &&&Change| {
            (by_default(change) || change.mark.is_none() && named(&self.skip, change)) && !edits.contains(change)
        };
        let left = all.iter().filter(is_left).map(|change| change.with_mark(Mark::Temporary)).collect();
        Ok((edits, left))
    }
}

pub async fn plan(session: &Session, object: &Value, request: &Request) -> Result<Plan> {
    let seen = objects_made::with(session, &App::read(object)?, inspect::inspect(session, object, At::Latest)).await?;
    let mut plan = Plan::new(Verb::Capture, &session.cluster.context, std::slice::from_ref(&seen.app));
    if seen.diff.hand_edits().next().is_none() {
        seen.refuse_loss(session, Vec::new(), "release")?;
    }
    add_steps(session, &mut plan, &seen, request, None).await?;
    if plan.steps.is_empty() {
        seen.refuse_loss_of(session, seen.diff.hand_edits().filter(|edit| !edit.is_hand_edit()).collect(), "release")?;
        plan.notes.push(format!("{} has no hand edit to commit.", seen.app.name()));
        plan.notes.extend(seen.diff.hand_edits().map(Change::marked));
    }
    Ok(plan)
}

/// With `rollback`, the commit also takes the bad commits back.
pub async fn add_steps(
    session: &Session,
    plan: &mut Plan,
    seen: &Inspection,
    request: &Request,
    rollback: Option<&Rollback>,
) -> Result<()> {
    let (edits, left) = request.choose(&seen.diff)?;
    let uncommitted = || seen.diff.hand_edits().filter(|edit| !edits.contains(edit) && edit.mark != Some(Mark::Drop));
    for edit in uncommitted() {
        plan.warn(format!("This stays uncommitted, and blocks the release: {}", edit.summary()));
    }
    for change in seen.diff.unsure().filter(|change| !edits.contains(change)) {
        let how = if change.resource.is_secret() {
            String::new()
        } else {
            format!(". `synchold mark {} keep {}` has it committed", seen.app.name(), change.typed())
        };
        plan.warn(format!("This stays in the cluster, and out of Git: {}{how}", change.summary()));
    }
    if !left.is_empty() && seen.app.metadata.hold()?.is_some() {
        plan.steps.push(Step::Mark { app: seen.app.id(), edits: left });
    }
    if edits.is_empty() && rollback.is_none() {
        return Ok(());
    }
    seen.refuse_auto_sync_over(session, uncommitted())?;
    for conflict in edits.iter().filter(|edit| edit.class == Class::Conflict && !edit.stranded) {
        plan.warn(format!("This overrides a newer value in Git: {}", conflict.summary()));
    }
    seen.diff.doubts.iter().for_each(|doubt| plan.warn(format!("There may be more to capture: {}", doubt.why)));
    let (mut message, mut revert) = (default_message(seen, &edits), None);
    if let Some(rollback) = rollback {
        let [good, bad] = [&rollback.good, &rollback.bad].map(|revisions| text::short_revisions(revisions));
        revert = Some(rollback.revert(session, seen).await?);
        message = message.replacen("\n\n", &format!("\n\nRevert to {good}, as it was rolled back from {bad}.\n"), 1);
        plan.notes.push(format!("It was rolled back from {bad} to {good}. The commit takes that back in Git too."));
    }
    let proposal = propose(session, seen, &edits, request.file.clone(), revert).await;
    let proposal = proposal.map_err(|error| keep_edits(session, seen, error))?;
    // A push that loses a race proves the edits again, and would leave the revert out.
    let proved = if rollback.is_some() { Vec::new() } else { edits };
    commit::add_steps(session, plan, seen, proposal, &request.commit, message, proved).await
}

/// With Git out of reach there is no commit to keep, so the edits themselves are saved.
pub fn keep_edits(session: &Session, seen: &Inspection, error: Error) -> Error {
    let edits: Vec<Change> = seen.diff.hand_edits().cloned().collect();
    let saved = (seen.heads.is_err() && !edits.is_empty() && session.may_write().is_ok())
        .then(|| discard::save(session, "kept", &seen.app.id(), &edits).ok());
    error.details(saved.flatten().map(|folder| format!("the hand edits are kept as patches in {}", folder.display())))
}

pub async fn propose(
    session: &Session,
    seen: &Inspection,
    edits: &[Change],
    file: Option<String>,
    first: Option<(usize, Files)>,
) -> Result<Proposal> {
    let name = seen.app.name();
    let held = seen.app.metadata.hold()?.is_some();
    if let Some(secret) = edits.iter().find(|edit| edit.is_confidential()) {
        let rest = if held {
            format!("; `synchold finish {name} --skip {}` commits the rest, and keeps it live", secret.typed())
        } else {
            String::new()
        };
        return Err(Error::refused(format!("cannot capture {}", secret.summary()))
            .details(["it has a secret, and none is ever committed"])
            .hint(format!("put the value where your secrets are kept, and refer to it there{rest}")));
    }
    let asked = capture::Request { edits: edits.to_vec(), file, first, argos: argos_rendering(seen) };
    let proposal =
        commit::with_files(session, seen, move |checkout, others| capture::propose(checkout, &asked, others)).await;
    proposal.map_err(|error| match error.hint {
        Some(_) => error,
        None => {
            let failed = edits.iter().find(|edit| error.cause.contains(&edit.summary())).filter(|_| edits.len() > 1);
            let others =
                failed.map(|edit| format!("; `synchold capture {name} --skip {}` commits the others", edit.typed()));
            let hint = format!(
                "make that change in Git by hand, then run `synchold finish {name}`{}",
                others.unwrap_or_default()
            );
            error.details(seen.app.comparison_error()).hint(hint)
        }
    })
}

/// What Argo CD is known to make of these revisions.
fn argos_rendering(seen: &Inspection) -> Objects {
    let app = &seen.app;
    if seen.manifests.origin == Origin::Api {
        return (*seen.manifests.target).clone();
    }
    // Under RespectIgnoreDifferences, last-applied has live values too.
    let is_current = seen.diff.revisions == app.synced_revisions()
        && app.earlier_sources().is_none()
        && !app.has_sync_option(RESPECT_IGNORES);
    let applied =
        seen.live.objects.iter().filter_map(|(key, live)| Some((key.clone(), app_diff::applied_by_argo(live)?)));
    applied
        .filter(|_| {
            is_current
                && app
                    .status
                    .operation_state
                    .as_ref()
                    .is_some_and(|last| last.succeeded() && last.sync_result.revisions() == seen.diff.revisions)
        })
        .collect()
}

pub fn default_message(seen: &Inspection, edits: &[Change]) -> String {
    let hold = seen.app.metadata.hold().ok().flatten();
    let what = match (&hold, edits) {
        (Some(hold), _) => hold.reason.clone(),
        (None, [edit]) => format!("{} {}", edit.path.short(), edit.values()),
        (None, []) => "take back what was rolled back".into(),
        (None, _) => format!("keep {}", count(edits.len(), "live change")),
    };
    let mut lines =
        vec![text::shorten(&text::clean(&format!("{}: {what}", seen.app.metadata.name)), 72), String::new()];
    lines.extend(edits.iter().map(Change::summary));
    if let Some(Hold { owner, ticket, .. }) = hold {
        lines.extend([String::new(), format!("Held-by: {owner}")]);
        lines.extend(ticket.map(|ticket| format!("Ticket: {ticket}")));
    }
    lines.iter().map(|line| text::clean(line)).collect::<Vec<_>>().join("\n")
}
