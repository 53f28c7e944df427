//! `list` and `status`.

use serde_json::{Value, json};

use crate::support::{App, World};

/// Other tests have rows in the same list.
fn row(world: &World, flags: &str, app: &App) -> Option<Value> {
    let rows = world.synchold(&format!("list -o json {flags}")).ok().json();
    rows.as_array().unwrap().iter().find(|row| row["name"] == app.name()).cloned()
}

#[test]
fn list_shows_sync_health_and_holds_and_filters_by_them() {
    let world = World::new();
    let [held, quiet] = world.shapes(["held", "quiet"]);
    world.hold_and_fix(&held);
    held.wait_out_of_sync();

    let free = row(&world, "", &quiet).unwrap();
    assert_eq!(json!([free["sync"], free["health"], free["hold"]]), json!(["Synced", "Healthy", null]));
    for filter in ["--held", "--drifted"] {
        let found = row(&world, filter, &held).unwrap();
        assert_eq!(json!([found["sync"], found["control"]]), json!(["OutOfSync", "held"]));
        assert_eq!(found["hold"]["reason"], "web is OOMKilled");
        assert_eq!(row(&world, filter, &quiet), None);
    }
    let table = world.synchold("list").ok().stdout;
    assert!(table.find(held.name()).unwrap() < table.find(quiet.name()).unwrap(), "trouble comes first:\n{table}");
    world.synchold("list -o wide").ok().says("web is OOMKilled");
    assert!(world.synchold("list -o name").ok().stdout.lines().any(|line| line == quiet.name()));
}

#[test]
fn list_includes_applications_in_other_namespaces() {
    let world = World::new();
    let app = world.team_app("shop");
    let found = row(&world, "", &app).unwrap();
    assert_eq!(found["app"], app.to_string());
    assert_eq!(found["namespace"], app.object.namespace);
}

#[test]
fn status_names_every_owner() {
    let world = World::new();
    let app = world.shape("deep-a");
    let owners: Vec<_> =
        app.owners.iter().map(|o| json!({"kind": o.kind, "namespace": o.namespace, "name": o.name})).collect();
    let status = world.status(&app);
    assert_eq!(status["owners"], json!(owners));
    assert_eq!(json!([status["hold"], status["stale"]]), json!([null, false]));
}

#[test]
fn status_is_stale_under_skip_reconcile() {
    let world = World::new();
    let app = world.solo();
    world.try_hold(&app, "--mode reconcile --yes").ok();
    let status = world.status(&app);
    assert_eq!(json!([status["hold"]["mode"], status["stale"]]), json!(["reconcile", true]));
}
