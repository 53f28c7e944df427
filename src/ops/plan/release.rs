//! Planning a release: only when nothing would be lost.

use super::{delegate, delivery, discard};
use crate::base::{Error, Result, add_once, each, short_revisions, unique};
use crate::model::{App, AppId, Change, Class, Kept, Node, Stored, Unsettled, foreign, ledger};
use crate::ops::apply::{Condition, ConfirmReleasedStep, GiveUpStep, Plan, RestoreStep, UnguardStep, Verb};
use crate::ops::evidence::{
    At, Audience, Incident, Inspection, Orphan, Owners, Witness, inspect, locate, orphans, rollback, witness,
};
use crate::ops::session::Session;
use crate::ops::state::journal_store;

pub async fn plan(session: &Session, apps: &[Stored], discard: bool) -> Result<Plan> {
    let plan = Plan::new(Verb::Release, session.context(), apps.iter().map(|app| &app.app));
    let (reader, entries) = (session.asking_git_once(), journal_store::read_all(session, &plan.home, "").await.entries);
    let look = async |app: &Stored| {
        let mut witness = Witness::with(session, &entries, &app.id(), Audience::Team);
        if app.metadata.held().is_none() && !witness.has_edits() {
            return None;
        }
        let seen = inspect::for_writing(&reader, app).await;
        let vanished = witness.look(session, &seen).await;
        let incident = if deploys(&seen) { Incident::before_sync(&reader, seen).await } else { Incident::of(seen) };
        Some(Incident { vanished, ..incident })
    };
    let owners = Owners::new(&session.apps);
    let (incidents, guards) = tokio::join!(each(apps.iter().map(look).collect()), owners.guards_of(apps));
    let plan = decide(plan, apps.iter().map(|app| &app.app).zip(incidents), guards?, discard)?;
    match session.apps.login() {
        Some(api) => delegate::ending(api, plan).await,
        None => Ok(plan),
    }
}

/// Whether restoring its policy would have Argo CD change something.
fn deploys(Inspection { app, diff, .. }: &Inspection) -> bool {
    let is_deployed = |change: &Change| !change.is_hand_edit() && (change.class == Class::GitAhead || !app.is_synced());
    app.restored_policy().auto_sync && diff.changes.iter().any(is_deployed)
}

/// An Application that has no hold and no lost edit has no incident.
pub fn decide<'a>(
    mut plan: Plan,
    apps: impl IntoIterator<Item = (&'a App, Option<Incident>)>,
    guards: Vec<(Node, Vec<String>)>,
    discard: bool,
) -> Result<Plan> {
    let mut restores = Vec::new();
    for (app, incident) in apps {
        match incident.as_ref().map_or(&[][..], |incident| &incident.vanished) {
            vanished @ [_, ..] if discard => {
                plan.add(GiveUpStep { app: app.id(), edits: vanished.iter().map(Kept::change).collect() })
            }
            vanished => warn_of_loss(&mut plan, app, vanished),
        }
        let (name, Some((hold, incident))) = (app.name(), app.metadata.hold()?.zip(incident)) else {
            let foreign = foreign::detect(app)
                .map(|foreign| format!(", but {} without synchold; `synchold hold` takes that over", foreign.what));
            plan.notes.push(format!("{} is not held{}.", app.name(), foreign.unwrap_or_default()));
            continue;
        };
        let (seen, revisions) = (&incident.seen, &incident.seen.diff.revisions);
        if !discard {
            seen.refuse_loss(seen.diff.undropped().collect(), "release")?;
            rollback::refuse(incident.rollback.as_ref(), &name)?;
        }
        plan.steps.extend(delivery::leave_skip(app));
        discard::add_steps(&mut plan, seen, discard, true);
        if deploys(seen) {
            plan.warn(format!("Restoring auto-sync deploys {} to {name}.", short_revisions(revisions)));
            delivery::add_preview(&mut plan, &incident, app.restored_policy().prune, &[]);
        }
        restores.push(RestoreStep::new(
            app,
            &hold,
            if discard { Condition::Discarding } else { Condition::AsPlanned(revisions.clone()) },
        ));
    }
    add_ending(&mut plan, restores, guards);
    Ok(plan)
}

pub fn warn_of_loss(plan: &mut Plan, app: &App, vanished: &[Kept]) {
    for edit in vanished {
        let way_back = ledger::way_back(std::slice::from_ref(edit), &app.name(), app.metadata.held().is_some());
        plan.warn(format!(
            "This hand edit is GONE, and not in Git: {}. To get it back: {way_back}",
            edit.change().summary()
        ));
    }
}

/// The restores, then the guards from the bottom up, then the reading back.
pub fn add_ending(plan: &mut Plan, restores: Vec<RestoreStep>, guards: Vec<(Node, Vec<String>)>) {
    let unguards: Vec<_> = guards.into_iter().map(|(owner, ids)| UnguardStep { owner, ids }).collect();
    restores.iter().for_each(|step| plan.add(step.clone()));
    unguards.iter().for_each(|step| plan.add(step.clone()));
    if !plan.steps.is_empty() {
        plan.add(ConfirmReleasedStep { restores, unguards });
    }
}

/// The warden's share of a user's release: of these holds, and of guards that are left over.
pub async fn plan_vouched(session: &Session, apps: &[Stored], holds: &[String]) -> Result<Plan> {
    let (mut plan, mut restores) =
        (Plan::new(Verb::Release, session.context(), apps.iter().map(|app| &app.app)), Vec::new());
    for app in apps {
        let Some(hold) = app.metadata.hold()? else { continue };
        if !holds.contains(&hold.id) {
            return Err(refused!("{} has been held anew", app.name()).hint("run the command again to see the new plan"));
        }
        restores.push(RestoreStep { refreshed: true, ..RestoreStep::new(app, &hold, Condition::Vouched) });
    }
    add_ending(&mut plan, restores, Owners::new(&session.apps).guards_of(apps).await?);
    Ok(plan)
}

/// The warden's release. It decides in the Restore step, after the refresh.
pub async fn plan_expiry(session: &Session, app: &Stored) -> Result<Plan> {
    let hold = app.metadata.hold()?.filter(|hold| hold.is_overdue(session.now()));
    let hold = hold.ok_or_else(|| refused!("it is no longer overdue"))?;
    let seen = inspect::of_app(session, app.app.clone(), At::Offline).await;
    if witness::vanished(session, &seen, Audience::Team).await.iter().any(Kept::is_overwritten) {
        return Err(Error::refused(Unsettled::Overwritten.to_string()));
    }
    // Skip-reconcile stays on a hold that is plainly not clean.
    if let (true, Some(change)) = (hold.sets_skip(), seen.diff.hand_edits().chain(seen.diff.git_ahead()).next()) {
        return Err(Error::refused(change.summary()));
    }
    let mut plan = Plan::new(Verb::Expire, session.context(), [&app.app]);
    plan.steps.extend(delivery::leave_skip(app));
    let guards = Owners::new(&session.apps).guards_of(std::slice::from_ref(app)).await?;
    add_ending(&mut plan, vec![RestoreStep::new(app, &hold, Condition::Expired)], guards);
    Ok(plan)
}

pub fn plan_sweep(context: &str, orphans: &[Orphan]) -> Plan {
    let mut plan = Plan::new(Verb::Release, context, []);
    plan.apps = unique(orphans.iter().map(|orphan| orphan.entry.app.name.clone()));
    let guards = |same: &[Orphan]| (same[0].owner.clone(), same.iter().map(|orphan| orphan.entry.id.clone()).collect());
    add_ending(&mut plan, Vec::new(), orphans.chunk_by(|a, b| a.owner == b.owner).map(guards).collect());
    plan
}

/// For names that no Application has any more: the guards that their holds left, and with `discard` their hand edits.
pub async fn plan_leftovers(session: &Session, names: &[String], discard: bool) -> Result<Option<Plan>> {
    let is_named = |app: &AppId| names.iter().any(|name| *name == app.name || *name == app.to_string());
    let mut left = orphans::find(session).await?.orphans;
    left.retain(|orphan| is_named(&orphan.entry.app));
    let mut plan = plan_sweep(session.context(), &left);
    plan.home = locate::argo_namespace(session, None).await?.0;
    let ledgers = witness::open_ledgers(session, &journal_store::read_all(session, &plan.home, "").await.entries);
    for (app, ledger) in ledgers.into_iter().filter(|(app, _)| discard && is_named(app)) {
        add_once(&mut plan.apps, app.name.clone());
        plan.steps.insert(0, GiveUpStep { app, edits: ledger.edits().iter().map(Kept::change).collect() }.into());
    }
    Ok((!plan.apps.is_empty()).then_some(plan))
}
