//! Other writers: the lock, the mode that is chosen without it, and what a hold says that it cannot cover.

use serde_json::{Value, json};

use crate::manual::undo_with_kubectl;
use crate::support::{App, Object, Run, Snapshot, WEB, World, lab, stays, until, until_eq};

const NOTICE: &str = "notice.argocd.argoproj.io/content";

fn synced_by_a_pipeline(world: &World) -> App {
    world.app("manual", &[("web.yaml", WEB)], |spec| spec["syncPolicy"] = json!({}))
}

#[test]
fn the_lock_refuses_other_syncs_with_the_holder_and_lets_synchold_through() {
    let world = World::new();
    let app = synced_by_a_pipeline(&world);
    let before = Snapshot::of(&[&app]);
    world.on(&app, "doctor").says("synchold manifests lock");
    world.install_lock(&app);
    world.on(&app, "doctor").says("ok      lock");
    world.hold_and_fix(&app);
    let expires = app.object.annotation("synchold.dev/expires");
    let cli = Run::of(std::process::Command::new("argocd").args(["app", "sync", app.name()]));
    for refusal in [cli.stderr, app.promoter_syncs().unwrap_err()] {
        assert!(
            ["admin", "web is OOMKilled", expires.as_str().unwrap()].iter().all(|part| refusal.contains(part)),
            "{refusal}"
        );
    }
    app.wait_out_of_sync();
    world.on(&app, "finish --yes").ok();
    before.assert_restored();
    app.pipeline_syncs().unwrap();
}

#[test]
fn with_the_lock_hold_does_not_wait_for_a_stalled_comparison_whose_self_heal_is_refused() {
    let (world, git) = World::behind_a_gate();
    let app = world.shape("kid-b");
    world.install_lock(&app);
    app.object.patch(json!({"metadata": {"annotations": {"team": "shop"}}}));
    git.shut();
    app.poke();
    git.wait_for_a_caller();
    world.try_hold(&app, "--wait 20s --yes").ok().says("the lock refuses");
    app.set_memory("512Mi");
    until("a Pod has the fix", || app.web().annotation("deployment.kubernetes.io/revision") == "2");
    git.open();
    app.wait_out_of_sync();
    stays("the fix is live", 2, || app.memory() == "512Mi");
    assert_eq!(world.status(&app)["control"], "held");
}

#[test]
fn the_lock_keeps_a_parents_sync_from_ignoring_its_guard_and_lets_kubectl_release() {
    let world = World::new();
    let app = world.shape("kid-b");
    let before = Snapshot::of(&[&app]);
    world.install_lock(&app);
    world.hold(&app);
    let options = json!({"syncOptions": {"items": ["ServerSideApply=true"]}});
    let sync = || lab().post_to_argocd(&format!("/api/v1/applications/{}/sync", app.owners[0].name), &options);
    app.owners[0].wait_settled();
    assert!(sync().unwrap_err().contains("RespectIgnoreDifferences"));
    app.sync_owners();
    undo_with_kubectl(&world, &app);
    app.assert_self_heals();
    world.on(&app, "release --yes").ok();
    before.assert_restored();
}

#[test]
fn the_lock_quotes_a_record_with_no_notice_and_ignores_a_copied_one() {
    let world = World::new();
    let app = synced_by_a_pipeline(&world);
    world.install_lock(&app);
    let mut record: Value = serde_json::from_str(&crate::support::project_file("tests/fixtures/v1/hold.json")).unwrap();
    let write = |record: &Value| {
        app.object.patch(json!({"metadata": {"annotations": {"synchold.dev/hold": record.to_string()}}}))
    };
    write(&record);
    app.object.sync();
    record["uid"] = app.object.at("/metadata/uid");
    write(&record);
    let refusal = app.promoter_syncs().unwrap_err();
    assert!(
        ["owner", "reason", "expires"].iter().all(|field| refusal.contains(record[field].as_str().unwrap())),
        "{refusal}"
    );
}

#[test]
fn with_no_lock_a_fix_outlives_a_pipeline_also_after_a_sync_or_a_failed_finish() {
    let world = World::new();
    let app = synced_by_a_pipeline(&world);
    let before = Snapshot::of(&[&app]);
    world.try_hold(&app, "--mode sync --dry-run").ok().says("does not cover this: admin has synced it");
    world.try_hold(&app, "--yes").ok().says("Mode reconcile: admin has synced it, and there is no lock");
    let outlives = |memory: &str| {
        app.set_memory(memory);
        app.pipeline_syncs().unwrap();
        stays("the fix is live", 2, || app.memory() == memory);
    };
    outlives("512Mi");
    world.on(&app, "capture --yes").ok();
    world.on(&app, "sync --yes").ok().says("was parked by the hold");
    world.on(&app, "verify").ok();
    outlives("1Gi");
    let failing =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "x", "namespace": world.name("none")}});
    world.repo.commit(&[(app.file("x.json"), failing.to_string())]);
    world.on(&app, "finish --yes").refused().says("did not succeed");
    outlives("2Gi");
    world.create_namespace(&world.name("none"));
    world.on(&app, "finish --yes").ok();
    before.assert_restored();
}

#[test]
fn a_promoters_sync_counts_and_synchold_s_own_does_not() {
    let world = World::new();
    let app = world.solo();
    world.try_hold(&app, "--yes").ok().says("Mode sync: only auto-sync");
    app.set_memory("512Mi");
    world.on(&app, "finish --yes").ok();
    app.object.patch(json!({"status": {"operationState": null}}));
    World::new().try_hold(&app, "--dry-run").ok().says("Mode sync");

    app.promoter_syncs().unwrap();
    app.object.wait_deployed();
    world.try_hold(&app, "--yes").ok().says("promoter has synced it");
    app.set_memory("1Gi");
    app.promoter_syncs().unwrap();
    stays("the fix is live", 2, || app.memory() == "1Gi");
}

#[test]
fn a_self_heal_timer_is_waited_out_and_the_warden_turns_a_parked_sync_away() {
    let world = World::new();
    let app = world.solo();
    app.assert_self_heals();
    app.object.wait_settled();
    // Seen within the back-off, this leaves a timer that skip-reconcile does not stop.
    app.set_memory("512Mi");
    assert_eq!(world.start(&app, "hold --for 30m --reason OOMKilled --mode reconcile --yes").wait_exit(), Some(0));
    app.set_memory("1Gi");
    app.pipeline_syncs().unwrap();
    until("it is turned away", || {
        app.object.at("/status/operationState/message").to_string().contains("Held with synchold by admin")
    });
    stays("the fix is live", 3, || app.memory() == "1Gi");
    assert_eq!(world.status(&app)["control"], "held");
    world.on(&app, "finish --yes").ok();
}

fn twin_of(world: &World, app: &App, policy: Value) -> Object {
    let (twin, mut spec) = (Object::new("Application", "argocd", &world.name("twin")), app.object.at("/spec"));
    spec["syncPolicy"] = policy;
    world.create(&twin, json!({"spec": spec}));
    until("the twin is compared", || twin.at("/status/resources").is_array());
    twin
}

#[test]
fn a_second_application_that_syncs_the_same_resource_is_held_too_or_named() {
    let world = World::new();
    let app = world.solo();
    let twin = twin_of(&world, &app, json!({"automated": {"selfHeal": true}}));
    world.try_hold(&app, "--yes").refused().says(&format!("synchold hold {app} {}", twin.name));
    assert!(!app.has_hold());
    world.try_hold(&app, &format!("{} --yes", twin.name)).ok();
    app.set_memory("512Mi");
    twin.refresh();
    stays("the fix is live", 2, || app.memory() == "512Mi");
}

#[test]
fn writers_that_no_guard_reaches_are_named_before_held_and_by_status() {
    let world = World::new();
    let app = world.solo();
    let twin = twin_of(&world, &app, json!({}));
    let tracking = format!("hub-apps:argoproj.io/Application:argocd/{}", app.name());
    let annotations =
        json!({"argocd.argoproj.io/tracking-id": tracking, "argocd-image-updater.argoproj.io/image-list": "web"});
    app.object.patch(json!({"metadata": {"annotations": annotations}}));
    for run in [world.try_hold(&app, "--yes"), world.on(&app, "status")] {
        run.ok()
            .says(&format!("{} deploys Deployment/web too", twin.name))
            .says("hub-apps of another Argo CD")
            .says("image updater");
    }
}

#[test]
fn a_hold_is_a_notice_in_the_web_ui_that_owners_keep_and_release_takes_down() {
    let world = World::new();
    let (deep, parent) = (world.shape("deep-a"), world.app("parent", &[("web.yaml", WEB)], |_| ()));
    let child = world.child_of(&parent, "child", |_| ());
    let own = format!("{{\"annotations\":{{\"{NOTICE}\":\"Ask the shop team\"}},\"name\"");
    world.repo.replace(&parent.file("child.json"), "{\"name\"", &own);
    parent.refresh();
    until_eq("its own notice", || child.object.annotation(NOTICE), "Ask the shop team");
    parent.object.wait_settled();
    let before = Snapshot::of(&[&deep, &child]);
    for app in [&deep, &child] {
        world.hold(app);
        world.on(app, "extend --for 1h --reason more --yes").ok();
        app.sync_owners();
        let until = app.object.annotation("synchold.dev/expires");
        let wanted = format!("by admin until {}: web is OOMKilled", until.as_str().unwrap());
        assert!(app.object.annotation(NOTICE).as_str().unwrap().contains(&wanted));
        assert_eq!(app.object.annotation("notice.argocd.argoproj.io/severity"), "warning");
        world.on(app, "release --yes").ok();
    }
    before.assert_restored();
}
