//! Planning a hold, and its extension.

use jiff::SignedDuration;

use super::delegate;
use crate::base::{Error, Kind, Result, duration, unique};
use crate::model::argo::operation;
use crate::model::hold::Entry;
use crate::model::{
    ARGO_GROUP, Adoption, App, Choice, Config, Extension, Guards, Hold, Intent, LONGEST_REASON, LONGEST_TICKET,
    Lineage, Mode, Node, NodeKind, Pause, Policy, Stored, Terms, Waiting, already_held, exposure, foreign, mode,
    not_held, notice, pause, record,
};
use crate::ops::apply::{ConfirmHeldStep, ExtendStep, GuardStep, PauseStep, Plan, Verb};
use crate::ops::evidence::{Ground, Outset, ground};
use crate::ops::session::Session;

pub async fn plan(session: &Session, stored: &[Stored], request: &Terms) -> Result<Plan> {
    check_length(&session.config, request.length)?;
    let reason = record::checked_text("reason", &request.reason, LONGEST_REASON)?;
    let ticket = request.ticket.as_deref().map(|ticket| record::checked_text("ticket", ticket, LONGEST_TICKET));
    let request = Terms { reason, ticket: ticket.transpose()?, ..request.clone() };
    if let Some(api) = session.apps.login() {
        let plan = Plan::new(Verb::Hold, session.context(), stored.iter().map(|app| &app.app));
        return delegate::with_step(api, plan, Intent::Hold(request)).await;
    }
    if stored.iter().all(|app| app.metadata.held().is_some_and(|hold| hold.waiting.is_some())) {
        let mut plan = plan_settling(session, stored).await?;
        plan.notes
            .push("It is paused already, with its own reason and length. This waits until that is certain.".into());
        return Ok(plan);
    }
    for app in stored {
        if let Some(held) = app.metadata.hold()? {
            return Err(already_held(&app.name(), &held, session.now()));
        }
        if app.metadata.deletion_timestamp.is_some() {
            return Err(refused!("{} is being deleted, and no hold can stop that", app.name()));
        }
    }
    let apps: Vec<App> = stored.iter().map(|stored| stored.app.clone()).collect();
    let (ground, outsets, rules) = tokio::join!(
        ground::read(session, stored),
        ground::outsets(session, &apps, request.alone),
        ground::project_rules(session, stored)
    );
    rules?.iter().try_for_each(|rules| rules.admit(&request))?;
    decide(session.context(), &apps, &ground?, outsets?, &request)
}

pub fn decide(context: &str, apps: &[App], ground: &Ground, outsets: Vec<Outset>, request: &Terms) -> Result<Plan> {
    let mut plan = Plan::new(Verb::Hold, context, apps);
    let (mut holds, mut choices) = (Vec::new(), Vec::new());
    for ((app, lineage), outset) in apps.iter().zip(&ground.lineages).zip(outsets) {
        let adoption = adoption(app, lineage, request, &mut plan)?;
        let policy = adoption.as_ref().map_or(app.policy(), |adoption| Policy::of(adoption.restore));
        let other = mode::other_syncer(app, policy.auto_sync || lineage.is_rolled_out(), &outset.syncs);
        let mut choice = mode::choose(request.mode, outset.locked, other);
        if adoption.as_ref().is_some_and(|adoption| adoption.skip) {
            choice = Choice { mode: Mode::Reconcile, why: "skip-reconcile is set already".into(), exposed_to: None };
        }
        let mut hold = Hold {
            version: record::VERSION,
            id: ground::hold_id(&ground.seed, app),
            uid: app.metadata.uid.clone(),
            owner: ground.user.clone(),
            reason: request.reason.clone(),
            ticket: request.ticket.clone(),
            mode: choice.mode,
            on_expiry: request.on_expiry,
            since: ground.now,
            expires: ground.now + request.length,
            edits: vec![Pause::Notice { was: notice::own(lineage.object()) }],
            owners: lineage.owners(),
            waiting: Some(Waiting::Start),
            before: Some(outset.before),
            ..Hold::default()
        };
        hold.expose_to(choice.exposed_to.clone().into_iter().chain(lineage.unguarded_writers()).chain(outset.twins));
        hold.exposed_to.iter().for_each(|why| plan.warn(exposure(why)));
        choices.push((choice.mode, choice.why, app.name()));
        let mut object = lineage.object().clone();
        adoption.iter().for_each(|adoption| adoption.unpause(&mut object));
        pause::suspend(&mut object, &mut hold, ground.switch);
        if app
            .status
            .resources
            .iter()
            .any(|resource| resource.group == ARGO_GROUP && resource.kind.starts_with("Application"))
        {
            plan.notes.push(format!(
                "The children of {} keep syncing. Hold them too if the fix is in one of them.",
                app.name()
            ));
        }
        if let Some(running) = operation::running(app) {
            plan.warn(format!("This terminates the operation of {}: {running}", app.name()));
        }
        lineage.wider_effects().into_iter().for_each(|effect| plan.warn(effect));
        holds.push((hold, adoption));
    }
    choices.sort();
    for same in choices.chunk_by(|a, b| (a.0, &a.1) == (b.0, &b.1)) {
        let (mode, why, first) = &same[0];
        let which = match (apps.len(), same.len()) {
            (1, _) => String::new(),
            (_, 1) => format!(" for {first}"),
            (_, many) => format!(" for {first} and {} more", many - 1),
        };
        plan.notes.push(format!("Mode {mode}{which}: {why}."));
    }
    if choices.iter().any(|(mode, ..)| *mode == Mode::Reconcile) {
        plan.notes.push("Sync status and health freeze under skip-reconcile. synchold's diff stays live.".into());
    }
    add_steps(plan, ground, holds, false, request.alone)
}

fn adoption(app: &App, lineage: &Lineage, request: &Terms, plan: &mut Plan) -> Result<Option<Adoption>> {
    let (name, found) = (app.name(), app.spec.sync_policy.automated);
    let restore = match (lineage.foreign_pause(app), request.restore.map(|restore| restore.automated)) {
        (None, _) if !app.metadata.skips_reconcile() => return Ok(None),
        (None, _) => found,
        (Some(foreign), asked) => {
            // One answer for many Applications is for those whose own policy is lost.
            let restore = if plan.subjects.len() > 1 { foreign.was.or(asked) } else { asked.or(foreign.was) };
            let restore = restore.ok_or_else(|| {
                let cause = format!(
                    "someone paused {name} without synchold ({}), and its old policy is not known",
                    foreign.what
                );
                Error::new(Kind::NeedsPolicy, cause)
                    .hint(format!("say what release should bring back with --restore: {}", foreign::POLICIES))
            })?;
            plan.warn(format!(
                "This takes over a pause of {name} ({}). Release will make it {}.",
                foreign.what,
                Policy::of(restore).label()
            ));
            restore
        }
    };
    Ok(Some(Adoption { found, restore, skip: app.metadata.skips_reconcile() }))
}

/// Adds `length` to the time left. It also puts a broken hold right.
pub async fn plan_extension(session: &Session, apps: &[Stored], length: SignedDuration, reason: &str) -> Result<Plan> {
    let reason = record::checked_text("reason", reason, LONGEST_REASON)?;
    if let Some(api) = session.apps.login() {
        let plan = Plan::new(Verb::Extend, session.context(), apps.iter().map(|app| &app.app));
        return delegate::with_step(api, plan, Intent::Extend { length, reason }).await;
    }
    let ((ground, mut plan), rules) =
        tokio::try_join!(start(session, Verb::Extend, apps), ground::project_rules(session, apps))?;
    let mut holds = renewed(&mut plan, apps, &ground)?;
    for ((app, rules), (hold, _)) in apps.iter().zip(rules).zip(&mut holds) {
        let left = hold.left(ground.now).max(SignedDuration::ZERO).saturating_add(length);
        check_length(&session.config, left)?;
        rules.admit_length(left)?;
        let extension =
            Extension { at: ground.now, by: ground.user.clone(), reason: reason.clone(), until: ground.now + left };
        hold.extend(&extension);
        plan.add(ExtendStep { app: app.id(), id: hold.id.clone(), extension });
    }
    add_steps(plan, &ground, holds, true, true)
}

/// Goes on with holds that are not certain yet.
pub async fn plan_settling(session: &Session, apps: &[Stored]) -> Result<Plan> {
    let (ground, mut plan) = start(session, Verb::Settle, apps).await?;
    let holds = renewed(&mut plan, apps, &ground)?;
    add_steps(plan, &ground, holds, true, true)
}

/// For a hold that was not certain yet when an owner's stale work wiped it.
pub async fn plan_again(session: &Session, app: &Stored, hold: Hold) -> Result<Plan> {
    let (ground, plan) = start(session, Verb::Settle, std::slice::from_ref(app)).await?;
    add_steps(plan, &ground, vec![(hold, None)], false, true)
}

async fn start(session: &Session, verb: Verb, apps: &[Stored]) -> Result<(Ground, Plan)> {
    Ok((ground::read(session, apps).await?, Plan::new(verb, session.context(), apps.iter().map(|app| &app.app))))
}

fn renewed(plan: &mut Plan, apps: &[Stored], ground: &Ground) -> Result<Vec<(Hold, Option<Adoption>)>> {
    let renew = |(app, lineage): (&Stored, &Lineage)| {
        let hold = app.metadata.hold()?.ok_or_else(|| not_held(&app.name()))?;
        for breach in lineage.breaches(&hold) {
            plan.warn(format!("The hold on {} is broken, and will be put right: {breach}", app.name()));
        }
        Ok((Hold { owners: lineage.owners(), ..hold }, None))
    };
    apps.iter().zip(&ground.lineages).map(renew).collect()
}

fn check_length(config: &Config, length: SignedDuration) -> Result<()> {
    let longest = config.longest_hold;
    if !length.is_positive() {
        return Err(failed!("a hold needs some time").hint("give it like --for 30m"));
    }
    if length > longest {
        return Err(failed!(
            "a hold of {} is longer than the limit of {}",
            duration::exact(length),
            duration::exact(longest)
        )
        .hint("hold for less, and use `synchold extend` if that is not enough"));
    }
    Ok(())
}

/// Guards from the top down, then the pauses, then the reading back.
fn add_steps(
    mut plan: Plan,
    ground: &Ground,
    holds: Vec<(Hold, Option<Adoption>)>,
    renew: bool,
    alone: bool,
) -> Result<Plan> {
    let Ground { lineages, switch, .. } = ground;
    let mut guards: Vec<(usize, Node, Vec<Entry>)> = Vec::new();
    for (lineage, (hold, _)) in lineages.iter().zip(&holds) {
        for (depth, owner) in lineage.owners().into_iter().enumerate() {
            let known = Guards::of(&lineage.objects[&owner]).map_err(|error| error.about(&owner))?;
            let earlier = known.iter().flat_map(|guards| guards.entry(&hold.id)).flat_map(|entry| entry.needs.clone());
            let needs = unique(earlier.chain(lineage.needs(&owner, hold.mode, *switch)?));
            let entry = Entry { id: hold.id.clone(), app: lineage.app.id(), expires: hold.expires, needs };
            match guards.iter_mut().find(|(_, known, _)| *known == owner) {
                Some((.., entries)) => entries.push(entry),
                None => guards.push((depth, owner, vec![entry])),
            }
        }
    }
    guards.sort_by_key(|(depth, owner, _)| (*depth, owner.kind == NodeKind::ApplicationSet));
    let guards: Vec<_> = guards.into_iter().map(|(_, owner, entries)| GuardStep { owner, entries }).collect();
    guards.iter().for_each(|step| plan.add(step.clone()));
    let mut pauses = Vec::new();
    for (lineage, (hold, adoption)) in lineages.iter().zip(holds) {
        plan.subjects.insert(lineage.app.id(), (hold.uid.clone(), Some(hold.clone())));
        pauses.push(PauseStep { app: lineage.app.id(), hold: Box::new(hold), switch: *switch, renew, adoption });
    }
    pauses.iter().for_each(|step| plan.add(step.clone()));
    let takes_back = plan.verb == Verb::Hold;
    Ok(plan.with(ConfirmHeldStep { alone, guards, pauses, takes_back }))
}
