//! Planning a hold, and its extension.

use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::base::{Error, Kind, Result, duration, each, new_id};
use crate::model::argo::{App, Automated, Policy, operation};
use crate::model::diff::{Live, app_diff};
use crate::model::hold::{
    Adoption, Baseline, Entry, Extension, Guards, Hold, LONGEST_REASON, LONGEST_TICKET, Lineage, Mode, OnExpiry, Pause,
    Switch, Waiting, foreign, notice, pause, record,
};
use crate::model::k8s::{ARGO_GROUP, AppId, Node, NodeKind};
use crate::model::plan::{Choice, Wanted, mode};
use crate::model::status::journal;
use crate::ops::apply::{Plan, Step, Verb};
use crate::ops::barrier;
use crate::ops::evidence::destination::Destination;
use crate::ops::evidence::owners::Owners;
use crate::ops::evidence::{lock, twins};
use crate::ops::session::Session;

const BASELINE_PATIENCE: std::time::Duration = std::time::Duration::from_secs(2);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub length: SignedDuration,
    pub reason: String,
    pub ticket: Option<String>,
    pub mode: Wanted,
    /// Leave other Applications that deploy the same resources as they are.
    pub alone: bool,
    pub on_expiry: OnExpiry,
    /// When a foreign pause is taken over, the policy that release brings back.
    pub restore: Option<Option<Automated>>,
}

pub async fn plan(session: &Session, objects: &[Value], request: &Request) -> Result<Plan> {
    check_length(session, request.length)?;
    let reason = record::checked_text("reason", &request.reason, LONGEST_REASON)?;
    let ticket =
        request.ticket.as_deref().map(|ticket| record::checked_text("ticket", ticket, LONGEST_TICKET)).transpose()?;
    let (mut plan, apps) = start(session, Verb::Hold, objects)?;
    let waits = |app: &App| app.metadata.hold().is_ok_and(|hold| hold.is_some_and(|hold| hold.waiting.is_some()));
    if !apps.is_empty() && apps.iter().all(waits) {
        let mut plan = plan_settling(session, objects).await?;
        plan.notes
            .push("It is paused already, with its own reason and length. This waits until that is certain.".into());
        return Ok(plan);
    }
    for app in &apps {
        if let Some(held) = app.metadata.hold()? {
            return Err(already_held(&app.name(), &held, session));
        }
        if app.metadata.deletion_timestamp.is_some() {
            return Err(Error::refused(format!("{} is being deleted, and no hold can stop that", app.name())));
        }
    }
    let shared = async {
        let likely = apps.iter().any(|app| twins::are_likely(session, app));
        if likely { twins::check(session, &apps, request.alone).await } else { Ok(Vec::new()) }
    };
    let before = each(apps.iter().map(|app| baseline(session, app)).collect());
    let (user, ground, shared, (journal, locks), before) = tokio::join!(
        session.cluster.user(),
        ground(session, objects),
        shared,
        syncers(session, &apps, objects),
        before
    );
    let ((lineages, switch), shared) = (ground?, shared?);
    let since = duration::whole_second(session.now());
    let (mut holds, mut choices) = (Vec::new(), Vec::new());
    for (((app, lineage), locked), before) in apps.iter().zip(&lineages).zip(locks).zip(before) {
        let adoption = adoption(app, lineage, request, &mut plan)?;
        let policy = adoption.as_ref().map_or(app.policy(), |adoption| Policy::of(adoption.restore));
        let mut choice = mode::choose(
            request.mode,
            locked,
            mode::other_syncer(app, policy.auto_sync || lineage.is_rolled_out(), &journal),
        );
        if adoption.as_ref().is_some_and(|adoption| adoption.skip) {
            choice = Choice { mode: Mode::Reconcile, why: "skip-reconcile is set already".into(), exposed_to: None };
        }
        let mut hold = Hold {
            version: record::VERSION,
            id: new_id(),
            uid: app.metadata.uid.clone(),
            owner: user.into(),
            reason: reason.clone(),
            ticket: ticket.clone(),
            mode: choice.mode,
            on_expiry: request.on_expiry,
            since,
            expires: since + request.length,
            edits: vec![Pause::Notice { was: notice::own(lineage.object()) }],
            owners: lineage.owners(),
            last_operation: None,
            extensions: Vec::new(),
            pushed: None,
            waiting: Some(Waiting::Start),
            exposed_to: Vec::new(),
            discarded: None,
            before: Some(before),
            decided: Vec::new(),
        };
        let twins = shared.iter().filter(|(id, _)| *id == app.id()).map(|(_, why)| why.clone());
        hold.expose_to(choice.exposed_to.clone().into_iter().chain(lineage.unguarded_writers()).chain(twins));
        hold.exposed_to.iter().for_each(|why| plan.warn(barrier::exposure(why)));
        choices.push((choice.mode, choice.why, app.name()));
        let mut object = lineage.object().clone();
        adoption.iter().for_each(|adoption| adoption.unpause(&mut object));
        pause::suspend(&mut object, &mut hold, switch);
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
        plan.subjects.insert(app.id(), (hold.uid.clone(), Some(hold.clone())));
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
        plan.notes.push(format!("Mode {}{which}: {why}.", mode.name()));
    }
    if choices.iter().any(|(mode, ..)| *mode == Mode::Reconcile) {
        plan.notes.push("Sync status and health freeze under skip-reconcile. synchold's diff stays live.".into());
    }
    add_steps(&mut plan, &lineages, holds, switch, false, request.alone)?;
    Ok(plan)
}

/// A destination that does not answer must not keep a hold waiting. Argo CD's verdicts are then all that is recorded.
async fn baseline(session: &Session, app: &App) -> Baseline {
    let (at, resources) = (duration::whole_second(session.now()), app_diff::resources(app, &Default::default()));
    let read = async { Some(Destination::of(session, app).await.ok()?.read(&resources).await) };
    let unread =
        || Live { unreadable: resources.keys().map(|key| (key.clone(), String::new())).collect(), ..Live::default() };
    app_diff::baseline(
        app,
        &tokio::time::timeout(BASELINE_PATIENCE, read).await.ok().flatten().unwrap_or_else(unread),
        at,
    )
}

/// The journal if it can explain a sync, and whether the lock covers each Application for which that matters.
async fn syncers(session: &Session, apps: &[App], objects: &[Value]) -> (Vec<journal::Entry>, Vec<bool>) {
    let read = async {
        if apps.iter().all(|app| mode::other_syncer(app, true, &[]).is_none()) {
            return Vec::new();
        }
        crate::ops::state::journal_store::read_all(session, apps[0].home(), "\"event\":\"synced\"").await.entries
    };
    let probe = async |(app, object): (&App, &Value)| {
        (apps.len() == 1 || mode::other_syncer(app, app.policy().auto_sync, &[]).is_some())
            && lock::covers(session, object).await
    };
    tokio::join!(read, each(apps.iter().zip(objects).map(probe).collect()))
}

fn adoption(app: &App, lineage: &Lineage, request: &Request, plan: &mut Plan) -> Result<Option<Adoption>> {
    let (name, found) = (app.name(), app.spec.sync_policy.automated);
    let restore = match (foreign::detect(app).filter(|_| !lineage.is_rolled_out()), request.restore) {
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
pub async fn plan_extension(
    session: &Session,
    objects: &[Value],
    length: SignedDuration,
    reason: &str,
) -> Result<Plan> {
    let reason = record::checked_text("reason", reason, LONGEST_REASON)?;
    renewal(session, Verb::Extend, objects, Some((length, reason))).await
}

/// Goes on with holds that are not certain yet.
pub async fn plan_settling(session: &Session, objects: &[Value]) -> Result<Plan> {
    renewal(session, Verb::Settle, objects, None).await
}

/// For a hold that was not certain yet when an owner's stale work wiped it.
pub async fn plan_again(session: &Session, object: &Value, hold: Hold) -> Result<Plan> {
    let objects = std::slice::from_ref(object);
    let (mut plan, apps) = start(session, Verb::Settle, objects)?;
    let (lineages, switch) = ground(session, objects).await?;
    plan.subjects.insert(apps[0].id(), (hold.uid.clone(), Some(hold.clone())));
    add_steps(&mut plan, &lineages, vec![(hold, None)], switch, false, true).map(|()| plan)
}

async fn renewal(
    session: &Session,
    verb: Verb,
    objects: &[Value],
    more: Option<(SignedDuration, String)>,
) -> Result<Plan> {
    let (mut plan, apps) = start(session, verb, objects)?;
    let (user, ground) = tokio::join!(session.cluster.user(), ground(session, objects));
    let (lineages, switch) = ground?;
    let at = duration::whole_second(session.now());
    let mut holds = Vec::new();
    for (app, lineage) in apps.iter().zip(&lineages) {
        let mut hold = app.metadata.hold()?.ok_or_else(|| not_held(&app.name()))?;
        for breach in lineage.breaches(&hold) {
            plan.warn(format!("The hold on {} is broken, and will be put right: {breach}", app.name()));
        }
        if let Some((length, reason)) = &more {
            let left = hold.left(at).max(SignedDuration::ZERO).saturating_add(*length);
            check_length(session, left)?;
            let extension = Extension { at, by: user.into(), reason: reason.clone(), until: at + left };
            hold.extend(&extension);
            plan.steps.push(Step::Extend { app: app.id(), id: hold.id.clone(), extension });
        }
        hold.owners = lineage.owners();
        plan.subjects.insert(app.id(), (hold.uid.clone(), Some(hold.clone())));
        holds.push((hold, None));
    }
    add_steps(&mut plan, &lineages, holds, switch, true, true).map(|()| plan)
}

pub fn start(session: &Session, verb: Verb, objects: &[Value]) -> Result<(Plan, Vec<App>)> {
    let apps = objects.iter().map(App::read).collect::<Result<Vec<_>>>()?;
    Ok((Plan::new(verb, &session.cluster.context, &apps), apps))
}

fn check_length(session: &Session, length: SignedDuration) -> Result<()> {
    let longest = session.config.longest_hold;
    if length > longest {
        return Err(Error::failed(format!(
            "a hold of {} is longer than the limit of {}",
            duration::exact(length),
            duration::exact(longest)
        ))
        .hint("hold for less, and use `synchold extend` if that is not enough"));
    }
    Ok(())
}

pub fn already_held(name: &str, held: &Hold, session: &Session) -> Error {
    Error::refused(format!("{name} is already {}", held.summary(session.now())))
        .hint(format!("work under that hold, or add time with `synchold extend {name} --for 30m --reason TEXT`"))
}

pub fn not_held(name: &str) -> Error {
    Error::refused(format!("{name} is not held"))
        .hint(format!("hold it with `synchold hold {name} --for 30m --reason TEXT`"))
}

/// The owners, and how this cluster turns auto-sync off. Missing permissions show here, before any write.
async fn ground(session: &Session, objects: &[Value]) -> Result<(Vec<Lineage>, Switch)> {
    let owners = Owners::new(&session.cluster);
    let first = App::read(objects.first().ok_or_else(|| Error::failed("no Application was named"))?)?.id();
    let (switch, lineages) =
        tokio::join!(switch(session, &first), each(objects.iter().map(|app| owners.lineage(app)).collect()));
    let switch = switch?;
    Ok((lineages.into_iter().collect::<Result<_>>()?, switch))
}

pub async fn switch(session: &Session, app: &AppId) -> Result<Switch> {
    match session
        .cluster
        .rehearse(&app.into(), &json!({"spec": {"syncPolicy": {"automated": {"enabled": false}}}}))
        .await
    {
        Ok(probed) if probed.pointer(pause::ENABLED).is_none() => Ok(Switch::Remove),
        Ok(_) => Ok(Switch::Enabled),
        // An admission policy saw `enabled`, so the CRD has it; the real patch brings the expiry that it asks for.
        Err(error) if error.summary().contains("denied") => Ok(Switch::Enabled),
        Err(error) => Err(error),
    }
}

/// Guards from the top down, then the pauses, then the reading back.
fn add_steps(
    plan: &mut Plan,
    lineages: &[Lineage],
    holds: Vec<(Hold, Option<Adoption>)>,
    switch: Switch,
    renew: bool,
    alone: bool,
) -> Result<()> {
    let mut guards: Vec<(usize, Node, Vec<Entry>)> = Vec::new();
    for (lineage, (hold, _)) in lineages.iter().zip(&holds) {
        for (depth, owner) in lineage.owners().into_iter().enumerate() {
            let known = Guards::of(&lineage.objects[&owner]).map_err(|error| error.about(&owner))?;
            let mut needs = known
                .as_ref()
                .and_then(|guards| guards.entry(&hold.id))
                .map(|entry| entry.needs.clone())
                .unwrap_or_default();
            for need in lineage.needs(&owner, hold.mode, switch)? {
                needs.extend((!needs.contains(&need)).then_some(need));
            }
            let entry = Entry { id: hold.id.clone(), app: lineage.app.id(), expires: hold.expires, needs };
            match guards.iter_mut().find(|(_, known, _)| *known == owner) {
                Some((.., entries)) => entries.push(entry),
                None => guards.push((depth, owner, vec![entry])),
            }
        }
    }
    guards.sort_by_key(|(depth, owner, _)| (*depth, owner.kind == NodeKind::ApplicationSet));
    plan.steps.extend(guards.into_iter().map(|(_, owner, entries)| Step::Guard { owner, entries }));
    let pauses = lineages.iter().zip(holds).map(|(lineage, (hold, adoption))| Step::Pause {
        app: lineage.app.id(),
        hold: Box::new(hold),
        switch,
        renew,
        adoption,
    });
    plan.steps.extend(pauses.chain([Step::ConfirmHeld { alone }]));
    Ok(())
}
