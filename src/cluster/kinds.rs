//! What the API server says of its kinds: where each is served, and its schema.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::request::{Call, JSON};
use super::served::{Kinds, Served, api_version};
use super::{Cluster, Target};
use crate::base::{Error, Kind, Result, json, locked};
use crate::model::{Key, Schema};

const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";
/// As long as kubectl keeps its own. A kind that is missing, or an object that is, is asked about afresh.
const KEPT_FOR: Duration = Duration::from_secs(6 * 3600);

fn is_stored(resource: &Value) -> bool {
    ["create", "list"].iter().all(|verb| json::items(resource, "/verbs").contains(&(*verb).into()))
}

impl Cluster {
    fn kinds(&self) -> std::sync::MutexGuard<'_, Kinds> {
        locked(&self.shared.kinds)
    }

    /// Keeps what it learns of kinds in this folder, for the next command.
    pub fn remembering_in(self, folder: PathBuf) -> Self {
        self.kinds().folder = Some(folder);
        self
    }

    fn file(&self, name: &str) -> Option<PathBuf> {
        Some(self.kinds().folder.as_ref()?.join(name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_")))
    }

    fn recall<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let file = self.file(name)?;
        (file.metadata().ok()?.modified().ok()?.elapsed().ok()? < KEPT_FOR).then_some(())?;
        serde_json::from_slice(&std::fs::read(file).ok()?).ok()
    }

    /// A file that cannot be written, or is cut short, only costs the next command a request.
    fn remember(&self, name: &str, value: &impl Serialize) {
        if let Some(file) = self.file(name) {
            file.parent().map(std::fs::create_dir_all);
            std::fs::write(file, serde_json::json!(value).to_string()).ok();
        }
    }

    async fn served(&self, group: &str, version: &str, afresh: bool) -> Result<Arc<Vec<Served>>> {
        let api = api_version(group, version);
        let cell = self.kinds().served.entry(api.clone()).or_default().clone();
        let mut known = cell.lock().await;
        *known = known.take().or_else(|| Some((self.recall(&api)?, false)));
        match &*known {
            Some((served, is_fresh)) if *is_fresh || !afresh => return Ok(served.clone()),
            _ => {}
        }
        let listed = self.get(&Target::new(&api, "", "")).await?;
        let served = |resource: &Value| Served {
            group: group.into(),
            version: version.into(),
            kind: json::text(resource, "/kind").into(),
            plural: json::text(resource, "/name").into(),
            namespaced: resource["namespaced"] == true,
            is_stored: is_stored(resource),
        };
        let all: Vec<Served> =
            json::items(&listed, "/resources").iter().map(served).filter(|one| !one.plural.contains('/')).collect();
        self.remember(&api, &all);
        Ok(known.insert((Arc::new(all), true)).0.clone())
    }

    /// With `afresh`, by what the API server has said to this process.
    pub async fn locate(&self, key: &Key, version: &str, afresh: bool) -> Result<Target> {
        let find = |all: Arc<Vec<Served>>| {
            all.iter().find(|one| one.kind == key.kind).map(|one| one.target(&key.namespace).named(&key.name))
        };
        if let Some(target) = find(self.served(&key.group, version, afresh).await?) {
            return Ok(target);
        }
        // A process that runs for long sees new kinds installed.
        let api = api_version(&key.group, version);
        self.kinds().served.remove(&api);
        let missing = || Error::new(Kind::NotFound, format!("the cluster has no kind {} in {api}", key.kind));
        find(self.served(&key.group, version, true).await?).ok_or_else(missing)
    }

    pub async fn target(&self, key: &Key, version: &str) -> Result<Target> {
        self.locate(key, version, false).await
    }

    /// Reads what the API server says of itself.
    async fn describe(&self, uri: &str, accept: &str) -> Result<Value> {
        self.call(Call { uri: uri.into(), accept, ..Call::new("get", &Target::default()) }).await
    }

    pub async fn schema(&self, kind: &Key, version: &str) -> Result<Schema> {
        let api = api_version(&kind.group, version);
        let name = format!("{api}/{}", kind.kind);
        if let Some(schema) = self.recall(&name) {
            return Ok(schema);
        }
        let uri = format!("/openapi/v3{}", Target::new(&api, "", "").uri());
        let document = self.describe(&uri, JSON).await?;
        let schema = Schema::of(&document, kind).ok_or_else(|| failed!("{name} has no schema"))?;
        self.remember(&name, &schema);
        Ok(schema)
    }

    /// Every kind in every version, the preferred version first.
    pub async fn all_kinds(&self) -> Result<Vec<Served>> {
        let cell = self.kinds().all.clone();
        let mut known = cell.lock().await;
        if let Some((_, all)) = known.as_ref().filter(|(at, _)| at.elapsed().as_secs() < 60) {
            return Ok(all.clone());
        }
        let (core, others) = tokio::try_join!(self.describe("/api", DISCOVERY), self.describe("/apis", DISCOVERY))?;
        let mut all = Vec::new();
        for group in [&core, &others].into_iter().flat_map(|list| json::items(list, "/items")) {
            for version in json::items(group, "/versions") {
                all.extend(json::items(version, "/resources").iter().map(|resource| Served {
                    group: json::text(group, "/metadata/name").into(),
                    version: json::text(version, "/version").into(),
                    kind: json::text(resource, "/responseKind/kind").into(),
                    plural: json::text(resource, "/resource").into(),
                    namespaced: resource["scope"] == "Namespaced",
                    is_stored: is_stored(resource),
                }));
            }
        }
        *known = Some((Instant::now(), all.clone()));
        Ok(all)
    }

    /// The cluster's version, and each API as `group/version` and `group/version/Kind`, as far as it will say.
    pub async fn capabilities(&self) -> &(Option<String>, Vec<String>) {
        let read = async || {
            let (version, kinds) = tokio::join!(self.describe("/version", JSON), self.all_kinds());
            let both = |served: Served| {
                let api = api_version(&served.group, &served.version);
                [format!("{api}/{}", served.kind), api]
            };
            let apis: std::collections::BTreeSet<String> = kinds.into_iter().flatten().flat_map(both).collect();
            // A vendor's suffix, as in v1.31.2-eks-1, would fail a chart's `kubeVersion` as a pre-release.
            let bare = |version: Value| Some(version["gitVersion"].as_str()?.split(['-', '+']).next()?.to_owned());
            (version.ok().and_then(bare), apis.into_iter().collect())
        };
        self.shared.capabilities.get_or_init(read).await
    }
}
