//! Expiry and reminders: a hold cannot be forgotten, and its end never destroys the fix.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{App, Background, Object, Snapshot, Webhook, World, lab, stays, the_lease, until, until_eq};

fn hold_briefly(world: &World, app: &App, flags: &str) {
    world.on(app, &format!("hold --for 1s --reason 'web is OOMKilled' --yes {flags}")).ok();
}

fn wait_overdue(world: &World, app: &App) {
    until("the hold is overdue", || world.status(app)["control"] == "overdue");
}

fn warden(world: &World, app: &App, hook: &Webhook) -> Command {
    let mut command = world.command(&format!("warden --app {app}"));
    command.env("SYNCHOLD_WEBHOOK", &hook.url);
    command
}

#[test]
fn hold_starts_a_warden_that_releases_a_clean_hold_and_then_ends() {
    let world = World::new();
    let app = world.shape("deep-a");
    let before = Snapshot::of(&[&app]);
    let mut hold = world.command(&format!("hold {app} --for 2s --reason forgotten --mode reconcile --yes"));
    let said =
        crate::support::Run::of(hold.env_remove("SYNCHOLD_NO_WARDEN")).ok().says("on this machine keeps time").stdout;
    let process = said.split_once("(process ").unwrap().1.split_once(')').unwrap().0;
    before.assert_restored();
    until("the warden has ended", || {
        std::fs::read_to_string(format!("/proc/{process}/stat")).map_or(true, |stat| stat.contains(") Z "))
    });
    world.on(&app, "report").ok().says("expired clean");
    app.assert_self_heals();
}

#[test]
fn a_dirty_hold_stays_and_is_reminded_of_before_at_and_after_expiry() {
    let world = World::new();
    let (app, hook, slack) = (world.solo(), Webhook::start(), Webhook::start());
    world.on(&app, "hold --for 30m --reason 'OOM <!channel>' --ticket INC-7 --yes").ok();
    app.set_memory("512Mi");
    let mut warden = Background::start(
        warden(&world, &app, &hook).env("SYNCHOLD_SLACK_WEBHOOK", &slack.url).env("SYNCHOLD_REMIND_EVERY", "1s"),
    );
    // The warning is due five minutes before the end.
    app.expire_in(5 * 60 + 2);
    hook.wait_for("expires in");
    app.expire_in(2);
    let overdue = hook.wait_for("OVERDUE");
    assert_eq!((&overdue["hold"]["owner"], &overdue["hold"]["ticket"]), (&json!("admin"), &json!("INC-7")));
    assert_eq!(overdue["command"], format!("synchold finish {app}"));
    assert!(overdue["details"].to_string().contains("256Mi -> 512Mi"), "{overdue}");
    let text = slack.wait_for("ESCALATE")["text"].to_string();
    assert!(text.contains("OOM &lt;!channel&gt;") && text.contains("512Mi"), "{text}");
    until("there is an Event", || app.events("SyncholdOverdue").iter().any(|message| message.contains("512Mi")));
    app.assert_held_with_fix();

    // Once the fix is in Git, nothing is left to protect.
    world.on(&app, "capture --yes").ok();
    world.on(&app, "sync --yes").ok();
    hook.wait_for("expired clean");
    warden.wait_exit();
    assert!(!app.has_hold() && app.memory() == "512Mi");
    assert!(!warden.output().contains("hook-secret-path"));
}

#[test]
fn expiry_releases_nothing_that_is_dirty_unknown_or_would_deploy() {
    let world = World::new();
    let [added, ahead, remind, unknown] = world.shapes(["added", "ahead", "remind", "unknown"]);
    for app in [&added, &ahead, &unknown] {
        hold_briefly(&world, app, "");
    }
    hold_briefly(&world, &remind, "--on-expiry remind");
    added.set_env("SHED_LOAD", "true");
    // As after a rollback: the cluster has the good image, and Git the bad one.
    world.repo.replace(&ahead.file("web.yaml"), "1.4.0", "1.5.0-bad");
    world.repo.commit(&[(unknown.file("web.yaml"), "apiVersion: apps/v1\nkind: Deployment\nmetadata: [")]);
    wait_overdue(&world, &remind);
    let run = world.synchold(&format!("warden --once --app {added} --app {ahead} --app {remind} --app {unknown}")).ok();
    run.says("SHED_LOAD").says("would change").says("ComparisonError").says("nothing is uncommitted");
    assert!([&added, &ahead, &remind, &unknown].iter().all(|app| app.has_hold()));
    assert_eq!(ahead.image(), "registry.example/web:1.4.0");
}

#[test]
fn a_dead_webhook_delays_nothing_and_a_restart_neither_repeats_nor_loses() {
    let world = World::new();
    let ([dirty, clean], dead, hook) = (world.shapes(["dirty", "clean"]), Webhook::dead(), Webhook::start());
    hold_briefly(&world, &dirty, "");
    dirty.set_memory("512Mi");
    wait_overdue(&world, &dirty);
    world.on(&clean, "hold --for 3s --reason forgotten --yes").ok();
    let flags = ["--app", clean.name(), "--metrics", "127.0.0.1:0"];
    let start = |hook| Background::start(warden(&world, &dirty, hook).args(flags));
    let mut first = start(&dead);
    first.wait_for("expired clean");
    let overdue = format!("The hold on {dirty} is OVERDUE");
    first.wait_for(&overdue);
    until("there is an Event", || !dirty.events("SyncholdOverdue").is_empty());
    first.kill();

    let second = start(&hook);
    hook.wait_for(&overdue);
    let metrics = second.wait_for("metrics on ");
    until("the warden has noted the delivery", || lab().fetch(&metrics).contains("synchold_webhook_backlog 0"));
    stays("it is delivered once", 2, || hook.with(&overdue).len() == 1);
    drop(second);
    let third = start(&hook);
    stays("it is not said again", 3, || hook.with(&overdue).len() == 1 && !third.output().contains("OVERDUE"));
    assert_eq!(dirty.events("SyncholdOverdue").len(), 1);
}

#[test]
fn any_later_command_and_the_desktop_remind() {
    let world = World::new();
    let app = world.team_app("late");
    hold_briefly(&world, &app, "");
    app.set_memory("512Mi");
    wait_overdue(&world, &app);
    // A command does not wait for a slow cluster to remind.
    until("a list reminds", || {
        let said = world.synchold(&format!("list -n {}", app.object.namespace)).ok().stderr;
        ["reminder: ", "admin", "web is OOMKilled", "512Mi", "synchold finish"].iter().all(|part| said.contains(part))
    });

    let address = format!("unix:path={}", world.home.path("bus").display());
    let bus = Background::start(world.home.command("dbus-daemon").args([
        "--session",
        "--nofork",
        "--print-address",
        "--address",
        &address,
    ]));
    bus.wait_for("unix:path=");
    let monitor = Background::start(world.home.command("dbus-monitor").args(["--address", &address]));
    monitor.wait_for("NameLost");
    crate::support::Run::of(
        world.command(&format!("warden --once --app {app}")).env("DBUS_SESSION_BUS_ADDRESS", &address),
    )
    .ok();
    monitor.wait_for("member=Notify");
    monitor.wait_for("is OVERDUE");
    monitor.wait_for("512Mi");
}

#[test]
fn of_two_replicas_one_leads_and_the_other_takes_over() {
    let _turn = the_lease();
    let world = World::new();
    let (app, hook) = (world.team_app("pair"), Webhook::start());
    let start = || {
        Background::start(
            world.command(&format!("warden -n {}", app.object.namespace)).env("SYNCHOLD_WEBHOOK", &hook.url),
        )
    };
    let mut leader = start();
    let name = leader.wait_for("leading as ");
    let standby = start();
    standby.wait_for("standing by");
    world.on(&app, "hold --for 30m --reason paired --yes").ok().says(&format!("in the cluster ({name}) keeps time"));
    app.set_memory("512Mi");
    app.expire_in(1);
    hook.wait_for("OVERDUE");
    stays("only the leader speaks", 1, || !standby.output().contains("OVERDUE"));
    // A notice whose delivery the leader has not noted yet is rightly sent again.
    let memory = || Object::new("ConfigMap", "argocd", "synchold-warden").at("/data/memory.json");
    let outbox = || serde_json::from_str::<Value>(memory().as_str().unwrap_or("{}")).unwrap()["outbox"].take();
    until_eq("the leader's outbox", outbox, json!([]));

    leader.kill();
    standby.wait_for("leading as ");
    app.set_memory("256Mi");
    hook.wait_for("expired clean");
    assert_eq!(hook.with("OVERDUE").len(), 1);
}

#[test]
fn the_guards_of_a_deleted_application_are_swept() {
    let world = World::new();
    let ([gone, kept], hook) = (world.shapes(["set-a", "set-b"]), Webhook::start());
    world.hold(&gone);
    let mut warden = Background::start(warden(&world, &gone, &hook).args(["--metrics", "127.0.0.1:0"]));
    let metrics = warden.wait_for("metrics on ");
    until("the warden sees the hold", || lab().fetch(&metrics).contains(gone.name()));
    let set = &kept.owners[0];
    set.patch(json!({"spec": {"generators": [{"list": {"elements": [{"app": kept.name()}]}}]}}));
    hook.wait_for("DELETED");
    warden.wait_exit();
    assert!(set.annotation("synchold.dev/guards").is_null() && set.at("/spec/ignoreApplicationDifferences").is_null());
}

#[test]
fn a_failed_delivery_is_logged_without_the_webhooks_url() {
    let (world, dead) = (World::new(), crate::support::Server::hanging_up());
    let app = world.solo();
    hold_briefly(&world, &app, "--on-expiry remind");
    wait_overdue(&world, &app);
    let mut warden = world.command(&format!("warden --once --app {app}"));
    warden.env("SYNCHOLD_WEBHOOK", format!("http://{}/hook-secret-path", dead.address));
    crate::support::Run::of(&mut warden).ok().says("webhook failed").never_says("hook-secret-path");
}
