//! An Application and its Deployment `web`: what people and Argo CD do to them.

use std::fmt;
use std::time::Instant;

use jiff::Timestamp;
use serde_json::{Value, json};
use synchold::model::Hold;

use super::Object;
use super::lab::lab;
use super::wait::{poll, until, until_eq};

#[derive(Clone, Debug)]
pub struct App {
    pub object: Object,
    /// Its folder in the repository.
    pub dir: String,
    /// Nearest first. A root that manages itself is its own owner.
    pub owners: Vec<Object>,
}

impl App {
    /// Also the name of the namespace that it deploys to.
    pub fn name(&self) -> &str {
        &self.object.name
    }

    pub fn file(&self, name: &str) -> String {
        format!("{}/{name}", self.dir)
    }

    pub fn resource(&self, kind: &'static str, name: &str) -> Object {
        Object::new(kind, self.name(), name)
    }

    pub fn web(&self) -> Object {
        self.resource("Deployment", "web")
    }

    /// The live container `web`.
    pub fn container(&self) -> Value {
        let containers = self.web().at("/spec/template/spec/containers");
        containers.as_array().into_iter().flatten().find(|found| found["name"] == "web").cloned().unwrap_or_default()
    }

    pub fn memory(&self) -> Value {
        self.container()["resources"]["limits"]["memory"].clone()
    }

    pub fn image(&self) -> Value {
        self.container()["image"].clone()
    }

    /// Merges `fields` into the container `web`, as `kubectl set` does.
    #[track_caller]
    pub fn edit_container(&self, mut fields: Value) {
        fields["name"] = json!("web");
        let patch = json!({"spec": {"template": {"spec": {"containers": [fields]}}}});
        lab().patch(&self.web().path(), "strategic-merge", "kubectl-set", &patch).unwrap();
    }

    #[track_caller]
    pub fn set_memory(&self, limit: &str) {
        self.edit_container(json!({"resources": {"limits": {"memory": limit}}}));
    }

    #[track_caller]
    pub fn set_env(&self, name: &str, value: &str) {
        self.edit_container(json!({"env": [{"name": name, "value": value}]}));
    }

    /// Scales as a HorizontalPodAutoscaler does.
    #[track_caller]
    pub fn autoscale(&self, replicas: u32) {
        let scale = format!("{}/scale", self.web().path());
        lab().patch(&scale, "merge", "kube-controller-manager", &json!({"spec": {"replicas": replicas}})).unwrap();
    }

    /// The messages of its Kubernetes Events with this reason.
    pub fn events(&self, reason: &str) -> Vec<String> {
        let path = format!(
            "/api/v1/namespaces/{}/events?fieldSelector=involvedObject.name={},reason={reason}",
            self.object.namespace,
            self.name()
        );
        lab().get(&path).unwrap()["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|event| event["message"].to_string())
            .collect()
    }

    pub fn has_hold(&self) -> bool {
        !self.object.annotation("synchold.dev/hold").is_null()
    }

    /// Moves its hold back in time. One that was short from the start could end before a slow test is ready.
    #[track_caller]
    pub fn expire_in(&self, seconds: i64) {
        let mut hold = Hold::of(&self.object.get()).unwrap().unwrap();
        let expires = Timestamp::from_second(Timestamp::now().as_second() + seconds).unwrap();
        (hold.since, hold.expires) = (expires - hold.expires.duration_since(hold.since), expires);
        let mut patch = json!({});
        hold.write(&mut patch);
        self.object.patch(patch);
    }

    pub fn syncs_automatically(&self) -> bool {
        let automated = self.object.at("/spec/syncPolicy/automated");
        automated.is_object() && automated["enabled"] != false
    }

    pub fn skips_reconcile(&self) -> bool {
        self.object.annotation("argocd.argoproj.io/skip-reconcile") == "true"
    }

    /// Has Argo CD compare with Git's newest commit. Any auto-sync that this causes has started on return.
    #[track_caller]
    pub fn refresh(&self) {
        self.object.refresh();
    }

    /// A refresh would not do: it compares with Argo CD's cache of the cluster, which may lack the edit yet.
    #[track_caller]
    pub fn wait_out_of_sync(&self) {
        until_eq(&format!("the sync status of {self}"), || self.object.at("/status/sync/status"), "OutOfSync");
    }

    /// Syncs every owner from the top down, as a teammate might in Argo CD's web UI.
    #[track_caller]
    pub fn sync_owners(&self) {
        self.owners.iter().rev().for_each(Object::sync);
    }

    /// The hold, and the 512Mi that [`super::World::hold_and_fix`] set, are both there.
    #[track_caller]
    pub fn assert_held_with_fix(&self) {
        assert!(self.has_hold(), "{self} has lost its hold");
        assert!(!self.syncs_automatically(), "{self} syncs automatically");
        assert_eq!(self.memory(), "512Mi", "{self} has lost the fix");
    }

    #[track_caller]
    pub fn assert_self_heals(&self) {
        let wanted = self.memory();
        self.set_memory("99Mi");
        until_eq("the memory limit after self-heal", || self.memory(), wanted);
    }
}

/// As the command line takes it.
impl fmt::Display for App {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.object.namespace.as_str() {
            "argocd" => write!(f, "{}", self.name()),
            namespace => write!(f, "{namespace}/{}", self.name()),
        }
    }
}

/// For Applications and ApplicationSets.
impl Object {
    #[track_caller]
    pub fn refresh(&self) {
        let (key, value) = match self.kind {
            "ApplicationSet" => ("argocd.argoproj.io/application-set-refresh", "true"),
            _ => ("argocd.argoproj.io/refresh", "normal"),
        };
        self.patch(json!({"metadata": {"annotations": {key: value}}}));
        let mut asked = Instant::now();
        until(&format!("{} is refreshed", self.name), || {
            let object = self.get();
            let pending = &object["metadata"]["annotations"][key];
            // The controller's cache can lose a write, until the next one.
            if self.kind == "Application" && !pending.is_null() && asked.elapsed().as_secs() >= 3 {
                let reworded = if pending == "normal" { "again" } else { "normal" };
                let metadata =
                    json!({"resourceVersion": object["metadata"]["resourceVersion"], "annotations": {key: reworded}});
                lab().patch(&self.path(), "merge", "kubectl-patch", &json!({"metadata": metadata})).ok();
                asked = Instant::now();
            }
            pending.is_null()
        });
    }

    /// Syncs through Argo CD's API and waits for success. A set makes its Applications again.
    #[track_caller]
    pub fn sync(&self) {
        if self.kind == "ApplicationSet" {
            return self.refresh();
        }
        let (path, body) =
            (format!("/api/v1/applications/{}/sync", self.name), json!({"appNamespace": self.namespace}));
        poll(&format!("Argo CD accepts a sync of {}", self.name), || lab().post_to_argocd(&path, &body));
        // Self-heal may start the next operation at any moment, so both fields come from one read.
        poll(&format!("the sync of {} succeeds", self.name), || {
            let app = self.get();
            let state = &app["status"]["operationState"];
            // Replace loses against any write to the child between its read and its own, and Argo CD does not try again.
            if app["operation"].is_null() && state["message"].to_string().contains("the object has been modified") {
                lab().post_to_argocd(&path, &body)?;
            }
            (app["operation"].is_null() && state["phase"] == "Succeeded").then_some(()).ok_or_else(|| state.to_string())
        });
    }

    #[track_caller]
    pub fn wait_idle(&self) {
        until_eq(&format!("the operation of {}", self.name), || self.at("/operation"), Value::Null);
    }

    /// Waits until an Application's first sync has succeeded, and any needless self-heal that follows it has ended.
    #[track_caller]
    pub fn wait_deployed(&self) {
        let state = || {
            let app = self.get();
            json!([app["status"]["sync"]["status"], app["status"]["operationState"]["phase"], app["operation"]])
        };
        self.wait_for(state, json!(["Synced", "Succeeded", null]));
    }

    /// Waits until an Application is Synced and Healthy, with no operation.
    #[track_caller]
    pub fn wait_settled(&self) {
        let state = || {
            let app = self.get();
            json!([app["status"]["sync"]["status"], app["status"]["health"]["status"], app["operation"]])
        };
        self.wait_for(state, json!(["Synced", "Healthy", null]));
    }

    /// The controller can take a stale status for the stored one, and then writes none until it is asked again.
    #[track_caller]
    fn wait_for(&self, state: impl Fn() -> Value, wanted: Value) {
        let mut asked = Instant::now();
        let nudged = || {
            if asked.elapsed().as_secs() >= 15 {
                self.poke();
                asked = Instant::now();
            }
            state()
        };
        until_eq(&format!("the state of {}", self.name), nudged, wanted);
    }
}
