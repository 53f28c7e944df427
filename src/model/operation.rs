//! Argo CD's sync operations: reading them, asking for one, and stopping one.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::app::{App, one_or_many};
use super::hold::Hold;
use super::object::Key;
use super::text::short_revisions;
use super::{json, pause};

pub(super) const PHASE: &str = "/status/operationState/phase";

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

    pub fn trigger(&self) -> String {
        match (self.is_self_heal(), self.initiated_by.automated, self.initiated_by.username.as_str()) {
            (true, ..) => "self-heal".into(),
            (_, true, _) => "auto-sync".into(),
            (.., "") => "sync".into(),
            (.., user) => format!("sync by {user}"),
        }
    }
}

impl OperationState {
    pub fn succeeded(&self) -> bool {
        self.phase == "Succeeded"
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

/// A sync that someone started during the hold by other means, which no guard stops and which checks for no fix.
pub fn intrusion(app: &App, hold: &Hold) -> Option<String> {
    let last = app.status.operation_state.as_ref().filter(|last| last.started_at > hold.last_operation)?;
    let foreign = !last.operation.initiated_by.automated && !last.operation.info.contains(&signature());
    (foreign && !matches!(last.phase.as_str(), "Failed" | "Error" | "Terminating"))
        .then(|| format!("a {} outside synchold may have overwritten the fix", last.operation.trigger()))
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

/// Under skip-reconcile an operation waits, and would fire the moment that it lifts.
pub fn drop_parked(object: &mut Value) {
    if json::remove(object, "/operation").is_some() && is_under_way(json::text(object, PHASE)) {
        json::remove(object, "/status/operationState");
    }
}

/// After a failed or terminated operation Argo CD never syncs that revision again by itself.
pub fn wake(object: &mut Value) {
    if !is_busy(object) && matches!(json::text(object, PHASE), "Failed" | "Error") {
        json::remove(object, "/status/operationState");
    }
}
