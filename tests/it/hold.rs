//! Starting and extending a hold, and the brakes on every write.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::support::{App, Snapshot, World, until, until_eq};

fn expiry(app: &App) -> Timestamp {
    app.object.annotation("synchold.dev/expires").as_str().unwrap().parse().unwrap()
}

#[test]
fn a_hold_records_who_why_and_until_when() {
    let world = World::new();
    let app = world.solo();
    world.try_hold(&app, "--ticket INC-42 --yes").ok();
    let hold = &world.status(&app)["hold"];
    let facts = json!([hold["owner"], hold["reason"], hold["ticket"], hold["mode"]]);
    assert_eq!(facts, json!(["admin", "web is OOMKilled", "INC-42", "sync"]));
    let time = |field: &str| hold[field].as_str().unwrap().parse::<Timestamp>().unwrap();
    assert_eq!(time("expires").duration_since(time("since")), SignedDuration::from_mins(30));
    assert_eq!(time("expires"), expiry(&app));
}

#[test]
fn several_applications_are_held_and_released_at_once() {
    let world = World::new();
    let [a, b] = world.shapes(["set-a", "set-b"]);
    let before = Snapshot::of(&[&a, &b]);
    world.synchold(&format!("hold {a} {b} --for 1h30m --reason OOMKilled --yes")).ok();
    assert!(a.has_hold() && b.has_hold());
    world.synchold(&format!("release {a} {b} --yes")).ok();
    before.assert_restored();
}

#[test]
fn extend_moves_the_expiry_and_the_release_is_still_exact() {
    let world = World::new();
    let app = world.shape("kid-b");
    let before = Snapshot::of(&[&app]);
    world.hold(&app);
    let first = expiry(&app);
    world.on(&app, "extend --for 2h --reason 'waiting for review' --yes").ok();
    app.sync_owners();
    assert!(expiry(&app).duration_since(first) >= SignedDuration::from_mins(89));
    world.on(&app, "release --yes").ok();
    before.assert_restored();
}

#[test]
fn extend_needs_a_hold() {
    let world = World::new();
    let app = world.solo();
    let before = Snapshot::of(&[&app]);
    world.on(&app, "extend --for 30m --reason more --yes").fails().says("synchold hold");
    before.assert_unchanged();
}

#[test]
fn an_expired_hold_is_overdue_and_keeps_the_fix() {
    let world = World::new();
    let app = world.solo();
    world.on(&app, "hold --for 10s --reason OOMKilled --yes").ok();
    app.set_memory("512Mi");
    until("the hold has expired", || Timestamp::now() > expiry(&app));
    until_eq("the control", || world.status(&app)["control"].clone(), "overdue");
    app.assert_held_with_fix();
}

#[test]
fn a_hold_whose_pause_was_undone_is_broken() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    app.object.patch(json!({"spec": {"syncPolicy": {"automated": {"enabled": true, "selfHeal": true}}}}));
    assert_eq!(world.on(&app, "status -o json").json()["control"], "broken");
}

#[test]
fn escape_sequences_in_a_reason_do_not_reach_the_terminal() {
    let world = World::new();
    let app = world.solo();
    world.on(&app, "hold --for 30m --reason 'red \x1b[31m \u{202e}alert' --yes").ok().never_says("\x1b");
    world.on(&app, "status").ok().says("alert").never_says("\x1b").never_says("\u{202e}");
}

/// Runs every command that writes with `flags`, and checks that none of them wrote.
fn nothing_is_written(flags: &str, code: i32) {
    let world = World::new();
    let app = world.shape("set-a");
    let free = Snapshot::of(&[&app]);
    world.try_hold(&app, flags).exits(code);
    free.assert_unchanged();

    world.hold_and_fix(&app);
    app.refresh();
    let (held, head, last) = (Snapshot::of(&[&app]), world.repo.head(), app.object.at("/status/operationState"));
    for line in ["extend --for 1h --reason more", "capture", "sync --discard", "release --discard", "finish"] {
        world.on(&app, &format!("{line} {flags}")).exits(code);
    }
    held.assert_restored();
    app.assert_held_with_fix();
    assert_eq!(world.repo.head(), head);
    assert_eq!(app.object.at("/status/operationState"), last);
}

#[test]
fn dry_run_writes_nothing() {
    nothing_is_written("--dry-run", 0);
}

#[test]
fn writes_are_refused_with_no_terminal_and_no_yes() {
    nothing_is_written("", 1);
}

#[test]
fn read_only_refuses_every_write() {
    nothing_is_written("--read-only --yes", 1);
}

#[test]
fn the_plan_names_every_owner_that_it_would_guard() {
    let world = World::new();
    let app = world.shape("deep-a");
    world.try_hold(&app, "--dry-run").ok().says(app.name()).says("ApplicationSet").says(&world.name("root"));
}
