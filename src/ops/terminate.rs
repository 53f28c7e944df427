//! Stopping an Application's running operation.

use serde_json::Value;

use super::apply::Run;
use super::session::Session;
use super::{hold, pause};
use crate::model::error::{Error, Result};
use crate::model::journal::Event;
use crate::model::object::AppId;
use crate::model::operation;
use crate::model::plan::{Plan, Step, Verb};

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

pub(super) async fn terminate(run: &Run<'_>, app: &AppId) -> Result<()> {
    pause::stop(run, app).await?;
    run.note(Event::Terminated, app, format!("the operation of {} is terminated", app.name), []);
    Ok(())
}
