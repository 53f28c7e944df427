//! Several Applications as one incident: one commit, marks that last, notes and the handover.

use crate::support::{App, Snapshot, Webhook, World};
use crate::tui::{confirm, open};
use crate::tui_flows::step;

fn hold_all(person: &World, apps: &[&App]) -> String {
    let (ticket, names) = (person.name("inc"), Vec::from_iter(apps.iter().map(|app| app.name())).join(" "));
    person.synchold(&format!("hold {names} --for 30m --reason 'web is OOMKilled' --ticket {ticket} --yes")).ok();
    apps.iter().for_each(|app| app.set_memory("512Mi"));
    format!("--ticket {ticket}")
}

fn commits_since(world: &World, head: &str) -> usize {
    world.repo.git(&["rev-list", &format!("{head}..{}", world.repo.head())]).lines().count()
}

#[test]
fn a_ticket_is_one_commit_and_one_that_fails_stops_no_other() {
    let world = World::new();
    let [a, b, broken] = world.shapes(["set-a", "kid-a", "solo"]);
    let (before, head) = (Snapshot::of(&[&a, &b]), world.repo.head());
    let ticket = hold_all(&world, &[&a, &b, &broken]);
    broken.set_env("NEEDS_MEMORY", "900Mi");
    assert_eq!(world.synchold(&format!("list {ticket} -o json")).ok().json().as_array().unwrap().len(), 3);
    world.synchold(&format!("diff {ticket}")).exits(1).says(a.name()).says(b.name()).says("NEEDS_MEMORY");

    let finished = world.synchold(&format!("finish {ticket} --yes")).exits(1);
    finished.says(&format!("{broken}: NOT DONE")).says("OOMKilled").says(&format!("{a}: ")).says(&format!("{b}: "));
    assert_eq!(commits_since(&world, &head), 1);
    let changed = [&b, &a].map(|app| format!("1\t1\t{}", app.file("web.yaml")));
    assert_eq!(world.repo.changes_since(&head), changed.join("\n"));
    before.assert_restored();
    broken.assert_held_with_fix();
    world.synchold(&format!("gate {ticket}")).exits(1).says(broken.name());
}

/// `first` works the night, and `next` takes over.
pub fn a_night_with_a_handover(world: &World, [first, next]: [&World; 2], [a, b]: [&App; 2]) {
    let (before, head) = (Snapshot::of(&[a, b]), world.repo.head());
    let ticket = hold_all(first, &[a, b]);
    world.kubectl(&format!("-n {a} scale deployment web --replicas 3")).ok();
    first.on(a, "diff").exits(1);
    first.synchold(&format!("mark {a} temporary replicas --yes")).ok();
    first.synchold(&format!("note {ticket} 'cache is cold \x1b[2J<b>@channel</b>'")).ok();
    first.synchold(&format!("note {a} {}", "x".repeat(1001))).errors().says("1000 characters");
    let summary = first.synchold(&format!("handover {ticket} --to day-shift --note 'scale down at nine' --yes")).ok();
    summary
        .says(&format!("{a}: HELD by day-shift until"))
        .says("temporary: Deployment/web  replicas  1 -> 3")
        .says("uncommitted: Deployment/web  limits.memory  256Mi -> 512Mi")
        .says(&format!("next: synchold finish {b}"))
        .says("scale down at nine")
        .never_says("\x1b");
    assert_eq!(next.status(b)["hold"]["owner"], "day-shift");
    next.on(b, "status").ok().says("cache is cold").never_says("\x1b");

    next.synchold(&format!("finish {ticket} --yes")).ok().says("it stays held");
    assert_eq!(commits_since(world, &head), 1);
    assert_eq!(world.repo.changes_since(&head).matches("1\t1\t").count(), 2);
    assert!(a.has_hold() && !b.has_hold() && a.web().at("/spec/replicas") == 3);
    next.on(a, "release --discard --yes").ok();
    assert!(a.web().at("/spec/replicas") == 1 && a.memory() == "512Mi");
    before.assert_restored();
    next.synchold(&format!("report {ticket}")).ok().says("day-shift").says("cache is cold").never_says("<b>");
}

#[test]
fn a_teammate_gets_the_marks_and_the_notes_from_the_cluster() {
    let (world, teammate) = (World::new(), World::new());
    let [a, b] = world.shapes(["set-a", "set-b"]);
    a_night_with_a_handover(&world, [&world, &teammate], [&a, &b]);
}

#[test]
fn reminders_name_whoever_took_over() {
    let (world, hook) = (World::new(), Webhook::start());
    let app = world.solo();
    world.notify(&hook);
    world.start(&app, "hold --for 30m --reason OOM --yes").wait_for("is held");
    app.set_memory("512Mi");
    world.on(&app, "handover --to day-shift --yes").ok().says("synchold warden --app");
    app.expire_in(1);
    assert_eq!(hook.wait_for("OVERDUE")["hold"]["owner"], "day-shift");
}

#[test]
fn the_tui_finishes_a_ticket_and_hands_over_what_is_temporary() {
    let world = World::new();
    let [a, b] = world.shapes(["set-a", "set-b"]);
    let head = world.repo.head();
    hold_all(&world, &[&a, &b]);
    world.kubectl(&format!("-n {a} scale deployment web --replicas 3")).ok();
    let terminal = open(&world, &a);
    terminal.resize(170, 40);
    for shown in ["Timeline", "Will write", "+  replicas: 3", &world.name("inc")] {
        terminal.wait_for(shown);
    }
    step(&terminal, "m", "replicas");
    terminal.send("replicas temporary\r");
    confirm(&terminal, "temporary");
    terminal.wait_until("the replicas are no longer written", |screen| {
        screen.contains("memory: 512Mi") && !screen.contains("replicas: 3")
    });
    terminal.send("F");
    confirm(&terminal, "as one");
    assert_eq!(commits_since(&world, &head), 1);
    assert!(a.has_hold() && !b.has_hold());
    terminal.send("nall quiet\r");
    confirm(&terminal, "all quiet");
    terminal.send(">day-shift\r");
    confirm(&terminal, "day-shift");
    assert_eq!(world.status(&a)["hold"]["owner"], "day-shift");
}
