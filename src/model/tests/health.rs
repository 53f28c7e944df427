//! Health and its reason, kind by kind.

use serde_json::json;

use crate::model::k8s::{Key, State, health};

#[test]
fn a_pod_says_why_it_is_not_healthy() {
    let waiting = |reason: &str| json!([{"name": "web", "state": {"waiting": {"reason": reason}}}]);
    let mut killed = waiting("CrashLoopBackOff");
    killed[0]["lastState"] = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}});
    let unplaced =
        json!([{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no memory"}]);
    for (status, expected) in [
        (
            json!({"phase": "Running", "containerStatuses": killed}),
            "Degraded OOMKilled (exit 137), CrashLoopBackOff in web",
        ),
        (json!({"phase": "Pending", "initContainerStatuses": waiting("ErrImagePull")}), "Degraded ErrImagePull in web"),
        (
            json!({"phase": "Pending", "containerStatuses": waiting("ContainerCreating")}),
            "Progressing Pending: ContainerCreating",
        ),
        (json!({"phase": "Pending", "conditions": unplaced}), "Progressing Pending: Unschedulable: no memory"),
        (json!({"phase": "Failed", "reason": "Evicted"}), "Degraded Evicted"),
        (json!({"phase": "Running"}), "Progressing not ready"),
        (json!({"phase": "Succeeded"}), "Healthy Completed"),
        (json!({}), "Unknown "),
    ] {
        let health = health::of(&Key::new("", "Pod", "", ""), &json!({"status": status}));
        assert_eq!(format!("{} {}", health.state, health.reason), expected);
    }
}

#[test]
fn common_kinds_are_assessed_and_others_are_not_guessed() {
    let deployment = |status| json!({"spec": {"replicas": 2, "strategy": {}}, "status": status});
    let condition = |kind: &str, status: &str| json!({"conditions": [{"type": kind, "status": status}]});
    for (group, kind, object, expected) in [
        (
            "apps",
            "Deployment",
            deployment(json!({"replicas": 2, "updatedReplicas": 2, "readyReplicas": 2})),
            State::Healthy,
        ),
        (
            "apps",
            "Deployment",
            deployment(json!({"replicas": 3, "updatedReplicas": 2, "readyReplicas": 2})),
            State::Progressing,
        ),
        ("apps", "Deployment", deployment(json!({"replicas": 2, "readyReplicas": 2})), State::Progressing),
        ("apps", "Deployment", deployment(condition("Progressing", "False")), State::Degraded),
        ("apps", "DaemonSet", json!({"status": {"desiredNumberScheduled": 1}}), State::Progressing),
        ("batch", "Job", json!({"status": condition("Failed", "True")}), State::Degraded),
        ("", "Service", json!({"spec": {"type": "LoadBalancer"}}), State::Progressing),
        ("", "PersistentVolumeClaim", json!({"status": {"phase": "Lost"}}), State::Degraded),
        (
            "autoscaling",
            "HorizontalPodAutoscaler",
            json!({"status": condition("ScalingActive", "False")}),
            State::Degraded,
        ),
        ("example.org", "Database", json!({"status": condition("Ready", "True")}), State::Healthy),
        ("example.org", "Database", json!({}), State::None),
        ("", "ConfigMap", json!({}), State::None),
    ] {
        assert_eq!(health::of(&Key::new(group, kind, "", ""), &object).state, expected, "{kind} {object}");
    }
}
