//! Deployments, their ReplicaSets and Pods. A container whose `NEEDS_MEMORY` is above its limit is OOMKilled.

use serde_json::{Value, json};

use super::store::{Store, is_owned_by, owned_by, place_of};
use crate::base::json;
use crate::model::k8s::quantity::quantity;
use crate::model::{RETURNED_TO, REVISION, object};

const MANAGER: &str = "kube-controller-manager";
const START_MILLISECONDS: i64 = 1500;

fn is_starved(container: &Value) -> bool {
    let variable = json::items(container, "/env").iter().find(|variable| variable["name"] == "NEEDS_MEMORY");
    let needs = variable.and_then(|variable| quantity(&variable["value"]));
    needs.zip(quantity(&container["resources"]["limits"]["memory"])).is_some_and(|(needs, limit)| needs > limit)
}

pub fn health(object: &Value) -> &'static str {
    match (json::text(object, "/kind"), json::text(object, "/status/conditions/0/reason")) {
        ("Deployment", _) if object["status"]["observedGeneration"] != object["metadata"]["generation"] => {
            "Progressing"
        }
        ("Deployment", "ProgressDeadlineExceeded") => "Degraded",
        ("Deployment", "ReplicaSetUpdated") => "Progressing",
        _ => "Healthy",
    }
}

pub fn log(pod: &Value) -> String {
    let end = if json::items(pod, "/spec/containers").iter().any(is_starved) { "Killed" } else { "ready" };
    format!("starting\nloading the catalog into memory\n{end}\n")
}

pub fn reconcile(store: &mut Store) {
    for deployment in store.all("deployments") {
        let set = replica_set(store, &deployment);
        let (wanted, metadata) = (deployment["spec"]["replicas"].as_u64().unwrap_or(1).min(20), &set["metadata"]);
        let name = |n: u64| format!("{}-{n}", json::text(metadata, "/name"));
        let labels = &deployment["spec"]["template"]["metadata"]["labels"];
        let is_own =
            |pod: &Value| pod["metadata"]["labels"] == *labels && pod["metadata"]["namespace"] == metadata["namespace"];
        let pods = store.all("pods").into_iter().filter(is_own);
        pods.filter(|pod| (0..wanted).all(|n| pod["metadata"]["name"] != name(n)))
            .for_each(|old| drop(store.delete(&place_of(&old))));
        let (mut ready, mut late) = (0, false);
        for n in 0..wanted {
            let mut pod = set["spec"]["template"].clone();
            let own = json!({"name": name(n), "namespace": metadata["namespace"], "ownerReferences": owned_by(&set)});
            json::merge(&mut pod, &json!({"apiVersion": "v1", "kind": "Pod", "metadata": own}));
            let created = store.get(&place_of(&pod)).map_or("", |pod| json::text(pod, "/metadata/creationTimestamp"));
            let born = created.parse().unwrap_or(store.now());
            pod["status"] = pod_status(&pod, store.has_passed(born, START_MILLISECONDS));
            ready += u64::from(pod["status"]["conditions"][0]["status"] == "True");
            let deadline = deployment["spec"]["progressDeadlineSeconds"].as_i64();
            late |= deadline.is_some_and(|seconds| store.has_passed(born, seconds.saturating_mul(1000)));
            store.put(pod, "kubelet");
        }
        late |= health(&deployment) == "Degraded";
        let reason = if ready == wanted {
            "NewReplicaSetAvailable"
        } else if late {
            "ProgressDeadlineExceeded"
        } else {
            "ReplicaSetUpdated"
        };
        let counts =
            json!({"replicas": wanted, "updatedReplicas": wanted, "readyReplicas": ready, "availableReplicas": ready});
        let progress = json!([{"type": "Progressing", "reason": reason}]);
        for (mut object, conditions) in [(set, json!([])), (deployment, progress)] {
            object["status"] =
                json!({"observedGeneration": object["metadata"]["generation"], "conditions": conditions});
            json::merge(&mut object["status"], &counts);
            store.put(object, MANAGER);
        }
    }
}

/// The one with the Deployment's present template. It becomes the newest, and the others are scaled down.
fn replica_set(store: &mut Store, deployment: &Value) -> Value {
    let mut template = deployment["spec"]["template"].clone();
    template.sort_all_objects();
    let name =
        format!("{}-{}", json::text(deployment, "/metadata/name"), &crate::git::digest(&template.to_string())[..9]);
    let revision = |set: &Value| object::annotation(set, REVISION).and_then(|n| n.parse::<u64>().ok()).unwrap_or(0);
    let sets = store.all("replicasets").into_iter().filter(|set| is_owned_by(set, deployment));
    let (own, others): (Vec<_>, Vec<_>) = sets.partition(|set| set["metadata"]["name"] == name);
    let newest = others.iter().map(revision).max().unwrap_or(0);
    for mut old in others {
        (old["spec"]["replicas"], old["status"]) = (0.into(), json!({"replicas": 0}));
        store.put(old, MANAGER);
    }
    let metadata = json!({"name": name, "namespace": deployment["metadata"]["namespace"], "labels": template["metadata"]["labels"], "ownerReferences": owned_by(deployment)});
    let fresh = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": {"selector": deployment["spec"]["selector"], "template": template}});
    let mut set = own.into_iter().next().unwrap_or(fresh);
    let was = revision(&set);
    if was <= newest {
        object::annotate(&mut set, REVISION, &(newest + 1).to_string());
        (was > 0).then(|| object::annotate(&mut set, RETURNED_TO, &was.to_string()));
    }
    set["spec"]["replicas"] = deployment["spec"]["replicas"].as_u64().unwrap_or(1).into();
    store.put(set, MANAGER)
}

fn pod_status(pod: &Value, started: bool) -> Value {
    let container = |container: &Value| {
        let mut status = match (started, is_starved(container)) {
            (false, _) => {
                json!({"state": {"waiting": {"reason": "ContainerCreating"}}, "ready": false, "restartCount": 0})
            }
            (_, false) => json!({"state": {"running": {}}, "ready": true, "restartCount": 0}),
            (_, true) => {
                json!({"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "ready": false, "restartCount": 3,
                "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}})
            }
        };
        status["name"] = container["name"].clone();
        status
    };
    let containers: Vec<Value> = json::items(pod, "/spec/containers").iter().map(container).collect();
    let ready = if containers.iter().all(|status| status["ready"] == true) { "True" } else { "False" };
    json!({"phase": if started { "Running" } else { "Pending" }, "conditions": [{"type": "Ready", "status": ready}], "containerStatuses": containers})
}
