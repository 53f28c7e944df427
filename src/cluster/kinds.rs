//! From a resource's kind to its place in the API.

use serde_json::Value;

use super::request::{Call, JSON};
use super::{Cluster, Target};
use crate::model::error::{Error, Kind, Result};
use crate::model::json;
use crate::model::object::{ARGO_GROUP, Key};

/// Built-in groups, whose plurals follow the rules of English. Knowing them saves a round trip.
const REGULAR_GROUPS: [&str; 8] =
    ["", "apps", "batch", "autoscaling", "policy", "networking.k8s.io", "rbac.authorization.k8s.io", ARGO_GROUP];

const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";

pub fn regular_plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        _ if kind == "endpoints" => kind,
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') => kind + "es",
        None => kind + "s",
    }
}

impl Cluster {
    pub async fn target(&self, key: &Key, version: &str) -> Result<Target> {
        let api_version = if key.group.is_empty() { version.to_owned() } else { format!("{}/{version}", key.group) };
        let plural = if REGULAR_GROUPS.contains(&key.group.as_str()) {
            regular_plural(&key.kind)
        } else {
            let served = self.discover(&api_version).await?;
            let is_it = |served: &&Value| served["kind"] == key.kind && !json::text(served, "/name").contains('/');
            let found = json::items(&served, "/resources").iter().find(is_it);
            let missing =
                || Error::new(Kind::NotFound, format!("the cluster has no kind {} in {api_version}", key.kind));
            json::text(found.ok_or_else(missing)?, "/name").to_owned()
        };
        Ok(Target::new(&api_version, &plural, &key.namespace).named(&key.name))
    }

    /// The cluster's version, and each API as `group/version` and `group/version/Kind`, as far as it will say.
    pub async fn capabilities(&self) -> &(Option<String>, Vec<String>) {
        let target = Target::default();
        let ask = async |uri: &str, accept| {
            self.call::<Value>(Call { uri: uri.into(), accept, ..Call::new("get", &target) }).await.unwrap_or_default()
        };
        let read = async || {
            let (version, groups) = tokio::join!(ask("/version", JSON), ask("/apis", DISCOVERY));
            let mut apis = Vec::new();
            for (group, served) in json::items(&groups, "/items")
                .iter()
                .flat_map(|group| json::items(group, "/versions").iter().map(move |served| (group, served)))
            {
                let api = format!("{}/{}", json::text(group, "/metadata/name"), json::text(served, "/version"));
                apis.extend(
                    json::items(served, "/resources")
                        .iter()
                        .map(|resource| format!("{api}/{}", json::text(resource, "/responseKind/kind"))),
                );
                apis.push(api);
            }
            // A vendor's suffix, as in v1.31.2-eks-1, would fail a chart's `kubeVersion` as a pre-release.
            (
                version["gitVersion"].as_str().and_then(|version| version.split(['-', '+']).next()).map(str::to_owned),
                apis,
            )
        };
        self.shared.capabilities.get_or_init(read).await
    }

    async fn discover(&self, api_version: &str) -> Result<Value> {
        let cell = {
            let mut known = self.shared.discovered.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            known.entry(api_version.into()).or_default().clone()
        };
        cell.get_or_try_init(async || self.get(&Target::new(api_version, "", "")).await).await.cloned()
    }
}
