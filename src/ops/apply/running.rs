//! Syncs that are under way: stopping one, or waiting until it can no longer act on what it read before.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use crate::base::{Result, json};
use crate::model::argo::operation;
use crate::model::{App, MESSAGE, Node, NodeKind, PASS_MARK, guard, window};
use crate::ops::evidence::windows;
use crate::ops::session::Session;

/// How long the clearing up after a failure waits for a parent's sync.
pub const BRIEFLY: Duration = Duration::from_secs(10);
/// How soon an operation that does not end is looked at afresh.
const AGAIN: Duration = Duration::from_secs(2);

/// Terminates the Application's operation, and waits until it is gone: a Terminating one may still be applying.
pub async fn stop(session: &Session, mut object: Value, deadline: Instant) -> Result<Value> {
    let (apps, app) = (&session.apps, Node::of(&object));
    let stopped = async {
        while operation::is_busy(&object) {
            let read = App::read(&object)?;
            let manual = read.operation.as_ref().is_some_and(|running| !running.initiated_by.automated);
            let walled = (windows::windows(session, &read).await)
                .map_or(operation::is_blocked(&object), |all| window::forbidding(&all, manual).is_some());
            let asked = apps.terminate(object, walled).await?;
            // A pass that was under way writes Running back when it ends.
            let moved = |newer: &Value| {
                !operation::is_busy(newer)
                    || if walled { operation::is_blocked(newer) } else { operation::is_running(newer) }
            };
            object = apps.wait(asked, AGAIN, moved).await?;
        }
        Ok(object)
    };
    session.patiently(&format!("the end of the sync of {}", app.name), deadline, stopped).await
}

/// Waits until a parent's sync has ended the pass that it is in. Later passes read the parent and its children afresh.
/// With `protect`, they also respect the guards.
pub async fn drain(session: &Session, mut object: Value, protect: bool, deadline: Instant) -> Result<Value> {
    let (apps, parent) = (&session.apps, Node::of(&object));
    let is_exposed = |object: &Value| protect && guard::unprotected_syncs(object).next().is_some();
    let is_marked = |object: &Value| json::text(object, MESSAGE) == PASS_MARK;
    let drained = async {
        let mut marked = false;
        loop {
            // A pass that began earlier writes its own options back.
            marked &= !is_exposed(&object);
            let rests = |object: &Value| {
                operation::rests_before_retry(object, session.now())
                    || operation::is_terminating(object) && operation::is_blocked(object)
            };
            let passed = marked && operation::is_running(&object) && !is_marked(&object);
            if !operation::is_busy(&object) || !is_exposed(&object) && (passed || rests(&object)) {
                return Ok(object);
            }
            let mark = |object: &mut Value| {
                if protect {
                    guard::protect_operation(object);
                }
                if operation::is_running(object) && !rests(object) {
                    *json::slot(object, MESSAGE) = PASS_MARK.into();
                }
                Ok(())
            };
            object = apps.update_from(object, mark).await?;
            marked = is_marked(&object);
            if !rests(&object) {
                let progress =
                    |object: &Value| [&object["operation"], &object["status"]["operationState"]].map(Value::clone);
                let before = progress(&object);
                object = apps.until(object, |newer| !operation::is_busy(newer) || progress(newer) != before).await?;
            }
        }
    };
    session.patiently(&format!("the end of a step of the sync of {parent}"), deadline, drained).await
}

/// A parent that read a pause before it was lifted would write it back.
pub async fn idle(session: &Session, owners: &[Node]) -> Result<()> {
    let deadline = session.deadline();
    for owner in owners.iter().filter(|owner| owner.kind == NodeKind::Application) {
        if let Some(object) = session.apps.find_object(owner.clone()).await? {
            drain(session, object, false, deadline).await?;
        }
    }
    Ok(())
}
