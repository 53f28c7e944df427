//! The Applications of `tests/lab/sources`, one for each kind of source.

use std::process::Command;

use serde_json::Value;

use super::{App, Object, Repo, Run, WEB, World};

/// The files of a chart that renders [`WEB`] with the key `memory`.
pub fn chart() -> Vec<(&'static str, String)> {
    vec![
        ("Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n".into()),
        ("values.yaml", "memory: 256Mi\n".into()),
        ("templates/web.yaml", WEB.replace("256Mi", "{{ .Values.memory }}")),
    ]
}

impl World {
    /// [`chart`] with more files, and with these Helm options.
    pub fn chart_app(&self, more: &[(&str, &str)], helm: Value) -> App {
        let chart = chart();
        let files: Vec<_> =
            chart.iter().map(|(name, text)| (*name, text.as_str())).chain(more.iter().copied()).collect();
        self.app("chart", &files, |spec| spec["source"]["helm"] = helm)
    }

    /// Also gives the repository that most of them come from.
    pub fn sources<const N: usize>(&self, names: [&str; N]) -> ([App; N], Repo) {
        let apps = names.map(|name| {
            let object =
                Object::new("Application", if name == "tenant" { "team-a" } else { "argocd" }, &self.name(name));
            self.adopt(&object);
            self.adopt(&Object::new("Namespace", "", &object.name));
            App { object, dir: name.into(), owners: Vec::new() }
        });
        Run::of(Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/sources")).arg(self.name("")).args(names))
            .ok();
        apps.iter().for_each(|app| app.object.wait_deployed());
        (apps, Repo::new(&self.name("sources")))
    }

    /// An Application of `files` that has been asked to sync. It need not get healthy.
    pub fn raw_app(&self, short: &str, files: &[(&str, &str)], spec: impl FnOnce(&str) -> Value) -> App {
        let app = App {
            object: Object::new("Application", "argocd", &self.name(short)),
            dir: short.into(),
            owners: Vec::new(),
        };
        self.repo.commit(&files.iter().map(|(name, text)| (app.file(name), text)).collect::<Vec<_>>());
        let mut all = serde_json::json!({
            "project": "default",
            "destination": {"server": "https://kubernetes.default.svc", "namespace": app.name()},
            "syncPolicy": {"automated": {"prune": true, "selfHeal": true}, "syncOptions": ["CreateNamespace=true"]},
        });
        synchold::base::json::merge(&mut all, &spec(&self.repo.url));
        self.adopt(&Object::new("Namespace", "", app.name()));
        self.create(&app.object, serde_json::json!({"spec": all}));
        app.object.wait_deployed();
        app
    }
}

impl App {
    /// What `argocd app manifests` prints for Git's newest commit.
    pub fn manifests(&self) -> String {
        self.refresh();
        Run::of(Command::new("argocd").args([
            "app",
            "manifests",
            &format!("{}/{}", self.object.namespace, self.name()),
        ]))
        .ok()
        .stdout
    }

    /// The live ConfigMap that the Deployment reads, whatever its generated name.
    pub fn settings(&self) -> Object {
        let name = self.container()["envFrom"][0]["configMapRef"]["name"].clone();
        self.resource("ConfigMap", name.as_str().unwrap_or("settings"))
    }
}
