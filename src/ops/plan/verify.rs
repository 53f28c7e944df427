//! Running the checks.

use crate::base::Result;
use crate::model::{Check, Stored};
use crate::ops::apply::{LeaveSkipStep, Plan, Verb, VerifyStep, executor};
use crate::ops::evidence::{At, inspect, verification};
use crate::ops::session::Session;

/// Under a hold's own skip-reconcile Argo CD's verdict is frozen, so where nothing can be lost that is lifted meanwhile.
pub async fn verify(
    session: &Session,
    app: &Stored,
    allow_unhealthy: bool,
    interrupt: impl Future<Output = ()>,
) -> Result<Vec<Check>> {
    let is_frozen =
        app.metadata.hold()?.is_some_and(|hold| hold.sets_skip()) && session.may_write().is_ok() && !app.is_busy();
    if !is_frozen || !inspect::of_app(session, app.app.clone(), At::Latest).await.diff.has_nothing_to_lose() {
        return verification::read(session, app.clone(), allow_unhealthy).await;
    }
    let plan = Plan::new(Verb::Verify, session.context(), [&app.app])
        .with(LeaveSkipStep { app: app.id() })
        .with(VerifyStep { app: app.id(), must_pass: false, allow_unhealthy });
    Ok(Box::pin(executor::apply_until(session, &plan, interrupt)).await?.checks)
}
