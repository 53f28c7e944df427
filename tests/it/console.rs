//! From what a page names to the cause, and the fixes that the TUI makes.

use serde_json::{Value, json};

use crate::support::{App, Object, Snapshot, Terminal, WEB, World, poll, until, until_eq};
use crate::tui::{confirm, open};
use crate::tui_flows::step;

fn pods(world: &World, app: &App) -> Vec<String> {
    let listed = world.kubectl(&format!("-n {app} get pods -o json")).json();
    let living =
        listed["items"].as_array().unwrap().iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null());
    living.map(|pod| pod["metadata"]["name"].as_str().unwrap().into()).collect()
}

/// It need not get healthy.
fn deployed(world: &World, short: &str, files: &[(&str, &str)]) -> App {
    world.raw_app(short, files, |url| json!({"source": {"repoURL": url, "path": short, "targetRevision": "main"}}))
}

/// An Application whose last commit made it run out of memory, and its Pod.
pub fn paged(world: &World) -> (App, String) {
    let needs = "        env:\n        - {name: NEEDS_MEMORY, value: 400Mi}\n        resources:";
    let app = deployed(world, "oom", &[("web.yaml", &WEB.replace("        resources:", needs))]);
    let pod = poll("its Pod has crashed", || {
        let why = world.on(&app, "status").stdout;
        pods(world, &app).pop().filter(|_| why.contains("OOMKilled")).ok_or(why)
    });
    (app, pod)
}

/// Counts the keys that are not typed text.
pub fn from_the_pod_to_the_release(world: &World, person: &World, app: &App, pod: &str) {
    let (before, head) = (Snapshot::of(&[app]), world.repo.head());
    let terminal = Terminal::start(&person.command(""));
    terminal.resize(80, 24);
    terminal.wait_for(" live  ");
    let mut keys = 0;
    let mut press = |key: &str, text: &str, shows: &[&str]| {
        keys += 1;
        terminal.send(&format!("{key}{text}"));
        shows.iter().for_each(|shown| terminal.wait_for(shown));
    };
    press("/", &format!("{app}/{pod}"), &["(1, filtered"]);
    press("\r", "", &[pod, "OOMKilled", "restart", "0 of 1 Pod ready", "last change: ", "Press h"]);
    press("h", "web is OOMKilled", &[]);
    press("\r", "", &["Type yes"]);
    terminal.send("yes");
    press("\r", "", &["Done: "]);
    press("x", "", &["limits.memory  256Mi"]);
    terminal.send("limits.memory");
    press("\r", "\x15512Mi", &["now 256Mi"]);
    press("\r", "", &["256Mi -> 512Mi", "Type yes"]);
    terminal.send("yes");
    press("\r", "", &["Done: "]);
    press("f", "", &["Type yes", "+1 -1"]);
    terminal.send("yes");
    press("\r", "", &["Done: ", "is released"]);
    assert!(keys <= 12, "{keys} keys");
    assert_eq!(world.repo.changes_since(&head), format!("1\t1\t{}", app.file("web.yaml")));
    assert_eq!(app.memory(), "512Mi");
    before.assert_restored();
}

#[test]
fn a_pods_name_leads_to_a_committed_and_released_fix_in_twelve_keys() {
    let world = World::new();
    let (app, pod) = paged(&world);
    world.on(&app, "status").ok().says(&pod).says("restart").says("0 of 1 Pod ready").says(&world.repo.head()[..7]);
    from_the_pod_to_the_release(&world, &world, &app, &pod);
    assert_eq!(world.status(&app)["why"]["causes"], json!([]));
}

#[test]
fn find_takes_what_a_page_gives() {
    let world = World::new();
    let [name, elsewhere, image, host] = ["api", "elsewhere", "image", "host"].map(|short| world.name(short));
    let backend = json!({"service": {"name": name, "port": {"number": 80}}});
    let rule = json!({"host": format!("{host}.example"), "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}});
    let files = [
        ("web.yaml", WEB.replace("  name: web", &format!("  name: {name}")).replace("example/web:", &format!("example/{image}:"))),
        ("in.json", json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "in"}, "spec": {"rules": [rule]}}).to_string()),
        ("map.json", json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "far", "namespace": elsewhere}}).to_string()),
    ];
    world.create_namespace(&elsewhere);
    let app = deployed(&world, "shop", &files.each_ref().map(|(name, text)| (*name, &**text)));
    let (other, pod) = (world.solo(), poll("it has a Pod", || pods(&world, &app).pop().ok_or(String::new())));
    let found = |text: &str| -> Vec<Value> {
        let hits = world.synchold(&format!("find {text} -o json")).stdout;
        serde_json::from_str::<Vec<Value>>(&hits).unwrap().iter().map(|hit| hit["name"].clone()).collect()
    };
    until_eq("Argo CD has listed its host", || found(&format!("https://{host}.example/cart?id=7")), [app.name()]);
    for text in [
        app.name().into(),
        elsewhere,
        format!("deployment/{name}"),
        format!("Deploy/{name}"),
        format!("{app}/{pod}"),
        pod,
        format!("{app}/{name}-5d8f7c9b4-gone1"),
        format!("registry.example/{image}:1.4.0"),
        image.clone(),
    ] {
        assert_eq!(found(&text), [app.name()], "{text}");
    }
    world.synchold(&format!("find {image}:2.0")).refused().says("no Application");

    // The index of namespaces knows nothing of a move.
    let moved = world.name("moved");
    world.create_namespace(&moved);
    other.object.patch(json!({"spec": {"destination": {"namespace": moved}}}));
    until_eq("the new namespace is found", || found(&moved), [other.name()]);
}

#[test]
fn each_kind_of_fix_is_a_plan_and_replicas_go_to_their_autoscaler() {
    let world = World::new();
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "job", "image": "registry.example/job:1"}]});
    let job = json!({"schedule": "0 0 29 2 *", "jobTemplate": {"spec": {"template": {"spec": pod}}}});
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let scaler = json!({"scaleTargetRef": target, "minReplicas": 1, "maxReplicas": 2});
    let manifest = |version, kind, name, spec| {
        json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}).to_string()
    };
    let files = [
        ("web.yaml", &*WEB.replace("  replicas: 1\n", "")),
        ("job.json", &manifest("batch/v1", "CronJob", "nightly", job)),
        ("scaler.json", &manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", scaler)),
    ];
    let app = deployed(&world, "fixes", &files);
    world.hold(&app);
    let terminal = open(&world, &app);
    let fix = |choice: &str, value: Option<&str>, shown: &str| {
        step(&terminal, "x", "what?");
        terminal.send(&format!("{choice}\r"));
        value.into_iter().for_each(|value| terminal.send(&format!("\x15{value}\r")));
        confirm(&terminal, shown);
    };
    let rolled_out = || drop(world.kubectl(&format!("-n {app} rollout status deployment/web")).ok());

    fix("web env", Some("SHED_LOAD=true"), "SHED_LOAD");
    assert_eq!(app.container()["env"], json!([{"name": "SHED_LOAD", "value": "true"}]));
    rolled_out();
    fix("web image", Some("registry.example/web:1.5.0"), "web:1.5.0");
    assert_eq!(app.image(), "registry.example/web:1.5.0");
    rolled_out();
    fix("undo", None, "web:1.4.0");
    assert_eq!(
        (app.image(), app.container()["env"][0]["name"].clone()),
        (json!("registry.example/web:1.4.0"), json!("SHED_LOAD"))
    );
    fix("restart", None, "restarts the Pods");
    assert!(app.web().at("/spec/template/metadata/annotations").to_string().contains("restartedAt"));
    rolled_out();
    let old = poll("one Pod is left", || <[String; 1]>::try_from(pods(&world, &app)).map_err(|all| all.join(" ")));
    fix(&format!("{} delete", old[0]), None, &old[0]);
    until("the Pod is replaced", || matches!(&pods(&world, &app)[..], [new] if *new != old[0]));
    fix("nightly suspend", None, "suspend");
    assert_eq!(Object::new("CronJob", app.name(), "nightly").at("/spec/suspend"), true);
    fix("web replicas", Some("3"), "owns the replicas");
    let scaler = Object::new("HorizontalPodAutoscaler", app.name(), "web").at("/spec");
    assert_eq!([&scaler["minReplicas"], &scaler["maxReplicas"]], [3, 3]);
    assert!(!world.changes(&app).concat().contains("restartedAt"));
}
