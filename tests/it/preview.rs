//! What `sync --dry-run` says is what Argo CD then does, option by option.

use serde_json::{Value, json};
use synchold::ops::apply::executor;
use synchold::ops::plan::refresh;

use crate::support::{App, Run, WEB, World, block_on, until};

fn config(name: &str, value: &str, annotations: &[(&str, &str)]) -> String {
    let annotations: Value =
        annotations.iter().map(|(key, value)| (format!("argocd.argoproj.io/{key}"), *value)).collect();
    let metadata = json!({"name": name, "annotations": annotations});
    format!("---\n{}\n", json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"v": value}}))
}

fn manual(world: &World, manifests: &str, options: &[&str], ignores: Value) -> App {
    world.app("solo", &[("all.yaml", manifests)], |spec| {
        (spec["syncPolicy"], spec["ignoreDifferences"]) = (json!({"syncOptions": options}), ignores);
    })
}

fn value(app: &App, name: &str) -> Value {
    app.resource("ConfigMap", name).at("/data/v")
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let places: Vec<_> =
        parts.iter().map(|part| text.find(part).unwrap_or_else(|| panic!("no {part} in\n{text}"))).collect();
    assert!(places.is_sorted(), "{parts:?} in\n{text}");
}

#[test]
fn hooks_waves_and_prunes_come_in_the_order_shown() {
    let world = World::new();
    let old = [
        config("base", "1", &[("sync-wave", "-2")]),
        config("top", "1", &[("sync-wave", "3")]),
        config("tail", "1", &[("sync-wave", "-2"), ("sync-options", "PruneLast=true")]),
        config("kept", "1", &[("sync-wave", "3"), ("sync-options", "Prune=false")]),
    ];
    let app = manual(&world, &old.concat(), &[], json!([]));
    let new = [
        config("after", "1", &[("hook", "PostSync")]),
        config("before", "1", &[("hook", "PreSync")]),
        config("a-late", "1", &[("sync-wave", "1")]),
        config("z-early", "1", &[("sync-wave", "-1")]),
    ];
    world.repo.commit(&[(app.file("all.yaml"), new.concat())]);
    world.on(&app, "sync --dry-run").ok().never_says("PRUNES").says("top is no longer in Git, and stays (no prune)");
    let shown = world.on(&app, "sync --prune --dry-run").ok().stdout;
    assert_in_order(
        &shown,
        &[
            "PreSync hook: runs ConfigMap/before",
            "wave -1: ConfigMap/z-early",
            "wave 1: ConfigMap/a-late",
            "PostSync hook: runs ConfigMap/after",
            "kept is no longer in Git, and stays (Prune=false)",
            "warning: PRUNES ConfigMap/top in wave -2",
            "warning: PRUNES ConfigMap/base in wave 3",
            "warning: PRUNES ConfigMap/tail last",
        ],
    );
    world.on(&app, "sync --prune --yes").ok();
    let done = app.object.at("/status/operationState/syncResult/resources");
    let names: Vec<_> = done.as_array().unwrap().iter().map(|result| result["name"].to_string()).collect();
    assert_in_order(&names.concat(), &["before", "top", "z-early", "a-late", "base", "tail", "after"]);
    assert_eq!(json!(["kept", "top", "base", "tail"].map(|name| value(&app, name))), json!(["1", null, null, null]));
}

#[test]
fn prune_confirm_waits_as_shown() {
    let world = World::new();
    let stays = config("stays", "1", &[]);
    let app = manual(&world, &(config("old", "1", &[("sync-options", "Prune=confirm")]) + &stays), &[], json!([]));
    world.repo.commit(&[(app.file("all.yaml"), stays)]);
    world.on(&app, "sync --prune --dry-run").ok().says("PRUNES ConfigMap/old").says("confirm-deletion");
    std::thread::scope(|scope| {
        let mut command = world.command(&format!("sync {app} --prune --yes"));
        let syncing = scope.spawn(move || Run::of(&mut command));
        until("the sync waits", || {
            app.object.at("/status/operationState/message").to_string().contains("confirmation")
        });
        assert_eq!(value(&app, "old"), "1");
        let approved = (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(1)).strftime("%FT%TZ").to_string();
        app.object.patch(json!({"metadata": {"annotations": {"argocd.argoproj.io/deletion-approved": approved}}}));
        syncing.join().unwrap().ok();
    });
    assert_eq!(value(&app, "old"), Value::Null);
}

#[test]
fn replace_is_warned_of_only_where_out_of_sync_only_applies_it() {
    let world = World::new();
    let replace = [("sync-options", "Replace=true")];
    let all = |v| [config("moved", v, &replace), config("still", "1", &replace), config("plain", v, &[])].concat();
    let app = manual(&world, &all("1"), &["ApplyOutOfSyncOnly=true", "ServerSideApply=true"], json!([]));
    world.repo.commit(&[(app.file("all.yaml"), all("2"))]);
    let shown = world.on(&app, "sync --dry-run").ok().says("REPLACES ConfigMap/moved").never_says("ConfigMap/still");
    shown.says("plain  data.v  1 -> 2 (server-side apply)").says("moved  data.v  1 -> 2\n");
    world.on(&app, "sync --yes").ok();
    let done = app.object.at("/status/operationState/syncResult/resources").to_string();
    assert!(
        done.contains("moved replaced") && done.contains("plain serverside-applied") && !done.contains("still"),
        "{done}"
    );
}

#[test]
fn an_ignored_field_survives_a_sync_only_where_differences_are_respected() {
    for (options, replicas) in [(&["RespectIgnoreDifferences=true"][..], 3), (&[], 1)] {
        let world = World::new();
        let rule = json!([{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]);
        let app = manual(&world, WEB, options, rule);
        app.autoscale(3);
        world.repo.replace(&app.file("all.yaml"), "1.4.0", "1.5.0");
        let shown = world.on(&app, "sync --dry-run").ok().says("1.5.0").stdout;
        assert_eq!(shown.contains("replicas goes back"), replicas == 1, "{shown}");
        world.on(&app, "sync --yes").ok();
        assert_eq!(app.web().at("/spec/replicas"), replicas);
        app.web().patch(json!({"spec": {"replicas": 2}}));
        world.on(&app, "sync --yes").exits(i32::from(replicas == 1));
        assert_eq!(app.web().at("/spec/replicas"), 2);
    }
}

#[test]
fn a_sync_of_chosen_resources_leaves_the_others_and_runs_no_hook() {
    let world = World::new();
    let app = manual(&world, &(config("a", "1", &[]) + &config("b", "1", &[])), &[], json!([]));
    app.resource("ConfigMap", "b").patch(json!({"data": {"v": "fix"}}));
    let new = [config("a", "2", &[]), config("b", "1", &[]), config("hook", "1", &[("hook", "PreSync")])];
    world.repo.commit(&[(app.file("all.yaml"), new.concat())]);
    world.on(&app, "sync --resource ConfigMap/c --yes").errors().says("ConfigMap/a");
    world.on(&app, "sync --resource ConfigMap/b --yes").refused();
    world.on(&app, "sync --resource ConfigMap/a --discard --yes").refused().says("not chosen");
    world.on(&app, "sync --resource configmap/a --yes").ok().says("No hook runs");
    assert_eq!(json!(["a", "b", "hook"].map(|name| value(&app, name))), json!(["2", "fix", null]));
}

#[test]
fn a_refresh_is_refused_where_auto_sync_would_overwrite_a_hand_edit() {
    let world = World::new();
    let app = world.app("solo", &[("web.yaml", WEB)], |spec| spec["syncPolicy"]["automated"] = json!({}));
    let session = world.session();
    let plan = |hard| block_on(refresh::plan(&session, &app.read(), hard));
    app.set_memory("512Mi");
    assert!(plan(true).unwrap().warnings[0].contains("512Mi"));
    block_on(executor::apply(&session, &plan(false).unwrap())).unwrap();
    world.repo.commit(&[(app.file("new.yaml"), config("new", "1", &[]))]);
    assert!(plan(false).unwrap_err().to_string().contains("would start an auto-sync"));
    world.on(&app, "sync --resource ConfigMap/new --yes").refused().says("would start an auto-sync");
    assert_eq!(app.memory(), "512Mi");
}
