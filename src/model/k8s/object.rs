//! Naming Kubernetes objects, and the annotations that synchold and Argo CD put on them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{count, json};

pub const HOLD: &str = "synchold.dev/hold";
pub const GUARDS: &str = "synchold.dev/guards";
pub const EXPIRES: &str = "synchold.dev/expires";
/// A label, and only an index: a parent may strip it.
pub const HELD: &str = "synchold.dev/held";
pub const SKIP_RECONCILE: &str = "argocd.argoproj.io/skip-reconcile";
pub const REFRESH: &str = "argocd.argoproj.io/refresh";
pub const SET_REFRESH: &str = "argocd.argoproj.io/application-set-refresh";
pub const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
pub const INSTALLATION_ID: &str = "argocd.argoproj.io/installation-id";
pub const INSTANCE_LABELS: [&str; 2] = ["argocd.argoproj.io/instance", "app.kubernetes.io/instance"];
pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const HOOK: &str = "argocd.argoproj.io/hook";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
pub const ARGO_GROUP: &str = "argoproj.io";

/// An Application's place.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AppId {
    pub namespace: String,
    pub name: String,
}

impl AppId {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub fn node(&self) -> Node {
        Node { kind: NodeKind::Application, namespace: self.namespace.clone(), name: self.name.clone() }
    }

    /// What the user types for it, given Argo CD's own namespace.
    pub fn typed(&self, home: &str) -> String {
        if self.namespace == home { self.name.clone() } else { self.to_string() }
    }
}

impl fmt::Display for AppId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
pub enum NodeKind {
    Application,
    ApplicationSet,
}

/// An Application or ApplicationSet: the only things that a hold edits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Node {
    pub kind: NodeKind,
    pub namespace: String,
    pub name: String,
}

impl From<&AppId> for Node {
    fn from(id: &AppId) -> Self {
        id.node()
    }
}

impl From<&Self> for Node {
    fn from(node: &Self) -> Self {
        node.clone()
    }
}

impl Node {
    pub fn of(object: &Value) -> Self {
        let Key { kind, namespace, name, .. } = Key::of(object);
        Self { kind: kind.parse().unwrap_or(NodeKind::Application), namespace, name }
    }

    pub fn key(&self) -> Key {
        Key::new(ARGO_GROUP, &self.kind.to_string(), &self.namespace, &self.name)
    }

    pub fn id(&self) -> AppId {
        AppId::new(&self.namespace, &self.name)
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

/// Any resource, as Argo CD tells them apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Key {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

/// Whole objects. They may be Secrets, so they are never printed as they are.
pub type Objects = BTreeMap<Key, Value>;

impl Key {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn of(object: &Value) -> Self {
        let text = |pointer| json::text(object, pointer);
        Self::new(api_version(object).0, text("/kind"), text("/metadata/namespace"), text("/metadata/name"))
    }

    /// By Kubernetes' rule for the names of groups. It only stands in where the schema cannot be had.
    pub fn is_custom(&self) -> bool {
        self.group.contains('.') && (!self.group.ends_with(".k8s.io") || self.group.starts_with("gateway."))
    }

    pub fn is_secret(&self) -> bool {
        self.group.is_empty() && self.kind == "Secret"
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// The group and the version.
pub fn api_version(object: &Value) -> (&str, &str) {
    let both = json::text(object, "/apiVersion");
    both.split_once('/').unwrap_or(("", both))
}

pub fn uid(object: &Value) -> &str {
    json::text(object, "/metadata/uid")
}

pub fn annotation_pointer(key: &str) -> String {
    format!("/metadata/annotations/{}", json::escape(key))
}

pub fn label_pointer(key: &str) -> String {
    format!("/metadata/labels/{}", json::escape(key))
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["annotations"][key].as_str()
}

pub fn label<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["labels"][key].as_str()
}

pub fn annotate(object: &mut Value, key: &str, value: &str) {
    *json::slot(object, &annotation_pointer(key)) = value.into();
}

pub fn unannotate(object: &mut Value, key: &str) {
    json::remove(object, &annotation_pointer(key));
}

/// Whether a resource's own sync options include `option`, such as `Prune=false`.
pub fn has_sync_option(object: &Value, option: &str) -> bool {
    annotation(object, SYNC_OPTIONS).is_some_and(|all| all.split(',').any(|one| one.trim() == option))
}

/// The phases of a hook, or nothing for an ordinary resource. Hooks are made by a sync and never compared.
pub fn hook(object: &Value) -> Option<&str> {
    let argo = annotation(object, HOOK);
    argo.or(annotation(object, "helm.sh/hook")).filter(|phases| !matches!(*phases, "Skip" | "crd-install"))
}

/// No sync applies it.
pub fn is_skipped(object: &Value) -> bool {
    annotation(object, HOOK) == Some("Skip")
}

pub fn last_applied(object: &Value) -> Option<Value> {
    serde_json::from_str(annotation(object, LAST_APPLIED)?).ok()
}

/// Edits the last-applied annotation, and writes it back byte for byte as Go would have.
pub fn edit_last_applied(object: &mut Value, edit: impl FnOnce(&mut Value)) {
    let Some(before) = last_applied(object) else { return };
    let mut after = before.clone();
    edit(&mut after);
    if after != before {
        after.sort_all_objects();
        let text = after.to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
        annotate(object, LAST_APPLIED, &(text + "\n"));
    }
}

/// Applying or replacing what `kubectl get` printed leaves the object's identity in last-applied. Each sync then tries
/// to remove that: it fails on a custom resource, and any other stays OutOfSync.
pub fn tidy_last_applied(object: &mut Value) {
    edit_last_applied(object, |applied| {
        if ["uid", "resourceVersion"].iter().any(|field| applied["metadata"][field].is_string()) {
            let metadata = applied["metadata"].as_object_mut().into_iter();
            metadata.for_each(|metadata| {
                metadata.retain(|key, _| matches!(key.as_str(), "name" | "namespace" | "labels" | "annotations"))
            });
            json::remove(applied, "/status");
        }
    });
}

/// Go's `ParseBool`, which is how Argo CD reads skip-reconcile.
pub fn is_true(text: &str) -> bool {
    matches!(text, "1" | "t" | "T" | "true" | "TRUE" | "True")
}

pub fn skips_reconcile(object: &Value) -> bool {
    annotation(object, SKIP_RECONCILE).is_some_and(is_true)
}

/// Applications by name, or by their number if they are many.
pub fn subject(names: &[String]) -> String {
    if names.len() <= 3 { names.join(", ") } else { count(names.len(), "Application") }
}
