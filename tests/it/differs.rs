//! What differs is what the API server says differs.

use serde_json::json;

use crate::support::{WEB, World};

const NONE: [&str; 0] = [];

#[test]
fn a_kind_is_found_by_discovery_also_after_its_plural_has_changed() {
    let world = World::new();
    let version = world.kind("Bus", "bus", json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    let bus = json!({"apiVersion": version, "kind": "Bus", "metadata": {"name": "events"}, "spec": {"size": 3}});
    let app = world.app("solo", &[("bus.json", &bus.to_string())], |_| ());
    assert_eq!(world.changes(&app), NONE);
    world.shell(
        &app,
        r#"sed -i 's/"plural":"bus"/"plural":"buses"/' ~/.cache/synchold/kinds/*/*; grep -rq buses ~/.cache"#,
    );
    assert_eq!(world.changes(&app), NONE);
}

#[test]
fn what_is_added_by_hand_is_committed_whole_and_without_defaults() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    let probe = json!({"httpGet": {"port": 80, "path": "/up"}, "periodSeconds": 5});
    let sidecar = json!({"name": "proxy", "image": "proxy:2", "restartPolicy": "Always", "livenessProbe": probe});
    let pod = json!({"initContainers": [sidecar], "serviceAccountName": "default", "volumes": [{"name": "tmp", "emptyDir": {}}]});
    app.web().patch(json!({"spec": {"template": {"spec": pod}}}));
    world.on(&app, "finish --yes").ok();
    let committed: serde_json::Value = serde_saphyr::from_str(&world.repo.read(&app.file("web.yaml"))).unwrap();
    let mut added = committed["spec"]["template"]["spec"].clone();
    added.as_object_mut().unwrap().remove("containers");
    assert_eq!(added, pod);
}

#[test]
fn a_namespace_that_kubectl_made_and_a_discarded_scale_leave_no_edit() {
    let world = World::new();
    let namespace = format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {}}}}}", world.name("solo"));
    let app = world.app("solo", &[("web.yaml", &WEB.replace("  replicas: 1\n", "")), ("ns.yaml", &namespace)], |_| ());
    assert_eq!(world.changes(&app), NONE);
    world.hold(&app);
    app.web().patch(json!({"spec": {"replicas": 8}}));
    assert_eq!(world.changes(&app), ["hand-edit web spec.replicas"]);
    world.on(&app, "release --discard --yes").ok();
    world.on(&app, "gate").ok();
    world.on(&app, "diff --read-only").ok().says("no dry run was made");
}

#[test]
fn a_ports_number_and_an_order_are_edits_that_an_overlay_can_take() {
    let world = World::new();
    let service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}";
    let web = format!("{WEB}      initContainers: [{{name: a, image: a}}, {{name: b, image: b}}]\n");
    let base = [
        ("base/svc.yaml", service),
        ("base/web.yaml", &web),
        ("base/kustomization.yaml", "resources: [svc.yaml, web.yaml]"),
    ];
    let app = world.app("solo", &[&base[..], &[("kustomization.yaml", "resources: [base]\n")]].concat(), |_| ());
    world.hold(&app);
    world.shell(&app, r#"k patch service web --type json -p '[{"op":"replace","path":"/spec/ports/0/port","value":83}]'
        k patch deployment web --type json -p '[{"op":"move","from":"/spec/template/spec/initContainers/1","path":"/spec/template/spec/initContainers/0"}]'"#);
    let edits = [
        "hand-edit web spec.ports[http].port",
        "hand-edit web spec.ports[http].targetPort",
        "unattributed web initContainers (order)",
    ];
    assert_eq!(world.changes(&app), edits);
    world.on(&app, "finish --yes").ok();
    assert_eq!(
        app.resource("Service", "web").at("/spec/ports"),
        json!([{"name": "http", "port": 83, "protocol": "TCP", "targetPort": 80}])
    );
    assert_eq!(app.web().at("/spec/template/spec/initContainers/0/name"), "b");
}

#[test]
fn a_declared_false_that_is_deleted_by_hand_is_an_edit_and_one_that_is_never_stored_is_not() {
    let world = World::new();
    let web = format!("{WEB}      automountServiceAccountToken: false\n      hostNetwork: false\n");
    let app = world.app("solo", &[("web.yaml", &web.replace("256Mi", "1024Mi"))], |_| ());
    world.hold(&app);
    app.web().patch(json!({"spec": {"template": {"spec": {"automountServiceAccountToken": null}}}}));
    app.wait_out_of_sync();
    assert_eq!(world.changes(&app), ["unattributed web automountServiceAccountToken"]);
}

#[test]
fn what_the_api_server_would_not_take_is_never_pushed() {
    let world = World::new();
    let (app, head) = (world.solo(), world.repo.head());
    for (setting, why) in [
        ("limits.memory=512MB", "quantities must match"),
        ("replicas=-1", "greater than or equal to 0"),
        ("limits.memory=1Gi --set spec.replica=2", "replica"),
    ] {
        world.on(&app, &format!("edit --set {setting} --yes")).fails().says(why);
    }
    assert_eq!(world.repo.head(), head);
    world.on(&app, "edit --set [web].env[RETRIES].value=1.10 --yes").ok().says("accepted it in a dry run");
    assert_eq!(app.container()["env"][0]["value"], "1.10");
}
