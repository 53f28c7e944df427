//! "Held" is said only once nothing that Argo CD began earlier can undo the pause or a fix.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{App, Background, Object, Snapshot, Terminal, WEB, Webhook, World, stays, until, until_eq};

const HOLD: &str = "hold --for 30m --reason OOMKilled --yes";

fn config_map(value: &str) -> String {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "slow"}, "data": {"v": value}}).to_string()
}

/// Ends the stall only once `hold` has shown that it waits, and then checks that a fix stays.
fn held_only_after(world: &World, app: &App, mut hold: Background, end_stall: impl FnOnce()) {
    hold.wait_for("waiting for");
    stays("hold waits", 1, || hold.is_running());
    assert_eq!(world.status(app)["control"], "uncertain");
    let ended = Timestamp::now();
    end_stall();
    assert_eq!(hold.wait_exit(), Some(0), "{}", hold.output());
    let since: Timestamp = world.status(app)["hold"]["since"].as_str().unwrap().parse().unwrap();
    assert!(since.as_second() >= ended.as_second(), "its time ran from {since}, before the answer at {ended}");
    app.set_memory("512Mi");
    app.refresh();
    stays("the fix is live", 2, || app.memory() == "512Mi");
    app.assert_held_with_fix();
}

/// With an annotation of its own, which a refresh's end does not erase.
fn annotated(world: &World) -> App {
    let app = world.solo();
    app.object.patch(json!({"metadata": {"annotations": {"team": "shop"}}}));
    app
}

#[test]
fn hold_waits_for_a_comparison_that_is_stalled_on_git() {
    let (world, git) = World::behind_a_gate();
    let app = annotated(&world);
    git.shut();
    app.poke();
    git.wait_for_a_caller();
    held_only_after(&world, &app, world.start(&app, HOLD), || git.open());
}

#[test]
fn a_stalled_refresh_that_would_erase_the_record_is_waited_out_before_the_pause() {
    let (world, git) = World::behind_a_gate();
    let app = world.solo();
    git.shut();
    app.poke();
    git.wait_for_a_caller();
    world.try_hold(&app, "--wait 1s --yes").refused().says("left nothing behind");
    let mut hold = world.start(&app, HOLD);
    hold.wait_for("would erase");
    git.open();
    assert_eq!(hold.wait_exit(), Some(0));
    assert_eq!(world.status(&app)["control"], "held");
}

/// The child of a set with a Git generator.
fn generated(world: &World) -> App {
    let app = world.shape("set-a");
    let directories = json!({"repoURL": world.repo.url, "revision": "main", "directories": [{"path": "apps/*"}]});
    let template = app.owners[0].at("/spec/template").to_string().replace("{{app}}", "{{path.basename}}");
    let template: Value = serde_json::from_str(&template).unwrap();
    app.owners[0].patch(json!({"spec": {"generators": [{"git": directories}], "template": template}}));
    app.owners[0].refresh();
    app
}

#[test]
fn hold_waits_for_a_stalled_generator_and_puts_back_what_that_wipes() {
    let (world, git) = World::behind_a_gate();
    let app = generated(&world);
    git.shut();
    git.stall(&app.owners[0]);
    held_only_after(&world, &app, world.start(&app, HOLD), || git.open());
}

#[test]
fn the_warden_puts_back_an_uncertain_hold_that_a_stalled_generator_wipes() {
    let (world, git) = World::behind_a_gate();
    let (app, hook) = (generated(&world), Webhook::start());
    world.notify(&hook);
    git.shut();
    git.stall(&app.owners[0]);
    assert_eq!(world.start(&app, &format!("{HOLD} --wait 3s")).wait_exit(), Some(1));
    git.open();
    hook.wait_for("is held until");
    app.set_memory("512Mi");
    app.assert_fix_survives();
}

#[test]
fn a_hold_succeeds_under_a_generator_that_has_been_failing() {
    let world = World::new();
    let app = generated(&world);
    let (before, set) = (Snapshot::of(&[&app]), &app.owners[0]);
    world.repo.while_down(|| {
        set.poke();
        until("the set has failed", || set.at("/status/conditions").to_string().contains("error generating"));
        world.try_hold(&app, "--yes").ok().never_says("does not cover");
        app.set_memory("512Mi");
    });
    set.patch(json!({"metadata": {"annotations": {"argocd.argoproj.io/application-set-refresh": "now"}}}));
    app.assert_fix_survives();
    world.on(&app, "release --discard --yes").ok();
    before.assert_restored();
}

#[test]
fn past_its_bound_a_hold_stays_paused_and_uncertain_until_the_answer() {
    let (world, git) = World::behind_a_gate();
    let app = world.team_app("late");
    git.shut();
    world.try_hold(&app, "--wait 1s --yes").refused().says("NOT SAFE").never_says("is held").never_says("make the fix");
    assert!(app.has_hold() && !app.syncs_automatically());
    world.on(&app, "status").ok().says("UNCERTAIN").says("NOT SAFE").never_says("held by").never_says("It will stay");
    let list = format!("-n {}", app.object.namespace);
    world.synchold(&format!("list {list}")).ok().says("UNCERTAIN");
    let terminal = Terminal::start(&world.command(&list));
    terminal.wait_for("1 UNCERTAIN");
    git.open();
    terminal.wait_for("1 held");
    assert_eq!(world.status(&app)["control"], "held");
    world.try_hold(&app, "--yes").ok().says("is held until");
    assert_eq!(world.status(&app)["hold"]["waiting"], Value::Null);
}

#[test]
fn the_warden_completes_a_hold_that_was_answered_late_and_its_time_runs_from_then() {
    let (world, git) = World::behind_a_gate();
    let (app, hook) = (world.solo(), Webhook::start());
    world.notify(&hook);
    git.shut();
    let line = "hold --for 4s --reason late --mode reconcile --wait 1s --yes";
    assert_eq!(world.start(&app, line).wait_exit(), Some(1));
    stays("it does not expire meanwhile", 5, || app.has_hold() && !app.skips_reconcile());
    git.open();
    assert!(hook.wait_for("is held until")["summary"].as_str().unwrap().contains("s left"));
    assert!(app.skips_reconcile());
    hook.wait_for("expired clean");
}

#[test]
fn a_holds_time_does_not_run_while_its_plan_is_being_read() {
    let world = World::new();
    let app = world.solo();
    let mut terminal = Terminal::start(&world.command(&format!("hold {app} --for 1h --reason slow")));
    terminal.wait_for("Go ahead");
    stays("nothing is held", 2, || !app.has_hold());
    let confirmed = Timestamp::now().as_second();
    terminal.send("y\r");
    assert!(terminal.wait_exit().success());
    let expires: Timestamp = world.status(&app)["hold"]["expires"].as_str().unwrap().parse().unwrap();
    assert!(expires.as_second() >= confirmed + 3600);
}

#[test]
fn hold_waits_until_a_terminating_sync_has_stopped_applying() {
    let world = World::new();
    let app = world.app("slow", &[("web.yaml", WEB), ("slow.json", &config_map("1"))], |_| ());
    let webhook = world.hang_config_maps(app.name());
    world.repo.commit(&[(app.file("slow.json"), config_map("2"))]);
    app.poke();
    webhook.wait_for_a_caller();
    held_only_after(&world, &app, world.start(&app, HOLD), || webhook.open());
}

/// A parent whose sync has read its children, and hangs before it applies them. The closure lets it go on.
fn hang_parent(world: &World, parent: &App, value: &str) -> impl FnOnce() + use<> {
    let webhook = world.hang_config_maps(parent.name());
    world.repo.commit(&[(parent.file("slow.json"), config_map(value))]);
    parent.poke();
    webhook.wait_for_a_caller();
    move || webhook.open()
}

#[test]
fn hold_waits_for_the_step_that_a_parents_sync_is_in() {
    let world = World::new();
    let parent = world.app("parent", &[("slow.json", &config_map("1"))], |_| ());
    let child = world.child_of(&parent, "child", |_| ());
    let go_on = hang_parent(&world, &parent, "2");
    held_only_after(&world, &child, world.start(&child, HOLD), go_on);
}

#[test]
fn release_waits_for_the_step_that_a_parents_sync_is_in() {
    let world = World::new();
    let parent = world.app("parent", &[("slow.json", &config_map("1"))], |_| ());
    let child = world.child_of(&parent, "child", |_| ());
    let before = Snapshot::of(&[&child]);
    world.hold(&child);
    let go_on = hang_parent(&world, &parent, "2");
    world.on(&child, "release --wait 2s --yes").refused().says("the hold is still on");
    assert!(child.has_hold());
    let mut release = world.start(&child, "release --yes");
    release.wait_for("waiting for");
    go_on();
    assert_eq!(release.wait_exit(), Some(0));
    parent.object.wait_settled();
    before.assert_restored();
}

#[test]
fn hold_does_not_wait_for_a_parent_that_rests_between_retries() {
    let world = World::new();
    let parent = world.solo();
    let child = world.child_of(&parent, "child", |_| ());
    parent.object.patch(
        json!({"spec": {"syncPolicy": {"retry": {"limit": 5, "backoff": {"duration": "10m", "maxDuration": "1h"}}}}}),
    );
    let homeless = Object::new("ConfigMap", &world.name("missing"), "homeless").manifest(json!({}));
    world.repo.commit(&[(parent.file("homeless.json"), homeless.to_string())]);
    parent.refresh();
    until_eq("the retries", || parent.object.at("/status/operationState/retryCount"), 1);
    world.try_hold(&child, "--wait 30s --yes").ok();
    world.on(&child, "release --wait 30s --yes").ok();
}

#[test]
fn hold_ends_a_sync_that_a_deny_window_blocks() {
    let world = World::new();
    let project = world.project();
    let app = world.app("solo", &[("web.yaml", WEB)], |spec| spec["project"] = json!(project.name));
    world.start_waiting_sync(&app);
    let always = json!({"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["*"]});
    project.patch(json!({"spec": {"syncWindows": [always]}}));
    world.hold_and_fix(&app);
    assert_eq!(app.object.at("/operation"), Value::Null);
    project.patch(json!({"spec": {"syncWindows": null}}));
    app.open_gate();
    app.refresh();
    stays("the fix is live", 1, || app.memory() == "512Mi");
}

#[test]
fn sync_and_finish_wait_for_a_short_automatic_sync() {
    for line in ["sync --yes", "finish --yes"] {
        let world = World::new();
        let app = world.solo();
        world.start_waiting_sync(&app);
        let mut command = world.start(&app, line);
        command.wait_for("waiting for the end of the running sync");
        app.open_gate();
        assert_eq!(command.wait_exit(), Some(0), "{}", command.output());
    }
}

#[test]
fn a_frozen_argo_cd_api_costs_a_command_seconds_once() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    let server = Webhook::dead().url.replace("http://", "").replace("/hook-secret-path", "");
    let mut finish = world.command(&format!("finish {app} --yes"));
    finish.envs([("ARGOCD_SERVER", &*server), ("ARGOCD_AUTH_TOKEN", "any"), ("ARGOCD_OPTS", "--plaintext")]);
    // The deadline of the wait is below one of the API's own timeouts.
    assert_eq!(Background::start(&mut finish).wait_exit(), Some(0));
    assert!(world.repo.read(&app.file("web.yaml")).contains("512Mi"));
}

/// From 3.0 to 3.4.3 a guarded parent applies its children's status as it was when its sync began.
#[test]
fn a_sibling_whose_status_a_guarded_parent_wrote_back_goes_on_healing() {
    let world = World::new();
    let options = |spec: &mut Value| spec["syncPolicy"]["syncOptions"] = json!(["ServerSideApply=true"]);
    let parent = world.app("parent", &[("slow.json", &config_map("1"))], options);
    let [child, sibling] = ["child", "sibling"].map(|name| world.child_of(&parent, name, |_| ()));
    world.hold_and_fix(&child);
    let phase = || sibling.object.at("/status/operationState/phase");
    world.start_waiting_sync(&sibling);
    let go_on = hang_parent(&world, &parent, "2");
    sibling.open_gate();
    sibling.object.wait_deployed();
    go_on();
    parent.object.wait_settled();
    let left = if crate::support::lab().has_enabled { "Running" } else { "Succeeded" };
    assert_eq!((phase(), sibling.object.at("/operation")), (json!(left), Value::Null));

    let _warden = Background::start(&mut world.command(&format!("warden --app {child}")));
    until("the phantom is gone", || phase() != "Running");
    sibling.assert_self_heals();
    child.assert_fix_survives();
}
