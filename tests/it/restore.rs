//! Release puts back exactly what was there, and never costs a hand edit.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Snapshot, WEB, World, stays};

fn policy_is_restored(policy: Value) {
    let world = World::new();
    let app = world.app("solo", &[("web.yaml", WEB)], |spec| spec["syncPolicy"] = policy);
    let before = Snapshot::of(&[&app]);
    world.hold(&app);
    assert!(app.has_hold() && !app.syncs_automatically());
    world.on(&app, "release --yes").ok();
    before.assert_restored();
}

#[test]
fn allow_empty_and_retry_come_back() {
    let automated = json!({"prune": true, "selfHeal": true, "allowEmpty": true});
    policy_is_restored(json!({"automated": automated, "retry": {"limit": 3}}));
}

#[test]
fn an_empty_automated_comes_back() {
    policy_is_restored(json!({"automated": {}}));
}

#[test]
fn a_manual_application_stays_manual() {
    policy_is_restored(Value::Null);
}

#[test]
fn what_others_changed_during_the_hold_is_kept() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    app.object
        .patch(json!({"metadata": {"labels": {"team": "shop"}}, "spec": {"syncPolicy": {"retry": {"limit": 2}}}}));
    world.on(&app, "release --yes").ok();
    assert_eq!(app.object.at("/metadata/labels"), json!({"team": "shop"}));
    assert_eq!(app.object.at("/spec/syncPolicy/retry/limit"), 2);
    assert_eq!(app.object.at("/spec/syncPolicy/automated"), json!({"prune": true, "selfHeal": true}));
}

#[test]
fn a_teammate_releases_from_the_cluster_alone() {
    let (world, teammate) = (World::new(), World::new());
    let app = world.shape("deep-a");
    let before = Snapshot::of(&[&app]);
    world.hold(&app);
    app.sync_owners();
    teammate.on(&app, "release --yes").ok();
    before.assert_restored();
}

#[test]
fn release_refuses_while_a_hand_edit_is_uncommitted() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    world.on(&app, "release --yes").refused().says("512Mi");
    app.assert_held_with_fix();
}

#[test]
fn release_refuses_over_an_added_field_that_argo_cd_cannot_see() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    app.set_env("SHED_LOAD", "true");
    world.on(&app, "release --yes").refused().says("SHED_LOAD");
    assert!(app.has_hold());
}

#[test]
fn release_right_after_a_push_does_not_sync_the_cached_commit() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    app.refresh();
    let fixed = app.web().at("/metadata/generation");
    world.repo.replace(&app.file("web.yaml"), "256Mi", "512Mi");
    world.on(&app, "release --yes").ok();
    stays("the fix is live", 2, || app.memory() == "512Mi");
    // One more is a sync that rewrites last-applied. A revert and its repair would be two.
    assert!(app.web().at("/metadata/generation").as_u64() <= fixed.as_u64().map(|generation| generation + 1));
}

#[test]
fn discard_saves_the_hand_edits_and_then_undoes_them_all() {
    let world = World::new();
    let app = world.solo();
    let (before, container) = (Snapshot::of(&[&app]), app.container());
    world.hold_and_fix(&app);
    app.set_env("SHED_LOAD", "true");
    world.on(&app, "release --discard --yes").ok();
    assert_eq!(app.container(), container);
    before.assert_restored();

    let folders = fs::read_dir(world.home.path(".local/state/synchold/discarded")).unwrap();
    let files = folders.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
    let saved: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert!(saved.contains("512Mi") && saved.contains("SHED_LOAD"), "{saved}");
}
