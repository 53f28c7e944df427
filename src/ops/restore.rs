//! The writes that undo a hold and its guards, so that everything is as it was.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::apply::{Condition, Run, Step, Verb, running};
use super::evidence::inspect::{self, At, Inspection};
use super::evidence::refresh;
use crate::base::{Error, Kind, Result, each, short_revisions};
use crate::cluster::{Target, absent_is_none};
use crate::model::argo::operation;
use crate::model::hold::{Adoption, Guards, Hold, guard, pause};
use crate::model::k8s::{AppId, Node, NodeKind};
use crate::model::status::{Event, runbook};

/// How long the clearing up after a failure waits for a parent's sync.
const BRIEFLY: Duration = Duration::from_secs(10);

pub async fn restore(run: &Run<'_>, app: &AppId, id: &str, condition: &Condition) -> Result<()> {
    let session = run.session;
    let object = session.cluster.get(&app.into()).await?;
    let Some(hold) = Hold::of(&object)?.filter(|hold| hold.id == id) else { return Ok(()) };
    // Without a refresh, Argo CD would sync the commit that it has cached, and revert the fix. Verify has just had one.
    let verified = !run.outcome().checks.is_empty();
    let refreshed = if verified { Ok(object) } else { refresh::refresh_from(session, app, object, false).await };
    match condition {
        // The request stays, so the first comparison under the restored policy reads Git afresh.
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
    idle(run, &hold.owners, session.deadline()).await.map_err(|error| error.details(["the hold is still on"]))?;
    let how = if run.plan.verb == Verb::Expire { "expired clean and is released" } else { "is released" };
    undo(run, app, id, None, how).await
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
async fn idle(run: &Run<'_>, owners: &[Node], deadline: Instant) -> Result<()> {
    for owner in owners.iter().filter(|owner| owner.kind == NodeKind::Application) {
        if let Some(object) = run.session.cluster.find(&owner.into()).await? {
            running::drain(run.session, owner, object, false, deadline).await?;
        }
    }
    Ok(())
}

async fn undo(run: &Run<'_>, app: &AppId, id: &str, give_back: Option<&Adoption>, how: &str) -> Result<()> {
    let mut lifted = false;
    let lift = |object: &mut Value| {
        if let Some(mut hold) = Hold::of(object)?.filter(|hold| hold.id == id) {
            if run.plan.verb == Verb::Expire && !hold.is_overdue(run.session.now()) {
                return Err(Error::refused("it was extended just now"));
            }
            lifted = true;
            if hold.sets_skip() {
                pause::unskip(object, &mut hold);
            }
            pause::restore(object, &hold);
            give_back.iter().for_each(|adoption| adoption.give_back(object));
            // A hold that failed must leave even an inert auto-sync as it was: a hand edit may rest on that.
            if pause::policy(object).auto_sync && run.plan.verb != Verb::Hold {
                operation::wake(object);
            }
        }
        Ok(())
    };
    let Some(before) = run.session.cluster.find(&app.into()).await? else { return Ok(()) };
    if let Some(after) = absent_is_none(run.write(&app.into(), before, lift).await)?.filter(|_| lifted) {
        run.note(
            Event::Released,
            app,
            format!("{} {how}; its policy is {}", app.name, pause::policy(&after).label()),
            [],
        );
    }
    Ok(())
}

pub async fn unguard(run: &Run<'_>, owner: &Node, ids: &[String], deadline: Instant) -> Result<()> {
    let remove = |object: &mut Value| guard::remove(object, |entry| ids.contains(&entry.id));
    let (cluster, target) = (&run.session.cluster, Target::from(owner));
    let Some(before) = cluster.find(&target).await? else { return Ok(()) };
    if !Guards::of(&before)?.is_some_and(|guards| ids.iter().any(|id| guards.entry(id).is_some())) {
        return Ok(());
    }
    // While the guard is there, a pause that this sync writes back can still be traced and swept.
    let before = running::drain(run.session, owner, before, false, deadline).await?;
    let mut after = before.clone();
    remove(&mut after)?;
    // First, so that an interrupted release still has the guard to tell it that this is left to do.
    let forget = async |child: &Node| absent_is_none(cluster.update(&child.into(), guard::forget_copied_status).await);
    for done in each(guard::children_with_copied_status(&before, &after).iter().map(forget).collect()).await {
        done.err()
            .into_iter()
            .for_each(|error| run.warn(format!("A child of {owner} may lose its sync history: {}", error.cause)));
    }
    absent_is_none(run.write(&target, before, remove).await).map(drop)
}

/// What is left of the Plan's holds and guards.
pub async fn read_back(run: &Run<'_>) -> Result<Vec<String>> {
    let unguarded = run.plan.steps.iter().filter_map(|step| match step {
        Step::Unguard { owner, .. } => Some(owner.clone()),
        _ => None,
    });
    idle(run, &unguarded.collect::<Vec<_>>(), run.session.deadline()).await?;
    let find = async |node: &Node| run.session.cluster.find(&node.into()).await.map(Option::unwrap_or_default);
    let check = async |step: &Step| -> Result<Option<String>> {
        match step {
            Step::Restore { app, id, .. } => {
                let is_back = Hold::of(&find(&app.node()).await?)?.is_some_and(|hold| hold.id == *id);
                Ok(is_back.then(|| format!("the pause of {} is back", app.name)))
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
pub async fn take_back(run: &Run<'_>, error: Error) -> Error {
    let deadline = Instant::now() + BRIEFLY;
    let undo_all = async || {
        for step in run.plan.steps.iter().rev() {
            let undone = match step {
                Step::Pause { app, hold, adoption, .. } => {
                    undo(run, app, &hold.id, adoption.as_ref(), "is not held after all").await
                }
                Step::Guard { owner, entries } => {
                    unguard(run, owner, &entries.iter().map(|entry| entry.id.clone()).collect::<Vec<_>>(), deadline)
                        .await
                }
                _ => Ok(()),
            };
            // What could not be read was never written.
            undone.or_else(|failure| {
                if failure.cause == error.cause && error.kind == Kind::Forbidden { Ok(()) } else { Err(failure) }
            })?;
        }
        Ok::<_, Error>(())
    };
    // Twice, since a parent's sync may have written some of it back.
    let undone = async {
        undo_all().await?;
        undo_all().await
    }
    .await;
    run.outcome().results.clear();
    match undone {
        Ok(()) => error.details(["this hold left nothing behind"]),
        Err(failure) => error
            .details([format!("taking the hold back failed too: {}", failure.cause)])
            .hint(format!("nothing counts as held; clean up with `synchold release {}`", run.plan.apps.join(" "))),
    }
}

/// A release that has stopped after restoring an Application still takes that one's guards off.
pub async fn complete(run: &Run<'_>, error: Error) -> Error {
    let noted = run.outcome().noted.clone();
    let released = noted.iter().filter(|(entry, _)| entry.event == Event::Released);
    let released: Vec<&String> = released.filter_map(|(entry, _)| Some(&entry.hold.as_ref()?.id)).collect();
    let deadline = Instant::now() + BRIEFLY;
    for step in &run.plan.steps {
        let Step::Unguard { owner, ids } = step else { continue };
        let ids: Vec<String> = ids.iter().filter(|id| released.contains(id)).cloned().collect();
        if !ids.is_empty()
            && let Err(failure) = unguard(run, owner, &ids, deadline).await
        {
            return error
                .details([format!("{owner} still has a guard: {}", failure.cause)])
                .hint(format!("`synchold release {}` removes what is left", run.plan.apps.join(" ")));
        }
    }
    error
}
