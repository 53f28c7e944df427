//! Argo CD's sync operations: reading them, asking for one, and stopping one.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::app::{App, one_or_many};
use crate::base::{json, short_revisions};
use crate::model::hold::{Hold, pause};
use crate::model::k8s::Key;

/// In whose name a set with RollingSync syncs its children.
pub const ROLLOUT: &str = "applicationset-controller";
pub const PHASE: &str = "/status/operationState/phase";
pub const MESSAGE: &str = "/status/operationState/message";
/// Argo CD works through a sync in passes, and ends each by writing its message. Once this one is gone, so is the pass
/// that was under way when it was written.
pub const PASS_MARK: &str = "synchold is waiting for the current step of this sync to end";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Operation {
    pub initiated_by: Initiator,
    pub sync: SyncRequest,
    pub info: Vec<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Initiator {
    pub automated: bool,
    pub username: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct SyncRequest {
    pub revision: String,
    pub revisions: Vec<String>,
    pub resources: Vec<Key>,
    pub prune: bool,
    #[serde(rename = "dryRun")]
    pub dry_run: bool,
    #[serde(rename = "autoHealAttemptsCount")]
    pub heals: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OperationState {
    pub phase: String,
    pub message: String,
    pub operation: Operation,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub retry_count: u64,
    pub sync_result: SyncResult,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct SyncResult {
    revision: String,
    revisions: Vec<String>,
    pub resources: Vec<ResourceResult>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceResult {
    group: String,
    kind: String,
    namespace: String,
    name: String,
    pub status: String,
    pub message: String,
    pub hook_type: String,
    pub hook_phase: String,
    pub sync_phase: String,
}

impl Initiator {
    /// A promoter and a rollout also call their syncs automated, but give a name.
    pub fn is_auto_sync(&self) -> bool {
        self.automated && self.username.is_empty()
    }
}

impl SyncResult {
    pub fn revisions(&self) -> Vec<String> {
        one_or_many(&self.revision, &self.revisions)
    }
}

impl ResourceResult {
    pub fn key(&self) -> Key {
        Key::new(&self.group, &self.kind, &self.namespace, &self.name)
    }
}

impl Operation {
    pub fn revisions(&self) -> Vec<String> {
        one_or_many(&self.sync.revision, &self.sync.revisions)
    }

    pub fn is_self_heal(&self) -> bool {
        self.initiated_by.automated && !self.sync.resources.is_empty()
    }

    /// The lock lets these through.
    pub fn is_ours(&self) -> bool {
        self.info.contains(&signature())
    }

    pub fn trigger(&self) -> String {
        match (self.is_self_heal(), self.initiated_by.automated, self.initiated_by.username.as_str()) {
            (true, ..) => "self-heal".into(),
            (_, true, "") => "auto-sync".into(),
            (.., "") => "sync".into(),
            (.., user) => format!("sync by {user}"),
        }
    }
}

impl OperationState {
    pub fn succeeded(&self) -> bool {
        self.phase == "Succeeded"
    }

    /// When the next self-heal may start, by Argo CD's defaults: 5 s in 2.12, and since then 2, 6, 18... up to 300 s.
    pub fn back_off_ends(&self) -> Option<Timestamp> {
        let seconds =
            self.operation.sync.heals.checked_sub(1).map_or(5, |earlier| (2 * 3_i64.pow(earlier.min(5))).min(300));
        self.finished_at?.checked_add(SignedDuration::from_secs(seconds)).ok()
    }

    pub fn summary(&self) -> String {
        let to = short_revisions(&self.operation.revisions());
        format!("{} to {to}: {}, {}", self.operation.trigger(), self.phase, self.message)
    }
}

/// What the Application's operation is doing, if it has one.
pub fn running(app: &App) -> Option<String> {
    let operation = app.operation.as_ref()?;
    let state = app.status.operation_state.as_ref().filter(|state| is_under_way(&state.phase));
    Some(state.map_or_else(|| format!("{}: not started yet", operation.trigger()), OperationState::summary))
}

fn signature() -> Value {
    json!({"name": "via", "value": "synchold"})
}

/// A sync during the hold that was not synchold's. It checked for no fix, and even one that failed may have applied.
pub fn intrusion(app: &App, hold: &Hold) -> Option<String> {
    let last = app.status.operation_state.as_ref().filter(|last| last.started_at > hold.last_operation)?;
    (hold.waiting.is_none() && !last.operation.is_ours() && !last.operation.sync.dry_run)
        .then(|| format!("{} outside synchold may have overwritten the fix", last.operation.trigger()))
}

pub fn is_busy(object: &Value) -> bool {
    !object["operation"].is_null()
}

/// Whether it is busy with an auto-sync or a self-heal.
pub fn is_automated(object: &Value) -> bool {
    object["operation"]["initiatedBy"]["automated"] == true
}

pub fn is_under_way(phase: &str) -> bool {
    matches!(phase, "Running" | "Terminating")
}

pub fn is_running(object: &Value) -> bool {
    is_busy(object) && json::text(object, PHASE) == "Running"
}

pub fn is_terminating(object: &Value) -> bool {
    is_busy(object) && json::text(object, PHASE) == "Terminating"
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

/// Asks for a sync with the Application's own options. An empty `resources` means all.
pub fn request(object: &mut Value, app: &App, user: &str, revisions: &[String], prune: bool, resources: &[Key]) {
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
    if let Some(retry) = &app.spec.sync_policy.retry {
        object["operation"]["retry"] = retry.clone();
        // With `refresh` a retry would move on to a commit that nobody was shown.
        json::remove(object, "/operation/retry/refresh");
    }
    // Otherwise the controller merges into the last operation, and inherits a self-heal's resource filter.
    json::remove(object, "/status/operationState");
}

/// Stops the operation as far as one write can. One that has not started yet has to start first.
pub fn terminate(object: &mut Value) {
    if pause::skips_reconcile(object) {
        drop_parked(object);
    } else if is_running(object) {
        *json::slot(object, PHASE) = "Terminating".into();
    }
}

/// Behind a sync window the controller never gets as far as terminating. It says so only of a running operation,
/// which has then applied nothing and can simply go.
pub fn drop_blocked(object: &mut Value) {
    if is_blocked(object) {
        drop_parked(object);
    } else if is_terminating(object) {
        *json::slot(object, PHASE) = "Running".into();
    }
}

/// Under skip-reconcile an operation waits, and would fire the moment that it lifts.
pub fn drop_parked(object: &mut Value) {
    if json::remove(object, "/operation").is_some() && is_under_way(json::text(object, PHASE)) {
        json::remove(object, "/status/operationState");
    }
}

/// Under skip-reconcile, an operation that has not started.
pub fn is_parked(app: &App) -> bool {
    let started = app.status.operation_state.as_ref().is_some_and(|state| is_under_way(&state.phase));
    app.metadata.skips_reconcile() && app.is_busy() && !started
}

/// Ends a parked operation as failed, so that whoever waits for it learns why. It is dated when the status froze:
/// `argocd` takes an operation for ended only once there is a comparison that is no older.
pub fn turn_away(object: &mut Value, why: &str) {
    let (asked, at) = (json::remove(object, "/operation"), object["status"]["reconciledAt"].clone());
    *json::slot(object, "/status/operationState") =
        json!({"operation": asked, "phase": "Failed", "message": why, "startedAt": at, "finishedAt": at});
}

/// Up to Argo CD 3.4.3, a guarded parent's sync applies its children's status as it was when that sync began. A child
/// whose own sync ended meanwhile then says Running for ever, and no longer heals itself.
pub fn clear_phantom(object: &mut Value) {
    if !is_busy(object) && is_under_way(json::text(object, PHASE)) {
        json::remove(object, "/status/operationState");
    }
}

/// After a failed or terminated operation Argo CD never syncs that revision again by itself.
pub fn wake(object: &mut Value) {
    if !is_busy(object) && matches!(json::text(object, PHASE), "Failed" | "Error") {
        json::remove(object, "/status/operationState");
    }
}
