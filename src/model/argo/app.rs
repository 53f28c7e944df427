//! An Argo CD Application: the parts that synchold reads.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::operation_state::{Initiator, Operation, OperationState, one_or_many};
use super::spec::{Policy, Source, Spec};
use super::states::SyncState;
use crate::base::{Context, Result, secrets};
use crate::model::k8s::{AppId, Key, State, object};
use serde_json::json;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct App {
    pub metadata: Meta,
    pub spec: Spec,
    pub operation: Option<Operation>,
    pub status: Status,
    /// Why only its metadata is here.
    #[serde(skip)]
    pub unreadable: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    #[serde(deserialize_with = "null_is_empty")]
    pub labels: BTreeMap<String, String>,
    #[serde(deserialize_with = "null_is_empty")]
    pub annotations: BTreeMap<String, String>,
    pub owner_references: Vec<OwnerReference>,
    pub deletion_timestamp: Option<Timestamp>,
    #[serde(rename = "managedFields", deserialize_with = "spec_writes")]
    pub spec_writes: Option<SpecWrites>,
}

/// What `managedFields` says of the spec. To set a field moves its writer's time, and to remove one ends its ownership.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SpecWrites {
    pub last: Timestamp,
    hash: u64,
}

fn spec_writes<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<SpecWrites>, D::Error> {
    #[derive(Deserialize)]
    struct Entry {
        time: Option<Timestamp>,
        #[serde(rename = "fieldsV1")]
        fields: Option<Fields>,
    }
    #[derive(Deserialize)]
    struct Fields {
        #[serde(rename = "f:spec")]
        spec: Option<Box<RawValue>>,
    }
    let all = Option::<Vec<Entry>>::deserialize(deserializer)?.into_iter().flatten();
    let (mut hasher, mut times) = (DefaultHasher::new(), Vec::new());
    for (time, spec) in all.filter_map(|entry| Some((entry.time, entry.fields?.spec?))) {
        (time, spec.get()).hash(&mut hasher);
        times.push(time.unwrap_or(Timestamp::MAX));
    }
    Ok(times.into_iter().max().map(|last| SpecWrites { last, hash: hasher.finish() }))
}

/// As in the short lists of Argo CD's API.
fn null_is_empty<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct OwnerReference {
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub sync: SyncStatus,
    pub health: Health,
    pub conditions: Vec<Condition>,
    pub resources: Vec<ResourceStatus>,
    pub history: Vec<Deployed>,
    pub operation_state: Option<OperationState>,
    pub reconciled_at: Option<Timestamp>,
    pub controller_namespace: String,
    pub source_type: String,
    pub source_types: Vec<String>,
    pub summary: Summary,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub images: Vec<String>,
    #[serde(rename = "externalURLs")]
    pub external_urls: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct SyncStatus {
    pub status: SyncState,
    pub revision: String,
    pub revisions: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Health {
    pub status: State,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceStatus {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub status: SyncState,
    pub hook: bool,
    pub requires_pruning: bool,
    pub sync_wave: i64,
}

impl ResourceStatus {
    pub fn key(&self) -> Key {
        Key::new(&self.group, &self.kind, &self.namespace, &self.name)
    }
}

/// An entry of the history. Self-heal and partial syncs leave none.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Deployed {
    pub id: u64,
    pub initiated_by: Initiator,
    pub revision: String,
    pub revisions: Vec<String>,
    pub deploy_started_at: Option<Timestamp>,
    pub deployed_at: Option<Timestamp>,
    pub source: Option<Source>,
    pub sources: Vec<Source>,
}

impl Deployed {
    pub fn revisions(&self) -> Vec<String> {
        one_or_many(&self.revision, &self.revisions)
    }
}

impl Meta {
    pub fn id(&self) -> AppId {
        AppId::new(&self.namespace, &self.name)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    /// It changes whenever the spec does, unless that is twice in a second. Empty if it cannot be told.
    pub fn spec_stamp(&self) -> String {
        self.spec_writes.map_or(String::new(), |writes| format!("{} {:x}", self.uid, writes.hash))
    }

    pub fn skips_reconcile(&self) -> bool {
        self.annotation(object::SKIP_RECONCILE).is_some_and(object::is_true)
    }

    pub fn set(&self) -> Option<&str> {
        self.owner_references.iter().find(|owner| owner.kind == "ApplicationSet").map(|owner| owner.name.as_str())
    }
}

impl App {
    pub fn read(object: &Value) -> Result<Self> {
        Self::deserialize(object).map(Self::without_secrets).context(format_args!("cannot read {}", Key::of(object)))
    }

    /// Argo CD quotes the whole `helm template` command when that fails, and any parameter may fill a Secret.
    fn without_secrets(mut self) -> Self {
        let last = self.status.operation_state.iter_mut().map(|last| &mut last.message);
        let messages = self.status.conditions.iter_mut().map(|condition| &mut condition.message).chain(last);
        for message in messages.filter(|message| message.contains("helm ")) {
            let all = self.spec.source.iter().chain(&self.spec.sources);
            all.filter_map(|source| source.helm.as_ref()).for_each(secrets::learn);
            *message = secrets::without_helm_parameters(message);
        }
        self
    }

    /// The revisions that it was rolled back to and from, if its last syncs went back to an earlier one.
    pub fn rolled_back(&self) -> Option<(Vec<String>, Vec<String>)> {
        let (now, bad) = (self.synced_revisions(), self.earlier_revisions()?);
        let mut before = self.status.history.iter().rev().map(Deployed::revisions).skip_while(|then| *then != bad);
        before.any(|then| then == now).then_some((now, bad))
    }

    /// What was deployed before what is deployed now.
    pub fn earlier_revisions(&self) -> Option<Vec<String>> {
        let now = self.synced_revisions();
        self.status.history.iter().rev().map(Deployed::revisions).find(|then| *then != now)
    }

    /// One Application of many. If it cannot be read it is unknown, and the others are none the worse.
    pub fn read_or_unknown(text: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Named {
            metadata: Meta,
        }
        serde_json::from_str(text).map(Self::without_secrets).or_else(|error| {
            let Named { metadata } = serde_json::from_str(text)?;
            let unreadable = Some(format!("the Application cannot be read: {error}"));
            Ok(Self { metadata, unreadable, ..Self::default() })
        })
    }

    /// Without the older history and the last sync's result for each resource, which are most of its size.
    pub fn abridged(mut self) -> Self {
        self.status.history = self.status.history.pop().into_iter().collect();
        self.status.operation_state.iter_mut().for_each(|last| last.sync_result.resources = Vec::new());
        self
    }

    pub fn id(&self) -> AppId {
        self.metadata.id()
    }

    /// What the user types for it.
    pub fn name(&self) -> String {
        self.id().typed(self.home())
    }

    /// Argo CD's own namespace.
    pub fn home(&self) -> &str {
        Some(&self.status.controller_namespace).filter(|home| !home.is_empty()).unwrap_or(&self.metadata.namespace)
    }

    /// The last operation, if it was a self-heal.
    pub fn last_self_heal(&self) -> Option<&OperationState> {
        self.status.operation_state.as_ref().filter(|last| last.operation.is_self_heal())
    }

    /// The same, if it is recent enough to be part of a fight.
    pub fn recent_self_heal(&self, now: Timestamp) -> Option<&OperationState> {
        self.last_self_heal().filter(|heal| heal.started_at.is_some_and(|at| now.duration_since(at) < FIGHT))
    }

    pub fn sources(&self) -> &[Source] {
        match &self.spec {
            Spec { source_hydrator: Some(hydrator), .. } => std::slice::from_ref(&hydrator.synced),
            Spec { sources, source, .. } if sources.is_empty() => source.as_slice(),
            Spec { sources, .. } => sources,
        }
    }

    /// With the source that people write in place of a hydrated one.
    pub fn dry(mut self) -> Self {
        if let Some(hydrator) = self.spec.source_hydrator.take() {
            (self.spec.source, self.status.source_type) = (Some(hydrator.dry), String::new());
        }
        self
    }

    /// What a manifest or a set's template would say of it, given these sources.
    pub fn manifest(&self, sources: &[Source]) -> Value {
        let (Meta { name, namespace, labels, annotations, .. }, spec) = (&self.metadata, &self.spec);
        let (key, sources) =
            if spec.sources.is_empty() { ("source", json!(sources.first())) } else { ("sources", json!(sources)) };
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
            "metadata": {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations},
            "spec": {"project": spec.project, "destination": spec.destination, key: sources}})
    }

    /// Argo CD often follows a sync with a self-heal that changes nothing, as it compares before its cache is current.
    pub fn heals_right_after_sync(&self) -> bool {
        let healed = self.last_self_heal().and_then(|heal| heal.started_at);
        let times = healed.zip(self.status.history.last().and_then(|last| last.deployed_at));
        times.is_some_and(|(healed, synced)| healed.duration_since(synced).as_secs() < 10)
    }

    /// The sources of the last sync, if the Application's own options have changed since.
    pub fn earlier_sources(&self) -> Option<&[Source]> {
        let (Some(last), None) = (self.status.history.last(), &self.spec.source_hydrator) else { return None };
        let then = if last.sources.is_empty() { last.source.as_slice() } else { &last.sources };
        let options = |source: &'_ Source| Source { target_revision: String::new(), ..source.clone() };
        (!then.is_empty() && !then.iter().map(options).eq(self.sources().iter().map(options))).then_some(then)
    }

    /// The tool that Argo CD last rendered a source with.
    pub fn source_type(&self, index: usize) -> &str {
        self.status.source_types.get(index).unwrap_or(&self.status.source_type)
    }

    pub fn policy(&self) -> Policy {
        Policy::of(self.spec.sync_policy.automated)
    }

    pub fn has_sync_option(&self, option: &str) -> bool {
        self.spec.sync_policy.sync_options.iter().any(|one| one == option)
    }

    /// What Argo CD last compared with, one for each source.
    pub fn revisions(&self) -> Vec<String> {
        one_or_many(&self.status.sync.revision, &self.status.sync.revisions)
    }

    pub fn synced_revisions(&self) -> Vec<String> {
        self.status.history.last().map(Deployed::revisions).unwrap_or_default()
    }

    pub fn is_synced(&self) -> bool {
        self.status.sync.status == SyncState::Synced
    }

    /// Why Argo CD's verdict cannot be used.
    pub fn comparison_error(&self) -> Option<String> {
        if self.unreadable.is_some() {
            return self.unreadable.clone();
        }
        let failed =
            |c: &&Condition| matches!(c.kind.as_str(), "ComparisonError" | "InvalidSpecError" | "UnknownError");
        let named = self.status.conditions.iter().find(failed).map(|c| format!("{}: {}", c.kind, c.message));
        let compared = matches!(self.status.sync.status, SyncState::Synced | SyncState::OutOfSync);
        named.or_else(|| (!compared).then(|| "Argo CD has not compared it with Git".into()))
    }

    /// An operation is requested or under way.
    pub fn is_busy(&self) -> bool {
        self.operation.is_some()
    }
}

/// How long a revert stays news.
pub const FIGHT: SignedDuration = SignedDuration::from_hours(1);

/// An Application as the API server has it: typed for deciding, and whole for patching.
#[derive(Clone)]
pub struct Stored {
    pub app: App,
    pub object: Value,
}

impl Stored {
    pub fn read(object: Value) -> Result<Self> {
        Ok(Self { app: App::read(&object)?, object })
    }
}

impl std::ops::Deref for Stored {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}
