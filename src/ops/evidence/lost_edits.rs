//! Hand edits that a sync has taken, as far as the cluster still shows them.

use super::destination::Destination;
use crate::cluster::Target;
use crate::model::{App, Change, Event, replicasets};
use crate::ops::session::Session;
use crate::ops::state::journal_store;

/// What the last sync took from Pod templates, as far as the ReplicaSets show.
pub async fn from_replica_sets(session: &Session, app: &App) -> Vec<Change> {
    let last = app.status.operation_state.as_ref();
    let Some(last) = last.filter(|last| last.operation.is_self_heal() || app.metadata.held().is_some()) else {
        return Vec::new();
    };
    let healed = &last.operation.sync.resources;
    let Ok(Destination::Kube(cluster)) = Destination::of(session, app).await else { return Vec::new() };
    let mut lost = Vec::new();
    for resource in
        app.status.resources.iter().filter(|resource| resource.group == "apps" && resource.kind == "Deployment")
    {
        if !healed.is_empty() && !healed.iter().any(|key| key.kind == resource.kind && key.name == resource.name) {
            continue;
        }
        let all = |plural| Target::new("apps/v1", plural, &resource.namespace);
        let Ok(deployment) = cluster.get(&all("deployments").named(&resource.name)).await else { continue };
        let labels = deployment["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
        let selector: Vec<String> =
            labels.map(|(key, value)| format!("{key}={}", value.as_str().unwrap_or_default())).collect();
        let sets =
            cluster.list(&all("replicasets").with("labelSelector", selector.join(","))).await.unwrap_or_default();
        lost.extend(replicasets::reverted(&deployment, &sets, app));
    }
    if !lost.is_empty() {
        // A discard leaves the same trace.
        let entries = journal_store::select(session, app.home(), |id| *id == app.id(), None).await.entries;
        let given_up: Vec<&String> =
            entries.iter().filter(|entry| entry.event == Event::Discarded).flat_map(|entry| &entry.details).collect();
        lost.retain(|edit| !given_up.contains(&&edit.summary()));
    }
    lost
}
