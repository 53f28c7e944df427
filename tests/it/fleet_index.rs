//! The index of the fleet narrows the search for other Applications, and never hides one.

use serde_json::{Value, json};

use crate::support::{App, Run, WEB, World, until};

fn index(world: &World) -> String {
    let files = std::fs::read_dir(world.home.path(".cache/synchold/fleets")).unwrap();
    files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

fn plan(world: &World, app: &App) -> Run {
    world.on(app, "edit --set limits.memory=1Gi --dry-run").ok()
}

fn wait_indexed(world: &World, app: &App, other: &App) {
    until("the index vouches for it", || {
        plan(world, app).says("Other Applications changed: none");
        serde_json::from_str::<Value>(&index(world)).unwrap()[format!("argocd/{other}")]["stamp"] != ""
    });
}

#[test]
fn an_application_that_comes_to_read_the_file_is_named_and_no_value_is_stored() {
    let world = World::new();
    let app = world.app("ours", &[("web.yaml", WEB)], |_| ());
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: copy}\ndata: {web: {{ .Values.web | default \"\" | quote }} }\n";
    let chart = [("Chart.yaml", "{apiVersion: v2, name: copy, version: 1.0.0}"), ("templates/map.yaml", map)];
    let other = world.app("theirs", &chart, |spec| {
        spec["source"]["helm"] =
            json!({"parameters": [{"name": "dsn", "value": "s3cr3t-Xy9"}], "values": "pin: s3cr3t-Zq1"});
    });
    wait_indexed(&world, &app, &other);
    assert!(!index(&world).contains("s3cr3t"));

    let reads = json!([{"name": "web", "path": format!("/{}", app.file("web.yaml"))}]);
    other.object.patch(json!({"spec": {"source": {"helm": {"fileParameters": reads}}}}));
    plan(&world, &app).says(other.name()).says("ConfigMap/copy").never_says("changed: none");
}

#[test]
fn a_field_that_is_only_removed_counts_as_a_change() {
    let world = World::new();
    let app = world.app("ours", &[("web.yaml", WEB)], |_| ());
    world.repo.git(&["branch", "frozen", &world.repo.head()]);
    let other = world.app("theirs", &[("unread.yaml", "")], |spec| {
        (spec["source"]["path"], spec["source"]["targetRevision"]) = (json!(app.dir), json!("frozen"));
    });
    wait_indexed(&world, &app, &other);
    other.object.patch(json!({"spec": {"source": {"targetRevision": null}}}));
    plan(&world, &app).says(other.name()).never_says("changed: none");
}
