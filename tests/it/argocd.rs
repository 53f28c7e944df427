//! What Argo CD does without synchold. If one of these fails, the other tests no longer prove what they claim.

use serde_json::{Value, json};

use crate::support::{Server, Snapshot, WEB, World, lab, stays, until, until_eq};

#[test]
fn self_heal_reverts_a_hand_edit_in_any_namespace() {
    let world = World::new();
    world.team_app("shop").assert_self_heals();
}

#[test]
fn every_kind_of_owner_undoes_a_plain_pause() {
    let world = World::new();
    let apps = world.shapes(["set-a", "kid-a", "kid-b", "deep-a", "root"]);
    for app in &apps {
        app.object.patch(json!({"spec": {"syncPolicy": {"automated": null}}}));
        app.sync_owners();
        until(&format!("{app} syncs automatically again"), || app.syncs_automatically());
    }
}

#[test]
fn only_newer_crds_keep_automated_enabled() {
    let world = World::new();
    let app = world.solo();
    let before = Snapshot::of(&[&app]);
    app.object.patch(json!({"spec": {"syncPolicy": {"automated": {"enabled": false}}}}));
    assert_eq!(app.syncs_automatically(), !lab().has_enabled);
    assert_eq!(before.compare().is_ok(), !lab().has_enabled);
}

#[test]
fn a_waiting_sync_goes_on_after_a_plain_pause() {
    let world = World::new();
    let app = world.solo();
    world.start_waiting_sync(&app);
    app.object.patch(json!({"spec": {"syncPolicy": {"automated": null}}}));
    app.set_memory("512Mi");
    stays("the sync waits", 1, || app.memory() == "512Mi");
    app.open_gate();
    until_eq("the memory limit", || app.memory(), "256Mi");
}

#[test]
fn a_retrying_sync_goes_on_after_a_plain_pause() {
    let world = World::new();
    let app = world.solo();
    world.start_retrying_sync(&app);
    app.object.patch(json!({"spec": {"syncPolicy": {"automated": null}}}));
    app.assert_self_heals();
}

#[test]
fn a_field_added_by_hand_leaves_the_application_synced() {
    let world = World::new();
    let app = world.app("manual", &[("web.yaml", WEB)], |spec| spec["syncPolicy"] = Value::Null);
    app.set_env("SHED_LOAD", "true");
    app.refresh();
    assert_eq!(app.object.at("/status/sync/status"), "Synced");
    app.autoscale(2);
    app.wait_out_of_sync();
}

#[test]
fn an_unreachable_repository_is_a_comparison_error() {
    let world = World::new();
    let app = world.solo();
    world.repo.while_down(|| {
        app.refresh();
        assert_eq!(app.object.at("/status/conditions/0/type"), "ComparisonError");
    });
}

#[test]
fn kubectl_obeys_the_roles_and_proxies_that_tests_set_up() {
    let world = World::new();
    let proxy = Server::proxy();
    world.home.kubeconfig(|config| {
        config["clusters"][0]["cluster"]["proxy-url"] = json!(format!("http://{}", proxy.address));
    });
    world.kubectl("get --raw /readyz");
    assert!(proxy.connections() > 0);
    world.become_user(&[("get list", "applications.argoproj.io")]);
    world.kubectl("auth can-i --list").says("applications.argoproj.io").never_says("patch");
}

#[test]
fn a_refresh_request_is_answered_however_it_is_worded() {
    let world = World::new();
    let app = world.solo();
    let commit = world.repo.commit(&[("unrelated.txt", "new")]);
    app.object.patch(json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": "again"}}}));
    until_eq("the request", || app.object.annotation("argocd.argoproj.io/refresh").is_null(), true);
    until_eq("the revision", || app.object.at("/status/sync/revision"), commit.as_str());
}
