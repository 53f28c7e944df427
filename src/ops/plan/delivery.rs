//! The part of a Plan that gets Git into the cluster.

use crate::base::{Result, add_once, short_sha};
use crate::model::{App, Change, Follower, Hold, Key, Origin, SKIP_RECONCILE, Timed, preview, window};
use crate::ops::apply::{AwaitHydrationStep, LeaveSkipStep, Plan, Step, SyncStep, TidyStep, Verb, VerifyStep, busy};
use crate::ops::evidence::{Incident, Inspection};

/// An empty `only` means all resources.
pub fn add_sync(plan: &mut Plan, incident: &Incident, prune: bool, only: &[Key], discard: bool) -> Result<()> {
    let (seen, app) = (&incident.seen, &incident.seen.app);
    refuse_obstacles(app, &incident.windows)?;
    let after_push = plan.steps.iter().any(|step| matches!(step, Step::Push(_) | Step::AwaitMerge(_)));
    let awaits_commit = after_push || plan.verb == Verb::Finish && seen.diff.undropped().any(Change::lost_on_sync);
    TidyStep::needed(seen).into_iter().for_each(|tidy| add_once(&mut plan.steps, tidy.into()));
    plan.steps.extend(leave_skip(app));
    if awaits_commit && app.spec.source_hydrator.is_some() {
        plan.add(AwaitHydrationStep { app: app.id(), revisions: seen.diff.revisions.clone() });
    }
    plan.add(SyncStep {
        app: app.id(),
        revisions: seen.diff.revisions.clone(),
        after_push,
        prune,
        resources: only.into(),
        discard,
    });
    add_preview(plan, incident, prune, only);
    Ok(())
}

/// What follows a commit: the wait for its merge if it needs one, and the sync. `prunes` are those that it makes.
pub fn add_sync_of_commit(plan: &mut Plan, incident: &Incident, mut prunes: Vec<Key>) -> Result<()> {
    let seen = &incident.seen;
    prunes.retain(|key| seen.live.objects.contains_key(key));
    // The commit's own prunes are wanted whatever the policy is, but they must not take others along.
    let prune =
        seen.app.restored_policy().prune || !prunes.is_empty() && !seen.diff.changes.iter().any(Change::is_prune);
    if prune {
        plan.prunes |= !prunes.is_empty();
        prunes.iter().for_each(|key| plan.warn(format!("PRUNES {key}")));
    }
    add_sync(plan, incident, prune, &[], false)?;
    if plan.commits().any(|commit| commit.review_branch.is_some()) {
        plan.by_pull_request();
    }
    Ok(())
}

/// Last, so that none of them keeps a hold on.
pub fn add_followers(plan: &mut Plan, allow_unhealthy: bool) {
    for Follower { app, revisions, prune } in std::mem::take(&mut plan.followers) {
        plan.add(SyncStep {
            app: app.clone(),
            revisions,
            after_push: true,
            prune,
            resources: Vec::new(),
            discard: false,
        });
        plan.add(VerifyStep { app, must_pass: true, allow_unhealthy });
    }
}

pub fn leave_skip(app: &App) -> Option<Step> {
    app.metadata.skips_reconcile().then(|| LeaveSkipStep { app: app.id() }.into())
}

fn refuse_obstacles(app: &App, windows: &[Timed]) -> Result<()> {
    let (name, hold, skips) = (app.name(), app.metadata.hold()?, app.metadata.skips_reconcile());
    if skips && !hold.as_ref().is_some_and(Hold::sets_skip) {
        let hint = match hold {
            Some(_) => format!("it is no part of the hold; remove the annotation {SKIP_RECONCILE} with kubectl"),
            None => format!("take that pause over with `synchold hold {name} --for 30m --reason TEXT`"),
        };
        return Err(refused!("someone set skip-reconcile on {name}, so a sync would be parked").hint(hint));
    }
    if !skips && app.is_busy() {
        return Err(busy(app));
    }
    if app.metadata.deletion_timestamp.is_some() {
        return Err(refused!("{name} is being deleted"));
    }
    let Some(window) = window::forbidding(windows, true) else { return Ok(()) };
    let hint = format!(
        "wait for it, and keep the hold with `synchold extend`, or allow manualSync in project {}",
        app.spec.project
    );
    Err(refused!("a sync window forbids syncing {name} now").details([window.describe()]).hint(hint))
}

/// The commits that ride along, the changes, the hooks and the prunes.
pub fn add_preview(plan: &mut Plan, Incident { seen, commits, .. }: &Incident, prune: bool, only: &[Key]) {
    plan.notes.extend(
        commits.iter().map(|one| format!("commit {} by {}: {}", short_sha(&one.commit), one.author, one.subject)),
    );
    let preview = preview::of(&seen.app, &seen.diff, &seen.manifests.target, &seen.live, prune, only);
    plan.notes.extend(preview.lines);
    plan.prunes |= preview.prunes;
    preview.warnings.into_iter().for_each(|warning| plan.warn(warning));
    if seen.manifests.origin == Origin::LastApplied {
        plan.warn("The manifests cannot be read from here, so the sync's changes and hooks are not listed.".into());
    }
}

/// Whether Argo CD would start a sync by itself once it had looked again. That is refused if it would lose `edits`.
pub fn wakes_auto_sync(seen: &Inspection, edits: Vec<&Change>) -> Result<bool> {
    let (policy, diff, name) = (seen.app.policy(), &seen.diff, seen.app.name());
    let drifted = diff.git_ahead().next().is_some() || diff.hand_edits().any(|edit| !edit.hidden);
    if !(policy.auto_sync && drifted && (policy.self_heal || diff.revisions != seen.app.synced_revisions())) {
        return Ok(false);
    }
    let hint = format!(
        "a refresh would start an auto-sync over that; first run `synchold hold {name} --for 30m --reason TEXT`"
    );
    seen.refuse_auto_sync_over(edits.into_iter()).map(|()| true).map_err(|error| error.hint(hint))
}
