//! A user with exactly the permissions that a test gives.

use serde_json::{Value, json};

use super::lab::lab;
use super::wait::until;
use super::{Object, World};

impl World {
    /// Points the kubeconfig at a new user. A rule is verbs and one resource: `("get list", "deployments.apps")`.
    pub fn become_user(&self, rules: &[(&str, &str)]) -> String {
        let name = self.name(&format!("user-{}", fastrand::u32(..)));
        let rules: Vec<Value> = rules.iter().map(|(verbs, resource)| rule(verbs, resource)).collect();
        let account = Object::new("ServiceAccount", "default", &name);
        self.create(&account, json!({}));
        self.create(&Object::new("ClusterRole", "", &name), json!({"rules": rules}));
        let binding = json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": name}],
        });
        self.create(&Object::new("ClusterRoleBinding", "", &name), binding);

        if let Some(rule) = rules.first() {
            let action =
                json!({"group": rule["apiGroups"][0], "resource": rule["resources"][0], "verb": rule["verbs"][0]});
            let user = format!("system:serviceaccount:default:{name}");
            let review = json!({"spec": {"user": user, "resourceAttributes": action}});
            until("the role is in force", || {
                lab().post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).unwrap()["status"]["allowed"]
                    == true
            });
        }
        self.become_account(&account);
        name
    }

    pub fn become_account(&self, account: &Object) {
        let issued = lab().post(&format!("{}/token", account.path()), &json!({"spec": {}})).unwrap();
        self.home.kubeconfig(|config| config["users"][0]["user"]["token"] = issued["status"]["token"].clone());
    }
}

fn rule(verbs: &str, resource: &str) -> Value {
    let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
    json!({"apiGroups": [group], "resources": [resource], "verbs": verbs.split(' ').collect::<Vec<_>>()})
}
