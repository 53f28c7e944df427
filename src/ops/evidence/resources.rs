//! An Application's resources down to Pods, and their Events.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::Value;

use super::destination::Destination;
use crate::argocd::Api;
use crate::base::json::text;
use crate::base::{Result, each, items};
use crate::cluster::{Cluster, Target};
use crate::model::k8s::{Health, health};
use crate::model::{App, AppId, Key, Resource, State, SyncState, Tree, tree};
use crate::ops::session::Session;

/// The pause between reads: after a change, and at most.
const PAUSE: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(8)];
/// A slow read is followed by a pause this many times as long.
const REST: u32 = 5;
const MOST_PODS_READ: usize = 8;
/// What controllers make: the API version, the plural and the kind.
const OWNED: [(&str, &str, &str); 4] = [
    ("v1", "pods", "Pod"),
    ("apps/v1", "replicasets", "ReplicaSet"),
    ("batch/v1", "jobs", "Job"),
    ("apps/v1", "statefulsets", "StatefulSet"),
];

/// What cannot be read is Unknown, and is named in `gaps`.
pub async fn read(session: &Session, app: &App) -> Tree {
    let unknown = |why: String| {
        let resources = tree::arrange(&app.status.resources, &[], |_| State::Unknown.because("not read"));
        Tree { resources, gaps: vec![why] }
    };
    let mut tree = match Destination::of(session, app).await {
        Ok(Destination::Kube(cluster)) => {
            let tree = from_cluster(&cluster, app).await;
            // What the kube context may not read, Argo CD may.
            match Destination::through_argo(session, app) {
                Some(Destination::Argo(api, _)) if !tree.gaps.is_empty() => from_argo(&api, app).await.unwrap_or(tree),
                _ => tree,
            }
        }
        Ok(Destination::Argo(api, _)) => from_argo(&api, app).await.unwrap_or_else(|error| unknown(error.summary())),
        Err(error) => unknown(error.summary()),
    };
    if app.metadata.skips_reconcile() {
        tree.gaps.push("Argo CD's view is stale: skip-reconcile is set".into());
    }
    tree
}

async fn from_argo(api: &Api, app: &App) -> Result<Tree> {
    let answer = api.get(app, "/resource-tree", &[]).await?;
    let mut found: Vec<Resource> = items(&answer, "/nodes").iter().map(Resource::of_node).collect();
    // The tree says CrashLoopBackOff, and only the Pod itself says why and when.
    let mut crashed = Vec::from_iter(found.iter_mut().filter(|one| one.is_pod() && one.restarts > 0));
    crashed.sort_by_key(|pod| std::cmp::Reverse((pod.health.state, pod.created)));
    let read = async |pod: &mut Resource| {
        if let Ok(Some(object)) = api.resource(app, &pod.key, "v1").await {
            *pod = Resource::of_object(pod.key.clone(), &object);
        }
    };
    each(crashed.into_iter().take(MOST_PODS_READ).map(read).collect()).await;
    let resources = tree::arrange(&app.status.resources, &found, |_| State::Missing.because(""));
    Ok(Tree { resources, gaps: Vec::new() })
}

async fn from_cluster(cluster: &Cluster, app: &App) -> Tree {
    // One that is Synced and has no health needs no reading, which spares most of a large Application.
    let wanted = app.status.resources.iter().map(|resource| (resource.key(), resource));
    let wanted: BTreeMap<Key, String> = wanted
        .filter(|(key, resource)| {
            health::check(key).is_some() || resource.status != SyncState::Synced && !key.is_secret()
        })
        .map(|(key, resource)| (key, resource.version.clone()))
        .collect();
    let may_own = |key: &&Key| !key.group.is_empty() && !key.namespace.is_empty() && key.kind != "Application";
    let namespaces: BTreeSet<&str> = wanted.keys().filter(may_own).map(|key| key.namespace.as_str()).collect();
    let mut lists = Vec::new();
    for namespace in namespaces {
        lists.extend(OWNED.map(|kind| owned(cluster, namespace, kind)));
    }
    let destination = Destination::Kube(cluster.clone());
    let (live, lists) = tokio::join!(destination.read(&wanted), each(lists));
    let (mut found, mut gaps) = (Vec::new(), live.unreadable.values().cloned().collect::<BTreeSet<_>>());
    for list in lists {
        found.extend(list.map_err(|error| gaps.insert(error.cause)).unwrap_or_default());
    }
    found.extend(live.objects.iter().map(|(key, object)| Resource::of_object(key.clone(), object)));
    let resources = tree::arrange(&app.status.resources, &found, |key| match live.unreadable.get(key) {
        Some(why) => State::Unknown.because(why),
        None if wanted.contains_key(key) => State::Missing.because(""),
        None => Health::default(),
    });
    Tree { resources, gaps: gaps.into_iter().collect() }
}

async fn owned(
    cluster: &Cluster,
    namespace: &str,
    (version, plural, kind): (&str, &str, &str),
) -> Result<Vec<Resource>> {
    let group = version.split_once('/').map_or("", |(group, _)| group);
    let all: Vec<Value> = cluster.list(&Target::new(version, plural, namespace).cached()).await?;
    let key = |object: &Value| Key::new(group, kind, namespace, text(object, "/metadata/name"));
    Ok(all.iter().map(|object| Resource::of_object(key(object), object)).collect())
}

/// Tells `report` of every change, until it is dropped. After an error, the last tree is stale.
pub async fn follow(session: &Session, id: &AppId, report: impl Fn(Result<Tree>)) {
    let (mut last, mut pause) = (None, PAUSE[0]);
    loop {
        let started = Instant::now();
        let tree = match session.apps.get(id).await {
            Ok(app) => Ok(read(session, &app).await),
            Err(error) => Err(error),
        };
        let rest = started.elapsed().min(PAUSE[1]) * REST;
        if last.as_ref() == Some(&tree) {
            pause = (pause + PAUSE[0] / 2).min(PAUSE[1]);
        } else {
            report(tree.clone());
            (last, pause) = (Some(tree), PAUSE[0]);
        }
        tokio::time::sleep(pause.max(rest)).await;
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// When it last happened.
    pub at: Option<Timestamp>,
    pub warning: bool,
    pub reason: String,
    pub message: String,
    pub count: u64,
}

/// Newest first. Kubernetes keeps them for about an hour.
pub async fn events(session: &Session, app: &App, resource: &Resource) -> Result<Vec<Event>> {
    let key = &resource.key;
    let read = async |destination| match destination {
        Destination::Kube(cluster) => events_in(&cluster, key).await,
        Destination::Argo(api, _) => {
            let uid = match resource.uid.as_str() {
                "" => {
                    let tree = from_argo(&api, app).await?.resources;
                    tree.into_iter().find(|found| found.key == *key).unwrap_or_default().uid
                }
                uid => uid.into(),
            };
            if uid.is_empty() {
                return Ok(Vec::new());
            }
            let query = [
                ("resourceNamespace", key.namespace.clone()),
                ("resourceName", key.name.clone()),
                ("resourceUID", uid),
            ];
            Ok(newest_first(items(&api.get(app, "/events", &query).await?, "/items")))
        }
    };
    Destination::either(session, app, read).await
}

/// Those of the Application itself.
pub async fn own_events(session: &Session, app: &App) -> Result<Vec<Event>> {
    match session.apps.login() {
        Some(api) => Ok(newest_first(items(&api.get(app, "/events", &[]).await?, "/items"))),
        None => events_in(&session.cluster, &app.id().node().key()).await,
    }
}

async fn events_in(cluster: &Cluster, key: &Key) -> Result<Vec<Event>> {
    let name = key.name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
    let selector = format!("involvedObject.kind={},involvedObject.name={name}", key.kind);
    let all: Vec<Value> =
        cluster.list(&Target::new("v1", "events", &key.namespace).with("fieldSelector", selector)).await?;
    Ok(newest_first(&all))
}

fn newest_first(events: &[Value]) -> Vec<Event> {
    let times = ["/series/lastObservedTime", "/lastTimestamp", "/eventTime", "/metadata/creationTimestamp"];
    let read = |event: &Value| Event {
        at: times.iter().find_map(|time| text(event, time).parse().ok()),
        warning: event["type"] == "Warning",
        reason: text(event, "/reason").into(),
        message: text(event, "/message").into(),
        count: event["series"]["count"].as_u64().or(event["count"].as_u64()).unwrap_or(1),
    };
    let mut events: Vec<Event> = events.iter().rev().map(read).collect();
    events.sort_by_key(|event| std::cmp::Reverse(event.at));
    events
}
