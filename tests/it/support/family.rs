//! Owners and projects beyond the usual shapes.

use serde_json::{Value, json};

use super::lab::lab;
use super::{App, Object, WEB, World};

impl World {
    /// Commits an Application to the folder of `parent`, with the parent's spec as changed by `edit`. Both have settled.
    pub fn child_of(&self, parent: &App, short: &str, edit: impl FnOnce(&mut Value)) -> App {
        let object = Object::new("Application", "argocd", &self.name(short));
        let owners = [&parent.object].into_iter().chain(&parent.owners).cloned().collect();
        let child = App { dir: format!("apps/{}", object.name), object, owners };
        let mut spec = parent.object.at("/spec");
        spec["source"]["path"] = json!(child.dir);
        spec["destination"]["namespace"] = json!(child.name());
        spec["syncPolicy"]["syncOptions"] = json!(["CreateNamespace=true"]);
        // Spelled out, it is what a parent's sync puts back.
        if lab().has_enabled {
            spec["syncPolicy"]["automated"]["enabled"] = json!(true);
        }
        edit(&mut spec);
        let manifest = child.object.manifest(json!({"spec": spec})).to_string();
        self.create_namespace(child.name());
        self.adopt(&child.object);
        self.repo.commit(&[(child.file("web.yaml"), WEB), (parent.file(&format!("{short}.json")), &manifest)]);
        parent.refresh();
        child.object.wait_settled();
        parent.object.wait_settled();
        child
    }

    /// A project that allows everything.
    pub fn project(&self) -> Object {
        let project = Object::new("AppProject", "argocd", &self.name("project"));
        let spec = json!({
            "sourceRepos": ["*"],
            "destinations": [{"server": "*", "namespace": "*"}],
            "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        });
        self.create(&project, json!({"spec": spec}));
        project
    }
}

impl App {
    /// The hold and the fix outlast a sync of every owner, and a refresh.
    #[track_caller]
    pub fn assert_fix_survives(&self) {
        self.sync_owners();
        if !self.skips_reconcile() {
            self.refresh();
            self.object.wait_idle();
        }
        self.assert_held_with_fix();
    }
}
