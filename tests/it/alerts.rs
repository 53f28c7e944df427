//! Alerts, in the warden and the TUI: reverts, drift, foreign pauses and broken holds.

use serde_json::json;

use crate::support::{
    App, Background, Snapshot, Terminal, WEB, Webhook, World, lab, stays, the_lease, until, until_eq,
};

/// A warden for the Application's own namespace, and its metrics' URL.
fn watch(world: &World, app: &App, hook: &Webhook) -> (Background, String) {
    let mut command = world.command(&format!("warden -n {} --metrics 127.0.0.1:0", app.object.namespace));
    let warden = Background::start(command.env("SYNCHOLD_WEBHOOK", &hook.url).env("SYNCHOLD_DRIFT_AFTER", "3s"));
    let metrics = warden.wait_for("metrics on ");
    until("the warden is watching", || lab().fetch(&metrics).contains("synchold_warden_connected 1"));
    (warden, metrics)
}

fn wait_for_metric(metrics: &str, app: &App, kind: &str) {
    until(&format!("the metrics show {kind}"), || {
        lab().fetch(metrics).contains(&format!("app=\"{}\",kind=\"{kind}\"}} 1", app.name()))
    });
}

#[test]
fn the_warden_tells_of_reverts_foreign_pauses_drift_and_broken_holds() {
    let _turn = the_lease();
    let world = World::new();
    let (app, hook) = (world.team_app("busy"), Webhook::start());
    let (_warden, metrics) = watch(&world, &app, &hook);

    app.assert_self_heals();
    assert!(hook.wait_for("1 time,")["details"].to_string().contains("256Mi -> 99Mi"));
    app.object.wait_settled();
    app.assert_self_heals();
    hook.wait_for("2 times");
    wait_for_metric(&metrics, &app, "reverted");
    app.object.wait_settled();

    app.object.patch(json!({"spec": {"syncPolicy": {"automated": {"selfHeal": false}}}}));
    hook.wait_for("self-heal was turned off");
    wait_for_metric(&metrics, &app, "foreign-pause");
    app.set_memory("512Mi");
    hook.wait_for("OutOfSync for at least");
    wait_for_metric(&metrics, &app, "drifting");

    world.try_hold(&app, "--yes").ok().says("takes over a pause");
    until("the warden sees the hold", || lab().fetch(&metrics).contains("synchold_hold_expiry_timestamp_seconds{"));
    stays("the hold is not broken", 2, || hook.with("BROKEN").is_empty());
    app.object.sync();
    until_eq("the memory limit after a manual sync", || app.memory(), "256Mi");
    assert!(hook.wait_for("LOST")["command"].as_str().unwrap().ends_with("--reapply"));
    wait_for_metric(&metrics, &app, "broken");
    until("the journal has the edits", || {
        world.on(&app, "extend --for 5m --reason again --reapply --dry-run").stdout.contains("512Mi")
    });
    world.on(&app, "extend --for 5m --reason again --reapply --yes").ok();
    app.assert_held_with_fix();
    assert_eq!(world.status(&app)["control"], "held");
    world.on(&app, "finish --yes").ok();
    assert_eq!(app.object.at("/spec/syncPolicy/automated"), json!({"prune": true, "selfHeal": true}));
}

#[test]
fn a_revert_that_nothing_watched_is_recovered_from_the_replica_sets() {
    let world = World::new();
    let app = world.solo();
    world.try_hold(&app, "--reapply --yes").refused();
    // An edit that is reverted before the Deployment controller has seen it leaves no ReplicaSet.
    let self_heal = |on: bool| {
        app.object.patch(json!({"spec": {"syncPolicy": {"automated": {"selfHeal": on}}}}));
        app.refresh();
    };
    self_heal(false);
    app.set_memory("512Mi");
    until_eq("the revision", || app.web().annotation("deployment.kubernetes.io/revision"), "2");
    self_heal(true);
    until_eq("the memory limit after self-heal", || app.memory(), "256Mi");
    app.object.wait_settled();
    until("status shows the revert", || world.on(&app, "status").stdout.contains("256Mi -> 512Mi"));
    world.try_hold(&app, "--reapply --yes").ok();
    app.refresh();
    app.assert_held_with_fix();
}

#[test]
fn the_tui_shows_a_revert_and_holds_and_applies_it_again() {
    let world = World::new();
    let app = world.team_app("fight");
    let terminal = Terminal::start(&world.command(&format!("-n {}", app.object.namespace)));
    terminal.wait_for("auto+heal");
    app.set_memory("512Mi");
    terminal.wait_for("REVERTED x1");
    terminal.wait_for("Press a");
    // A revert is shown as soon as Argo CD announces it, which is before it is made.
    until_eq("the memory limit after self-heal", || app.memory(), "256Mi");
    app.object.wait_settled();
    terminal.send("aweb is OOMKilled\r");
    terminal.wait_for("Type yes");
    terminal.send("yes\r");
    terminal.wait_for("Done: ");
    app.assert_held_with_fix();
}

#[test]
fn hold_takes_over_a_foreign_pause_and_asks_what_to_restore_only_if_it_must() {
    let world = World::new();
    let [removed, skipped] = world.shapes(["removed", "skipped"]);
    let before = Snapshot::of(&[&removed, &skipped]);
    skipped.object.patch(json!({"metadata": {"annotations": {"argocd.argoproj.io/skip-reconcile": "true"}}}));
    removed.object.patch(json!({"spec": {"syncPolicy": {"automated": null}}}));
    // One watch brings Argo CD all Applications in order, so after this it knows not to heal the other.
    removed.refresh();
    skipped.set_memory("512Mi");
    world.synchold("list --held").ok().says(removed.name()).says(skipped.name()).says("FOREIGN PAUSE");
    world.on(&removed, "gate").exits(1).says("auto-sync was turned off");

    world.try_hold(&removed, "--yes").refused().says("--restore");
    let both = world.try_hold(&removed, &format!("{skipped} --restore manual --dry-run")).ok();
    both.says("turned off). Release will make it manual").says("was set). Release will make it auto+heal+prune");
    let mut terminal = Terminal::start(&world.command(&format!("hold {removed} --for 5m --reason inherited")));
    terminal.wait_for("What should release bring back");
    terminal.send("auto+heal+prune\r");
    terminal.wait_for("Go ahead");
    terminal.send("y\r");
    assert!(terminal.wait_exit().success());
    world.on(&removed, "release --yes").ok();

    world.hold(&skipped);
    skipped.assert_held_with_fix();
    assert!(skipped.skips_reconcile());
    world.on(&skipped, "finish --yes").ok();
    before.assert_restored();
}

#[test]
fn an_application_that_is_manual_by_design_is_no_alert() {
    let world = World::new();
    let manual = world.app("manual", &[("web.yaml", WEB)], |spec| spec["syncPolicy"] = json!({}));
    let changed = world.app("changed", &[("web.yaml", WEB)], |_| ());
    changed
        .object
        .patch(json!({"metadata": {"annotations": {"synchold.dev/by-design": "true"}}, "spec": {"syncPolicy": null}}));
    world.synchold(&format!("gate {manual} {changed}")).ok();
    world.synchold(&format!("warden --once --app {manual} --app {changed}")).ok().never_says("paused");
}
