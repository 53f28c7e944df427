//! The end of an incident as one Plan: capture, sync, verify, release.

use serde_json::Value;

use super::{capture, commit, discard, release, sync};
use crate::base::{Error, Result, text};
use crate::model::argo::App;
use crate::model::diff::Change;
use crate::model::hold::{Mark, Pushed, pause};
use crate::model::k8s::Key;
use crate::model::status::{Fate, Stage, ledger, runbook};
use crate::ops::apply::{Commit, Condition, Plan, Step, Verb};
use crate::ops::evidence::inspect::{self, Inspection};
use crate::ops::evidence::witness::{Audience, Witness};
use crate::ops::evidence::{made_scan, rollback};
use crate::ops::session::Session;

/// It leaves out what is already done, so it can be run again after any failure.
pub async fn plan(session: &Session, object: &Value, request: &capture::Request) -> Result<Plan> {
    let object = &sync::after_short_sync(session, object).await?;
    let read = App::read(object)?;
    let (seen, mut witness) = tokio::join!(
        made_scan::with(session, &read, inspect::for_writing(session, object)),
        Witness::of(session, &read, Audience::ThisMachine)
    );
    let mut seen = seen?;
    let rollback = rollback::pending(session, &seen).await;
    // The commit takes these back, so the sync does not bring them.
    seen.diff.changes.retain(|change| rollback.as_ref().is_none_or(|rollback| !rollback.changes.contains(change)));
    let app = &seen.app;
    let hold = app.metadata.hold()?;
    let mut plan = Plan::new(Verb::Finish, &session.cluster.context, std::slice::from_ref(app));
    let (name, vanished) = (app.name(), witness.look(session, &seen).await);
    if vanished.iter().any(|edit| edit.fate == Some(Fate::Overwritten)) {
        return Err(Error::refused(format!("a sync has overwritten a hand edit of {name}, so finishing would leave it out"))
            .details(vanished.iter().map(|edit| edit.change().summary()))
            .hint(format!(
                "put it back with `{}`; or keep the others with `synchold capture {name}`, and give it up with `synchold release {name} --discard`",
                ledger::way_back(&vanished, &name, hold.is_some())
            )));
    }
    release::warn_of_loss(&mut plan, &name, hold.is_some(), &vanished);
    // A commit that could not then be synced would leave the incident half done.
    seen.refuse_loss(session, Vec::new(), "release").map_err(|error| match &seen.heads {
        Err(git) => capture::keep_edits(session, &seen, error.details([git.summary()])),
        Ok(_) => error,
    })?;
    let (edits, left) = request.choose(&seen.diff)?;
    let is_left = |edit: &Change| left.iter().any(|other| other.same_edit(edit));
    let staying: Vec<&Change> =
        seen.diff.hand_edits().filter(|edit| !edits.contains(edit) && edit.mark != Some(Mark::Drop)).collect();
    let undecided = staying.iter().copied().filter(|edit| !edit.is_hand_edit() && !is_left(edit));
    seen.refuse_loss_of(session, undecided.collect(), "release")?;
    let staying = staying
        .into_iter()
        .filter(|edit| edit.is_hand_edit() && (!edit.is_made() || edit.mark.is_some()))
        .count()
        .max(left.len());
    capture::add_steps(session, &mut plan, &seen, request, rollback.as_ref()).await?;
    let under_review = hold.as_ref().and_then(|hold| hold.pushed.as_ref()).filter(|pushed| pushed.branch.is_some());
    let mut prunes = Vec::new();
    if let (Some(commit), Some(pushed)) = (plan.commit().cloned(), under_review)
        && is_same(session, &commit, pushed).await
    {
        prunes = commit.prunes;
        plan.steps.retain(|step| matches!(step, Step::Mark { .. }));
        plan.steps.push(Step::AwaitMerge { app: app.id(), source: pushed.source, commit: Some(pushed.commit.clone()) });
        plan.notes.push(format!(
            "The hand edits are in the pull request from {}.",
            pushed.branch.as_deref().unwrap_or_default()
        ));
    }
    let delivery = std::mem::take(&mut plan.steps);
    discard::add_steps(&mut plan, &seen, false, false);
    // The fix is live, so whether it works can be seen before it is committed.
    if !edits.is_empty() && !request.commit.allow_unhealthy && seen.diff.git_ahead().next().is_none() {
        plan.steps.push(Step::AwaitRollout { app: app.id() });
    }
    plan.steps.extend(delivery);
    if staying > 0 {
        plan.notes.push(format!(
            "{name} stays {} for {}, and is not synced. When that has served, run `synchold release {name} --discard`.",
            if hold.is_some() { "HELD" } else { "as it is" },
            text::count(staying, "temporary edit")
        ));
        return Ok(plan);
    }

    let failed = app.status.operation_state.as_ref().is_some_and(|last| !last.succeeded());
    // A sync runs the hooks even when it changes nothing, so there is none without a reason.
    if !plan.steps.is_empty() || failed || runbook::next(app, hold.as_ref(), &seen.diff).stage == Stage::Sync {
        add_sync(session, &mut plan, &seen, prunes).await?;
    } else if hold.is_some() {
        plan.steps.extend(release::leave_skip(app));
    }
    plan.steps.push(Step::Verify { app: app.id(), must_pass: true, allow_unhealthy: request.commit.allow_unhealthy });
    if let Some(hold) = &hold {
        plan.steps.push(release::restore_step(app, hold, Condition::AsPlanned(seen.diff.revisions.clone())));
        release::add_unguards(session, &mut plan, std::slice::from_ref(object)).await?;
    }
    Ok(plan)
}

/// Whether the pull request's branch already has what `commit` would change.
async fn is_same(session: &Session, commit: &Commit, pushed: &Pushed) -> bool {
    let compare = async {
        let repo = session.git.repo(&commit.repo)?;
        let head = repo.head(pushed.branch.as_deref().unwrap_or_default()).await?;
        repo.fetch(&pushed.commit).await?;
        let files: Vec<_> = commit.files.iter().map(|file| (file.path.clone(), file.content.clone())).collect();
        Ok::<_, Error>(head.is_some() && repo.gives(&commit.parent, &pushed.commit, &files)?)
    };
    compare.await.unwrap_or(false)
}

/// What follows a Plan's commit: the wait for its merge if it needs one, the sync and the checks.
pub async fn add_delivery(
    session: &Session,
    plan: &mut Plan,
    seen: &Inspection,
    request: &commit::Request,
) -> Result<()> {
    add_sync(session, plan, seen, Vec::new()).await?;
    plan.steps.push(Step::Verify { app: seen.app.id(), must_pass: true, allow_unhealthy: request.allow_unhealthy });
    Ok(())
}

async fn add_sync(session: &Session, plan: &mut Plan, seen: &Inspection, mut prunes: Vec<Key>) -> Result<()> {
    let app = &seen.app;
    let policy =
        app.metadata.hold()?.map_or(app.policy(), |hold| pause::restored_policy(app.spec.sync_policy.automated, &hold));
    prunes.extend(plan.commit().iter().flat_map(|commit| commit.prunes.clone()));
    prunes.retain(|key| seen.live.objects.contains_key(key));
    // The commit's own prunes are wanted whatever the policy is, but they must not take others along.
    let prune = policy.prune || !prunes.is_empty() && !seen.diff.changes.iter().any(|change| change.is_prune());
    prunes.iter().filter(|_| prune).for_each(|key| plan.warn(format!("PRUNES {key}")));
    sync::add_steps(session, plan, seen, &sync::Request { prune, ..Default::default() }).await?;
    if plan.commit().is_some_and(|commit| commit.review_branch.is_some()) {
        plan.by_pull_request();
    }
    Ok(())
}
