//! The end of an incident as one Plan: capture, sync, verify, release.

use super::{capture, delegate, delivery, discard, release, together};
use crate::base::{Error, Result, each, text};
use crate::model::status::Stage;
use crate::model::{Change, Kept, Node, Proved, Stored, ledger, runbook};
use crate::ops::apply::{AwaitRolloutStep, Condition, Plan, RestoreStep, Step, Verb, VerifyStep};
use crate::ops::evidence::{Audience, Incident, Owners, Witness, inspect, made_scan, proposals, refresh};
use crate::ops::session::Session;

pub async fn plan_all(session: &Session, apps: &[Stored], request: &capture::Request) -> Result<Plan> {
    let (shared, mut parts) = (together::session_for(session, apps), Vec::new());
    apps.iter().for_each(|app| parts.push(plan(&shared, app, request)));
    together::join(session, Verb::Finish, apps, each(parts).await).await
}

/// It leaves out what is already done, so it can be run again after any failure.
pub async fn plan(session: &Session, app: &Stored, request: &capture::Request) -> Result<Plan> {
    let (app, owners) = (refresh::after_short_sync(session, app).await?, Owners::new(&session.apps));
    let (seen, mut witness, guards) = tokio::join!(
        made_scan::with(session, &app, inspect::for_writing(session, &app)),
        Witness::of(session, &app, Audience::ThisMachine),
        owners.guards_of(std::slice::from_ref(&app))
    );
    let mut incident = Incident::before_sync(session, seen).await;
    // The commit takes these back, so the sync does not bring them.
    let taken_back = incident.rollback.as_ref().map_or(&[][..], |rollback| &rollback.changes);
    incident.seen.diff.changes.retain(|change| !taken_back.contains(change));
    incident.vanished = witness.look(session, &incident.seen).await;
    let (seen, hold) = (&incident.seen, incident.seen.app.metadata.hold()?);
    admit(&incident, request).map_err(|error| proposals::keep_edits(session, seen, error))?;
    let proved = capture::prove(session, seen, request, incident.rollback.as_ref()).await?;
    let plan =
        decide(session.context(), &incident, proved, if hold.is_some() { guards? } else { Vec::new() }, request)?;
    match session.apps.login() {
        Some(api) if plan.steps.iter().any(|step| matches!(step, Step::Restore(_))) => {
            delegate::ending(api, plan).await
        }
        _ => Ok(plan),
    }
}

/// The refusals that need no commit to be worked out.
pub fn admit(Incident { seen, vanished, .. }: &Incident, request: &capture::Request) -> Result<()> {
    let name = seen.app.name();
    if vanished.iter().any(Kept::is_overwritten) {
        let way_back = ledger::way_back(vanished, &name, seen.app.metadata.held().is_some());
        return Err(refused!("a sync has overwritten a hand edit of {name}, so finishing would leave it out")
            .details(vanished.iter().map(|edit| edit.change().summary()))
            .hint(format!("put it back with `{way_back}`; or keep the others with `synchold capture {name}`, and give it up with `synchold release {name} --discard`")));
    }
    // A commit that could not then be synced would leave the incident half done.
    seen.refuse_loss(Vec::new(), "release")
        .map_err(|error| error.details(seen.heads.as_ref().err().map(Error::summary)))?;
    let (edits, left) = request.choose(&seen.diff)?;
    let is_chosen = |edit: &Change| edits.iter().chain(&left).any(|other| other.same_edit(edit));
    seen.refuse_loss_of(
        seen.diff.undropped().filter(|edit| !edit.is_hand_edit() && !is_chosen(edit)).collect(),
        "release",
    )
}

pub fn decide(
    context: &str,
    incident: &Incident,
    proved: Option<Proved>,
    guards: Vec<(Node, Vec<String>)>,
    request: &capture::Request,
) -> Result<Plan> {
    let (seen, app, allow_unhealthy) = (&incident.seen, &incident.seen.app, request.commit.allow_unhealthy);
    let (name, hold, mut plan) = (app.name(), app.metadata.hold()?, Plan::new(Verb::Finish, context, [app]));
    release::warn_of_loss(&mut plan, app, &incident.vanished);
    let (edits, left) = request.choose(&seen.diff)?;
    discard::add_steps(&mut plan, seen, false, false);
    // The fix is live, so whether it works can be seen before it is committed.
    if !edits.is_empty() && !allow_unhealthy && seen.diff.git_ahead().next().is_none() {
        plan.add(AwaitRolloutStep { app: app.id() });
    }
    let prunes = proved.iter().flat_map(|proved| proved.prunes.clone()).collect();
    let has_commit = proved.is_some();
    capture::add_steps(&mut plan, seen, request, incident.rollback.as_ref(), proved)?;
    let stays =
        |edit: &&Change| !edits.contains(edit) && edit.is_hand_edit() && (!edit.is_made() || edit.mark.is_some());
    if let staying @ 1.. = seen.diff.undropped().filter(stays).count().max(left.len()) {
        let (state, staying) =
            (if hold.is_some() { "HELD" } else { "as it is" }, text::count(staying, "temporary edit"));
        let then = format!("When that has served, run `synchold release {name} --discard`.");
        plan.notes.push(format!("{name} stays {state} for {staying}, and is not synced. {then}"));
        return Ok(plan);
    }
    let failed = app.status.operation_state.as_ref().is_some_and(|last| !last.succeeded());
    // A sync runs the hooks even when it changes nothing, so there is none without a reason.
    if has_commit
        || !plan.steps.is_empty()
        || failed
        || runbook::next(app, hold.as_ref(), &seen.diff).stage == Stage::Sync
    {
        delivery::add_sync_of_commit(&mut plan, incident, prunes)?;
    } else if hold.is_some() {
        plan.steps.extend(delivery::leave_skip(app));
    }
    plan.add(VerifyStep { app: app.id(), must_pass: true, allow_unhealthy });
    if let Some(hold) = &hold {
        let restore = RestoreStep::new(app, hold, Condition::AsPlanned(seen.diff.revisions.clone()));
        release::add_ending(&mut plan, vec![RestoreStep { refreshed: true, ..restore }], guards);
    }
    delivery::add_followers(&mut plan, allow_unhealthy);
    Ok(plan)
}
