//! Whether an Application's workloads have come up, and if not, why.

use jiff::{SignedDuration, Timestamp};

use super::tree::Resource;
use crate::model::k8s::State;

/// A Pod that crashes is ready between its crashes, so one that has restarted has to stay up this long.
const STEADY: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
pub enum Rollout {
    Done,
    UnderWay(String),
    /// `pod` is empty where the workload itself has given up.
    Failing {
        why: String,
        pod: String,
        restarts: u64,
    },
}

/// The worst of the workloads. Jobs and hooks run to an end, and are no part of a rollout.
pub fn of(resources: &[Resource], now: Timestamp) -> Rollout {
    let trees = resources.chunk_by(|_, next| next.depth > 0);
    let is_workload = |tree: &&[Resource]| {
        let top = &tree[0];
        !top.hook
            && !top.prune
            && top.key.group != "batch"
            && (top.key.group == "apps" || tree.iter().any(Resource::is_pod))
    };
    let all = trees.filter(is_workload).map(|tree| workload(tree, now));
    all.rev()
        .max_by_key(|one| match one {
            Rollout::Done => 0,
            Rollout::UnderWay(_) => 1,
            Rollout::Failing { .. } => 2,
        })
        .unwrap_or(Rollout::Done)
}

/// The old Pods are often the ones that crash, so it is the newest that counts.
fn workload(tree: &[Resource], now: Timestamp) -> Rollout {
    let (top, pods) = (&tree[0], || tree.iter().filter(|resource| resource.is_pod()));
    let newest = pods().map(|pod| pod.created).max();
    let of_that_second = || pods().filter(|pod| Some(pod.created) == newest);
    let pod = of_that_second().max_by_key(|pod| pod.health.state);
    // With a well one of the same second beside it, it may be the old one, and gets the patience of a first crash.
    let is_sure = of_that_second().all(|pod| pod.health.state == State::Degraded);
    let of_pod = |pod: &Resource| format!("{}: {} is {}", top.key, pod.key, pod.health.reason);
    let unsteady = pods().find(|pod| pod.restarted.is_some_and(|at| now.duration_since(at) < STEADY));
    match (top.health.state, pod, unsteady) {
        (State::Suspended, ..) => Rollout::Done,
        (_, Some(pod), _) if pod.health.state == State::Degraded && top.health.state != State::Healthy => {
            Rollout::Failing {
                why: of_pod(pod),
                pod: pod.key.name.clone(),
                restarts: if is_sure { pod.restarts } else { 0 },
            }
        }
        (State::Degraded, ..) => {
            Rollout::Failing { why: format!("{}: {}", top.key, top.health.reason), pod: String::new(), restarts: 0 }
        }
        (State::Progressing, Some(pod), _) if pod.health.state == State::Progressing => {
            Rollout::UnderWay(format!("{}; {}", of_pod(pod), top.health.reason))
        }
        (State::Progressing, ..) => Rollout::UnderWay(format!("{}: {}", top.key, top.health.reason)),
        (_, _, Some(pod)) => {
            Rollout::UnderWay(format!("{}: {} has only just restarted ({})", top.key, pod.key, pod.health.reason))
        }
        _ => Rollout::Done,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Key;

    #[test]
    fn a_pod_that_crashes_is_not_excused_by_a_well_one_of_the_same_second() {
        let pod = |name: &str, status| {
            let object = json!({"metadata": {"creationTimestamp": "2027-01-01T00:00:00Z"}, "status": status});
            let mut pod = Resource::of_object(Key::new("", "Pod", "shop", name), &object);
            pod.depth = 1;
            pod
        };
        let crashing = json!({"name": "web", "restartCount": 3, "state": {"waiting": {"reason": "CrashLoopBackOff"}}});
        let mut top = Resource::of_object(Key::new("apps", "Deployment", "shop", "web"), &json!({}));
        top.health.state = State::Progressing;
        let tree = [
            top,
            pod("old", json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})),
            pod("new", json!({"phase": "Running", "containerStatuses": [crashing]})),
        ];
        assert!(matches!(of(&tree, Timestamp::MAX), Rollout::Failing { pod, restarts: 0, .. } if pod == "new"));
    }
}
