//! A hand edit that was seen under a hold and then goes is told, whatever took it. One that was given up is not.

use serde_json::json;

use crate::support::{App, Background, Object, WEB, Webhook, World, lab, stays, until, until_eq};

fn watched(world: &World, app: &App) -> (Background, Webhook) {
    let hook = Webhook::start();
    world.notify(&hook);
    let warden = Background::start(&mut world.command(&format!("warden --app {app}")));
    let journal = Object::new("ConfigMap", "argocd", "synchold-journal");
    let is_sighting =
        |entry: &serde_json::Value| ["\"seen\"", app.name()].iter().all(|word| entry.as_str().unwrap().contains(word));
    until("the warden has seen the edit", || {
        journal.at("/data").as_object().is_some_and(|all| all.values().any(is_sighting))
    });
    (warden, hook)
}

/// Runs the command that `status` names.
fn follow_status(world: &World, app: &App) {
    let command = world.status(app)["command"].as_str().unwrap().replace("synchold ", "");
    world.synchold(&format!("{command} --yes")).ok();
}

#[test]
fn an_edit_that_a_sync_overwrites_is_told_blocks_finish_and_comes_back_by_the_command_of_status() {
    let world = World::new();
    let app = world.app(
        "solo",
        &[("web.yaml", WEB), ("c.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: '1'}}")],
        |_| (),
    );
    world.hold(&app);
    let settings = app.resource("ConfigMap", "c");
    settings.patch(json!({"data": {"a": "2"}}));
    let (_warden, hook) = watched(&world, &app);
    app.promoter_syncs().unwrap();
    assert!(hook.wait_for("LOST")["details"].to_string().contains("1 -> 2"));
    let teammate = World::new();
    teammate.on(&app, "finish --yes").refused().says("1 -> 2");
    follow_status(&teammate, &app);
    assert_eq!(settings.at("/data/a"), "2");
    teammate.on(&app, "finish --yes").ok();
    teammate.on(&app, "gate").ok();
}

#[test]
fn a_loss_outlasts_the_release_and_fails_the_gate_until_it_is_given_up() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    world.on(&app, "diff").exits(1);
    app.object.sync();
    world.on(&app, "release --yes").ok().says("is GONE");
    world.on(&app, "gate").exits(1).says("lost edit").says("256Mi -> 512Mi");
    assert_eq!(world.status(&app)["control"], "lost");
    world.on(&app, "release --discard --yes").ok().says("given up");
    world.on(&app, "gate").ok();
}

#[test]
fn an_edit_that_nobody_saw_is_recovered_from_the_replica_sets() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    let revision = || app.web().annotation("deployment.kubernetes.io/revision");
    until_eq("the revision", revision, "2");
    app.object.sync();
    until_eq("the revision", revision, "3");
    follow_status(&world, &app);
    app.assert_held_with_fix();
}

#[test]
fn an_edit_that_a_colleague_takes_back_is_told_and_a_release_settles_it() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    let (_warden, hook) = watched(&world, &app);
    app.set_memory("256Mi");
    assert!(hook.wait_for("LOST")["command"].as_str().unwrap().ends_with("--reapply"));
    world.on(&app, "gate").exits(1).says("lost edit");
    world.on(&app, "release --yes").ok();
    world.on(&app, "gate").ok();
}

#[test]
fn a_lost_edit_of_a_secret_is_named_without_its_value() {
    let world = World::new();
    let app = world.app(
        "solo",
        &[("s.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: b2xk}}")],
        |_| (),
    );
    world.hold(&app);
    app.resource("Secret", "s").patch(json!({"data": {"a": "bmV3ZXI="}}));
    let (_warden, hook) = watched(&world, &app);
    app.object.sync();
    hook.wait_for("lost: Secret/s");
    let journal = Object::new("ConfigMap", "argocd", "synchold-journal").get().to_string();
    assert!(hook.with("bmV3ZXI").is_empty() && !journal.contains("bmV3ZXI"));
}

#[test]
fn an_edit_that_is_discarded_changed_or_committed_is_never_told_as_lost() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    let (mut warden, hook) = watched(&world, &app);
    app.set_memory("1Gi");
    app.set_env("SHED", "1");
    let teammate = World::new();
    teammate.on(&app, "sync --discard --yes").ok();
    stays("nothing is told", 2, || hook.with("").is_empty());
    app.set_memory("2Gi");
    teammate.on(&app, "capture --yes").ok();
    teammate.on(&app, "sync --yes").ok();
    app.set_memory("3Gi");
    teammate.on(&app, "release --discard --yes").ok();
    warden.wait_exit();
    assert_eq!(hook.with(""), Vec::<serde_json::Value>::new());
    // A later self-heal of something else must not dig the discarded edit out of its ReplicaSet.
    app.web().patch(json!({"spec": {"replicas": 2}}));
    until_eq("the replicas", || app.web().at("/spec/replicas"), 1);
    app.object.wait_settled();
    world.on(&app, "status").ok().never_says("3Gi");
    world.on(&app, "gate").ok();
}

#[test]
fn a_fix_that_goes_with_its_deleted_application_is_told_and_comes_back() {
    let world = World::new();
    let app = world.shape("set-a");
    app.owners[0].patch(json!({"spec": {"syncPolicy": {"preserveResourcesOnDeletion": true}}}));
    until("it has no finalizer", || app.object.at("/metadata/finalizers").is_null());
    world.try_hold(&app, &format!("--ticket {} --yes", app.name())).ok();
    app.set_memory("512Mi");
    let (_warden, hook) = watched(&world, &app);
    lab().delete(&app.object.path()).unwrap();
    assert!(hook.wait_for("DELETED")["details"].to_string().contains("512Mi"));
    until_eq("the memory limit", || app.memory(), "256Mi");
    app.object.wait_settled();
    world.synchold(&format!("gate --ticket {}", app.name())).exits(1).says("512Mi");
    follow_status(&world, &app);
    app.assert_held_with_fix();
}

#[test]
fn an_edit_that_is_made_during_finishs_own_sync_is_put_back() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    let gate = "{apiVersion: v1, kind: Service, metadata: {name: gate, annotations: {argocd.argoproj.io/sync-wave: '-1'}}, spec: {type: LoadBalancer, ports: [{port: 80}]}}";
    world.repo.commit(&[(app.file("gate.yaml"), gate)]);
    let mut finish = world.start(&app, "finish --yes");
    finish.wait_for("waiting for healthy state");
    app.edit_container(json!({"image": "registry.example/web:1.3.9"}));
    app.open_gate();
    assert_eq!(finish.wait_exit(), Some(1));
    assert!(finish.output().contains("1.3.9") && finish.output().contains("put back"));
    assert!(app.has_hold() && app.image() == "registry.example/web:1.3.9");
    world.on(&app, "finish --yes").ok();
    assert!(world.repo.read(&app.file("web.yaml")).contains("1.3.9"));
}
