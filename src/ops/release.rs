//! Planning a release: only when nothing would be lost.

use serde_json::Value;

use super::inspect::{self, At};
use super::owners::Owners;
use super::session::Session;
use super::{discard, each, hold, orphans, sync};
use crate::model::app::App;
use crate::model::diff::Class;
use crate::model::error::{Error, Result};
use crate::model::guard::Guards;
use crate::model::hold::Hold;
use crate::model::object::{AppId, Node};
use crate::model::pause;
use crate::model::plan::{Condition, Plan, Step, Verb};
use crate::model::text::short_revisions;

pub async fn plan(session: &Session, objects: &[Value], discard: bool) -> Result<Plan> {
    let (mut plan, apps) = hold::start(session, Verb::Release, objects)?;
    session.rendered.make_room(apps.len());
    let reader = session.asking_git_once();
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
