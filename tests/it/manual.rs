//! The manual's own commands, taken from its pages, do what the pages say.

use serde_json::json;

use crate::support::{App, Run, Snapshot, Terminal, World, project_file};

const WRITES: [&str; 12] = [
    "mark",
    "note",
    "handover",
    "hold",
    "extend",
    "capture",
    "edit",
    "revert",
    "sync",
    "terminate",
    "release",
    "finish",
];

/// The `sh` blocks of a page, and the code in its prose.
fn code(page: &str) -> (String, Vec<String>) {
    let text = project_file(page);
    let parts: Vec<_> = text.split("```").collect();
    let blocks = parts.iter().skip(1).step_by(2).filter_map(|block| block.strip_prefix("sh\n")).collect();
    let spans = parts.iter().step_by(2).flat_map(|prose| prose.split('`').skip(1).step_by(2));
    (blocks, spans.map(str::to_owned).collect())
}

/// Runs a line about `checkout` on `app`. A write gets `consent` in place of the answer that a person would type.
fn type_in(world: &World, app: &App, line: &str, consent: &str) -> Option<Run> {
    let line = line.split(" #").next().unwrap().trim().replace("checkout", app.name());
    if let Some(rest) = line.strip_prefix("kubectl ") {
        return line.contains(app.name()).then(|| world.kubectl(rest));
    }
    let rest = line.strip_prefix("synchold").filter(|rest| rest.is_empty() || rest.starts_with(' '))?.trim();
    let verb = rest.split(' ').next().unwrap();
    if rest.is_empty() || rest == app.name() {
        Terminal::start(&world.command(rest)).wait_for("trouble first");
        None
    } else if rest.contains(app.name()) || verb == "list" {
        Some(world.synchold(&format!("{rest} {}", if WRITES.contains(&verb) { consent } else { "" })))
    } else {
        // It names no Application, so only its spelling can be checked.
        Some(world.synchold(&format!("{} --help", rest.split(['|', '>']).next().unwrap())).ok())
    }
}

fn the_incident_ends_in_git(page: &str) {
    let world = World::new();
    let app = world.solo();
    let before = Snapshot::of(&[&app]);
    for line in code(page).0.lines() {
        if let Some(run) = type_in(&world, &app, line, "--yes") {
            run.exits(line.starts_with("synchold diff").into());
        }
    }
    assert!(world.repo.read(&app.file("web.yaml")).contains("512Mi") && app.memory() == "512Mi");
    before.assert_restored();
}

#[test]
fn the_readmes_commands_get_the_fix_into_git() {
    the_incident_ends_in_git("README.md");
}

#[test]
fn the_runbooks_commands_get_the_fix_into_git() {
    the_incident_ends_in_git("docs/runbook.md");
}

#[test]
fn the_commands_in_the_runbooks_prose_give_a_plan_or_a_refusal() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    world.kubectl(&format!("-n {app} scale deployment web --replicas 2")).ok();
    let spans = code("docs/runbook.md").1;
    let runs: Vec<_> = spans.iter().filter_map(|span| type_in(&world, &app, span, "--dry-run")).collect();
    assert!(runs.len() > 10);
    runs.iter().for_each(|run| assert!(matches!(run.code, Some(0 | 1)), "{run}"));
    app.assert_held_with_fix();
}

#[track_caller]
pub fn undo_with_kubectl(world: &World, app: &App) {
    let script = code("docs/undo.md").0.replace("APP=checkout", &format!("APP={app}"));
    Run::of(world.home.command("sh").args(["-ec", &script])).ok();
}

#[test]
fn kubectl_alone_undoes_a_hold_of_three_levels() {
    let world = World::new();
    let app = world.shape("deep-a");
    let before = Snapshot::of(&[&app]);
    world.try_hold(&app, "--mode reconcile --yes").ok();
    app.sync_owners();
    app.owners[1].wait_settled();
    undo_with_kubectl(&world, &app);
    app.assert_self_heals();
    world.on(&app, "gate").exits(1).says("orphaned guard");
    world.on(&app, "release --yes").ok();
    before.assert_restored();
}

#[test]
fn kubectl_alone_undoes_one_hold_and_leaves_a_siblings_guards() {
    let world = World::new();
    let [first, second] = world.shapes(["kid-a", "kid-b"]);
    let before = Snapshot::of(&[&first, &second]);
    world.hold(&first);
    world.hold_and_fix(&second);
    undo_with_kubectl(&world, &first);
    second.assert_fix_survives();
    assert!(first.syncs_automatically());
    undo_with_kubectl(&world, &second);
    world.synchold(&format!("release {first} {second} --yes")).ok();
    before.assert_restored();
}

#[test]
fn kubectl_alone_undoes_a_hold_under_a_rollout() {
    let world = World::new();
    let app = world.shape("set-a");
    let rollout = json!({"type": "RollingSync", "rollingSync": {"steps": [{"maxUpdate": 1}]}});
    app.owners[0].patch(json!({"spec": {"strategy": rollout}}));
    app.owners[0].refresh();
    let before = app.owners[0].at("/spec");
    world.hold(&app);
    assert_ne!(app.owners[0].at("/spec/strategy"), before["strategy"]);
    undo_with_kubectl(&world, &app);
    assert!(!app.has_hold());
    world.on(&app, "release --yes").ok();
    assert_eq!(app.owners[0].at("/spec"), before);
}

#[test]
fn kubectl_alone_brings_back_an_automated_that_an_older_crd_had_removed() {
    let world = World::new();
    let app = world.solo();
    let before = Snapshot::of(&[&app]);
    let mut record: serde_json::Value =
        serde_json::from_str(&project_file("tests/fixtures/v1/hold-before-argo-cd-3.1.json")).unwrap();
    (record["uid"], record["owners"]) = (app.object.at("/metadata/uid"), json!([]));
    let metadata = json!({"annotations": {"synchold.dev/hold": record.to_string()}});
    app.object.patch(json!({"metadata": metadata, "spec": {"syncPolicy": {"automated": null}}}));
    undo_with_kubectl(&world, &app);
    before.assert_restored();
}
