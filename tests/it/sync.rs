//! `synchold sync` deploys an exact commit, and does not overwrite a hand edit unless told to.

use serde_json::json;

use crate::support::{Object, WEB, World};

#[test]
fn sync_deploys_the_newest_commit_and_keeps_the_hold() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    let commit = world.repo.replace(&app.file("web.yaml"), "1.4.0", "1.5.0");
    world.on(&app, "sync --yes").ok();
    // Argo CD still says OutOfSync for a moment.
    world.on(&app, "diff").ok();
    assert_eq!(app.image(), "registry.example/web:1.5.0");
    assert_eq!(app.object.at("/status/operationState/syncResult/revision"), commit);
    assert!(app.has_hold() && !app.syncs_automatically());
}

#[test]
fn sync_deploys_the_revision_that_is_asked_for() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    let wanted = world.repo.replace(&app.file("web.yaml"), "1.4.0", "1.5.0");
    world.repo.replace(&app.file("web.yaml"), "1.5.0", "1.6.0");
    world.on(&app, &format!("sync --revision {wanted} --yes")).ok();
    assert_eq!(app.image(), "registry.example/web:1.5.0");
}

#[test]
fn sync_names_the_hand_edit_it_would_overwrite_and_needs_discard() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    world.on(&app, "sync --yes").refused().says("512Mi").says("--discard");
    app.assert_held_with_fix();
    world.on(&app, "sync --discard --yes").ok();
    assert_eq!(app.memory(), "256Mi");
}

#[test]
fn sync_after_a_self_heal_covers_every_resource() {
    let world = World::new();
    let app = world.solo();
    app.assert_self_heals();
    world.hold(&app);
    let added = app.resource("ConfigMap", "added");
    world.repo.commit(&[(app.file("added.json"), added.manifest(json!({})).to_string())]);
    world.on(&app, "sync --yes").ok();
    assert_eq!(added.at("/metadata/name"), "added");
}

#[test]
fn sync_prunes_only_when_asked() {
    let world = World::new();
    let files = [("web.yaml", WEB), ("old.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: old}\n")];
    let app = world.app("solo", &files, |spec| spec["syncPolicy"]["automated"] = json!({"selfHeal": true}));
    let old = app.resource("ConfigMap", "old");
    world.hold(&app);
    world.repo.commit(&[(app.file("old.yaml"), "")]);
    world.on(&app, "sync --yes").ok();
    assert!(!old.get().is_null());
    world.on(&app, "sync --prune --yes").ok();
    assert!(old.get().is_null());
}

#[test]
fn a_sync_that_fails_is_not_called_synced() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    let homeless = Object::new("ConfigMap", &world.name("missing"), "homeless");
    world.repo.commit(&[(app.file("homeless.json"), homeless.manifest(json!({})).to_string())]);
    world.on(&app, "sync --yes").refused().says("did not succeed").never_says("is synced");
    assert_eq!(app.object.at("/status/operationState/phase"), "Failed");
}

#[test]
fn sync_refuses_under_a_skip_reconcile_that_the_hold_did_not_set() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    app.object.patch(json!({"metadata": {"annotations": {"argocd.argoproj.io/skip-reconcile": "true"}}}));
    world.on(&app, "sync --yes").refused().says("would be parked");
    assert!(app.object.at("/operation").is_null());
}
