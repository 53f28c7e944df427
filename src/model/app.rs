//! An Argo CD Application: the parts that synchold reads.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::{Context, Result};
use super::hold::Hold;
use super::object::{self, AppId, Key};
use super::operation::{Initiator, Operation, OperationState};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct App {
    pub metadata: Meta,
    pub spec: Spec,
    pub operation: Option<Operation>,
    pub status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub owner_references: Vec<OwnerReference>,
    pub deletion_timestamp: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct OwnerReference {
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub project: String,
    pub source: Option<Source>,
    pub sources: Vec<Source>,
    /// The hydrated branch, which is what Argo CD syncs.
    #[serde(deserialize_with = "hydrated")]
    pub source_hydrator: Option<Source>,
    pub destination: Destination,
    pub sync_policy: SyncPolicy,
    pub ignore_differences: Vec<IgnoreRule>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Source {
    #[serde(rename = "repoURL")]
    pub repo_url: String,
    pub path: String,
    pub target_revision: String,
    pub chart: String,
    #[serde(rename = "ref")]
    pub reference: String,
    /// Each tool's options are read by its own renderer.
    pub directory: Option<Value>,
    pub kustomize: Option<Value>,
    pub helm: Option<Value>,
    pub plugin: Option<Value>,
}

fn hydrated<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Source>, D::Error> {
    Ok(Option::<Value>::deserialize(deserializer)?.map(|hydrator| {
        let text = |pointer| super::json::text(&hydrator, pointer).to_owned();
        let (repo_url, path, target_revision) =
            (text("/drySource/repoURL"), text("/syncSource/path"), text("/syncSource/targetBranch"));
        Source { repo_url, path, target_revision, ..Source::default() }
    }))
}

impl Source {
    /// The host and path of its repository, whichever protocol reaches it.
    pub fn repo_name(&self) -> String {
        let (scheme, rest) = self.repo_url.split_once("://").unwrap_or(("scp", &self.repo_url));
        let (authority, path) = rest.split_once(if scheme == "scp" { ':' } else { '/' }).unwrap_or((rest, ""));
        let host = authority.rsplit('@').next().unwrap_or(authority);
        // An SSH port says nothing of where the web pages are.
        let host = if scheme.starts_with("http") { host } else { host.split(':').next().unwrap_or(host) };
        format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git"))
    }

    pub fn same_repo(&self, other: &Self) -> bool {
        self.repo_url == other.repo_url || self.repo_name().eq_ignore_ascii_case(&other.repo_name())
    }

    /// `HEAD` is taken to be any branch: to overlook a reader is the worse mistake.
    pub fn same_branch(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|source| source.target_revision.trim_start_matches("refs/heads/"));
        let is_fixed = |name: &str| {
            super::text::is_sha(name) || name.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
        };
        let is_head = |name: &str, other: &str| matches!(name, "" | "HEAD") && !is_fixed(other);
        self.same_repo(other) && (ours == theirs || is_head(ours, theirs) || is_head(theirs, ours))
    }

    pub fn is_git(&self) -> bool {
        self.chart.is_empty() && !self.repo_url.starts_with("oci://")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Destination {
    pub server: String,
    pub name: String,
    pub namespace: String,
}

impl Destination {
    pub fn is_in_cluster(&self) -> bool {
        self.server.starts_with("https://kubernetes.default.svc") || self.name == "in-cluster"
    }

    pub fn cluster(&self) -> &str {
        match (self.is_in_cluster(), self.name.as_str()) {
            (true, _) => "in-cluster",
            (false, "") => &self.server,
            (false, name) => name,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncPolicy {
    pub automated: Option<Automated>,
    pub sync_options: Vec<String>,
    pub retry: Option<Value>,
}

/// Absent and `false` are kept apart, so that a release writes back exactly what was there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Automated {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prune: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub self_heal: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow_empty: Option<bool>,
}

/// What Argo CD does by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    pub auto_sync: bool,
    pub self_heal: bool,
    pub prune: bool,
}

impl Policy {
    pub fn of(automated: Option<Automated>) -> Self {
        match automated.filter(|automated| automated.enabled != Some(false)) {
            Some(on) => Self { auto_sync: true, self_heal: on.self_heal == Some(true), prune: on.prune == Some(true) },
            None => Self::default(),
        }
    }

    pub fn label(self) -> &'static str {
        match (self.auto_sync, self.self_heal, self.prune) {
            (false, ..) => "manual",
            (true, false, false) => "auto",
            (true, true, false) => "auto+heal",
            (true, false, true) => "auto+prune",
            (true, true, true) => "auto+heal+prune",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IgnoreRule {
    #[serde(flatten)]
    pub scope: Key,
    pub json_pointers: Vec<String>,
    pub jq_path_expressions: Vec<String>,
    pub managed_fields_managers: Vec<String>,
}

impl IgnoreRule {
    pub fn covers(&self, key: &Key) -> bool {
        let wild = |rule: &str, value: &str| rule == "*" || rule == value;
        let open = |rule: &str, value: &str| rule.is_empty() || rule == value;
        let scope = &self.scope;
        wild(&scope.group, &key.group)
            && wild(&scope.kind, &key.kind)
            && open(&scope.name, &key.name)
            && open(&scope.namespace, &key.namespace)
    }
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
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct SyncStatus {
    pub status: String,
    pub revision: String,
    pub revisions: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Health {
    pub status: String,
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
    pub status: String,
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
    pub deployed_at: Option<Timestamp>,
    pub source: Option<Source>,
    pub sources: Vec<Source>,
}

impl Deployed {
    pub fn revisions(&self) -> Vec<String> {
        one_or_many(&self.revision, &self.revisions)
    }
}

/// Argo CD keeps one source's revision and several sources' revisions in different fields.
pub fn one_or_many(one: &str, many: &[String]) -> Vec<String> {
    if many.is_empty() && !one.is_empty() { vec![one.to_owned()] } else { many.to_vec() }
}

impl Meta {
    pub fn id(&self) -> AppId {
        AppId::new(&self.namespace, &self.name)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    pub fn skips_reconcile(&self) -> bool {
        self.annotation(object::SKIP_RECONCILE).is_some_and(object::is_true)
    }

    pub fn hold(&self) -> Result<Option<Hold>> {
        Hold::read(self.annotation(object::HOLD), &self.uid)
    }

    pub fn set(&self) -> Option<&str> {
        self.owner_references.iter().find(|owner| owner.kind == "ApplicationSet").map(|owner| owner.name.as_str())
    }
}

impl App {
    pub fn read(object: &Value) -> Result<Self> {
        Self::deserialize(object).context(format_args!("cannot read {}", Key::of(object)))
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

    pub fn sources(&self) -> &[Source] {
        match &self.spec {
            Spec { source_hydrator: Some(hydrated), .. } => std::slice::from_ref(hydrated),
            Spec { sources, source, .. } if sources.is_empty() => source.as_slice(),
            Spec { sources, .. } => sources,
        }
    }

    /// Argo CD often follows a sync with a self-heal that changes nothing, as it compares before its cache is current.
    pub fn heals_right_after_sync(&self) -> bool {
        let times = self
            .last_self_heal()
            .and_then(|heal| heal.started_at)
            .zip(self.status.history.last().and_then(|last| last.deployed_at));
        times.is_some_and(|(healed, synced)| healed.duration_since(synced).as_secs() < 10)
    }

    /// The sources of the last sync, if the Application's own options have changed since.
    pub fn earlier_sources(&self) -> Option<&[Source]> {
        let last = self.status.history.last().filter(|_| self.spec.source_hydrator.is_none())?;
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
        self.status.sync.status == "Synced"
    }

    /// Why Argo CD's verdict cannot be used.
    pub fn comparison_error(&self) -> Option<String> {
        let failed =
            |c: &&Condition| matches!(c.kind.as_str(), "ComparisonError" | "InvalidSpecError" | "UnknownError");
        let named = self.status.conditions.iter().find(failed).map(|c| format!("{}: {}", c.kind, c.message));
        let compared = matches!(self.status.sync.status.as_str(), "Synced" | "OutOfSync");
        named.or_else(|| (!compared).then(|| "Argo CD has not compared it with Git".into()))
    }

    /// An operation is requested or under way.
    pub fn is_busy(&self) -> bool {
        self.operation.is_some()
    }
}
