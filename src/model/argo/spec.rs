//! What an Application declares: its sources, destination, policy and ignore rules.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{is_sha, json};
use crate::model::k8s::Key;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub project: String,
    pub source: Option<Source>,
    pub sources: Vec<Source>,
    #[serde(deserialize_with = "hydrated")]
    pub source_hydrator: Option<Hydrator>,
    pub destination: Destination,
    pub sync_policy: SyncPolicy,
    pub ignore_differences: Vec<IgnoreRule>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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

#[derive(Clone, Debug, PartialEq)]
pub struct Hydrator {
    /// What people write.
    pub dry: Source,
    /// The branch that Argo CD writes from it, and syncs.
    pub synced: Source,
}

fn hydrated<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Hydrator>, D::Error> {
    Ok(Option::<Value>::deserialize(deserializer)?.map(|hydrator| {
        let text = |pointer| json::text(&hydrator, pointer).to_owned();
        let (repo_url, path, target_revision) =
            (text("/drySource/repoURL"), text("/syncSource/path"), text("/syncSource/targetBranch"));
        let dry = Source::deserialize(&hydrator["drySource"]).unwrap_or_default();
        Hydrator { dry, synced: Source { repo_url, path, target_revision, ..Source::default() } }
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
        let is_fixed =
            |name: &str| is_sha(name) || name.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
        let is_head = |name: &str, other: &str| matches!(name, "" | "HEAD") && !is_fixed(other);
        self.same_repo(other) && (ours == theirs || is_head(ours, theirs) || is_head(theirs, ours))
    }

    pub fn is_git(&self) -> bool {
        self.chart.is_empty() && !self.repo_url.starts_with("oci://")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
