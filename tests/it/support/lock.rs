//! The lock, for one world's Applications alone, and the outside syncs that it refuses.

use serde_json::{Value, json};

use super::lab::{Answer, lab};
use super::wait::until;
use super::{App, Object, World};

impl World {
    pub fn install_lock(&self, app: &App) {
        let name = self.name("lock");
        let printed = synchold::source::yaml::documents(&self.synchold("manifests lock").ok().stdout).unwrap();
        let [mut policy, mut binding]: [Value; 2] = printed.try_into().unwrap();
        let ours = json!({"name": "this-world", "expression": format!("object.metadata.name.startsWith('{}')", self.name(""))});
        policy["spec"]["matchConditions"].as_array_mut().unwrap().push(ours);
        binding["spec"]["policyName"] = json!(name);
        self.create(&Object::new("ValidatingAdmissionPolicy", "", &name), json!({"spec": policy["spec"]}));
        self.create(&Object::new("ValidatingAdmissionPolicyBinding", "", &name), json!({"spec": binding["spec"]}));
        until("the lock is in force", || self.try_hold(app, "--dry-run").stdout.contains("the lock is installed"));
    }
}

impl Object {
    /// As `argocd app sync --async` does.
    pub fn pipeline_syncs(&self) -> Answer {
        lab().post_to_argocd(
            &format!("/api/v1/applications/{}/sync", self.name),
            &json!({"appNamespace": self.namespace}),
        )
    }

    /// Asks for a refresh as a webhook does, and does not wait.
    pub fn poke(&self) {
        let (key, value) = match self.kind {
            "ApplicationSet" => ("argocd.argoproj.io/application-set-refresh", "true"),
            _ => ("argocd.argoproj.io/refresh", "normal"),
        };
        self.patch(json!({"metadata": {"annotations": {key: value}}}));
    }
}

impl App {
    pub fn pipeline_syncs(&self) -> Answer {
        self.object.pipeline_syncs()
    }

    /// As Kargo does.
    pub fn promoter_syncs(&self) -> Answer {
        let operation =
            json!({"initiatedBy": {"username": "promoter", "automated": true}, "sync": {"revision": "main"}});
        lab().patch(&self.object.path(), "merge", "promoter", &json!({"operation": operation}))
    }

    pub fn poke(&self) {
        self.object.poke();
    }
}
