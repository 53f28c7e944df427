//! An Application's manifests, rendered from Git as Argo CD would.

use serde_json::Value;

use super::plain;
use crate::git::{Repo, Tree, normalize};
use crate::model::app::{App, Source};
use crate::model::error::{Error, Result};
use crate::model::json;
use crate::model::object::{Key, Objects};

/// Built-in kinds that have no namespace. For any other kind, Argo CD's own list of resources says.
const CLUSTER_KINDS: [&str; 12] = [
    "Namespace",
    "Node",
    "PersistentVolume",
    "CustomResourceDefinition",
    "StorageClass",
    "PriorityClass",
    "IngressClass",
    "RuntimeClass",
    "APIService",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
    "CSIDriver",
];

/// An Application and the commit of each of its sources. Sources that are not in Git have none.
#[derive(Clone)]
pub struct Checkout {
    pub app: App,
    pub commits: Vec<Option<(Repo, String)>>,
}

/// A checkout, opened. It stays on one thread, and may carry proposed edits.
#[derive(Clone)]
pub struct Workspace<'a> {
    pub app: &'a App,
    pub trees: Vec<Option<Tree>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Plain,
    Kustomize,
    Helm,
    Plugin,
    /// A source that only lends its files to another.
    Reference,
}

impl Checkout {
    pub fn open(&self) -> Result<Workspace<'_>> {
        let trees =
            self.commits.iter().map(|commit| commit.as_ref().map(|(repo, commit)| repo.tree(commit)).transpose());
        Ok(Workspace { app: &self.app, trees: trees.collect::<Result<_>>()? })
    }
}

impl Workspace<'_> {
    pub fn tool(&self, index: usize) -> Tool {
        let source = &self.app.sources()[index];
        let has = |file: &str| {
            let path = normalize(&source.path, file).unwrap_or_default();
            self.trees[index].as_ref().is_some_and(|tree| tree.is_file(&path))
        };
        match source {
            Source { plugin: Some(_), .. } => Tool::Plugin,
            _ if source.path.is_empty() && source.chart.is_empty() && !source.reference.is_empty() => Tool::Reference,
            Source { directory: Some(_), .. } => Tool::Plain,
            _ if source.helm.is_some() || !source.chart.is_empty() || has("Chart.yaml") => Tool::Helm,
            _ if source.kustomize.is_some()
                || ["kustomization.yaml", "kustomization.yml", "Kustomization"].into_iter().any(has) =>
            {
                Tool::Kustomize
            }
            _ => Tool::Plain,
        }
    }

    pub fn render(&self) -> Result<Objects> {
        let mut manifests = Vec::new();
        for (index, source) in self.app.sources().iter().enumerate() {
            match (self.tool(index), &self.trees[index]) {
                (Tool::Reference, _) => {}
                (Tool::Plain, Some(tree)) => {
                    manifests.extend(plain::manifests(tree, source)?.into_iter().map(|found| found.object))
                }
                (tool, _) => return Err(Error::failed(format!("a {tool:?} source is not rendered locally"))),
            }
        }
        Ok(place(self.app, manifests))
    }
}

/// Keys the manifests, with namespaces as Argo CD fills them in. Of two alike, the later wins.
pub fn place(app: &App, manifests: Vec<Value>) -> Objects {
    manifests
        .into_iter()
        .filter(|manifest| !manifest.is_null())
        .map(|manifest| (key_in(app, &manifest), manifest))
        .collect()
}

pub fn key_in(app: &App, manifest: &Value) -> Key {
    let mut key = Key::of(manifest);
    let known = app.status.resources.iter().find(|known| known.group == key.group && known.kind == key.kind);
    let guess =
        || CLUSTER_KINDS.contains(&key.kind.as_str()) || key.kind.starts_with("Cluster") && key.kind != "Cluster";
    if known.map_or_else(guess, |known| known.namespace.is_empty()) {
        key.namespace.clear();
    } else if key.namespace.is_empty() {
        key.namespace.clone_from(&app.spec.destination.namespace);
    }
    if key.name.is_empty() {
        key.name = json::text(manifest, "/metadata/generateName").into();
    }
    key
}
