//! The health of common kinds, and its reason. From 3.0 Argo CD leaves that out of the Application.

use serde_json::Value;

use super::object::Key;
use crate::base::items;
use crate::base::json::text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(from = "String")]
#[derive(strum::IntoStaticStr, strum::Display, strum::EnumString)]
pub enum State {
    /// The kind has no health, as a ConfigMap has none.
    #[default]
    #[strum(serialize = "")]
    None,
    Healthy,
    Suspended,
    Unknown,
    Progressing,
    Missing,
    Degraded,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    pub state: State,
    pub reason: String,
}

impl From<String> for State {
    fn from(name: String) -> Self {
        name.parse().unwrap_or(Self::Unknown)
    }
}

impl State {
    pub fn because(self, reason: impl Into<String>) -> Health {
        Health { state: self, reason: reason.into() }
    }
}

type Check = fn(&Value) -> Health;

/// How to assess this kind, if there is anything to assess.
pub fn check(key: &Key) -> Option<Check> {
    Some(match (key.group.as_str(), key.kind.as_str()) {
        ("", "Pod") => pod,
        ("", "Service") => service,
        ("", "PersistentVolumeClaim") => claim,
        ("apps", "Deployment" | "StatefulSet" | "ReplicaSet") => replicated,
        ("apps", "DaemonSet") => daemon_set,
        ("batch", "Job") => job,
        ("batch", "CronJob") => cron_job,
        ("autoscaling", "HorizontalPodAutoscaler") => autoscaler,
        ("networking.k8s.io", "Ingress") => addressed,
        ("argoproj.io", "Application") => application,
        (group, _) if group.contains('.') && !group.ends_with(".k8s.io") => custom,
        _ => return None,
    })
}

pub fn of(key: &Key, object: &Value) -> Health {
    if object["metadata"]["deletionTimestamp"].is_string() {
        State::Progressing.because("Terminating")
    } else {
        check(key).map(|check| check(object)).unwrap_or_default()
    }
}

fn number(object: &Value, pointer: &str) -> i64 {
    object.pointer(pointer).and_then(Value::as_i64).unwrap_or(0)
}

/// A condition's or a container state's reason and message.
fn why(state: &Value) -> String {
    let parts = [text(state, "/reason"), text(state, "/message")];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}

fn condition(object: &Value, kind: &str, status: &str) -> Option<String> {
    items(object, "/status/conditions").iter().find(|one| one["type"] == kind && one["status"] == status).map(why)
}

/// A Pod's container statuses, init containers first.
pub fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    items(pod, "/status/initContainerStatuses").iter().chain(items(pod, "/status/containerStatuses"))
}

fn ending(terminated: &Value) -> Option<String> {
    let code = terminated["exitCode"].as_i64().filter(|code| *code != 0)?;
    Some(format!("{} (exit {code})", terminated["reason"].as_str().unwrap_or("Error")))
}

fn container_fault(status: &Value) -> Option<String> {
    let (waiting, last) = (&status["state"]["waiting"], ending(&status["lastState"]["terminated"]));
    let fault = match (text(waiting, "/reason"), last) {
        ("" | "ContainerCreating" | "PodInitializing", _) => ending(&status["state"]["terminated"])?,
        // The cause comes first, since a narrow screen cuts the end off.
        (reason @ "CrashLoopBackOff", Some(last)) => format!("{last}, {reason}"),
        _ => why(waiting),
    };
    Some(format!("{fault} in {}", text(status, "/name")))
}

fn pod(pod: &Value) -> Health {
    let (phase, fault) = (text(pod, "/status/phase"), containers(pod).find_map(container_fault));
    let last = containers(pod).find_map(|status| ending(&status["lastState"]["terminated"]));
    let last = last.map(|last| format!("last restart: {last}"));
    match (phase, fault) {
        ("Succeeded", _) => State::Healthy.because("Completed"),
        ("Failed", _) if pod["status"]["reason"].is_string() => State::Degraded.because(why(&pod["status"])),
        (_, Some(fault)) => State::Degraded.because(fault),
        ("Failed", _) => State::Degraded.because("Failed"),
        ("Pending", _) => {
            let starting = || containers(pod).map(|status| why(&status["state"]["waiting"])).find(|w| !w.is_empty());
            let cause = condition(pod, "PodScheduled", "False").or_else(starting);
            State::Progressing.because(cause.map_or("Pending".into(), |cause| format!("Pending: {cause}")))
        }
        ("Running", _) if condition(pod, "Ready", "True").is_some() => State::Healthy.because(last.unwrap_or_default()),
        ("Running", _) => State::Progressing.because(last.map_or("not ready".into(), |l| format!("not ready; {l}"))),
        _ => State::Unknown.because(why(&pod["status"])),
    }
}

fn rollout(object: &Value, wanted: i64, updated: i64, ready: i64) -> Health {
    if number(object, "/status/observedGeneration") < number(object, "/metadata/generation") {
        State::Progressing.because("its controller has not seen the last change")
    } else if updated < wanted {
        State::Progressing.because(format!("{updated}/{wanted} updated"))
    } else {
        let state = if ready < wanted { State::Progressing } else { State::Healthy };
        state.because(format!("{ready}/{wanted} ready"))
    }
}

fn replicated(object: &Value) -> Health {
    let failure = condition(object, "ReplicaFailure", "True").or_else(|| condition(object, "Progressing", "False"));
    let wanted = object["spec"]["replicas"].as_i64().unwrap_or(1);
    let strategy = &object["spec"]["updateStrategy"];
    // A ReplicaSet updates nothing, and a StatefulSet only what its strategy lets it.
    let updated = if object["spec"]["strategy"].is_null() && strategy["type"] != "RollingUpdate" {
        wanted
    } else {
        number(object, "/status/updatedReplicas") + number(strategy, "/rollingUpdate/partition")
    };
    let old = number(object, "/status/replicas") - updated;
    match (failure, rollout(object, wanted, updated, number(object, "/status/readyReplicas"))) {
        _ if object["spec"]["paused"] == true => State::Suspended.because("paused"),
        (Some(failure), _) => State::Degraded.because(failure),
        (_, Health { state: State::Healthy, .. }) if old > 0 => {
            State::Progressing.because(format!("{old} old still running"))
        }
        (_, health) => health,
    }
}

fn daemon_set(object: &Value) -> Health {
    let [wanted, updated, ready] = ["desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable"]
        .map(|name| object["status"][name].as_i64().unwrap_or(0));
    let updates_on_delete = object["spec"]["updateStrategy"]["type"] == "OnDelete";
    rollout(object, wanted, if updates_on_delete { wanted } else { updated }, ready)
}

fn job(job: &Value) -> Health {
    match (condition(job, "Failed", "True"), condition(job, "Complete", "True")) {
        (Some(failure), _) => State::Degraded.because(failure),
        (_, Some(_)) => State::Healthy.because("Completed"),
        _ if job["spec"]["suspend"] == true => State::Suspended.because("suspended"),
        _ => State::Progressing.because("running"),
    }
}

fn cron_job(object: &Value) -> Health {
    if object["spec"]["suspend"] == true { State::Suspended.because("suspended") } else { Health::default() }
}

fn addressed(object: &Value) -> Health {
    match items(object, "/status/loadBalancer/ingress") {
        [] => State::Progressing.because("no load balancer address yet"),
        _ => State::Healthy.because(""),
    }
}

fn service(object: &Value) -> Health {
    if object["spec"]["type"] == "LoadBalancer" { addressed(object) } else { State::Healthy.because("") }
}

fn claim(object: &Value) -> Health {
    let phase = text(object, "/status/phase");
    let state = match phase {
        "Bound" => State::Healthy,
        "Pending" => State::Progressing,
        "Lost" => State::Degraded,
        _ => State::Unknown,
    };
    state.because(phase)
}

fn autoscaler(object: &Value) -> Health {
    let inactive = condition(object, "ScalingActive", "False").filter(|why| !why.starts_with("ScalingDisabled"));
    match (condition(object, "AbleToScale", "False").or(inactive), condition(object, "AbleToScale", "True")) {
        (Some(failure), _) => State::Degraded.because(failure),
        (_, Some(_)) => State::Healthy.because(""),
        _ => State::Unknown.because("it reports no conditions"),
    }
}

fn application(object: &Value) -> Health {
    State::from(text(object, "/status/health/status").to_owned()).because(text(object, "/status/health/message"))
}

/// Only the convention of a Ready condition, or a phase in Argo CD's words, is taken as evidence.
fn custom(object: &Value) -> Health {
    match (State::from(text(object, "/status/phase").to_owned()), condition(object, "Ready", "False")) {
        (State::None | State::Unknown, Some(why)) => State::Progressing.because(format!("not ready: {why}")),
        (State::None | State::Unknown, None) if condition(object, "Ready", "True").is_some() => {
            State::Healthy.because("")
        }
        (State::None | State::Unknown, None) => Health::default(),
        (state, _) => state.because(text(object, "/status/message")),
    }
}
