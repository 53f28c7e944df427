//! An Application's live objects, in the cluster that it deploys to.

use std::collections::BTreeMap;

use serde_json::Value;

use super::each;
use super::session::Session;
use crate::cluster::{Cluster, Target, absent_is_none};
use crate::model::app::App;
use crate::model::error::{Error, Kind, Result};
use crate::model::object::Key;
use crate::model::survey::Live;

/// From this many of a kind in one namespace, one list is quicker than a request for each.
const LIST_FROM: usize = 6;

#[derive(Clone)]
pub enum Destination {
    Kube(Cluster),
}

/// Resources that one request can read, or one watch can follow.
pub struct Group {
    pub target: Target,
    pub keys: Vec<Key>,
}

impl Destination {
    pub async fn of(session: &Session, app: &App) -> Result<Self> {
        let to = &app.spec.destination;
        if to.is_in_cluster() {
            return Ok(Self::Kube(session.cluster.clone()));
        }
        let context = session
            .contexts
            .serving(&to.server)
            .ok_or_else(|| Error::failed(format!("no kube context leads to {}", to.cluster())))?;
        Ok(Self::Kube(session.contexts.open(Some(&context)).await?))
    }

    pub async fn read(&self, resources: &BTreeMap<Key, String>) -> Live {
        let Self::Kube(cluster) = self;
        let mut live = Live::default();
        let groups = groups(cluster, resources, &mut live).await;
        for (key, read) in
            each(groups.iter().map(|group| read_group(cluster, group)).collect()).await.into_iter().flatten()
        {
            live.note(key, read);
        }
        live
    }

    pub async fn update(&self, key: &Key, version: &str, edit: impl Fn(&mut Value)) -> Result<()> {
        let Self::Kube(cluster) = self;
        let edit = |object: &mut Value| {
            edit(object);
            Ok(())
        };
        cluster.update(&cluster.target(key, version).await?, edit).await.map(drop)
    }
}

/// Resources whose kind cannot be looked up are noted in `live` instead.
pub async fn groups(cluster: &Cluster, resources: &BTreeMap<Key, String>, live: &mut Live) -> Vec<Group> {
    let targets = each(resources.iter().map(|(key, version)| cluster.target(key, version)).collect()).await;
    let mut kinds: BTreeMap<Target, Vec<Key>> = BTreeMap::new();
    for (key, target) in resources.keys().zip(targets) {
        match absent_is_none(target) {
            Ok(Some(target)) => kinds.entry(target.named("")).or_default().push(key.clone()),
            other => live.note(key.clone(), other.map(|_| None)),
        }
    }
    let split = |(target, keys): (Target, Vec<Key>)| -> Vec<Group> {
        // A list of Secrets would bring in ones that are not the Application's, such as Argo CD's own.
        if keys.len() >= LIST_FROM && !keys[0].is_secret() {
            return vec![Group { target, keys }];
        }
        keys.into_iter().map(|key| Group { target: target.clone().named(&key.name), keys: vec![key] }).collect()
    };
    kinds.into_iter().flat_map(split).collect()
}

pub async fn read_group(cluster: &Cluster, group: &Group) -> Vec<(Key, Result<Option<Value>>)> {
    if group.target.name.is_empty() {
        match cluster.list::<Value>(&group.target).await {
            Err(error) if error.kind == Kind::Forbidden => {}
            Err(error) => return group.keys.iter().map(|key| (key.clone(), Err(error.clone()))).collect(),
            Ok(items) => {
                let name = |item: &Value| crate::model::json::text(item, "/metadata/name").to_owned();
                let mut items: BTreeMap<_, _> = items.into_iter().map(|item| (name(&item), item)).collect();
                // The items of a list of built-in objects do not say their kind.
                let typed = |mut item: Value, key: &Key| {
                    (item["apiVersion"], item["kind"]) =
                        (group.target.api_version.clone().into(), key.kind.clone().into());
                    item
                };
                return group
                    .keys
                    .iter()
                    .map(|key| (key.clone(), Ok(items.remove(&key.name).map(|item| typed(item, key)))))
                    .collect();
            }
        }
    }
    let one = async |key: &Key| (key.clone(), cluster.find(&group.target.clone().named(&key.name)).await);
    each(group.keys.iter().map(one).collect()).await
}
