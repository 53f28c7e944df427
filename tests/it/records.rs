//! Records, reasons and this machine's clock are not trusted.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Object, Relay, Run, Snapshot, World};

const HOLD: &str = "synchold.dev/hold";

fn annotate(object: &Object, key: &str, text: &str) {
    object.patch(json!({"metadata": {"annotations": {key: text}}}));
}

fn record(object: &Object, key: &str) -> Value {
    serde_json::from_str(object.annotation(key).as_str().unwrap()).unwrap()
}

/// Spoils the record under `key` in every way. `undo_log` is its list of edits.
fn bad_records_are_never_applied(key: &str, undo_log: &str, control: &str) {
    let world = World::new();
    let app = world.shape("set-a");
    let before = Snapshot::of(&[&app]);
    world.hold(&app);
    let bearer = if key == HOLD { &app.object } else { &app.owners[0] };
    let genuine = record(bearer, key);
    let with = |field: &str, value: Value| {
        let mut forged = genuine.clone();
        forged[field] = value;
        forged.to_string()
    };
    for bad in [
        with("uid", json!("00000000-0000-0000-0000-000000000000")),
        with(undo_log, json!([{"edit": "patch", "path": "/spec/project", "was": "other"}])),
        with("version", json!(3)),
        genuine.to_string()[..40].to_owned(),
        "[]".to_owned(),
    ] {
        annotate(bearer, key, &bad);
        let spoiled = Snapshot::of(&[&app]);
        assert_eq!(world.status(&app)["control"], control, "{bad}");
        let listed = world.synchold(&format!("list --held --appset {} -o json", app.owners[0].name)).ok().json();
        assert_eq!(listed[0]["control"], control, "{bad}");
        for line in ["release", "release --discard", "extend --for 1h --reason more"] {
            world.on(&app, &format!("{line} --yes")).fails().says(key);
        }
        world.try_hold(&app, "--yes").fails();
        spoiled.assert_restored();
    }
    annotate(bearer, key, &genuine.to_string());
    world.on(&app, "release --yes").ok();
    before.assert_restored();
}

#[test]
fn a_forged_garbled_or_newer_hold_is_reported_and_never_applied() {
    bad_records_are_never_applied(HOLD, "edits", "bad-record");
}

#[test]
fn a_forged_garbled_or_newer_guard_is_reported_and_never_applied() {
    bad_records_are_never_applied("synchold.dev/guards", "added", "broken");
}

#[test]
fn expiry_follows_the_api_server_when_this_clock_is_an_hour_off() {
    let (world, laptop) = (World::new(), Relay::new());
    let app = world.solo();
    for hours in [-1, 1] {
        let control = |hours| laptop.skewed(hours, &format!("status {app} -o json")).ok().json()["control"].clone();
        let earliest = Timestamp::now() - SignedDuration::from_secs(2);
        laptop.skewed(hours, &format!("hold {app} --for 30m --reason OOMKilled --yes")).ok();
        laptop.skewed(hours, &format!("extend {app} --for 10m --reason more --yes")).ok();
        let expires: Timestamp = record(&app.object, HOLD)["expires"].as_str().unwrap().parse().unwrap();
        let began = expires - SignedDuration::from_mins(hours * 60 + 40);
        assert!((earliest..Timestamp::now() + SignedDuration::from_secs(2)).contains(&began), "it ends at {expires}");
        assert_eq!([control(hours), control(hours + 1)], ["held", "overdue"]);
        laptop.skewed(hours, &format!("release {app} --yes")).ok();
    }
}

#[test]
fn a_reason_that_looks_like_code_stays_text() {
    let world = World::new();
    let app = world.shape("deep-a");
    let before = Snapshot::of(&[&app]);
    let reason = r#"$(touch ran) `touch ran` {{app}} ","owner":"root" \ %s <b>"#;
    world.on(&app, &format!("hold --for 30m --reason '{reason}' --ticket '{reason}' --yes")).ok();
    app.sync_owners();
    let hold = &world.status(&app)["hold"];
    assert_eq!([&hold["reason"], &hold["ticket"], &hold["owner"]], [reason, reason, "admin"]);
    world.on(&app, "release --yes").ok();
    before.assert_restored();
    assert!(!world.home.path("ran").exists());
}

#[test]
fn escape_sequences_written_straight_into_a_record_reach_no_output() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    let mut hostile = record(&app.object, HOLD);
    for field in ["owner", "reason", "ticket"] {
        hostile[field] = json!("\x1b]0;title\x07 \u{9b}2J \u{202e}\nerror: planted");
    }
    annotate(&app.object, HOLD, &hostile.to_string());
    let others = ["status", "status -o json", "hold --for 5m --reason mine --yes"].map(|line| world.on(&app, line));
    // Last, because a list comes from the API server's cache, which is a moment behind.
    let lists = ["list --held", "list --held -o json"].map(|line| world.synchold(line));
    for run in lists.into_iter().chain(others) {
        ["\x1b", "\x07", "\u{9b}", "\u{202e}", "\nerror: planted"]
            .into_iter()
            .fold(run.says("planted"), Run::never_says);
    }
}
