//! The journal, the report and the gate.

use serde_json::json;

use crate::support::World;

#[test]
fn the_report_tells_a_teammate_the_whole_incident() {
    let world = World::new();
    let (app, ticket) = (world.solo(), world.name("INC"));
    world.on(&app, &format!("hold --for 30m --reason 'OOM | [x](http://y) <b>' --ticket {ticket} --yes")).ok();
    app.set_memory("512Mi");
    world.on(&app, "extend --for 5m --reason 'waiting for review' --yes").ok();
    world.on(&app, "finish --yes").ok();
    world.hold(&app);
    world.on(&app, "release --yes").ok();
    world.on(&app, "verify").ok().says("held by admin (web is OOMKilled), restored at");
    assert_eq!(app.events("SyncholdReleased").len(), 2);

    let teammate = World::new();
    let report = teammate.synchold(&format!("report --ticket {ticket}")).ok();
    // Only stdout: stderr has the reminders of other tests' holds.
    assert!(!report.stdout.contains("web is OOMKilled"), "{report}");
    let report = report.says(r"OOM \| \[x\](http://y) &lt;b>").says("waiting for review").says("256Mi -> 512Mi");
    report.says(&world.repo.head()[..7]).says("live equals Git").says("is released").says(" by admin |");
    let all = teammate.on(&app, "report -o json").ok().json();
    assert!(
        matches!(&all["holds"].as_array().unwrap()[..], [a, b] if a["restored"].is_string() && b["restored"].is_string()),
        "{all:#}"
    );
    teammate.on(&app, "report").ok().says(&format!("| {app} | 2 |"));
}

#[test]
fn a_journal_that_cannot_be_written_never_blocks_a_hold() {
    let world = World::new();
    let app = world.solo();
    world.become_user(&[("get list watch patch", "applications.argoproj.io")]);
    world.hold(&app);
    world.on(&app, "report").ok().says("is held until").says("may be incomplete");
    std::fs::remove_dir_all(world.home.path(".local/state")).unwrap();
    world.home.write(".local/state", "not a folder");
    world.on(&app, "release --yes").ok().says("journal is incomplete");
    assert!(!app.has_hold());
}

#[test]
fn the_gate_fails_on_a_hold_an_edit_and_an_orphaned_guard() {
    let world = World::new();
    let (app, ticket) = (world.shape("set-a"), world.name("INC"));
    let gate = || world.synchold(&format!("gate --ticket {ticket}"));
    gate().errors();
    world.try_hold(&app, &format!("--ticket {ticket} --yes")).ok();
    gate().exits(1).says("held by admin");
    world.on(&world.solo(), &format!("gate --ticket {ticket}")).errors().says("none of those");
    world.on(&app, "release --yes").ok();
    gate().ok();

    app.set_env("SHED_LOAD", "true");
    app.refresh();
    gate().exits(1).says("SHED_LOAD");
    world.synchold("gate").exits(1).says(&format!("{app}: uncommitted"));
    world.on(&app, "finish --yes").ok();
    gate().ok();

    world.hold(&app);
    let annotations = json!({"synchold.dev/hold": null, "synchold.dev/expires": null});
    app.object.patch(json!({"metadata": {"annotations": annotations}}));
    // The gate lists from the API server's cache, which has the edit once Argo CD has.
    app.refresh();
    gate().exits(1).says("orphaned guard");
    world.on(&app, "release --yes").ok();
    gate().never_says("orphaned guard");
}

#[test]
fn the_gate_of_a_whole_fleet_finds_a_field_that_was_added_by_hand() {
    let world = World::new();
    let app = world.solo();
    let spec = app.object.at("/spec");
    for n in 0..20 {
        let idle =
            json!({"spec": {"project": "default", "source": spec["source"], "destination": {"name": "nowhere"}}});
        world.create(&crate::support::Object::new("Application", "argocd", &world.name(&format!("idle-{n}"))), idle);
    }
    world.synchold("gate").never_says(&format!("{app}: "));
    app.set_env("SHED_LOAD", "true");
    world.synchold("gate").exits(1).says(&format!("{app}: uncommitted"));
}
