//! `diff` says what differs between Git and the cluster, and whose change it is.

use serde_json::{Value, json};

use crate::support::{App, WEB, World};

const MEMORY: &str = "spec.template.spec.containers[web].resources.limits.memory";

fn held(world: &World) -> App {
    let app = world.solo();
    world.hold(&app);
    app
}

#[track_caller]
fn diff(world: &World, app: &App, code: i32, verdict: &str) -> Value {
    let diff = world.on(app, "diff -o json").exits(code).json();
    assert_eq!(diff["verdict"], verdict, "{diff:#}");
    diff
}

/// The class, Git value and live value of the only change.
#[track_caller]
fn only_change(diff: &Value, path: &str) -> Value {
    let [change] = diff["changes"].as_array().unwrap().as_slice() else { panic!("expected one change: {diff:#}") };
    assert!(change["path"].as_str().unwrap().starts_with(path), "expected a change of {path}: {diff:#}");
    json!([change["class"], change["git"], change["live"]])
}

#[test]
fn defaults_tracking_metadata_and_a_restart_are_not_differences() {
    let world = World::new();
    let app = held(&world);
    world.kubectl(&format!("-n {} rollout restart deployment/web", app.name()));
    assert_eq!(diff(&world, &app, 0, "clean")["changes"], json!([]));
}

#[test]
fn a_kubectl_edit_is_a_hand_edit_with_and_without_a_login() {
    let world = World::new();
    let app = held(&world);
    world.kubectl(&format!("-n {} set resources deployment/web --limits memory=512Mi", app.name()));
    for manifests in ["git", "api"] {
        let diff = diff(&world, &app, 1, "dirty");
        assert_eq!(diff["manifests"], manifests);
        assert_eq!(only_change(&diff, MEMORY), json!(["hand-edit", "256Mi", "512Mi"]));
        assert_eq!(diff["changes"][0]["manager"], "kubectl-set");
        let web = json!({"group": "apps", "kind": "Deployment", "namespace": app.name(), "name": "web"});
        assert_eq!(diff["changes"][0]["resource"], web);
        world.home.log_in_to_argocd();
    }
    world.on(&app, "diff").exits(1).says("256Mi").says("512Mi").says("kubectl-set");
}

#[test]
fn a_field_added_by_hand_is_shown_though_argo_cd_says_synced() {
    let world = World::new();
    let app = held(&world);
    app.set_env("SHED_LOAD", "true");
    let diff = diff(&world, &app, 1, "dirty");
    let change = only_change(&diff, "spec.template.spec.containers[web].env");
    assert_eq!(json!([change[0], change[1]]), json!(["hand-edit", null]));
    assert_eq!(diff["changes"][0]["hidden"], true);
}

#[test]
fn a_hand_edit_that_ignore_differences_masks_is_shown() {
    let world = World::new();
    let rule =
        json!({"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/template/spec/containers/0/resources"]});
    let app = world.app("solo", &[("web.yaml", WEB)], |spec| spec["ignoreDifferences"] = json!([rule]));
    world.hold_and_fix(&app);
    assert_eq!(only_change(&diff(&world, &app, 1, "dirty"), MEMORY), json!(["hand-edit", "256Mi", "512Mi"]));
}

#[test]
fn a_new_commit_is_git_ahead() {
    let world = World::new();
    let app = held(&world);
    world.repo.replace(&app.file("web.yaml"), "256Mi", "384Mi");
    assert_eq!(only_change(&diff(&world, &app, 1, "git-ahead"), MEMORY), json!(["git-ahead", "384Mi", "256Mi"]));
}

#[test]
fn a_field_changed_on_both_sides_is_a_conflict() {
    let world = World::new();
    let app = held(&world);
    app.set_memory("512Mi");
    world.repo.replace(&app.file("web.yaml"), "256Mi", "384Mi");
    assert_eq!(only_change(&diff(&world, &app, 1, "dirty"), MEMORY), json!(["conflict", "384Mi", "512Mi"]));
}

#[test]
fn an_autoscalers_replicas_are_the_controllers_and_leave_it_clean() {
    let world = World::new();
    let app = held(&world);
    app.autoscale(2);
    assert_eq!(only_change(&diff(&world, &app, 0, "clean"), "spec.replicas")[0], "controller");
}

#[test]
fn a_deleted_field_is_unattributed() {
    let world = World::new();
    let app = held(&world);
    app.edit_container(json!({"resources": {"limits": null}}));
    let change = only_change(&diff(&world, &app, 1, "dirty"), "spec.template.spec.containers[web].resources");
    assert_eq!(json!([change[0], change[2]]), json!(["unattributed", null]));
}

#[test]
fn the_diff_stays_live_under_skip_reconcile() {
    let world = World::new();
    let app = world.solo();
    world.try_hold(&app, "--mode reconcile --yes").ok();
    for limit in ["512Mi", "640Mi"] {
        app.set_memory(limit);
        assert_eq!(only_change(&diff(&world, &app, 1, "dirty"), MEMORY), json!(["hand-edit", "256Mi", limit]));
        world.home.log_in_to_argocd();
    }
    assert_eq!(app.object.at("/status/sync/status"), "Synced");
}

#[test]
fn secret_values_reach_no_output_and_no_commit() {
    let world = World::new();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: old-password}\n";
    let app = world.app("solo", &[("web.yaml", WEB), ("db.yaml", secret)], |_| ());
    world.hold(&app);
    app.resource("Secret", "db").patch(json!({"stringData": {"password": "new-password"}}));
    let head = world.repo.head();

    let keeps_the_secret = |line| {
        let values = ["old-password", "new-password", "b2xkLXBhc3N3b3Jk", "bmV3LXBhc3N3b3Jk"];
        values.into_iter().fold(world.on(&app, line), |run, value| run.never_says(value))
    };
    for _ in ["without a login", "with a login"] {
        keeps_the_secret("diff").exits(1).says("Secret");
        keeps_the_secret("diff -o json").exits(1);
        keeps_the_secret("status").ok();
        for line in ["capture --yes", "sync --yes", "release --yes", "verify -o json"] {
            keeps_the_secret(line).fails();
        }
        world.home.log_in_to_argocd();
    }
    assert_eq!(world.repo.head(), head);
}
