//! What stands around a workload: its autoscaler, and its earlier Pod templates.

use serde_json::Value;

use super::destination::Destination;
use crate::base::{Result, each, json};
use crate::cluster::Target;
use crate::model::k8s::autoscaler::{KINDS, scales};
use crate::model::{App, Key, Objects, REVISION, app_diff, object};

/// One of the Application's own resources. Any other that scales the workload is a refusal.
pub async fn autoscaler(there: &Destination, app: &App, workload: &Key) -> Result<Option<Key>> {
    let mut own = app_diff::resources(app, &Objects::new());
    own.retain(|key, _| KINDS.iter().any(|(kind, ..)| *kind == key.kind));
    let live = there.read(&own).await;
    let mut found = live.objects.iter().filter(|(_, object)| scales(object, workload)).map(|(key, _)| key.clone());
    if let (found @ Some(_), _) | (found, Destination::Argo(..)) = (found.next_back(), there) {
        return Ok(found);
    }
    let Destination::Kube(cluster) = there else { return Ok(None) };
    let all =
        cluster.list::<Value>(&Target::new("autoscaling/v2", "horizontalpodautoscalers", &workload.namespace)).await;
    match all.unwrap_or_default().iter().find(|one| scales(one, workload)) {
        Some(other) => {
            let name = json::text(other, "/metadata/name");
            Err(refused!(
                "HorizontalPodAutoscaler/{name} owns the replicas of {workload}, and is no resource of {}",
                app.name()
            )
            .hint("change its minReplicas where it comes from; `synchold find hpa/NAME` names that Application"))
        }
        None => Ok(None),
    }
}

/// The one before the last rollout, as `kubectl rollout undo` finds it.
pub async fn earlier_template(there: &Destination, app: &App, workload: &Value) -> Result<Value> {
    let (key, uid) = (Key::of(workload), object::uid(workload));
    let (kind, template) = if key.kind == "Deployment" {
        ("ReplicaSet", "/spec/template")
    } else {
        ("ControllerRevision", "/data/spec/template")
    };
    let is_own = |owners: &[Value]| owners.iter().any(|owner| owner["uid"] == uid);
    let mut revisions: Vec<Value> = match there {
        Destination::Kube(cluster) => {
            cluster.list(&Target::new("apps/v1", &format!("{kind}s").to_lowercase(), &key.namespace)).await?
        }
        Destination::Argo(api, _) => {
            let tree = api.get(app, "/resource-tree", &[]).await?;
            let nodes = json::items(&tree, "/nodes")
                .iter()
                .filter(|node| node["kind"] == kind && is_own(json::items(node, "/parentRefs")));
            let keys: Vec<Key> =
                nodes.map(|node| Key::new("apps", kind, &key.namespace, json::text(node, "/name"))).collect();
            each(keys.iter().map(|key| there.get(key, "v1")).collect()).await.into_iter().collect::<Result<_>>()?
        }
    };
    revisions.retain(|one| is_own(json::items(one, "/metadata/ownerReferences")));
    revisions.sort_by_key(|one| one["revision"].as_u64().or_else(|| object::annotation(one, REVISION)?.parse().ok()));
    let earlier = revisions.iter().rev().nth(1).and_then(|one| one.pointer(template));
    let mut earlier =
        earlier.cloned().ok_or_else(|| refused!("{key} has no earlier rollout").hint("set its image instead"))?;
    json::remove(&mut earlier, "/$patch");
    json::remove(&mut earlier, "/metadata/labels/pod-template-hash");
    Ok(earlier)
}
