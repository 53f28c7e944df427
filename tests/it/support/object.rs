//! A handle on one Kubernetes object.

use serde_json::{Value, json};

use super::lab::lab;

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub kind: &'static str,
    /// Empty for a kind that has none.
    pub namespace: String,
    pub name: String,
}

impl Object {
    pub fn new(kind: &'static str, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.into(), name: name.into() }
    }

    fn api_version(&self) -> &'static str {
        match self.kind {
            "Application" | "ApplicationSet" | "AppProject" => "argoproj.io/v1alpha1",
            "Deployment" | "StatefulSet" => "apps/v1",
            "Job" | "CronJob" => "batch/v1",
            "CustomResourceDefinition" => "apiextensions.k8s.io/v1",
            "HorizontalPodAutoscaler" => "autoscaling/v2",
            "ValidatingAdmissionPolicy" | "ValidatingAdmissionPolicyBinding" | "ValidatingWebhookConfiguration" => {
                "admissionregistration.k8s.io/v1"
            }
            "ClusterRole" | "ClusterRoleBinding" | "RoleBinding" => "rbac.authorization.k8s.io/v1",
            _ => "v1",
        }
    }

    fn collection(&self) -> String {
        let version = self.api_version();
        let root = if version == "v1" { "api" } else { "apis" };
        let scope = if self.namespace.is_empty() { String::new() } else { format!("/namespaces/{}", self.namespace) };
        format!(
            "/{root}/{version}{scope}/{}s",
            self.kind.to_lowercase().replace("policy", "policie").replace("policieb", "policyb")
        )
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.collection(), self.name)
    }

    /// This object's type and name, followed by the fields of `body`.
    pub fn manifest(&self, body: Value) -> Value {
        let mut manifest = json!({"apiVersion": self.api_version(), "kind": self.kind, "metadata": {}});
        manifest.as_object_mut().unwrap().extend(body.as_object().unwrap().clone());
        manifest["metadata"]["name"] = json!(self.name);
        if !self.namespace.is_empty() {
            manifest["metadata"]["namespace"] = json!(self.namespace);
        }
        manifest
    }

    #[track_caller]
    pub fn create(&self, body: Value) {
        lab().post(&format!("{}?fieldManager=kubectl-create", self.collection()), &self.manifest(body)).unwrap();
    }

    /// The object, or null if it does not exist.
    #[track_caller]
    pub fn get(&self) -> Value {
        match lab().get(&self.path()) {
            Err(refusal) if refusal.starts_with("404") => Value::Null,
            answer => answer.unwrap(),
        }
    }

    /// The value at a JSON pointer, or null.
    #[track_caller]
    pub fn at(&self, pointer: &str) -> Value {
        self.get().pointer(pointer).cloned().unwrap_or_default()
    }

    #[track_caller]
    pub fn annotation(&self, key: &str) -> Value {
        self.at("/metadata/annotations")[key].clone()
    }

    /// As `kubectl patch --type merge` does.
    #[track_caller]
    pub fn patch(&self, patch: Value) {
        lab().patch(&self.path(), "merge", "kubectl-patch", &patch).unwrap();
    }

    /// Deletes without waiting for Argo CD's finalizer, which never runs under skip-reconcile.
    pub fn remove(&self) {
        if lab().delete(&self.path()).is_ok() && self.kind == "Application" {
            lab().patch(&self.path(), "merge", "kubectl-patch", &json!({"metadata": {"finalizers": null}})).ok();
        }
    }
}
