//! Planning the commit that gives Git the hand edits.

use super::commit;
use crate::base::{Result, count, text};
use crate::model::{App, Change, Class, Diff, Hold, Mark, Proved, made};
use crate::ops::apply::{MarkStep, Plan, Step, Verb};
use crate::ops::evidence::{At, Inspection, Rollback, inspect, made_scan, proposals, review};
use crate::ops::session::Session;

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
        if edits.is_empty()
            && !all.is_empty()
            && let Some(unknown) = self.only.iter().find(|typed| !all.iter().any(|change| change.is_named(typed)))
        {
            return Err(failed!("no hand edit has `{unknown}` in its name")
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

pub async fn plan(session: &Session, app: &App, request: &Request) -> Result<Plan> {
    let seen = made_scan::with(session, app, inspect::inspect(session, app, At::Latest)).await;
    let mut plan = Plan::new(Verb::Capture, session.context(), [&seen.app]);
    if seen.diff.hand_edits().next().is_none() {
        seen.refuse_loss(Vec::new(), "release")?;
    }
    let proved = prove(session, &seen, request, None).await?;
    let has_edits = proved.is_some();
    add_steps(&mut plan, &seen, request, None, proved)?;
    // To wait for a merge is the business of `finish`.
    if let Some(waits) = plan.steps.iter().position(|step| matches!(step, Step::AwaitMerge(_))) {
        plan.steps.truncate(waits);
    }
    if plan.steps.is_empty() && !has_edits {
        seen.refuse_loss_of(seen.diff.hand_edits().filter(|edit| !edit.is_hand_edit()).collect(), "release")?;
        plan.notes.push(format!("{} has no hand edit to commit.", seen.app.name()));
        plan.notes.extend(seen.diff.hand_edits().map(Change::marked));
    }
    Ok(plan)
}

/// `None` if there is nothing to commit. With `rollback`, the commit also takes the bad commits back.
pub async fn prove(
    session: &Session,
    seen: &Inspection,
    request: &Request,
    rollback: Option<&Rollback>,
) -> Result<Option<Proved>> {
    let (edits, _) = request.choose(&seen.diff)?;
    if edits.is_empty() && rollback.is_none() {
        return Ok(None);
    }
    seen.refuse_auto_sync_over(seen.diff.undropped().filter(|edit| !edits.contains(edit)))?;
    let revert = if let Some(rollback) = rollback { Some(rollback.revert(session, seen).await?) } else { None };
    let proved = proposals::propose(session, seen, &edits, request.file.clone(), revert).await;
    let mut proved = proved.map_err(|error| proposals::keep_edits(session, seen, error))?;
    for commit in &mut proved.commits {
        review::look(session, seen, commit, &edits, request.commit.pr || !request.only.is_empty()).await?;
    }
    Ok(Some(proved))
}

pub fn add_steps(
    plan: &mut Plan,
    seen: &Inspection,
    request: &Request,
    rollback: Option<&Rollback>,
    proposal: Option<Proved>,
) -> Result<()> {
    let (edits, left) = request.choose(&seen.diff)?;
    for edit in seen.diff.undropped().filter(|edit| !edits.contains(edit)) {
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
        plan.add(MarkStep { app: seen.app.id(), edits: left });
    }
    let Some(proposal) = proposal else { return Ok(()) };
    for conflict in edits.iter().filter(|edit| edit.class == Class::Conflict && !edit.stranded) {
        plan.warn(format!("This overrides a newer value in Git: {}", conflict.summary()));
    }
    seen.diff.doubts.iter().for_each(|doubt| plan.warn(format!("There may be more to capture: {}", doubt.why)));
    let mut message = default_message(seen, &edits);
    if let Some(rollback) = rollback {
        let [good, bad] = [&rollback.good, &rollback.bad].map(|revisions| text::short_revisions(revisions));
        message = message.replacen("\n\n", &format!("\n\nRevert to {good}, as it was rolled back from {bad}.\n"), 1);
        plan.notes.push(format!("It was rolled back from {bad} to {good}. The commit takes that back in Git too."));
    }
    // A push that loses a race proves the edits again, and would leave the revert out.
    let proved = if rollback.is_some() { Vec::new() } else { edits };
    request.commit.add_push(plan, seen, proposal, message, proved)
}

pub fn default_message(seen: &Inspection, edits: &[Change]) -> String {
    let hold = seen.app.metadata.held();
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
