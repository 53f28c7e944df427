//! Stopping an Application's running operation.
use crate::base::Result;
use crate::model::App;
use crate::model::argo::operation;
use crate::ops::apply::{Plan, TerminateStep, TurnAwayStep, Verb};

pub fn plan(context: &str, app: &App) -> Result<Plan> {
    let (name, mut plan) =
        (app.name(), Plan::new(Verb::Terminate, context, [app]).with(TerminateStep { app: app.id() }));
    let idle = || {
        refused!("{name} has no operation to terminate").hint(format!("`synchold status {name}` shows the last one"))
    };
    plan.notes.push(operation::running(app).ok_or_else(idle)?);
    if app.policy().auto_sync {
        plan.warn("After this, auto-sync and self-heal stay off until a new commit or a sync that succeeds.".into());
    }
    Ok(plan)
}

pub fn plan_turning_away(context: &str, app: &App) -> Plan {
    Plan::new(Verb::Terminate, context, [app]).with(TurnAwayStep { app: app.id() })
}
