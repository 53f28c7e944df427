//! Stopping an Application's running operation.

use serde_json::Value;

use super::hold;
use crate::base::{Error, Result};
use crate::model::argo::{App, operation};
use crate::model::hold::{Hold, notice};
use crate::model::k8s::AppId;
use crate::model::status::Event;
use crate::ops::apply::{Plan, Run, Step, Verb, running};
use crate::ops::session::Session;

pub fn plan(session: &Session, object: &Value) -> Result<Plan> {
    let (mut plan, apps) = hold::start(session, Verb::Terminate, std::slice::from_ref(object))?;
    let app = &apps[0];
    let running = operation::running(app).ok_or_else(|| {
        Error::refused(format!("{} has no operation to terminate", app.name()))
            .hint(format!("`synchold status {}` shows the last one", app.name()))
    })?;
    plan.steps.push(Step::Terminate { app: app.id() });
    plan.notes.push(running);
    if app.policy().auto_sync {
        plan.warn("After this, auto-sync and self-heal stay off until a new commit or a sync that succeeds.".into());
    }
    Ok(plan)
}

pub async fn terminate(run: &Run<'_>, app: &AppId) -> Result<()> {
    let session = run.session;
    running::stop(session, app, session.cluster.get(&app.into()).await?, session.deadline()).await?;
    run.note(Event::Terminated, app, format!("the operation of {} is terminated", app.name), []);
    Ok(())
}

pub fn plan_turning_away(session: &Session, object: &Value) -> Result<Plan> {
    let (mut plan, apps) = hold::start(session, Verb::Terminate, std::slice::from_ref(object))?;
    plan.steps.push(Step::TurnAway { app: apps[0].id() });
    Ok(plan)
}

pub async fn turn_away(run: &Run<'_>, app: &AppId) -> Result<()> {
    let mut parked = None;
    let fail = |object: &mut Value| {
        let read = App::read(object)?;
        if let Some(mut hold) = Hold::of(object)?.filter(|hold| hold.sets_skip() && operation::is_parked(&read)) {
            parked = read.operation.as_ref().map(|asked| asked.trigger());
            operation::turn_away(object, &notice::text(&hold.owner, hold.expires, &hold.reason));
            hold.last_operation = read.status.reconciled_at;
            hold.write(object);
        }
        Ok(())
    };
    run.session.cluster.update(&app.into(), fail).await?;
    parked.into_iter().for_each(|parked| {
        run.note(Event::Terminated, app, format!("a {parked} of {} was turned away: it is held", app.name), [])
    });
    Ok(())
}
