//! Argo CD's sync operations, on the whole object: asking for one, and stopping one.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::app::App;
use super::operation_state::{OperationState, signature};
use super::states::Phase;
use crate::base::json;
use crate::model::k8s::{Key, object};

/// In whose name a set with RollingSync syncs its children.
pub const ROLLOUT: &str = "applicationset-controller";
pub const PHASE: &str = "/status/operationState/phase";
pub const MESSAGE: &str = "/status/operationState/message";
/// Argo CD works through a sync in passes, and ends each by writing its message. Once this one is gone, so is the pass
/// that was under way when it was written.
pub const PASS_MARK: &str = "synchold is waiting for the current step of this sync to end";

/// What the Application's operation is doing, if it has one.
pub fn running(app: &App) -> Option<String> {
    let operation = app.operation.as_ref()?;
    let state = app.status.operation_state.as_ref().filter(|state| state.phase.is_under_way());
    Some(state.map_or_else(|| format!("{}: not started yet", operation.trigger()), OperationState::summary))
}

pub fn is_busy(object: &Value) -> bool {
    !object["operation"].is_null()
}

/// Whether it is busy with an auto-sync or a self-heal.
pub fn is_automated(object: &Value) -> bool {
    object["operation"]["initiatedBy"]["automated"] == true
}

pub fn phase(object: &Value) -> Phase {
    object.pointer(PHASE).and_then(|phase| Phase::deserialize(phase).ok()).unwrap_or_default()
}

pub fn is_running(object: &Value) -> bool {
    is_busy(object) && phase(object) == Phase::Running
}

pub fn is_terminating(object: &Value) -> bool {
    is_busy(object) && phase(object) == Phase::Terminating
}

/// Whether the controller's last word was that a sync window keeps it from applying anything.
pub fn is_blocked(object: &Value) -> bool {
    json::text(object, MESSAGE).starts_with("Sync operation blocked by sync window")
}

/// Whether a failed attempt has ended, and the next is not due yet.
pub fn rests_before_retry(object: &Value, now: Timestamp) -> bool {
    let state = &object["status"]["operationState"];
    let backoff = &state["operation"]["retry"]["backoff"];
    let seconds = |name: &str, default: f64| match backoff[name].as_str().unwrap_or_default() {
        "" => Some(default),
        text => text.parse().ok().or_else(|| Some(text.parse::<SignedDuration>().ok()?.as_secs_f64())),
    };
    let due = || {
        let growth = backoff["factor"].as_f64().unwrap_or(2.0).powf(state["retryCount"].as_f64()?);
        let longest = seconds("maxDuration", 180.0).filter(|longest| *longest > 0.0).unwrap_or(f64::MAX);
        let ended: Timestamp = state["finishedAt"].as_str()?.parse().ok()?;
        Some((seconds("duration", 5.0)? * growth).min(longest) - now.duration_since(ended).as_secs_f64())
    };
    is_running(object) && due().is_some_and(|seconds| seconds > 1.0)
}

/// A sync with the Application's own options.
pub struct Order<'a> {
    pub revisions: &'a [String],
    pub prune: bool,
    /// Empty for all.
    pub resources: &'a [Key],
}

/// With `refresh` a retry would move on to a commit that nobody was shown.
pub fn retry(app: &App) -> Option<Value> {
    let mut retry = app.spec.sync_policy.retry.clone()?;
    json::remove(&mut retry, "/refresh");
    Some(retry)
}

pub fn request(object: &mut Value, app: &App, user: &str, &Order { revisions, prune, resources }: &Order) {
    let mut sync =
        json!({"prune": prune, "syncOptions": app.spec.sync_policy.sync_options, "syncStrategy": {"hook": {}}});
    match revisions {
        [one] if app.spec.sources.is_empty() => sync["revision"] = json!(one),
        many => sync["revisions"] = json!(many),
    }
    if !resources.is_empty() {
        sync["resources"] = json!(resources);
    }
    object["operation"] = json!({"initiatedBy": {"username": user}, "sync": sync, "info": [signature()]});
    if let Some(retry) = retry(app) {
        object["operation"]["retry"] = retry;
    }
    // Otherwise the controller merges into the last operation, and inherits a self-heal's resource filter.
    json::remove(object, "/status/operationState");
}

/// Stops the operation as far as one write can. One that has not started yet has to start first.
pub fn terminate(object: &mut Value) {
    if object::skips_reconcile(object) {
        drop_parked(object);
    } else if is_running(object) {
        *json::slot(object, PHASE) = json!(Phase::Terminating);
    }
}

/// Behind a sync window the controller never gets as far as terminating. It says so only of a running operation,
/// which has then applied nothing and can simply go.
pub fn drop_blocked(object: &mut Value) {
    if is_blocked(object) {
        drop_parked(object);
    } else if is_terminating(object) {
        *json::slot(object, PHASE) = json!(Phase::Running);
    }
}

/// Under skip-reconcile an operation waits, and would fire the moment that it lifts.
pub fn drop_parked(object: &mut Value) {
    if json::remove(object, "/operation").is_some() && phase(object).is_under_way() {
        json::remove(object, "/status/operationState");
    }
}

/// Under skip-reconcile, an operation that has not started.
pub fn is_parked(app: &App) -> bool {
    let started = app.status.operation_state.as_ref().is_some_and(|state| state.phase.is_under_way());
    app.metadata.skips_reconcile() && app.is_busy() && !started
}

/// Ends a parked operation as failed, so that whoever waits for it learns why. It is dated when the status froze:
/// `argocd` takes an operation for ended only once there is a comparison that is no older.
pub fn turn_away(object: &mut Value, why: &str) {
    let (asked, at) = (json::remove(object, "/operation"), object["status"]["reconciledAt"].clone());
    *json::slot(object, "/status/operationState") =
        json!({"operation": asked, "phase": Phase::Failed, "message": why, "startedAt": at, "finishedAt": at});
}

/// Up to Argo CD 3.4.3, a guarded parent's sync applies its children's status as it was when that sync began. A child
/// whose own sync ended meanwhile then says Running for ever, and no longer heals itself.
pub fn clear_phantom(object: &mut Value) {
    if !is_busy(object) && phase(object).is_under_way() {
        json::remove(object, "/status/operationState");
    }
}

/// After a failed or terminated operation Argo CD never syncs that revision again by itself.
pub fn wake(object: &mut Value) {
    if !is_busy(object) && phase(object).has_failed() {
        json::remove(object, "/status/operationState");
    }
}
