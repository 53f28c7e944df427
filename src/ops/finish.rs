//! The end of an incident as one Plan: capture, sync, verify, release.

use serde_json::Value;

use super::session::Session;
use super::{capture, inspect, release, sync};
use crate::model::error::Result;
use crate::model::pause;
use crate::model::plan::{Condition, Plan, Step, Verb};
use crate::model::runbook::{self, Stage};

/// It leaves out what is already done, so it can be run again after any failure.
pub async fn plan(session: &Session, object: &Value, request: &capture::Request) -> Result<Plan> {
    let seen = inspect::for_writing(session, object).await?;
    let app = &seen.app;
    let hold = app.metadata.hold()?;
    let mut plan = Plan::new(Verb::Finish, &session.cluster.context, std::slice::from_ref(app));
    // A commit that could not then be synced would leave the incident half done.
    seen.refuse_loss(session, Vec::new(), "release").map_err(|error| match &seen.heads {
        Err(git) => error.details([git.summary()]),
        Ok(_) => error,
    })?;
    capture::add_steps(session, &mut plan, &seen, request).await?;

    let failed = app.status.operation_state.as_ref().is_some_and(|last| !last.succeeded());
    // A sync runs the hooks even when it changes nothing, so there is none without a reason.
    if !plan.steps.is_empty() || failed || runbook::next(app, hold.as_ref(), &seen.diff).stage == Stage::Sync {
        let policy =
            hold.as_ref().map_or(app.policy(), |hold| pause::restored_policy(app.spec.sync_policy.automated, hold));
        sync::add_steps(session, &mut plan, &seen, &sync::Request { prune: policy.prune, ..Default::default() })
            .await?;
    } else if hold.is_some() {
        plan.steps.extend(release::leave_skip(app));
    }
    plan.steps.push(Step::Verify { app: app.id() });
    if let Some(hold) = &hold {
        plan.steps.push(release::restore_step(app, hold, Condition::AsPlanned(seen.diff.revisions.clone())));
        release::add_unguards(session, &mut plan, std::slice::from_ref(object)).await?;
    }
    Ok(plan)
}
