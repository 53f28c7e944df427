//! From a resource's kind to its place in the API.

use serde_json::Value;

use super::{Cluster, Target};
use crate::model::error::{Error, Kind, Result};
use crate::model::json;
use crate::model::object::{ARGO_GROUP, Key};

/// Built-in groups, whose plurals follow the rules of English. Knowing them saves a round trip.
const REGULAR_GROUPS: [&str; 8] =
    ["", "apps", "batch", "autoscaling", "policy", "networking.k8s.io", "rbac.authorization.k8s.io", ARGO_GROUP];

fn regular_plural(kind: &str) -> String {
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

    async fn discover(&self, api_version: &str) -> Result<Value> {
        let cell = {
            let mut known = self.shared.discovered.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            known.entry(api_version.into()).or_default().clone()
        };
        cell.get_or_try_init(async || self.get(&Target::new(api_version, "", "")).await).await.cloned()
    }
}
