//! A sync operation as it was asked for, and as far as it has come.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::states::Phase;
use crate::base::short_revisions;
use crate::model::k8s::Key;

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
    pub phase: Phase,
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
    pub hook_phase: Phase,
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
        self.phase == Phase::Succeeded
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

pub fn signature() -> Value {
    json!({"name": "via", "value": "synchold"})
}

/// Argo CD keeps one source's revision and several sources' revisions in different fields.
pub fn one_or_many(one: &str, many: &[String]) -> Vec<String> {
    if many.is_empty() && !one.is_empty() { vec![one.to_owned()] } else { many.to_vec() }
}
