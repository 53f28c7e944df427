//! No pause goes unwatched: not after a signal, a full disk or a lost connection, and not for a neighbour's sake.

use serde_json::json;

use crate::support::{Background, Mood, Object, Run, Snapshot, Terminal, Unsteady, Webhook, World, until, until_eq};

const HOLD: &str = "hold --for 30m --reason OOMKilled --yes";

#[test]
fn a_signal_while_hold_waits_takes_it_all_back_and_is_in_the_journal() {
    let (world, git) = World::behind_a_gate();
    let app = world.shape("deep-a");
    let before = Snapshot::of(&[&app]);
    for signal in ["INT", "TERM", "HUP"] {
        git.shut();
        let mut hold = world.start(&app, HOLD);
        hold.wait_for("waiting for");
        hold.signal(signal);
        assert_eq!(hold.wait_exit(), Some(2));
        assert!(hold.output().contains("left nothing behind") && !app.has_hold(), "{}", hold.output());
        git.open();
        before.assert_restored();
    }
    World::new().on(&app, "report").ok().says("stopped: interrupted").says("OOMKilled");
    until("the wardens have ended", || world.local_wardens().is_empty());
}

#[test]
fn a_hangup_of_the_tui_while_hold_waits_takes_it_back() {
    let (world, git) = World::behind_a_gate();
    let app = world.solo();
    let before = Snapshot::of(&[&app]);
    let mut terminal = Terminal::start(&world.command(app.name()));
    terminal.wait_for("auto+heal");
    terminal.send("hOOMKilled\r");
    terminal.wait_for("Type yes");
    git.shut();
    terminal.send("yes\r");
    terminal.wait_for("waiting for");
    terminal.signal("HUP");
    terminal.wait_exit();
    git.open();
    before.assert_restored();
}

#[test]
fn a_hold_that_is_killed_is_journaled_and_its_warden_completes_and_releases_it() {
    let (world, git) = World::behind_a_gate();
    let app = world.shape("set-a");
    let before = Snapshot::of(&[&app]);
    git.shut();
    let mut hold = world.start(&app, "hold --for 2s --reason killed --yes");
    hold.wait_for("waiting for");
    hold.kill();
    World::new().on(&app, "report").ok().says("began to guard").says("began to pause").says("killed");
    git.open();
    before.assert_restored();
    until("the journal has the end", || world.on(&app, "report").stdout.contains("expired clean"));
}

#[test]
fn a_finish_that_is_cut_off_in_its_sync_has_journaled_the_push() {
    for signal in ["HUP", "KILL"] {
        let world = World::new();
        let app = world.solo();
        world.hold_and_fix(&app);
        let gate = "{apiVersion: v1, kind: Service, metadata: {name: gate, annotations: {argocd.argoproj.io/sync-wave: '-1'}}, spec: {type: LoadBalancer, ports: [{port: 80}]}}";
        world.repo.commit(&[(app.file("gate.yaml"), gate)]);
        let mut finish = world.start(&app, "finish --yes");
        finish.wait_for("waiting for healthy state");
        finish.signal(signal);
        finish.wait_exit();
        app.open_gate();
        app.object.wait_idle();
        world.on(&app, "finish --yes").ok();
        world.on(&app, "report").ok().says("to main").says("256Mi -> 512Mi");
    }
}

#[test]
fn with_no_writable_state_a_warden_still_keeps_time_and_says_that_it_cannot_save() {
    let world = World::new();
    let (app, hook) = (world.solo(), Webhook::start());
    world.notify(&hook);
    world.home.write(".local/state", "a file");
    let mut hold = world.start(&app, "hold --for 2s --reason full --on-expiry remind --yes");
    assert_eq!(hold.wait_exit(), Some(0));
    assert!(hold.output().contains("on this machine keeps time"));
    hook.wait_for("OVERDUE");
    hook.wait_for("cannot save its memory");
}

#[test]
fn a_warden_that_is_cut_off_at_once_still_reminds_and_says_so() {
    let (world, vpn, hook) = (World::new(), Unsteady::new(), Webhook::start());
    let app = world.solo();
    vpn.person.notify(&hook);
    assert_eq!(vpn.person.start(&app, "hold --for 5s --reason OOMKilled --yes").wait_exit(), Some(0));
    vpn.turn(Mood::Down);
    assert!(hook.wait_for("OVERDUE")["details"].to_string().contains("cut off"));
    hook.wait_for("CUT OFF");
    assert!(app.has_hold());
    vpn.turn(Mood::Well);
    hook.wait_for("expired clean");
}

#[test]
fn a_leader_that_cannot_renew_its_lease_goes_on_reminding() {
    let _turn = crate::support::the_lease();
    let (world, vpn, hook) = (World::new(), Unsteady::new(), Webhook::start());
    let app = world.team_app("led");
    vpn.person.notify(&hook);
    world.on(&app, "hold --for 1h --reason OOMKilled --yes").ok();
    app.expire_in(16);
    let warden = Background::start(
        &mut vpn.person.command(&format!("warden -n {} --metrics 127.0.0.1:0", app.object.namespace)),
    );
    let metrics = warden.wait_for("metrics on ");
    until("the warden sees the hold", || crate::support::lab().fetch(&metrics).contains(app.name()));
    vpn.turn(Mood::Down);
    assert!(hook.wait_for("OVERDUE")["details"].to_string().contains("cut off"));
    vpn.turn(Mood::Well);
    hook.wait_for("expired clean");
}

#[test]
fn a_warden_delivers_its_outbox_before_it_exits() {
    let world = World::new();
    let (app, hook) = (world.solo(), Webhook::failing(2));
    world.notify(&hook);
    world.on(&app, "hold --for 1s --reason forgotten --yes").ok();
    Run::of(&mut world.command(&format!("warden --app {app}"))).ok().says("webhook failed");
    assert_eq!(hook.with("expired clean").len(), 1);
}

#[test]
fn an_unreadable_application_is_unknown_and_stops_nothing() {
    let world = World::new();
    let app = world.team_app("mine");
    let (namespace, other) =
        (&app.object.namespace, Object::new("Application", &app.object.namespace, &world.name("deep")));
    let mut spec = app.object.at("/spec");
    spec["source"]["path"] = json!("none");
    spec["syncPolicy"] = json!({});
    spec["source"]["helm"] = json!({"valuesObject": "DEEP"});
    let deep = format!("{}1{}", "{\"a\":".repeat(130), "}".repeat(130));
    world.home.write("deep.json", &other.manifest(json!({"spec": spec})).to_string().replace("\"DEEP\"", &deep));
    world.on(&app, "hold --for 1s --reason forgotten --yes").ok();
    let terminal = Terminal::start(&world.command(&format!("-n {namespace}")));
    terminal.wait_for("OVERDUE");
    world.kubectl("create -f deep.json");
    terminal.wait_for(&other.name);

    world.synchold(&format!("list -o wide -n {namespace}")).ok().says("cannot be read").says(app.name());
    world.synchold(&format!("gate -n {namespace}")).exits(1).says("unknown: the Application cannot be read");
    world.synchold(&format!("warden --once -n {namespace}")).ok().says("expired clean");
    world.hold_and_fix(&app);
    world.on(&app, "finish --yes").ok().says(&format!("{} is unknown", other.name));
    terminal.wait_for("0 held");
    world.kubectl("delete -f deep.json");
}

#[test]
fn nothing_says_that_nothing_is_paused_while_a_foreign_pause_or_a_guard_remains() {
    let world = World::new();
    let [root, kid, solo] = world.shapes(["root", "kid-a", "solo"]);
    solo.object.patch(json!({"spec": {"syncPolicy": {"automated": null}}}));
    world.on(&solo, "verify").exits(1).says("FAIL    nothing left paused: auto-sync was turned off");
    world.on(&solo, "release --yes").ok().says("without synchold");
    world.hold(&kid);
    world.on(&root, "gate").exits(1).says(&format!("guards a hold on {kid}"));
    root.object.wait_settled();
    world.on(&root, "verify").says("still guards a hold");

    let other = World::new();
    let child = other.shape("set-a");
    other.hold(&child);
    child.owners[0].patch(json!({"metadata": {"annotations": {"synchold.dev/guards": null}}}));
    other.on(&child, "release --yes").ok();
    until_eq("the policy", || child.syncs_automatically(), true);
    other.on(&child, "verify").exits(1).says("no record of them");
    other.on(&child, "gate").exits(1).says("no record of them");
}
