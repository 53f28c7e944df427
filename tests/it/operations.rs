//! Syncs that are already under way when on-call arrives.

use serde_json::Value;

use crate::support::{World, stays, until_eq};

#[test]
fn hold_stops_a_sync_that_waits_on_a_wave_and_release_resumes_it() {
    let world = World::new();
    let app = world.solo();
    world.start_waiting_sync(&app);
    world.hold_and_fix(&app);
    assert_eq!(app.object.at("/operation"), Value::Null);
    app.open_gate();
    app.refresh();
    stays("the fix is live", 1, || app.memory() == "512Mi");

    // Argo CD does not try a revision again by itself once its sync was terminated.
    world.on(&app, "release --discard --yes").ok();
    until_eq("the image", || app.image(), "registry.example/web:1.5.0");
    app.object.wait_settled();
    app.assert_self_heals();
}

#[test]
fn hold_stops_a_sync_that_retries_and_release_resumes_it() {
    let world = World::new();
    let app = world.solo();
    let homeless = world.start_retrying_sync(&app);
    world.hold_and_fix(&app);
    assert_eq!(app.object.at("/operation"), Value::Null);
    stays("the fix is live", 3, || app.memory() == "512Mi");

    world.create_namespace(&homeless.namespace);
    world.on(&app, "release --discard --yes").ok();
    until_eq("the resource that failed", || homeless.at("/metadata/name"), "homeless");
    app.object.wait_settled();
    app.assert_self_heals();
}

#[test]
fn a_stuck_sync_blocks_a_new_one_until_it_is_terminated() {
    let world = World::new();
    let app = world.solo();
    world.start_waiting_sync(&app);
    let stuck = app.object.at("/operation");
    world.on(&app, "sync --wait 2s --yes").fails().says("terminate");
    world.on(&app, "terminate --dry-run").ok();
    assert_eq!(app.object.at("/operation"), stuck);
    assert_eq!(app.object.at("/status/operationState/phase"), "Running");

    world.on(&app, "terminate --yes").ok();
    assert_eq!(app.object.at("/operation"), Value::Null);
    assert_eq!(app.object.at("/status/operationState/phase"), "Failed");
    assert_eq!(app.image(), "registry.example/web:1.4.0");
}
