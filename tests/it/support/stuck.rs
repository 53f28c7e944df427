//! Sync operations that do not finish. Each is deploying image 1.5.0.

use serde_json::json;

use super::lab::lab;
use super::wait::until;
use super::{App, Object, WEB, World};

/// Nothing in the lab gives a load balancer its address, and Argo CD waits for one.
const GATE: &str = r#"apiVersion: v1
kind: Service
metadata:
  name: gate
  annotations: {argocd.argoproj.io/sync-wave: "-1"}
spec:
  type: LoadBalancer
  ports: [{port: 80}]
"#;

impl World {
    /// Starts an auto-sync that waits in the wave before `web`, until [`App::open_gate`].
    pub fn start_waiting_sync(&self, app: &App) {
        self.roll_out(app, GATE);
        until("the sync waits for the gate", || !app.resource("Service", "gate").get().is_null());
    }

    /// Starts an auto-sync that fails and retries every second, applying `web` each time.
    /// Returns the ConfigMap that it cannot create until someone makes its namespace.
    pub fn start_retrying_sync(&self, app: &App) -> Object {
        let retry = json!({"limit": 100, "backoff": {"duration": "1s", "factor": 1}});
        app.object.patch(json!({"spec": {"syncPolicy": {"retry": retry}}}));
        let homeless = Object::new("ConfigMap", &self.name("missing"), "homeless");
        self.roll_out(app, &homeless.manifest(json!({})).to_string());
        until("the sync retries", || app.object.at("/status/operationState/retryCount").as_u64() >= Some(1));
        homeless
    }

    fn roll_out(&self, app: &App, obstacle: &str) {
        let web = WEB.replace("1.4.0", "1.5.0");
        self.repo.commit(&[(app.file("obstacle.yaml"), obstacle), (app.file("web.yaml"), &web)]);
        app.refresh();
    }
}

impl App {
    pub fn open_gate(&self) {
        let status = json!({"status": {"loadBalancer": {"ingress": [{"hostname": "gate.example"}]}}});
        lab().patch(&format!("{}/status", self.resource("Service", "gate").path()), "merge", "cloud", &status).unwrap();
    }
}
