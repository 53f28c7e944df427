//! The barrier: the writes of a hold, each followed by a wait for the work that could still undo it.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::apply::Run;
use super::hold::{already_held, not_held};
use super::owners::Owners;
use super::{each, refresh, restore};
use crate::cluster::Target;
use crate::model::error::{Error, Result};
use crate::model::foreign::Adoption;
use crate::model::guard::{self, Entry};
use crate::model::hold::{Hold, Mode};
use crate::model::journal::Event;
use crate::model::object::{self, AppId, Node, NodeKind, SET_REFRESH};
use crate::model::pause::{self, Switch};
use crate::model::plan::Step;
use crate::model::{duration, json, operation};

/// For a controller to answer. One that is silent for longer has nothing in flight from before our write.
pub(super) const ANSWER: Duration = Duration::from_secs(8);
/// For an owner's sync to end. One that waits on a wave never does, and is made harmless instead.
pub(super) const DRAIN: Duration = Duration::from_secs(3);
const TERMINATION: Duration = Duration::from_secs(15);

/// When a refresh is an object's only annotation, the controller ends it by erasing the whole map, with no
/// precondition. A record written meanwhile would go too.
async fn write(run: &Run<'_>, target: &Target, mut edit: impl FnMut(&mut Value) -> Result<()>) -> Result<Value> {
    let cluster = &run.session.cluster;
    let exposed = |object: &Value| {
        refresh::is_pending(object) && object["metadata"]["annotations"].as_object().is_some_and(|all| all.len() == 1)
    };
    let mut deferred = false;
    let object = cluster.update(target, |object| {
        deferred = exposed(object);
        if deferred { Ok(()) } else { edit(object) }
    });
    let object = object.await?;
    if !deferred {
        return Ok(object);
    }
    cluster.wait(target, object, ANSWER, |object| !exposed(object)).await?;
    cluster.update(target, edit).await
}

pub async fn guard(run: &Run<'_>, owner: &Node, entries: &[Entry]) -> Result<()> {
    let (cluster, target) = (&run.session.cluster, Target::from(owner));
    let is_set = owner.kind == NodeKind::ApplicationSet;
    let guarded = write(run, &target, |object| {
        let spec = object["spec"].clone();
        guard::add(object, entries)?;
        guard::protect_operation(object);
        match (object["spec"] != spec, is_set) {
            (true, true) => object::annotate(object, SET_REFRESH, "true"),
            (true, false) => refresh::request(object, false),
            _ => {}
        }
        Ok(())
    });
    let object = match is_set {
        true => cluster.wait(&target, guarded.await?, ANSWER, |set| !set_owes_answer(set)).await?,
        false => refresh::answered(cluster, &target, guarded.await?, ANSWER).await?,
    };
    if set_owes_answer(&object) || refresh::is_pending(&object) {
        run.warn(format!("Argo CD has not acknowledged the guard on {owner}. Its controller or Git may be down."));
    }
    if is_set {
        cluster.update_from(&target, object, guard::tidy).await?;
    } else if operation::is_busy(&object) {
        run.waiting(format!("{owner} is syncing"));
        let protect = |object: &mut Value| {
            guard::protect_operation(object);
            Ok(())
        };
        cluster
            .wait(&target, cluster.update(&target, protect).await?, DRAIN, |object| !operation::is_busy(object))
            .await?;
    }
    Ok(())
}

/// While a generator fails the set never answers a refresh, and leaves its children alone.
pub(super) fn set_owes_answer(set: &Value) -> bool {
    let fails = |condition: &Value| condition["type"] == "ParametersGenerated" && condition["status"] == "False";
    object::annotation(set, SET_REFRESH).is_some() && !json::items(set, "/status/conditions").iter().any(fails)
}

pub async fn pause(
    run: &Run<'_>,
    app: &AppId,
    planned: &Hold,
    switch: Switch,
    renew: bool,
    adoption: Option<&Adoption>,
) -> Result<()> {
    let (cluster, target) = (&run.session.cluster, Target::from(app));
    // Under a standing hold, a sync that a person asked for is theirs to finish.
    let must_stop = |object: &Value| if renew { operation::is_automated(object) } else { operation::is_busy(object) };
    let paused = write(run, &target, |object| {
        let recorded = Hold::of(object)?;
        let fresh = recorded.is_none() || pause::policy(object).auto_sync;
        let mut hold = match recorded {
            Some(hold) if hold.id == planned.id => hold,
            Some(other) => return Err(already_held(&app.name, &other, run.session)),
            // It was released meanwhile; the reading back sweeps the guards.
            None if renew => return Ok(()),
            None if object::uid(object) != planned.uid => {
                return Err(Error::refused(format!("{} was deleted and made anew", app.name)));
            }
            None => {
                adoption.iter().for_each(|adoption| adoption.unpause(object));
                planned.clone()
            }
        };
        for owner in &planned.owners {
            hold.owners.extend((!hold.owners.contains(owner)).then(|| owner.clone()));
        }
        pause::suspend(object, &mut hold, switch);
        if adoption.is_some_and(|adoption| adoption.skip) {
            // Lifting it even for a moment would let a parked operation fire.
            pause::skip(object, &mut hold);
        }
        hold.last_operation = json::text(object, "/status/operationState/startedAt").parse().ok();
        hold.write(object);
        if fresh {
            // A comparison that began before the pause may still start a sync. This one ends after it.
            refresh::request(object, false);
        }
        if must_stop(object) {
            operation::terminate(object);
        }
        Ok(())
    });
    let object = refresh::answered(cluster, &target, paused.await?, ANSWER).await?;
    if refresh::is_pending(&object) {
        run.warn(format!("Argo CD has not acknowledged the pause of {}. Its controller or Git may be down.", app.name));
    }
    if must_stop(&object) {
        stop(run, app).await?;
    }
    match Hold::of(&object)? {
        Some(hold) if hold.mode == Mode::Reconcile => edit_record(run, app, &planned.id, pause::skip).await,
        _ => Ok(()),
    }
}

/// Terminates the Application's operation, and waits until it is gone.
pub async fn stop(run: &Run<'_>, app: &AppId) -> Result<()> {
    let (cluster, target) = (&run.session.cluster, Target::from(app));
    let deadline = Instant::now() + TERMINATION;
    run.waiting(format!("the operation of {} is terminating", app.name));
    loop {
        let asked = cluster.update(&target, |object| {
            operation::terminate(object);
            Ok(())
        });
        let asked = asked.await?;
        let left = deadline.saturating_duration_since(Instant::now());
        let object = cluster.wait(&target, asked, left, |o| !operation::is_busy(o) || operation::is_running(o)).await?;
        match (operation::is_busy(&object), Instant::now() < deadline) {
            (false, _) => return Ok(()),
            (true, true) => {}
            // Under a deny window it cannot finish terminating, but neither can it apply anything.
            _ if operation::is_terminating(&object) => {
                run.warn(format!("The operation of {} is still Terminating. It applies nothing more.", app.name));
                return Ok(());
            }
            _ => {
                return Err(Error::refused(format!(
                    "the operation of {} did not stop in {} s",
                    app.name,
                    TERMINATION.as_secs()
                ))
                .hint("check that Argo CD's application controller is running"));
            }
        }
    }
}

/// Changes the record, and with it the Application, if it is still that hold's.
pub async fn edit_record(run: &Run<'_>, app: &AppId, id: &str, edit: impl Fn(&mut Value, &mut Hold)) -> Result<()> {
    let change = |object: &mut Value| {
        let mut hold = Hold::of(object)?.filter(|hold| hold.id == id).ok_or_else(|| not_held(&app.name))?;
        edit(object, &mut hold);
        hold.write(object);
        Ok(())
    };
    run.session.cluster.update(&app.into(), change).await.map(drop)
}

pub async fn leave_skip(run: &Run<'_>, app: &AppId) -> Result<()> {
    let lift = |object: &mut Value| {
        if let Some(mut hold) = Hold::of(object)? {
            pause::unskip(object, &mut hold);
            hold.write(object);
        }
        Ok(())
    };
    run.session.cluster.update(&app.into(), lift).await.map(drop)
}

/// What is not as the Plan's pauses and guards left it.
pub async fn read_back(run: &Run<'_>) -> Result<Vec<String>> {
    let owners = Owners::new(&run.session.cluster);
    let check = async |app: &AppId, planned: &Hold, renew: bool| -> Result<Vec<String>> {
        let object = run.session.cluster.get(&app.into()).await?;
        let hold = match Hold::of(&object)?.filter(|hold| hold.id == planned.id) {
            Some(hold) => hold,
            None if renew => {
                for owner in planned.owners.iter().rev() {
                    restore::unguard(run, owner, std::slice::from_ref(&planned.id)).await?;
                }
                return Err(not_held(&app.name));
            }
            None => return Ok(vec![format!("the record on {} is gone", app.name)]),
        };
        let lineage = owners.lineage(&object).await?;
        let mut faults = lineage.breaches(&hold);
        if operation::is_busy(&object) && !operation::is_terminating(&object) && !renew {
            faults.push(format!("{} started a sync", app.name));
        }
        for owner in lineage.owners() {
            let unprotected = guard::unprotected_syncs(&lineage.objects[&owner]).next();
            faults.extend(unprotected.map(|_| format!("{owner} is running a sync that ignores its guard")));
        }
        if faults.is_empty() {
            let left = duration::brief(hold.left(run.session.now()).round(jiff::Unit::Second).unwrap_or_default());
            let (event, why) =
                hold.extensions.last().map_or((Event::Held, &hold.reason), |last| (Event::Extended, &last.reason));
            run.note(
                event,
                app,
                format!("{} is held until {} ({left} left)", app.name, duration::stamp(hold.expires)),
                [why.clone()],
            );
        }
        Ok(faults)
    };
    let pauses = run.plan.steps.iter().filter_map(|step| match step {
        Step::Pause { app, hold, renew, .. } => Some(check(app, hold, *renew)),
        _ => None,
    });
    Ok(each(pauses.collect()).await.into_iter().collect::<Result<Vec<_>>>()?.concat())
}
