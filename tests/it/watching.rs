//! An API server in trouble costs the TUI and the warden no update, and they do not add to its trouble.

use serde_json::{Value, json};

use crate::support::{Background, Mood, Terminal, Unsteady, World, stays, until};

/// A hold becomes overdue while the API server is down. It comes back in the mood made of the changed Application and
/// its version. Argo CD skips that Application, so no later event can make up for a lost one. Gives the lists since.
fn the_missed_update_arrives(mood: impl FnOnce(Value, u64) -> Mood) -> usize {
    let (world, proxy) = (World::new(), Unsteady::new());
    let app = world.team_app("shop");
    world.try_hold(&app, "--mode reconcile --on-expiry remind --yes").ok();
    let warden = Background::start(&mut proxy.person.command(&format!("warden --app {app}")));
    until("the warden watches", || proxy.watches() > 0);
    let mut terminal = Terminal::start(&proxy.person.command(&format!("-n {}", app.object.namespace)));
    terminal.wait_for("No differences.");
    // A first list that is cut short has to be made again.
    terminal.wait_for(" live  ");

    proxy.turn(Mood::Down);
    terminal.wait_for("NO CONNECTION");
    let mut record: Value = serde_json::from_str(app.object.annotation("synchold.dev/hold").as_str().unwrap()).unwrap();
    record["expires"] = record["since"].clone();
    app.object.patch(json!({"metadata": {"annotations": {"synchold.dev/hold": record.to_string()}}}));
    let (changed, lists) = (app.object.get(), proxy.lists());
    let version = changed["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap();
    proxy.turn(mood(changed, version));

    terminal.wait_until("the TUI is live, with the update", |screen| {
        screen.contains("OVERDUE by") && !screen.contains("NO CONNECTION")
    });
    warden.wait_for("OVERDUE");
    terminal.send("q");
    assert!(terminal.wait_exit().success());
    proxy.lists() - lists
}

fn padded(mut app: Value, version: u64, bytes: usize) -> Mood {
    app["status"]["operationState"]["message"] = json!("PADDING");
    let event = format!("{}\n", json!({"type": "MODIFIED", "object": app}));
    Mood::Answering(version, event.replace("PADDING", &"x".repeat(bytes)).into())
}

#[test]
fn a_restarted_api_server_loses_no_update_and_needs_no_list() {
    assert_eq!(the_missed_update_arrives(|_, _| Mood::Well), 0);
}

#[test]
fn an_expired_watch_loses_no_update() {
    assert!(the_missed_update_arrives(|_, version| Mood::expired_before(version)) > 0);
}

#[test]
fn an_event_of_32_mb_is_taken_whole() {
    assert_eq!(the_missed_update_arrives(|app, version| padded(app, version, 32 << 20)), 0);
}

#[test]
fn an_event_past_the_limit_is_dropped_for_a_list() {
    assert!(the_missed_update_arrives(|app, version| padded(app, version, 130 << 20)) > 0);
}

#[test]
fn an_api_server_that_fails_or_expires_every_watch_is_not_hammered() {
    for mood in [Mood::Failing, Mood::expired_before(u64::MAX)] {
        let proxy = Unsteady::new();
        proxy.turn(mood);
        let _terminal = Terminal::start(&proxy.person.command("-n default"));
        until("it has tried twice", || proxy.lists() > 3);
        stays("the requests are few", 5, || proxy.lists() + proxy.watches() < 30);
    }
}
