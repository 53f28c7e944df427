//! Planning a release: only when nothing would be lost.

use serde_json::Value;

use super::{discard, hold, sync};
use crate::base::{Error, Result, each, short_revisions};
use crate::model::argo::App;
use crate::model::diff::Class;
use crate::model::hold::{Guards, Hold, Mark, foreign, pause};
use crate::model::k8s::{AppId, Node};
use crate::model::status::{Fate, Kept, ledger};
use crate::ops::apply::{Condition, Plan, Step, Verb};
use crate::ops::evidence::inspect::{self, At};
use crate::ops::evidence::owners::Owners;
use crate::ops::evidence::witness::{self, Audience, Witness};
use crate::ops::evidence::{locate, orphans, rollback};
use crate::ops::session::Session;
use crate::ops::state::journal_store;

pub async fn plan(session: &Session, objects: &[Value], discard: bool) -> Result<Plan> {
    let (mut plan, apps) = hold::start(session, Verb::Release, objects)?;
    session.rendered.make_room(apps.len());
    let reader = session.asking_git_once();
    let entries = journal_store::read_all(session, &plan.home, "").await.entries;
    let look = async |(app, object): (&App, &Value)| {
        let (hold, mut witness) = (app.metadata.hold()?, Witness::with(session, &entries, &app.id(), Audience::Team));
        if hold.is_none() && !witness.has_edits() {
            return Ok(None);
        }
        let seen = inspect::for_writing(&reader, object).await?;
        Ok::<_, Error>(Some((hold, witness.look(session, &seen).await, seen)))
    };
    let mut restores = Vec::new();
    for (app, found) in apps.iter().zip(each(apps.iter().zip(objects).map(look).collect()).await) {
        let found = found?;
        if let Some((hold, vanished, _)) = found.as_ref().filter(|(_, vanished, _)| !vanished.is_empty()) {
            if discard {
                plan.steps.push(Step::GiveUp { app: app.id(), edits: vanished.iter().map(Kept::change).collect() });
            } else {
                warn_of_loss(&mut plan, &app.name(), hold.is_some(), vanished);
            }
        }
        let Some((Some(hold), _, seen)) = found else {
            let foreign = foreign::detect(app)
                .map(|foreign| format!(", but {} without synchold; `synchold hold` takes that over", foreign.what));
            plan.notes.push(format!("{} is not held{}.", app.name(), foreign.unwrap_or_default()));
            continue;
        };
        if !discard {
            let kept = seen.diff.hand_edits().filter(|edit| edit.mark != Some(Mark::Drop));
            seen.refuse_loss(session, kept.collect(), "release")?;
        }
        plan.steps.extend(leave_skip(app));
        discard::add_steps(&mut plan, &seen, discard, true);
        let policy = pause::restored_policy(app.spec.sync_policy.automated, &hold);
        if policy.auto_sync && !discard {
            rollback::refuse(session, &seen).await?;
        }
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

pub fn warn_of_loss(plan: &mut Plan, name: &str, held: bool, vanished: &[Kept]) {
    for edit in vanished {
        let way_back = ledger::way_back(std::slice::from_ref(edit), name, held);
        plan.warn(format!(
            "This hand edit is GONE, and not in Git: {}. To get it back: {way_back}",
            edit.change().summary()
        ));
    }
}

/// The warden's release. It decides in the Restore step, after the refresh.
pub async fn plan_expiry(session: &Session, object: Value) -> Result<Plan> {
    let (mut plan, apps) = hold::start(session, Verb::Expire, std::slice::from_ref(&object))?;
    let app = &apps[0];
    let hold = app
        .metadata
        .hold()?
        .filter(|hold| hold.is_overdue(session.now()))
        .ok_or_else(|| Error::refused("it is no longer overdue"))?;
    let seen = inspect::of_app(session, app.clone(), At::Offline).await;
    if witness::vanished(session, &seen, Audience::Team).await.iter().any(|edit| edit.fate == Some(Fate::Overwritten)) {
        return Err(Error::refused("a sync has overwritten a hand edit"));
    }
    // Skip-reconcile stays on a hold that is plainly not clean.
    if let Some(change) = seen.diff.hand_edits().chain(seen.diff.git_ahead()).next().filter(|_| hold.sets_skip()) {
        return Err(Error::refused(change.summary()));
    }
    plan.steps.extend(leave_skip(app));
    plan.steps.push(restore_step(app, &hold, Condition::Expired));
    add_unguards(session, &mut plan, std::slice::from_ref(&object)).await?;
    Ok(plan)
}

/// For names that no Application has any more: the guards that their holds left, and with `discard` their hand edits.
pub async fn plan_leftovers(session: &Session, names: &[String], discard: bool) -> Result<Option<Plan>> {
    let is_named = |app: &AppId| names.iter().any(|name| *name == app.name || *name == app.to_string());
    let mut left = orphans::find(session).await?.orphans;
    left.retain(|orphan| is_named(&orphan.entry.app));
    let mut plan = orphans::plan(session, &left);
    plan.home = locate::argo_namespace(session, None).await?.0;
    let ledgers = witness::open_ledgers(session, &journal_store::read_all(session, &plan.home, "").await.entries);
    for (app, ledger) in ledgers.into_iter().filter(|(app, _)| discard && is_named(app)) {
        plan.apps.extend((!plan.apps.contains(&app.name)).then(|| app.name.clone()));
        plan.steps.insert(0, Step::GiveUp { app, edits: ledger.edits().iter().map(Kept::change).collect() });
    }
    Ok((!plan.apps.is_empty()).then_some(plan))
}

/// What keeps an Application that has no hold from being as it was.
pub async fn leftovers(session: &Session, object: &Value) -> Result<Vec<String>> {
    let lineage = Owners::new(&session.cluster).lineage(object).await?;
    let foreign = foreign::detect(&App::read(object)?).filter(|_| !lineage.is_rolled_out());
    let mut left = Vec::from_iter(foreign.map(|foreign| format!("{} without synchold", foreign.what)));
    for (node, object) in &lineage.objects {
        let names_it = |guards: Guards| guards.holds.iter().any(|entry| entry.app == lineage.app.id());
        left.extend(Guards::of(object)?.is_some_and(names_it).then(|| format!("{node} still has a guard for it")));
    }
    left.extend(lineage.unrecorded_guards());
    Ok(left)
}

pub fn leave_skip(app: &App) -> Option<Step> {
    app.metadata.skips_reconcile().then(|| Step::LeaveSkip { app: app.id() })
}

pub fn restore_step(app: &App, hold: &Hold, condition: Condition) -> Step {
    let policy = pause::restored_policy(app.spec.sync_policy.automated, hold).label().into();
    Step::Restore { app: app.id(), id: hold.id.clone(), policy, condition }
}

/// The guards that name these Applications, bottom first. An interrupted hold or release leaves some with no record.
async fn guards_of(session: &Session, objects: &[Value]) -> Result<Vec<(Node, Vec<String>)>> {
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

pub async fn add_unguards(session: &Session, plan: &mut Plan, objects: &[Value]) -> Result<()> {
    plan.steps.extend(guards_of(session, objects).await?.into_iter().map(|(owner, ids)| Step::Unguard { owner, ids }));
    plan.steps.extend((!plan.steps.is_empty()).then_some(Step::ConfirmReleased));
    Ok(())
}
