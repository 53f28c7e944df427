//! Walking up from an Application to whatever manages it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::base::{Kind, Memo, Result, unique};
use crate::model::{Ancestry, App, AppId, DEEPEST, Errand, Guards, Lineage, Node, Stored, lineage};
use crate::ops::apps::Apps;

/// One reading of the owners. Applications that share an owner share the request.
pub struct Owners<'a> {
    apps: &'a Apps,
    read: Memo<Node, Option<Arc<Value>>>,
}

impl<'a> Owners<'a> {
    pub fn new(apps: &'a Apps) -> Self {
        Self { apps, read: Memo::new(Duration::MAX) }
    }

    pub async fn find(&self, node: &Node) -> Result<Option<Arc<Value>>> {
        self.read.get(node.clone(), async { Ok(self.apps.find_object(node.clone()).await?.map(Arc::new)) }).await
    }

    pub async fn lineage(&self, object: &Value) -> Result<Lineage> {
        let app = Node::of(object);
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
                return Err(refused!("{} has more than {DEEPEST} levels of owners", lineage.app));
            }
            lineage.objects.insert(owner.clone(), object);
            child = owner;
        }
        Ok(lineage)
    }

    /// A login may not see the owners, so the warden tells of them if there is one.
    pub async fn ancestry(&self, object: &Value) -> Result<Ancestry> {
        let has_owner = lineage::generator(object).is_some() || !lineage::claimed_parents(object, "").is_empty();
        if let (Some(api), true) = (self.apps.login(), has_owner) {
            match api.errand(&Errand::Ancestry(Node::of(object).id()), &drop).await {
                Err(error) if error.kind == Kind::NoWarden => {}
                told => return told,
            }
        }
        Ok(Ancestry::of(&self.lineage(object).await?))
    }

    /// The guards that name these Applications, bottom first. An interrupted hold or release leaves some with no record.
    /// For a login, they are the warden's business.
    pub async fn guards_of(&self, apps: &[Stored]) -> Result<Vec<(Node, Vec<String>)>> {
        if self.apps.login().is_some() {
            return Ok(Vec::new());
        }
        let mut found: Vec<(usize, Node, Vec<String>)> = Vec::new();
        for app in apps {
            let former = app.metadata.hold()?.into_iter().flat_map(|hold| hold.owners);
            for (depth, owner) in
                unique(self.lineage(&app.object).await?.owners().into_iter().chain(former)).into_iter().enumerate()
            {
                let guards = Guards::of(&self.find(&owner).await?.unwrap_or_default())?;
                for entry in guards.into_iter().flat_map(|guards| guards.holds).filter(|entry| entry.app == app.id()) {
                    match found.iter_mut().find(|(_, known, _)| *known == owner) {
                        Some((.., ids)) => ids.push(entry.id),
                        None => found.push((depth, owner.clone(), vec![entry.id])),
                    }
                }
            }
        }
        found.sort_by_key(|(depth, ..)| std::cmp::Reverse(*depth));
        Ok(found.into_iter().map(|(_, owner, ids)| (owner, ids)).collect())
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
                let found = self.apps.namesakes(&parent.name).await.unwrap_or_default();
                if let Some(above) = found.into_iter().find(|above| lineage::manages(above, child)) {
                    return Ok(Some((Node::of(&above), Arc::new(above))));
                }
            }
        }
        Ok(None)
    }
}
