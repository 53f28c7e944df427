//! Whose a change is: only what a person did is committed or discarded.

use serde_json::{Value, json};

use crate::support::{App, Object, WEB, World, lab};

fn patch_as(manager: &str, object: &Object, patch: Value) {
    lab().patch(&object.path(), "merge", manager, &patch).unwrap();
}

#[test]
fn keys_of_a_secret_that_git_does_not_declare_are_never_discarded() {
    let world = World::new();
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: keys}, type: Opaque}";
    let app = world.app("solo", &[("web.yaml", WEB), ("keys.yaml", secret)], |_| ());
    let keys = app.resource("Secret", "keys");
    patch_as("argocd-server", &keys, json!({"stringData": {"signing": "made-at-start"}}));
    world.hold_and_fix(&app);
    patch_as("rotator", &keys, json!({"stringData": {"rotated": "made-later"}}));
    patch_as("kubectl-patch", &keys, json!({"stringData": {"pasted": "made-by-hand"}}));
    world.on(&app, "release --discard --yes").ok();
    assert_eq!((keys.at("/data").as_object().unwrap().len(), app.memory()), (3, json!("256Mi")));
    world.on(&app, "gate").ok();
}

fn scale_with_no_manager(app: &App, replicas: u8) {
    let scale = format!("{}/scale", app.web().path());
    lab().patch(&scale, "merge", "scaler", &json!({"spec": {"replicas": replicas}})).unwrap();
}

#[test]
fn an_autoscalers_zero_is_never_committed() {
    let world = World::new();
    let app = world.app("solo", &[("web.yaml", WEB)], |spec| {
        spec["ignoreDifferences"] =
            json!([{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]);
        spec["syncPolicy"]["syncOptions"] = json!(["RespectIgnoreDifferences=true"]);
    });
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let autoscaler = app.resource("HorizontalPodAutoscaler", "web");
    let path = autoscaler.path().replace("/web", "?fieldManager=scaler");
    lab().post(&path, &autoscaler.manifest(json!({"spec": {"maxReplicas": 9, "scaleTargetRef": target}}))).unwrap();
    world.hold_and_fix(&app);
    scale_with_no_manager(&app, 0);
    world.on(&app, "finish --yes").ok().says("out of Git: Deployment/web  spec.replicas  1 -> 0");
    assert!(world.repo.read(&app.file("web.yaml")).contains("replicas: 1"));
    assert_eq!(world.changes(&app), ["controller web spec.replicas"]);
}

#[test]
fn a_script_is_a_person_under_a_hold_and_software_before_it() {
    let world = World::new();
    let app = world.solo();
    patch_as("injector", &app.web(), json!({"spec": {"minReadySeconds": 1}}));
    world.hold(&app);
    patch_as("python-requests", &app.web(), json!({"spec": {"replicas": 3}}));
    patch_as("injector", &app.web(), json!({"spec": {"revisionHistoryLimit": 2}}));
    assert_eq!(world.changes(&app), ["hand-edit web spec.replicas", "unsure web spec.revisionHistoryLimit"]);
    let head = world.repo.head();
    world.on(&app, "finish --yes").ok();
    assert_eq!(world.repo.changes_since(&head), format!("1\t1\t{}", app.file("web.yaml")));
}

#[test]
fn in_a_list_that_both_wrote_the_user_picks_the_leaves() {
    let world = World::new();
    let version =
        world.kind("Route", "routes", json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    let route = json!({"apiVersion": version, "kind": "Route", "metadata": {"name": "web"}, "spec": {"http": [{"timeout": "5s", "weight": 100}]}});
    let app = world.app("solo", &[("route.json", &route.to_string())], |_| ());
    world.hold(&app);
    let path = format!("/apis/{version}/namespaces/{}/routes/web", app.name());
    for (manager, weight) in [("kubectl-edit", 100), ("canary", 90)] {
        lab()
            .patch(&path, "merge", manager, &json!({"spec": {"http": [{"timeout": "30s", "weight": weight}]}}))
            .unwrap();
    }
    world
        .follow(&world.on(&app, "release --yes").refused().says("not sure"), 0)
        .ok()
        .says("keep: Route/web  spec.http[0].timeout");
    world.follow(&world.on(&app, "finish --yes").refused().says("weight"), 1).ok();
    world.on(&app, "finish --yes").ok();
    assert_eq!(world.repo.read(&app.file("route.json")), route.to_string().replace("5s", "30s"));
}

#[test]
fn an_object_with_copied_tracking_is_no_part_of_the_application() {
    let world = World::new();
    let app = world.solo();
    let tracking = json!({"argocd.argoproj.io/tracking-id": format!("{0}:apps/Deployment:{0}/web", app.name())});
    let copy = app.resource("ConfigMap", "copy");
    lab()
        .post(
            &copy.path().replace("/copy", "?fieldManager=copier"),
            &copy.manifest(json!({"metadata": {"annotations": tracking}})),
        )
        .unwrap();
    crate::support::until("Argo CD lists it", || {
        app.refresh();
        app.object.at("/status/resources").to_string().contains("copy")
    });
    world.hold_and_fix(&app);
    world.on(&app, "finish --yes").ok().never_says("ConfigMap/copy");
}

#[test]
fn an_edit_follows_a_generated_name_and_waits_for_a_renamed_container() {
    let world = World::new();
    let web = format!("{WEB}        envFrom:\n        - configMapRef: {{name: settings}}\n");
    let overlay = "resources: [web.yaml]\nconfigMapGenerator:\n- name: settings\n  literals: [POOL=10, TIMEOUT=30]\n";
    let app = world.app("solo", &[("web.yaml", &web), ("kustomization.yaml", overlay)], |_| ());
    world.hold(&app);
    app.settings().patch(json!({"data": {"POOL": "99"}}));
    world.repo.replace(&app.file("kustomization.yaml"), "TIMEOUT=30", "TIMEOUT=40");
    world.on(&app, "finish --yes").ok();
    assert_eq!(app.settings().at("/data"), json!({"POOL": "99", "TIMEOUT": "40"}));

    world.hold_and_fix(&app);
    world.repo.replace(&app.file("web.yaml"), "- name: web", "- name: shop");
    world.on(&app, "release --yes").refused().says("Git no longer has its place");
    let refusal = world.on(&app, "finish --yes").refused().says("removed or renamed");
    world.repo.replace(&app.file("web.yaml"), "256Mi", "512Mi");
    world.follow(&refusal, 0).ok();
    world.on(&app, "gate").ok();
}

#[test]
fn an_object_that_a_fix_refers_to_is_captured_and_the_gate_names_the_others() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    world.shell(
        &app,
        "k create configmap blocklist --from-literal RANGE=203.0.113.0/24
        k create service clusterip cache --tcp 6379
        k create poddisruptionbudget web --selector app=web --min-available 1
        k create secret generic debug --from-literal a=b",
    );
    app.edit_container(json!({"envFrom": [{"configMapRef": {"name": "blocklist"}}], "env": [{"name": "CACHE", "value": "cache:6379"}]}));
    let made = ["hand-edit blocklist", "unsure debug", "hand-edit cache", "unsure web"];
    assert_eq!(world.changes(&app)[2..], made);
    world.on(&app, "status").ok().says("PodDisruptionBudget/web");
    world.on(&app, "finish --yes").ok().says("out of Git: PodDisruptionBudget/web");
    assert!(world.repo.read(&app.file("blocklist-configmap.yaml")).contains("203.0.113.0/24"));
    let service = world.repo.read(&app.file("cache-service.yaml"));
    assert!(
        service.contains("6379") && !service.contains("clusterIP") && !service.contains("sessionAffinity"),
        "{service}"
    );
    world.on(&app, "gate").exits(1).says("PodDisruptionBudget/web").says("Secret/debug").never_says("blocklist");
    world.on(&app, "mark ignore Secret/debug --yes").ok();
    world.shell(&app, "k delete poddisruptionbudget web");
    world.on(&app, "gate").ok();
}

#[test]
fn marks_are_honoured_by_a_teammates_finish() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    app.web().patch(json!({"spec": {"replicas": 4}}));
    app.set_env("DEBUG", "on");
    world.on(&app, "mark drop DEBUG --yes").ok();
    world.on(&app, "capture --skip replicas --yes").ok();
    std::fs::remove_dir_all(world.home.path(".local")).unwrap();
    world.on(&app, "finish --yes").ok().says("stays HELD for 1 temporary edit");
    assert_eq!(
        (app.web().at("/spec/replicas"), &app.container()["env"], app.has_hold()),
        (json!(4), &Value::Null, true)
    );
    world.follow(&world.on(&app, "release --yes").refused().says("temporary"), 0).ok();
    assert_eq!((app.web().at("/spec/replicas"), app.memory()), (json!(1), json!("512Mi")));
    assert_eq!(world.repo.read(&app.file("web.yaml")), WEB.replace("256Mi", "512Mi"));
}
