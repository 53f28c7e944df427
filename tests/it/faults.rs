//! Bad input and faults get a cause and a next command, and leave the hold and the fix as they were.

use crate::support::{Snapshot, World};

const APPLICATIONS: &str = "applications.argoproj.io";
const SETS: &str = "applicationsets.argoproj.io";

#[test]
fn an_unknown_application_suggests_the_nearest() {
    let world = World::new();
    let app = world.shape("checkout");
    let typo = world.name("chekout");
    for line in [format!("status {typo}"), format!("diff {typo}"), format!("hold {typo} --for 5m --reason x --yes")] {
        world.synchold(&line).errors().says(app.name());
    }
    assert!(!app.has_hold());
}

#[test]
fn a_hold_needs_a_reason_and_a_sensible_duration() {
    let world = World::new();
    let app = world.solo();
    let before = Snapshot::of(&[&app]);
    for duration in ["0s", "0", "-5m", "soon", "30", "25h", "9999h", "99999999999999999999999h", ""] {
        world.on(&app, &format!("hold '--for={duration}' --reason OOMKilled --yes")).exits(2).says("error: ");
    }
    for flags in ["--for 30m", "--reason OOMKilled", "--for 30m --reason ''", "--for 30m --reason ' '"] {
        world.on(&app, &format!("hold {flags} --yes")).exits(2).says("error: ");
    }
    before.assert_unchanged();
}

#[test]
fn a_second_hold_is_refused_and_names_the_first() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    let record = app.object.annotation("synchold.dev/hold");
    world.on(&app, "hold --for 5m --reason mine --yes").refused().says("admin").says("synchold extend");
    assert_eq!(app.object.annotation("synchold.dev/hold"), record);
    app.assert_held_with_fix();
}

#[test]
fn missing_rbac_names_the_verb_and_the_resource_and_leaves_nothing_behind() {
    let world = World::new();
    let app = world.shape("deep-a");
    let before = Snapshot::of(&[&app]);
    world.become_user(&[]);
    world.synchold("list").errors().says("list applications");
    world.become_user(&[("get list watch patch", APPLICATIONS), ("get list watch", SETS)]);
    world.try_hold(&app, "--yes").refused().says("may not patch ApplicationSet");
    before.assert_restored();
}

#[test]
fn four_verbs_on_applications_and_sets_are_enough_to_hold() {
    let world = World::new();
    let app = world.shape("deep-a");
    world.become_user(&[("get list watch patch", APPLICATIONS), ("get list watch patch", SETS)]);
    world.hold_and_fix(&app);
    world.on(&app, "extend --for 1h --reason more --yes").ok();
    // This user cannot read the Deployment, so nothing shows that releasing is safe.
    world.on(&app, "diff").fails();
    world.on(&app, "release --yes").fails();
    app.assert_held_with_fix();

    let list = format!("list --held --appset {}", app.owners[0].name);
    world.synchold(&list).ok().says("HELD").never_says("UNCHECKED");
    world.become_user(&[("get list watch", APPLICATIONS)]);
    world.synchold(&list).ok().says("HELD, UNCHECKED");
}

#[test]
fn a_rejected_push_keeps_the_hold_and_finish_can_be_run_again() {
    let world = World::new();
    let app = world.solo();
    let head = world.repo.head();
    world.hold_and_fix(&app);
    world.repo.while_rejecting_pushes(|| {
        world.on(&app, "finish --yes").errors().says("main is protected");
    });
    assert_eq!(world.repo.head(), head);
    app.assert_held_with_fix();

    world.on(&app, "finish --yes").ok();
    assert_eq!(world.repo.git(&["rev-parse", "main^"]).trim(), head);
}

#[test]
fn a_comparison_error_is_never_taken_for_clean() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    let head = world.repo.commit(&[(app.file("broken.yaml"), "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: [\n")]);
    app.refresh();
    world.on(&app, "diff").exits(2).says("ComparisonError");
    for line in ["sync --yes", "verify", "release --yes", "finish --yes"] {
        world.on(&app, line).fails().says("ComparisonError");
    }
    app.assert_held_with_fix();
    assert_eq!(world.repo.head(), head);
}

#[test]
fn hold_diff_extend_and_status_work_with_git_down() {
    let world = World::new();
    let app = world.shape("deep-a");
    let before = Snapshot::of(&[&app]);
    world.repo.while_down(|| {
        world.hold_and_fix(&app);
        world.on(&app, "extend --for 1h --reason 'Git is down' --yes").ok();
        assert_eq!(world.status(&app)["control"], "held");
        let diff = world.on(&app, "diff -o json").fails().json();
        assert_eq!(diff["manifests"], "last-applied");
        assert_eq!(diff["changes"][0]["live"], "512Mi");
        world.on(&app, "finish --yes").fails();
        world.on(&app, "release --yes").fails();
        app.assert_held_with_fix();
    });
    world.on(&app, "finish --yes").ok();
    before.assert_restored();
}
