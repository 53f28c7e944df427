//! The incident from the hold to the release, a step at a time and with `finish`.

use crate::support::{App, Snapshot, World};

fn outcomes(world: &World, app: &App, code: i32) -> Vec<String> {
    let report = world.on(app, "verify -o json").exits(code).json();
    assert_eq!(report["ok"], code == 0, "{report:#}");
    let checks = report["checks"].as_array().unwrap();
    assert!(!checks.is_empty() && checks.iter().all(|check| check["evidence"] != ""), "{report:#}");
    checks.iter().map(|check| check["outcome"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn status_leads_through_the_runbook_with_a_kubeconfig_alone() {
    let world = World::new();
    let app = world.solo();
    let before = Snapshot::of(&[&app]);
    let next = || world.status(&app)["next"].clone();

    world.hold(&app);
    assert_eq!(next(), "fix");
    app.set_memory("512Mi");
    assert_eq!(next(), "capture");
    assert!(outcomes(&world, &app, 1).contains(&"fail".into()));
    world.on(&app, "capture --yes").ok();
    assert_eq!(next(), "sync");
    world.on(&app, "sync --yes").ok();
    assert!(!outcomes(&world, &app, 0).contains(&"fail".into()));
    assert!(matches!(next().as_str(), Some("verify" | "release")));
    world.on(&app, "release --yes").ok();
    before.assert_restored();
    assert!(!outcomes(&world, &app, 0).contains(&"fail".into()));
}

fn finishes(world: &World, app: &App) {
    let (before, head) = (Snapshot::of(&[app]), world.repo.head());
    world.hold_and_fix(app);
    world.on(app, "finish -m 'Give web more memory' --yes").ok();
    assert_eq!(world.repo.changes_since(&head), format!("1\t1\t{}", app.file("web.yaml")));
    assert_eq!(app.object.at("/status/sync/revision"), world.repo.head());
    assert_eq!(app.memory(), "512Mi");
    before.assert_restored();
}

#[test]
fn finish_works_with_an_argo_cd_login() {
    let world = World::new();
    world.home.log_in_to_argocd();
    finishes(&world, &world.solo());
}

#[test]
fn finish_works_for_an_application_in_a_team_namespace() {
    let world = World::new();
    finishes(&world, &world.team_app("shop"));
}

#[test]
fn finish_adds_no_commit_when_the_fix_is_already_in_git() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    let fix = world.repo.replace(&app.file("web.yaml"), "256Mi", "512Mi");
    world.on(&app, "finish --yes").ok();
    assert_eq!(world.repo.head(), fix);
    assert!(!app.has_hold() && app.syncs_automatically());
}

#[test]
fn verify_fails_on_a_hand_edit_made_after_the_sync() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    world.on(&app, "capture --yes").ok();
    world.on(&app, "sync --yes").ok();
    app.set_env("SHED_LOAD", "true");
    assert!(outcomes(&world, &app, 1).contains(&"fail".into()));
}

#[test]
fn verify_takes_no_frozen_status_for_evidence() {
    let world = World::new();
    let app = world.solo();
    world.try_hold(&app, "--mode reconcile --yes").ok();
    world.on(&app, "verify").ok().says("lift skip-reconcile");
    assert!(app.skips_reconcile());
    world.home.write(".config/synchold/config.toml", "contexts.lab.read-only = true");
    let outcomes = outcomes(&world, &app, 1);
    // The first check is of the sync status, and the last of health.
    assert_eq!([&outcomes[0], outcomes.last().unwrap()], ["unknown", "unknown"]);
    assert!(!outcomes.contains(&"fail".into()), "{outcomes:?}");
}
