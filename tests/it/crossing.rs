//! Kinds, ways of applying and tools for editing, crossed on real Argo CD.

use std::thread::scope;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{App, Object, World, lab, until};

const MODES: [&str; 5] =
    ["client-side", "ServerSideApply=true", "Replace=true", "adopted from kubectl", "adopted from helm"];
const TOOLS: [&str; 7] = ["set", "edit", "patch", "apply", "scale", "replace", "restart"];

/// A manifest, with a word in it that an edit changes to `new`.
struct Subject {
    manifest: Value,
    pointer: &'static str,
    path: &'static str,
}

fn subjects(custom: &str) -> [Subject; 6] {
    let container = json!({
        "name": "web", "image": "web:old", "ports": [{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}],
        "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}}, "livenessProbe": {"tcpSocket": {"port": 53}},
        "env": [{"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
    });
    let pod = json!({"metadata": {"labels": {"app": "web"}, "annotations": {}}, "spec": {"containers": [container], "serviceAccountName": "web"}});
    let workload = json!({"selector": {"matchLabels": {"app": "web"}}, "template": pod});
    let mut job = json!({"schedule": "0 3 * * *", "jobTemplate": {"spec": {"template": pod}}});
    job["jobTemplate"]["spec"]["template"]["spec"]["restartPolicy"] = json!("Never");
    let subject = |version: &str, kind: &str, (part, body): (&str, Value), pointer, path| Subject {
        manifest: json!({"apiVersion": version, "kind": kind, "metadata": {"name": "web"}, part: body}),
        pointer,
        path,
    };
    let (image, path) = ("/spec/template/spec/containers/0/image", "containers[web].image");
    let routes = json!({"routes": [{"to": "web:old"}, {"to": "other"}], "pools": [{"id": "a"}]});
    [
        subject("apps/v1", "Deployment", ("spec", workload.clone()), image, path),
        subject("apps/v1", "StatefulSet", ("spec", workload), image, path),
        subject(
            "batch/v1",
            "CronJob",
            ("spec", job),
            "/spec/jobTemplate/spec/template/spec/containers/0/image",
            "spec.jobTemplate.containers[web].image",
        ),
        subject(
            "v1",
            "Service",
            ("spec", json!({"ports": [{"port": 80}], "selector": {"app": "old"}})),
            "/spec/selector/app",
            "spec.selector.app",
        ),
        subject("v1", "ConfigMap", ("data", json!({"mode": "old", "size": "1"})), "/data/mode", "data.mode"),
        subject(custom, "Mesh", ("spec", routes), "/spec/routes/0/to", "spec.routes[0].to"),
    ]
}

fn custom_kind(world: &World) -> String {
    let text = json!({"type": "string"});
    let routes = json!({"type": "object", "properties": {"to": text, "tries": {"type": "integer", "default": 3}}});
    let pools = json!({"type": "object", "required": ["id"], "properties": {"id": text, "size": {"type": "integer", "default": 2}}});
    let pools =
        json!({"type": "array", "items": pools, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["id"]});
    world.kind(
        "Mesh",
        "meshen",
        json!({"type": "object", "properties": {"routes": {"type": "array", "items": routes}, "pools": pools}}),
    )
}

struct Trial<'a> {
    world: &'a World,
    app: App,
    subject: &'a Subject,
    resource: String,
}

impl<'a> Trial<'a> {
    fn deploy(world: &'a World, subject: &'a Subject, mode: &str) -> Self {
        let app = App {
            object: Object::new("Application", "argocd", &world.name("app")),
            dir: "app".into(),
            owners: Vec::new(),
        };
        let text = format!("{:#}\n", subject.manifest);
        world.repo.commit(&[(app.file("it.json"), &text)]);
        world.home.write("it.json", &text);
        world.create_namespace(app.name());
        match mode.strip_prefix("adopted from ") {
            Some("helm") => drop(world.shell(&app, "k create --field-manager helm -f ~/it.json")),
            Some(_) => drop(world.shell(&app, "k apply -f ~/it.json")),
            None => {}
        }
        let spec = json!({
            "project": "default",
            "source": {"repoURL": world.repo.url, "targetRevision": "main", "path": "app"},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": app.name()},
            "syncPolicy": {"automated": {"prune": true}, "syncOptions": Vec::from_iter(mode.contains('=').then_some(mode))},
        });
        world.create(&app.object, json!({"spec": spec}));
        until("it is deployed", || app.object.at("/status/history/0/id") == 0);
        app.object.wait_idle();
        let (version, kind) =
            (subject.manifest["apiVersion"].as_str().unwrap(), subject.manifest["kind"].as_str().unwrap());
        let resource =
            format!("{kind}.{}/web", version.split_once('/').map_or("v1.".into(), |(group, _)| format!("v1.{group}")));
        Self { world, app, subject, resource }
    }

    fn live(&self) -> Value {
        let object = self.world.shell(&self.app, &format!("k get {} -o json", self.resource)).json();
        let mut body = object.get("spec").unwrap_or(&object["data"]).clone();
        synchold::base::json::remove(&mut body, "/template/metadata/annotations");
        body
    }

    /// Gives the change that the diff must show.
    fn edit(&self, tool: &str, from: &str, to: &str) -> String {
        let (resource, Subject { pointer, path, manifest }) = (&self.resource, self.subject);
        let value = manifest.pointer(pointer).unwrap().as_str().unwrap().replace("old", to);
        let patch = format!(
            "k patch {resource} --type json -p '{}'",
            json!([{"op": "replace", "path": pointer, "value": value}])
        );
        let (is_workload, swap) = (manifest["spec"]["template"].is_object(), format!("s/\\b{from}\\b/{to}/"));
        let script = match tool {
            "set" if pointer.ends_with("image") => format!("k set image {resource} web={value}"),
            "edit" => format!("KUBE_EDITOR=\"sed -i -e '/last-applied/,+1!{swap}'\" k edit {resource}"),
            "apply" => format!(
                "git -C {} show main:app/it.json | sed '{swap}' | k apply -f -",
                lab().dir.join(format!("git/{}", self.world.repo.url.rsplit('/').next().unwrap())).display()
            ),
            "replace" => format!(
                "k get {resource} -o json | sed '/last-applied/!{swap}' | k replace -f - || k get {resource} -o json | sed '/last-applied/!{swap}' | k replace -f -"
            ),
            "scale" if is_workload => {
                self.world.shell(&self.app, &format!("k scale {resource} --replicas {}", to.len()));
                return "web spec.replicas".into();
            }
            "restart" if is_workload => format!("{patch}; k rollout restart {resource}"),
            _ => patch,
        };
        self.world.shell(&self.app, &script);
        format!("web {path}")
    }

    #[track_caller]
    fn assert_changes(&self, wanted: &[&str]) {
        let found = self.world.changes(&self.app);
        let edits: Vec<_> = found
            .iter()
            .map(|change| change.trim_start_matches("hand-edit ").trim_start_matches("unattributed "))
            .collect();
        assert_eq!(edits, wanted);
    }

    fn run(&self, tool: &str) {
        let (world, app) = (self.world, &self.app);
        self.assert_changes(&[]);
        let untouched = self.live();
        world.hold(app);
        self.assert_changes(&[&self.edit(tool, "old", "bad")]);
        world.on(app, "release --discard --yes").ok();
        assert_eq!(self.live(), untouched);
        self.assert_changes(&[]);

        let head = world.repo.head();
        world.hold(app);
        self.assert_changes(&[&self.edit(tool, "old", "good")]);
        let fixed = self.live();
        world.on(app, "finish --yes").ok();
        assert_eq!(self.live(), fixed);
        let changed = world.repo.changes_since(&head);
        assert!(changed.starts_with("1\t1\t") || tool == "scale" && changed.starts_with("2\t1\t"), "{changed}");
        self.assert_changes(&[]);
        world.on(app, "gate").ok();
    }
}

/// `CROSSINGS=210 tests/run crossing` runs them all, and `CROSSING_SEED` gives another order.
#[test]
fn untouched_is_clean_an_edit_is_found_alone_finish_keeps_it_and_discard_undoes_it() {
    let setting = |name: &str, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (home, mut rng) = (World::new(), Rng::with_seed(setting("CROSSING_SEED", 1) as u64));
    let subjects = subjects(&custom_kind(&home));
    let (mut modes, mut tools) = (MODES, TOOLS);
    rng.shuffle(&mut modes);
    rng.shuffle(&mut tools);
    // 5, 6 and 7 have no common factor, so 7 in a row have every kind, mode and tool, and 210 every combination.
    let all: Vec<_> = (0..setting("CROSSINGS", 8)).map(|n| (&subjects[n % 6], modes[n % 5], tools[n % 7])).collect();
    let run = |&(subject, mode, tool): &(&Subject, &str, &str)| {
        let name = format!("{} {mode} {tool}", subject.manifest["kind"]);
        let trial = || Trial::deploy(&World::new(), subject, mode).run(tool);
        scope(|threads| std::thread::Builder::new().name(name.clone()).spawn_scoped(threads, trial).unwrap().join())
            .err()
            .map(|_| name)
    };
    let failed: Vec<String> = scope(|threads| {
        let parts: Vec<_> = all
            .chunks(all.len().div_ceil(3))
            .map(|part| threads.spawn(move || part.iter().filter_map(run).collect::<Vec<_>>()))
            .collect();
        parts.into_iter().flat_map(|part| part.join().unwrap()).collect()
    });
    assert_eq!(failed, [""; 0]);
}
