//! The writes of a hold. They wait for nothing, so that one stall hides behind another; [`super::barrier`] waits.

use serde_json::Value;

use super::apply::{Run, Step};
use super::evidence::refresh::Asked;
use super::plan::hold::{already_held, not_held};
use crate::base::{Error, Kind, Result};
use crate::cluster::Target;
use crate::model::argo::{operation, refresh_request};
use crate::model::hold::{Adoption, Entry, Hold, Switch, Waiting, guard, pause};
use crate::model::k8s::{AppId, Node, NodeKind, object};

/// `edit` says whether Argo CD has to acknowledge it. The request for that goes in the same patch.
async fn write(
    run: &Run<'_>,
    node: &Node,
    mut object: Value,
    mut edit: impl FnMut(&mut Value) -> Result<bool>,
) -> Result<()> {
    let (cluster, target) = (&run.session.cluster, &Target::from(node));
    let (mut asks, mut shared) = (false, false);
    loop {
        let mut deferred = false;
        let written = run.write(target, object, |object| {
            deferred = refresh_request::would_erase_annotations(object);
            // After a lost reply the work is found done, and still has to be acknowledged.
            if !deferred && edit(object)? {
                (asks, shared) = (true, refresh_request::is_pending(object));
                match node.kind {
                    NodeKind::Application => refresh_request::request(object, false),
                    NodeKind::ApplicationSet => refresh_request::request_of_set(object),
                }
            }
            Ok(())
        });
        object = written.await?;
        if !deferred {
            run.asked().extend(asks.then(|| (node.clone(), Asked { object, shared })));
            return Ok(());
        }
        let what = format!("the end of a refresh of {node}, which would erase the hold's record");
        let safe = cluster.until(target, object, |object| !refresh_request::would_erase_annotations(object));
        object = (run.session.patiently(&what, run.deadline, safe).await).map_err(|error| match error.kind {
            Kind::Unanswered => Error { kind: Kind::Refused, ..error },
            _ => error,
        })?;
    }
}

/// Reads what is about to be paused or guarded, and meanwhile makes sure that something keeps time.
async fn begin(run: &Run<'_>, node: &Node) -> Result<Value> {
    let target = node.into();
    Ok(tokio::try_join!(run.session.cluster.get(&target), run.keep_time())?.0)
}

pub async fn guard(run: &Run<'_>, owner: &Node, entries: &[Entry]) -> Result<()> {
    let add = |object: &mut Value| {
        let spec = object["spec"].clone();
        guard::add(object, entries)?;
        guard::protect_operation(object);
        Ok(object["spec"] != spec)
    };
    write(run, owner, begin(run, owner).await?, add).await
}

pub async fn pause(
    run: &Run<'_>,
    app: &AppId,
    planned: &Hold,
    switch: Switch,
    renew: bool,
    adoption: Option<&Adoption>,
) -> Result<()> {
    let put_on = |object: &mut Value| {
        let mut hold = match Hold::of(object)? {
            Some(hold) if hold.id == planned.id => hold,
            Some(other) => return Err(already_held(&app.name, &other, run.session)),
            // It was released meanwhile; the reading back sweeps the guards.
            None if renew => return Ok(false),
            None if object::uid(object) != planned.uid => {
                return Err(Error::refused(format!("{} was deleted and made anew", app.name)));
            }
            None => planned.clone(),
        };
        for owner in &planned.owners {
            hold.owners.extend((!hold.owners.contains(owner)).then(|| owner.clone()));
            if run.asked().contains_key(owner) {
                hold.waiting.get_or_insert(Waiting::Repair);
            }
        }
        Ok(pause::put_on(object, hold, switch, adoption, run.session.now()))
    };
    write(run, &app.node(), begin(run, &app.node()).await?, put_on).await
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
    let mut parked = None;
    let lift = |object: &mut Value| {
        if let Some(mut hold) = Hold::of(object)?.filter(Hold::sets_skip) {
            parked = crate::model::argo::app::App::read(object)?.operation.map(|asked| asked.trigger());
            pause::unskip(object, &mut hold);
            hold.write(object);
        }
        Ok(())
    };
    run.write(&app.into(), run.session.cluster.get(&app.into()).await?, lift).await?;
    parked.into_iter().for_each(|parked| run.warn(format!("A {parked} was parked by the hold, and is dropped.")));
    Ok(())
}

/// A hold that outlasts the Plan parks other syncs again. Behind a sync that still runs, the warden does that.
pub async fn return_to_skip(run: &Run<'_>, step: &Step) -> Result<()> {
    let Step::LeaveSkip { app } = step else { return Ok(()) };
    let put_back = |object: &mut Value| {
        if let Some(mut hold) = Hold::of(object)?.filter(|hold| pause::is_lifted(hold, pause::skips_reconcile(object)))
        {
            if operation::is_busy(object) {
                hold.waiting.get_or_insert(Waiting::Repair);
            } else if hold.waiting.is_none() {
                pause::skip(object, &mut hold);
            }
            hold.write(object);
        }
        Ok(())
    };
    crate::cluster::absent_is_none(run.session.cluster.update(&app.into(), put_back).await).map(drop)
}
