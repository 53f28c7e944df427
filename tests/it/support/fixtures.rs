//! Applications with each kind of owner, named as in `tests/lab/shapes`. Only those asked for are made.

use serde_json::{Value, json};

use super::lab::lab;
use super::wait::until;
use super::{App, Object, World};

/// `web.yaml` of every fixture.
pub const WEB: &str = r#"# The storefront.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: "registry.example/web:1.4.0"
        resources:
          limits:
            memory: 256Mi  # sized for a normal day
"#;

impl World {
    /// A self-healing Application with no owner.
    pub fn solo(&self) -> App {
        self.shape("solo")
    }

    pub fn shape(&self, name: &str) -> App {
        let [app] = self.shapes([name]);
        app
    }

    /// Makes these Applications and their owners, and waits until all have settled. Call it once in a world.
    ///
    /// | name | owner |
    /// | --- | --- |
    /// | `set-*` | ApplicationSet `set` |
    /// | `kid-*` | Application `root`; `kid-b` spells out `enabled: true` where the CRD has it |
    /// | `deep-*` | ApplicationSet `deep`, which has ignore rules of its own and belongs to `root` |
    /// | `root` | itself |
    /// | any other | none |
    pub fn shapes<const N: usize>(&self, names: [&str; N]) -> [App; N] {
        let apps = names.map(|name| self.describe_shape(name));
        let root = self.describe_shape("root");
        let mut files: Vec<_> = apps.iter().map(|app| (app.file("web.yaml"), WEB.to_owned())).collect();

        // Each object that is written down somewhere, with whether `root` is where.
        let mut declared = Vec::new();
        let has_root = apps.iter().any(|app| app.owners.contains(&root.object));
        if has_root {
            declared.push((root.object.clone(), json!({"spec": self.spec(&root.dir, root.name())}), true));
        }
        for short in ["set", "deep"] {
            let set = self.argocd_object("ApplicationSet", short);
            let children: Vec<_> = apps.iter().filter(|app| app.owners.contains(&set)).collect();
            if !children.is_empty() {
                declared.push((set, self.application_set(&children, short == "deep"), short == "deep"));
            }
        }
        for (name, app) in names.iter().zip(&apps).filter(|(name, _)| **name != "root") {
            let mut spec = self.spec(&app.dir, app.name());
            if *name == "kid-b" && lab().has_enabled {
                spec["syncPolicy"]["automated"]["enabled"] = json!(true);
            }
            if app.owners.first().is_none_or(|owner| owner.kind == "Application") {
                declared.push((app.object.clone(), json!({"spec": spec}), !app.owners.is_empty()));
            }
        }

        for (object, body, _) in declared.iter().filter(|(.., in_root)| *in_root) {
            let text = serde_saphyr::to_string(&object.manifest(body.clone())).unwrap();
            files.push((root.file(&format!("{}.yaml", object.name)), text));
        }
        self.repo.commit(&files);
        if has_root && !names.contains(&"root") {
            self.create_namespace(root.name());
        }
        apps.iter().for_each(|app| self.create_namespace(app.name()));
        for (object, body, in_root) in declared {
            self.adopt(&object);
            if !in_root || object == root.object {
                object.create(body);
            }
        }
        apps.iter().for_each(|app| self.adopt(&app.object));
        apps.iter().chain(has_root.then_some(&root)).for_each(|app| app.object.wait_settled());
        apps
    }

    /// An Application with no owner that deploys `files`, with the usual spec as changed by `edit`. It has settled.
    pub fn app(&self, short: &str, files: &[(&str, &str)], edit: impl FnOnce(&mut Value)) -> App {
        self.deploy(self.describe_shape(short), files, edit)
    }

    /// Like [`World::solo`], but the Application itself is in a `team-*` namespace.
    pub fn team_app(&self, short: &str) -> App {
        let mut app = self.describe_shape(short);
        app.object.namespace = format!("team-{}", app.name());
        self.create_namespace(&app.object.namespace);
        self.deploy(app, &[("web.yaml", WEB)], |_| ())
    }

    fn deploy(&self, app: App, files: &[(&str, &str)], edit: impl FnOnce(&mut Value)) -> App {
        self.repo.commit(&files.iter().map(|(name, text)| (app.file(name), text)).collect::<Vec<_>>());
        let mut spec = self.spec(&app.dir, app.name());
        edit(&mut spec);
        self.create_namespace(app.name());
        self.create(&app.object, json!({"spec": spec}));
        if !app.syncs_automatically() {
            until("Argo CD has seen the Application", || !app.object.at("/status/sync").is_null());
            app.object.sync();
        }
        app.object.wait_settled();
        app
    }

    fn argocd_object(&self, kind: &'static str, short: &str) -> Object {
        Object::new(kind, "argocd", &self.name(short))
    }

    fn describe_shape(&self, short: &str) -> App {
        let root = self.argocd_object("Application", "root");
        let owners = match short.split('-').next() {
            Some("set") => vec![self.argocd_object("ApplicationSet", "set")],
            Some("deep") => vec![self.argocd_object("ApplicationSet", "deep"), root],
            Some("kid" | "root") => vec![root],
            _ => vec![],
        };
        App { object: self.argocd_object("Application", short), dir: format!("apps/{}", self.name(short)), owners }
    }

    fn spec(&self, path: &str, namespace: &str) -> Value {
        json!({
            "project": "default",
            "source": {"repoURL": self.repo.url, "targetRevision": "main", "path": path},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": namespace},
            "syncPolicy": {"automated": {"prune": true, "selfHeal": true}, "syncOptions": ["CreateNamespace=true"]},
        })
    }

    fn application_set(&self, children: &[&App], has_ignore_rules: bool) -> Value {
        let elements: Vec<_> = children.iter().map(|app| json!({"app": app.name()})).collect();
        let mut spec = json!({
            "generators": [{"list": {"elements": elements}}],
            "template": {"metadata": {"name": "{{app}}"}, "spec": self.spec("apps/{{app}}", "{{app}}")},
        });
        if has_ignore_rules {
            spec["ignoreApplicationDifferences"] = json!([{"jsonPointers": ["/spec/info"]}]);
        }
        json!({"spec": spec})
    }
}
