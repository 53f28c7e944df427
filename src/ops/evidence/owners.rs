//! Walking up from an Application to whatever manages it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::{Mutex, OnceCell};

use crate::base::{Error, Result, json};
use crate::cluster::{Cluster, Target};
use crate::model::argo::App;
use crate::model::hold::{DEEPEST, Lineage, lineage};
use crate::model::k8s::{AppId, Node};

type Reading = Arc<OnceCell<Option<Arc<Value>>>>;

/// One reading of the owners. Applications that share an owner share the request.
pub struct Owners<'a> {
    cluster: &'a Cluster,
    read: Mutex<HashMap<Node, Reading>>,
}

impl<'a> Owners<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, read: Mutex::default() }
    }

    pub async fn find(&self, node: &Node) -> Result<Option<Arc<Value>>> {
        let cell = self.read.lock().await.entry(node.clone()).or_default().clone();
        let target = node.into();
        cell.get_or_try_init(async || Ok(self.cluster.find(&target).await?.map(Arc::new))).await.cloned()
    }

    pub async fn lineage(&self, object: &Value) -> Result<Lineage> {
        let app = AppId::new(json::text(object, "/metadata/namespace"), json::text(object, "/metadata/name")).node();
        let home = object["status"]["controllerNamespace"].as_str().unwrap_or(&app.namespace).to_owned();
        let mut lineage =
            Lineage { objects: BTreeMap::from([(app.clone(), Arc::new(object.clone()))]), app, links: Vec::new() };
        let mut child = lineage.app.clone();
        while let Some((owner, object)) = self.owner(&child, &lineage.objects[&child], &home).await? {
            lineage.links.push((owner.clone(), child));
            if lineage.objects.contains_key(&owner) {
                break;
            }
            if lineage.links.len() > DEEPEST {
                return Err(Error::refused(format!("{} has more than {DEEPEST} levels of owners", lineage.app)));
            }
            lineage.objects.insert(owner.clone(), object);
            child = owner;
        }
        Ok(lineage)
    }

    async fn owner(&self, child: &Node, object: &Value, home: &str) -> Result<Option<(Node, Arc<Value>)>> {
        if let Some(set) = lineage::generator(object) {
            return Ok(self.find(&set).await?.map(|object| (set, object)));
        }
        for parent in lineage::claimed_parents(object, home).iter().map(AppId::node) {
            // A parent that cannot compare may have lost its list. A needless guard is the lesser harm.
            let confirms = |above: &Arc<Value>| {
                lineage::manages(above, child) || App::read(above).is_ok_and(|app| app.comparison_error().is_some())
            };
            if let Some(above) = self.find(&parent).await?.filter(confirms) {
                return Ok(Some((parent, above)));
            }
            // Another Argo CD in this cluster names its Applications without their namespace too.
            if lineage::is_synced_by_argo(object) {
                let namesakes = Target::apps("").named(&parent.name).as_collection().cached();
                let found = self.cluster.list::<Value>(&namesakes).await.unwrap_or_default();
                if let Some(above) = found.into_iter().find(|above| lineage::manages(above, child)) {
                    let namespace = json::text(&above, "/metadata/namespace").into();
                    return Ok(Some((Node { namespace, ..parent }, Arc::new(above))));
                }
            }
        }
        Ok(None)
    }
}
