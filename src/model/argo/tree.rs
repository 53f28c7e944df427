//! An Application's resources and what they own, as a flat list in the order of a tree.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::Value;

use super::app::ResourceStatus;
use super::states::SyncState;
use crate::base::items;
use crate::base::json::text;
use crate::model::k8s::{Health, Key, State, health, object};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resource {
    pub key: Key,
    /// Empty if it was not read.
    pub uid: String,
    /// 0 for what the Application itself declares.
    pub depth: usize,
    /// Argo CD's verdict. Empty for hooks, and below the top.
    pub sync: SyncState,
    pub health: Health,
    pub hook: bool,
    /// It is no longer in Git.
    pub prune: bool,
    pub restarts: u64,
    /// When a container of it last ended and was started again.
    pub restarted: Option<Timestamp>,
    pub created: Option<Timestamp>,
    owners: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree {
    pub resources: Vec<Resource>,
    /// Why it may be incomplete or stale.
    pub gaps: Vec<String>,
}

impl Resource {
    pub fn unread(key: Key, health: Health) -> Self {
        Self { key, health, ..Self::default() }
    }

    pub fn of_object(key: Key, live: &Value) -> Self {
        Self {
            uid: object::uid(live).into(),
            restarts: health::containers(live).filter_map(|status| status["restartCount"].as_u64()).sum(),
            restarted: health::containers(live)
                .filter_map(|status| text(status, "/lastState/terminated/finishedAt").parse().ok())
                .max(),
            created: text(live, "/metadata/creationTimestamp").parse().ok(),
            owners: uids(items(live, "/metadata/ownerReferences")),
            ..Self::unread(key.clone(), health::of(&key, live))
        }
    }

    /// From a node of the resource tree in Argo CD's API.
    pub fn of_node(node: &Value) -> Self {
        let info = |name: &str| {
            items(node, "/info").iter().find(|info| info["name"] == name).map_or("", |info| text(info, "/value"))
        };
        let key = Key::new(text(node, "/group"), text(node, "/kind"), text(node, "/namespace"), text(node, "/name"));
        let reasons = [info("Status Reason"), text(node, "/health/message")];
        let reasons: Vec<_> = reasons.into_iter().filter(|reason| !matches!(*reason, "" | "Running")).collect();
        Self {
            uid: text(node, "/uid").into(),
            restarts: info("Restart Count").parse().unwrap_or(0),
            created: text(node, "/createdAt").parse().ok(),
            owners: uids(items(node, "/parentRefs")),
            ..Self::unread(key, State::from(text(node, "/health/status").to_owned()).because(reasons.join(": ")))
        }
    }

    pub fn is_pod(&self) -> bool {
        self.key.group.is_empty() && self.key.kind == "Pod"
    }
}

fn uids(references: &[Value]) -> Vec<String> {
    references.iter().map(|owner| text(owner, "/uid").to_owned()).collect()
}

/// Each of `tracked`, followed by those of `found` that it owns. `absent` speaks for one that is not in `found`.
pub fn arrange(tracked: &[ResourceStatus], found: &[Resource], absent: impl Fn(&Key) -> Health) -> Vec<Resource> {
    let by_key: HashMap<&Key, &Resource> = found.iter().map(|resource| (&resource.key, resource)).collect();
    let mut owned: HashMap<&str, Vec<&Resource>> = HashMap::new();
    for resource in by_key.values() {
        resource.owners.iter().for_each(|owner| owned.entry(owner).or_default().push(resource));
    }
    let mut list = Vec::new();
    for status in tracked {
        let key = status.key();
        let top = by_key.get(&key).map_or_else(|| Resource::unread(key.clone(), absent(&key)), |&top| top.clone());
        let top = Resource { sync: status.status, hook: status.hook, prune: status.requires_pruning, ..top };
        descend(top, &mut owned, &mut list);
    }
    list
}

fn descend(resource: Resource, owned: &mut HashMap<&str, Vec<&Resource>>, list: &mut Vec<Resource>) {
    // Taking them out ends a cycle of owners.
    let mut children = owned.remove(resource.uid.as_str()).unwrap_or_default();
    // A Deployment keeps ten old ReplicaSets, which run nothing.
    children.retain(|child| {
        child.key.kind != "ReplicaSet" || child.health.state != State::Healthy || owned.contains_key(child.uid.as_str())
    });
    children.sort_by_key(|child| (std::cmp::Reverse(child.created), &child.key));
    let (at, depth) = (list.len(), resource.depth + 1);
    list.push(resource);
    children.into_iter().for_each(|child| descend(Resource { depth, ..child.clone() }, owned, list));
    // A workload only says that it is not ready. Its Pod says why.
    let cause = list[at + 1..].iter().find(|below| below.is_pod() && below.health.state == State::Degraded);
    if list[at].health.state >= State::Progressing
        && let Some(cause) = cause
    {
        list[at].health.reason = format!("{}; {}", cause.health.reason, list[at].health.reason);
    }
}
