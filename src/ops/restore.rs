//! The writes that undo a hold and its guards, so that everything is as it was.

use serde_json::Value;

use super::apply::Run;
use super::inspect::{self, At, Inspection};
use super::pause::{ANSWER, DRAIN, set_owes_answer};
use super::{each, refresh};
use crate::cluster::{Target, absent_is_none};
use crate::model::error::{Error, Kind, Result};
use crate::model::foreign::Adoption;
use crate::model::guard::{self, Guards};
use crate::model::hold::Hold;
use crate::model::journal::Event;
use crate::model::object::{AppId, Node, NodeKind};
use crate::model::plan::{Condition, Step, Verb};
use crate::model::text::short_revisions;
use crate::model::{operation, pause, runbook};

pub(super) async fn restore(run: &Run<'_>, app: &AppId, id: &str, condition: &Condition) -> Result<()> {
    let session = run.session;
    let object = session.cluster.get(&app.into()).await?;
    let Some(hold) = Hold::of(&object)?.filter(|hold| hold.id == id) else { return Ok(()) };
    // Without a refresh, Argo CD would sync the commit that it has cached, and revert the fix. Verify has just had one.
    let verified = !run.outcome().checks.is_empty();
    let refreshed =
        if verified { Ok(object) } else { refresh::refresh_from(&session.cluster, app, object, false).await };
    match condition {
        Condition::Discarding => refreshed.err().into_iter().for_each(|error| run.warn(error.cause)),
        Condition::Expired => {
            let seen = inspect::inspect(session, &refreshed?, At::Offline).await?;
            let policy = pause::restored_policy(seen.app.spec.sync_policy.automated, &hold);
            let edit = seen.diff.hand_edits().next().map(|edit| edit.summary());
            edit.or_else(|| runbook::unsettled(&seen.app, policy, &seen.diff))
                .map_or(Ok(()), |why| Err(Error::refused(why)))?;
        }
        Condition::AsPlanned(planned) => {
            check(run, &inspect::inspect(session, &refreshed?, At::Argo).await?, &run.revisions(planned))?
        }
    }
    idle(run, &hold.owners).await?;
    undo(run, app, id, None).await
}

fn check(run: &Run, seen: &Inspection, planned: &[String]) -> Result<()> {
    seen.refuse_loss(run.session, seen.diff.hand_edits().collect(), "release")?;
    if seen.diff.revisions != planned && seen.diff.git_ahead().next().is_some() {
        let name = seen.app.name();
        return Err(Error::refused(format!(
            "Argo CD would now deploy {}, which the plan did not show",
            short_revisions(&seen.diff.revisions)
        ))
        .details(seen.diff.git_ahead().map(|change| change.summary()))
        .hint(format!("{name} is still held; run `synchold release {name}` again")));
    }
    Ok(())
}

/// A parent that read the pause before it was lifted would write it back.
async fn idle(run: &Run<'_>, owners: &[Node]) -> Result<()> {
    let cluster = &run.session.cluster;
    for owner in owners.iter().filter(|owner| owner.kind == NodeKind::Application) {
        if let Some(object) = cluster.find(&owner.into()).await?.filter(operation::is_busy) {
            run.waiting(format!("{owner} is syncing"));
            cluster.wait(&owner.into(), object, DRAIN, |object| !operation::is_busy(object)).await?;
        }
    }
    Ok(())
}

async fn undo(run: &Run<'_>, app: &AppId, id: &str, give_back: Option<&Adoption>) -> Result<()> {
    let lift = |object: &mut Value| {
        if let Some(mut hold) = Hold::of(object)?.filter(|hold| hold.id == id) {
            if run.plan.verb == Verb::Expire && !hold.is_overdue(run.session.now()) {
                return Err(Error::refused("it was extended just now"));
            }
            pause::unskip(object, &mut hold);
            pause::restore(object, &hold);
            give_back.iter().for_each(|adoption| adoption.give_back(object));
            // A hold that failed must leave even an inert auto-sync as it was: a hand edit may rest on that.
            if pause::policy(object).auto_sync && run.plan.verb != Verb::Hold {
                operation::wake(object);
            }
        }
        Ok(())
    };
    absent_is_none(run.session.cluster.update(&app.into(), lift).await).map(drop)
}

pub(super) async fn unguard(run: &Run<'_>, owner: &Node, ids: &[String]) -> Result<()> {
    let remove = |object: &mut Value| guard::remove(object, |entry| ids.contains(&entry.id));
    let (cluster, target) = (&run.session.cluster, Target::from(owner));
    let Some(before) = cluster.find(&target).await? else { return Ok(()) };
    // A set's late answer to an interrupted hold would add blank templates with no record left to take them out.
    let before = cluster.wait(&target, before, ANSWER, |object| !set_owes_answer(object)).await?;
    let mut after = before.clone();
    remove(&mut after)?;
    // First, so that an interrupted release still has the guard to tell it that this is left to do.
    let forget = async |child: &Node| absent_is_none(cluster.update(&child.into(), guard::forget_copied_status).await);
    for done in each(guard::children_with_copied_status(&before, &after).iter().map(forget).collect()).await {
        done.err()
            .into_iter()
            .for_each(|error| run.warn(format!("A child of {owner} may lose its sync history: {}", error.cause)));
    }
    absent_is_none(cluster.update_from(&target, before, remove).await).map(drop)
}

/// What is left of the Plan's holds and guards.
pub(super) async fn read_back(run: &Run<'_>) -> Result<Vec<String>> {
    let unguarded = run.plan.steps.iter().filter_map(|step| match step {
        Step::Unguard { owner, .. } => Some(owner.clone()),
        _ => None,
    });
    idle(run, &unguarded.collect::<Vec<_>>()).await?;
    let find = async |node: &Node| run.session.cluster.find(&node.into()).await.map(Option::unwrap_or_default);
    let check = async |step: &Step| -> Result<Option<String>> {
        match step {
            Step::Restore { app, id, .. } => {
                let object = find(&app.node()).await?;
                if Hold::of(&object)?.is_some_and(|hold| hold.id == *id) {
                    return Ok(Some(format!("the pause of {} is back", app.name)));
                }
                let how = if run.plan.verb == Verb::Expire { "expired clean and is released" } else { "is released" };
                run.note(
                    Event::Released,
                    app,
                    format!("{} {how}; its policy is {}", app.name, pause::policy(&object).label()),
                    [],
                );
                Ok(None)
            }
            Step::Unguard { owner, ids } => {
                let left = Guards::of(&find(owner).await?)?
                    .is_some_and(|guards| ids.iter().any(|id| guards.entry(id).is_some()));
                Ok(left.then(|| format!("the guard on {owner} is back")))
            }
            _ => Ok(None),
        }
    };
    let faults = each(run.plan.steps.iter().map(check).collect())
        .await
        .into_iter()
        .filter_map(Result::transpose)
        .collect::<Result<Vec<_>>>()?;
    if faults.is_empty() && !run.plan.steps.iter().any(|step| matches!(step, Step::Restore { .. })) {
        run.result("the guards that were left over are gone".into());
    }
    Ok(faults)
}

/// Undoes whatever a failed hold has written, and says how that went.
pub(super) async fn take_back(run: &Run<'_>, error: Error) -> Error {
    for step in run.plan.steps.iter().rev() {
        let undone = match step {
            Step::Pause { app, hold, adoption, .. } => undo(run, app, &hold.id, adoption.as_ref()).await,
            Step::Guard { owner, entries } => {
                unguard(run, owner, &entries.iter().map(|entry| entry.id.clone()).collect::<Vec<_>>()).await
            }
            _ => Ok(()),
        };
        // What could not be read was never written.
        if let Some(failure) =
            undone.err().filter(|failure| failure.cause != error.cause || error.kind != Kind::Forbidden)
        {
            return error
                .details([format!("taking the hold back failed too: {}", failure.cause)])
                .hint(format!("nothing counts as held; clean up with `synchold release {}`", run.plan.apps.join(" ")));
        }
    }
    error.details(["this hold left nothing behind"])
}
