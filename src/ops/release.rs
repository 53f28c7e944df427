//! Releasing a hold: only when nothing would be lost, and so that everything is as it was.

use serde_json::Value;

use super::apply::Run;
use super::inspect::{self, At, Inspection};
use super::owners::Owners;
use super::pause::{ANSWER, DRAIN, set_owes_answer};
use super::session::Session;
use super::{discard, each, hold, orphans, refresh, sync};
use crate::cluster::{Target, absent_is_none};
use crate::model::app::{App, Policy};
use crate::model::diff::Class;
use crate::model::error::{Error, Result};
use crate::model::foreign::Adoption;
use crate::model::guard::{self, Guards};
use crate::model::hold::Hold;
use crate::model::journal::Event;
use crate::model::object::{AppId, Node};
use crate::model::plan::{Condition, Plan, Step, Verb};
use crate::model::text::short_revisions;
use crate::model::{operation, pause, runbook};

pub async fn plan(session: &Session, objects: &[Value], discard: bool) -> Result<Plan> {
    let (mut plan, apps) = hold::start(session, Verb::Release, objects)?;
    let reader = Session { git: session.git.asking_once(), ..session.clone() };
    let look = async |(app, object): (&App, &Value)| match app.metadata.hold()? {
        Some(hold) => Ok(Some((hold, inspect::for_writing(&reader, object).await?))),
        None => Ok::<_, Error>(None),
    };
    let mut restores = Vec::new();
    for (app, held) in apps.iter().zip(each(apps.iter().zip(objects).map(look).collect()).await) {
        let Some((hold, seen)) = held? else {
            plan.notes.push(format!("{} is not held.", app.name()));
            continue;
        };
        if !discard {
            seen.refuse_loss(session, seen.diff.hand_edits().collect(), "release")?;
        }
        plan.steps.extend(leave_skip(app));
        if discard {
            discard::add_steps(&mut plan, &seen, true);
        }
        let policy = pause::restored_policy(app.spec.sync_policy.automated, &hold);
        if policy.auto_sync
            && seen
                .diff
                .changes
                .iter()
                .any(|change| !change.is_hand_edit() && (change.class == Class::GitAhead || !app.is_synced()))
        {
            plan.warn(format!(
                "Restoring auto-sync deploys {} to {}.",
                short_revisions(&seen.diff.revisions),
                app.name()
            ));
            sync::add_preview(session, &mut plan, &seen, policy.prune, &[]).await;
        }
        let condition = if discard { Condition::Discarding } else { Condition::AsPlanned(seen.diff.revisions.clone()) };
        restores.push(restore_step(app, &hold, condition));
    }
    plan.steps.extend(restores);
    add_unguards(session, &mut plan, objects).await?;
    Ok(plan)
}

/// The warden's release. It decides in the Restore step, after the refresh.
pub async fn plan_expiry(session: &Session, id: &AppId) -> Result<Plan> {
    let object = session.cluster.get(&id.into()).await?;
    let (mut plan, apps) = hold::start(session, Verb::Expire, std::slice::from_ref(&object))?;
    let app = &apps[0];
    let hold = app
        .metadata
        .hold()?
        .filter(|hold| hold.is_overdue(session.now()))
        .ok_or_else(|| Error::refused("it is no longer overdue"))?;
    if app.metadata.skips_reconcile() {
        // Skip-reconcile stays on a hold that is plainly not clean.
        let diff = inspect::of_app(session, app.clone(), At::Offline).await.diff;
        diff.hand_edits()
            .chain(diff.git_ahead())
            .next()
            .map_or(Ok(()), |change| Err(Error::refused(change.summary())))?;
    }
    plan.steps.extend(leave_skip(app));
    plan.steps.push(restore_step(app, &hold, Condition::Expired));
    add_unguards(session, &mut plan, std::slice::from_ref(&object)).await?;
    Ok(plan)
}

/// For names that no Application has any more: the guards that their holds left.
pub async fn plan_leftovers(session: &Session, names: &[String]) -> Result<Option<Plan>> {
    let mut left = orphans::find(session).await?.orphans;
    left.retain(|orphan| {
        names.iter().any(|name| *name == orphan.entry.app.name || *name == orphan.entry.app.to_string())
    });
    Ok((!left.is_empty()).then(|| orphans::plan(session, &left)))
}

pub(super) fn leave_skip(app: &App) -> Option<Step> {
    app.metadata.skips_reconcile().then(|| Step::LeaveSkip { app: app.id() })
}

pub(super) fn restore_step(app: &App, hold: &Hold, condition: Condition) -> Step {
    let policy = pause::restored_policy(app.spec.sync_policy.automated, hold).label().into();
    Step::Restore { app: app.id(), id: hold.id.clone(), policy, condition }
}

/// The guards that name these Applications, bottom first. An interrupted hold or release leaves some with no record.
pub(super) async fn guards_of(session: &Session, objects: &[Value]) -> Result<Vec<(Node, Vec<String>)>> {
    let owners = Owners::new(&session.cluster);
    let mut found: Vec<(usize, Node, Vec<String>)> = Vec::new();
    for object in objects {
        let lineage = owners.lineage(object).await?;
        let mut above = lineage.owners();
        for former in Hold::of(object)?.into_iter().flat_map(|hold| hold.owners) {
            above.extend((!above.contains(&former)).then_some(former));
        }
        for (depth, owner) in above.into_iter().enumerate() {
            let guards = owners.find(&owner).await?.as_deref().map(Guards::of).transpose()?.flatten();
            for entry in
                guards.into_iter().flat_map(|guards| guards.holds).filter(|entry| entry.app == lineage.app.id())
            {
                match found.iter_mut().find(|(_, known, _)| *known == owner) {
                    Some((.., ids)) => ids.push(entry.id),
                    None => found.push((depth, owner.clone(), vec![entry.id])),
                }
            }
        }
    }
    found.sort_by_key(|(depth, ..)| std::cmp::Reverse(*depth));
    Ok(found.into_iter().map(|(_, owner, ids)| (owner, ids)).collect())
}

pub(super) async fn add_unguards(session: &Session, plan: &mut Plan, objects: &[Value]) -> Result<()> {
    plan.steps.extend(guards_of(session, objects).await?.into_iter().map(|(owner, ids)| Step::Unguard { owner, ids }));
    plan.steps.extend((!plan.steps.is_empty()).then_some(Step::ConfirmReleased));
    Ok(())
}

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
    for owner in owners.iter().filter(|owner| owner.kind == crate::model::object::NodeKind::Application) {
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
            if Policy::of(pause::automated(object)).auto_sync && run.plan.verb != Verb::Hold {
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
                    format!("{} {how}; its policy is {}", app.name, Policy::of(pause::automated(&object)).label()),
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
        if let Some(failure) = undone
            .err()
            .filter(|failure| failure.cause != error.cause || error.kind != crate::model::error::Kind::Forbidden)
        {
            return error
                .details([format!("taking the hold back failed too: {}", failure.cause)])
                .hint(format!("nothing counts as held; clean up with `synchold release {}`", run.plan.apps.join(" ")));
        }
    }
    error.details(["this hold left nothing behind"])
}
