//! An Application's live objects, in the cluster that it deploys to.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::argocd::Api;
use crate::base::{Kind, Result, each, json};
use crate::cluster::{Cluster, Target, absent_is_none, guarded_patch};
use crate::model::{App, Key, Live};
use crate::ops::session::Session;

/// From this many of a kind in one namespace, one list is quicker than a request for each.
const LIST_FROM: usize = 6;
const CONFLICTS: usize = 10;

#[derive(Clone)]
pub enum Destination {
    Kube(Cluster),
    Argo(Arc<Api>, Box<App>),
}

/// Resources that one request can read, or one watch can follow.
pub struct Group {
    pub target: Target,
    pub keys: Vec<Key>,
}

impl Destination {
    /// The kube context that the config names for it, else the one with its server's URL, else Argo CD's API.
    pub async fn of(session: &Session, app: &App) -> Result<Self> {
        let to = &app.spec.destination;
        let named = [&to.name, &to.server].into_iter().find_map(|name| session.config.clusters.get(name)).cloned();
        let context = match named {
            None if to.is_in_cluster() && session.apps.login().is_some() => None,
            None if to.is_in_cluster() => return Ok(Self::Kube(session.cluster.clone())),
            named => named.or_else(|| session.contexts.serving(&to.server)),
        };
        let opened = match context {
            Some(context) => open(session, &context).await,
            None => Err(failed!("no kube context leads to {}, and there is no Argo CD login", to.cluster())),
        };
        opened.map(Self::Kube).or_else(|error| Self::through_argo(session, app).ok_or(error))
    }

    pub async fn cluster_of(session: &Session, app: &App) -> Result<Cluster> {
        match Self::of(session, app).await? {
            Self::Kube(cluster) => Ok(cluster),
            Self::Argo(..) => Err(failed!("the destination is reached only through Argo CD's API")),
        }
    }

    pub fn through_argo(session: &Session, app: &App) -> Option<Self> {
        Some(Self::Argo(session.argo.clone().ok()??, Box::new(app.clone())))
    }

    pub async fn read(&self, resources: &BTreeMap<Key, String>) -> Live {
        let mut live = Live::default();
        let reads = match self {
            Self::Kube(cluster) => {
                let groups = groups(cluster, resources, &mut live).await;
                let mut reads = each(groups.iter().map(|group| read_group(cluster, group)).collect()).await.concat();
                // A 404 means deleted only on a path that the API server gives now.
                let asked: Vec<&Target> =
                    groups.iter().flat_map(|group| vec![&group.target; group.keys.len()]).collect();
                for ((key, found), asked) in reads.iter_mut().zip(asked) {
                    if matches!(found, Ok(None)) {
                        *found = absent_is_none(match cluster.locate(key, &resources[key], true).await {
                            Ok(target) if target == asked.clone().named(&key.name) => continue,
                            Ok(target) => cluster.get(&target).await,
                            Err(error) => Err(error),
                        });
                    }
                }
                reads
            }
            Self::Argo(api, app) => {
                let one = async |(key, version): (&Key, &String)| {
                    if key.is_secret() {
                        (key.clone(), Err(failed!("Argo CD's API hides a Secret's values")))
                    } else {
                        (key.clone(), api.resource(app, key, version).await)
                    }
                };
                each(resources.iter().map(one).collect()).await
            }
        };
        reads.into_iter().for_each(|(key, read)| live.note(key, read));
        live
    }

    /// Does `work` there. What the kube context may not do, Argo CD may.
    pub async fn either<T, F: Future<Output = Result<T>>>(
        session: &Session,
        app: &App,
        work: impl Fn(Self) -> F,
    ) -> Result<T> {
        let refusal = match work(Self::of(session, app).await?).await {
            Err(error) if error.kind == Kind::Forbidden => error,
            done => return done,
        };
        let Some(argo) = Self::through_argo(session, app) else { return Err(refusal) };
        work(argo).await.map_err(|error| refusal.details([error.cause]))
    }

    pub async fn get(&self, key: &Key, version: &str) -> Result<Value> {
        match self {
            Self::Kube(cluster) => cluster.get(&cluster.target(key, version).await?).await,
            Self::Argo(api, app) => {
                api.resource(app, key, version).await?.ok_or_else(|| failed!("{key} no longer exists"))
            }
        }
    }

    /// Only if it is still the object with that UID.
    pub async fn delete(&self, key: &Key, version: &str, uid: &str) -> Result<()> {
        if crate::model::object::uid(&self.get(key, version).await?) != uid {
            return Err(refused!("{key} has been made anew meanwhile").hint("look at the new one first"));
        }
        match self {
            Self::Kube(cluster) => cluster.delete(&cluster.target(key, version).await?).await.map(drop),
            Self::Argo(api, app) => api.delete_resource(app, key, version).await,
        }
    }

    /// Argo CD's API writes under its own name, whatever `manager` is.
    pub async fn update(
        &self,
        key: &Key,
        version: &str,
        manager: &str,
        mut edit: impl FnMut(&mut Value) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Kube(cluster) => {
                cluster.update(&cluster.target(key, version).await?.with("fieldManager", manager), edit).await.map(drop)
            }
            Self::Argo(api, app) => {
                let mut conflicts = 0..CONFLICTS;
                loop {
                    let before = self.get(key, version).await?;
                    let mut after = before.clone();
                    edit(&mut after)?;
                    match api.patch_resource(app, key, version, &guarded_patch(&before, &after)).await {
                        Err(error) if error.kind == Kind::Conflict && conflicts.next().is_some() => {}
                        done => return done,
                    }
                }
            }
        }
    }
}

async fn open(session: &Session, context: &str) -> Result<Cluster> {
    let open = async {
        let contexts =
            if session.options.prompts { (*session.contexts).clone() } else { session.contexts.unattended() };
        Ok(session.folders.lend_cache(contexts.open(Some(context)).await?))
    };
    session.destinations.get(context.into(), Box::pin(open)).await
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
                let name = |item: &Value| json::text(item, "/metadata/name").to_owned();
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
