//! Owners that apply differently, are busy, are held themselves, or change under a hold.

use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};
use synchold::model::Terms;
use synchold::ops::Step;
use synchold::ops::apply::executor;
use synchold::ops::plan::hold;

use crate::support::{App, Snapshot, WEB, World, block_on, lab, until, until_eq};

fn parent_and_child(world: &World) -> (App, App) {
    let parent = world.solo();
    let child = world.child_of(&parent, "child", |_| ());
    (parent, child)
}

fn discard(world: &World, app: &App) {
    world.on(app, "release --discard --yes").ok();
}

/// A fight between synchold's edits and a controller would write many times a second.
fn assert_at_rest(app: &App) {
    // The needless self-heal that may follow a parent's sync is as many writes, and no fight.
    for parent in app.owners.iter().filter(|owner| owner.kind == "Application") {
        parent.refresh();
        parent.wait_idle();
    }
    let objects = || app.owners.iter().chain([&app.object]);
    let writes = || objects().map(|object| object.at("/metadata/generation").as_u64().unwrap()).sum::<u64>();
    let first = writes();
    sleep(Duration::from_secs(2));
    let since = writes() - first;
    assert!(since < 8, "{app} and its owners were written to {since} times");
}

fn hold_fix_and_release(world: &World, app: &App, mode: &str) {
    let before = Snapshot::of(&[app]);
    world.try_hold(app, &format!("--mode {mode} --yes")).ok();
    app.set_memory("512Mi");
    app.assert_fix_survives();
    assert_at_rest(app);
    app.assert_held_with_fix();
    assert_eq!(app.skips_reconcile(), mode == "reconcile");
    world.synchold("list --held -o name").ok().says(app.name());
    assert_eq!(world.status(app)["control"], "held");
    discard(world, app);
    before.assert_restored();
}

fn under_a_parent_with(option: &str) {
    let world = World::new();
    let parent = world.app("parent", &[("web.yaml", WEB)], |spec| spec["syncPolicy"]["syncOptions"] = json!([option]));
    let child = world.child_of(&parent, "child", |_| ());
    child.sync_owners();
    for mode in ["sync", "reconcile"] {
        hold_fix_and_release(&world, &child, mode);
    }
    child.assert_self_heals();
}

#[test]
fn fix_survives_under_a_parent_with_server_side_apply() {
    under_a_parent_with("ServerSideApply=true");
}

#[test]
fn fix_survives_under_a_parent_with_replace() {
    under_a_parent_with("Replace=true");
}

#[test]
fn fix_survives_under_a_parent_that_a_set_generates() {
    let world = World::new();
    let child = world.child_of(&world.shape("set-a"), "child", |_| ());
    hold_fix_and_release(&world, &child, "sync");
}

#[test]
fn a_policy_of_only_automated_rests_under_a_parent() {
    let world = World::new();
    let bare = |spec: &mut Value| spec["syncPolicy"] = json!({"automated": {"selfHeal": true}});
    hold_fix_and_release(&world, &world.child_of(&world.solo(), "child", bare), "sync");
}

#[test]
fn a_policy_of_only_automated_rests_under_a_set() {
    let world = World::new();
    let app = world.shape("set-a");
    app.owners[0].patch(json!({"spec": {"template": {"spec": {"syncPolicy": {"syncOptions": null}}}}}));
    until_eq("the sync options", || app.object.at("/spec/syncPolicy/syncOptions"), Value::Null);
    hold_fix_and_release(&world, &app, "sync");
}

#[test]
fn the_parent_is_found_by_default_tracking_and_a_stray_label_finds_none() {
    let world = World::new();
    let (parent, child) = parent_and_child(&world);
    // Argo CD 2 tracks by label, and 3 by annotation.
    let label = child.object.at("/metadata/labels/app.kubernetes.io~1instance");
    assert_eq!(label == parent.name(), !lab().has_enabled);
    assert_eq!(child.object.annotation("argocd.argoproj.io/tracking-id").is_string(), lab().has_enabled);
    assert_eq!(world.status(&child)["owners"][0]["name"], parent.name());

    // Helm charts set the same label, to the name of the release.
    let stranger = world.app("stranger", &[("web.yaml", WEB)], |_| ());
    stranger.object.patch(json!({"metadata": {"labels": {"app.kubernetes.io/instance": world.name("release")}}}));
    assert_eq!(world.status(&stranger)["owners"], json!([]));
}

fn let_the_sync_go_on(parent: &App) {
    parent.open_gate();
    until_eq("the parent's image", || parent.image(), "registry.example/web:1.5.0");
    parent.object.wait_settled();
}

#[test]
fn a_parent_sync_from_before_the_hold_leaves_it_alone() {
    let world = World::new();
    let (parent, child) = parent_and_child(&world);
    let before = Snapshot::of(&[&child]);
    world.start_waiting_sync(&parent);
    world.hold_and_fix(&child);
    let_the_sync_go_on(&parent);
    child.assert_fix_survives();
    discard(&world, &child);
    before.assert_restored();
}

#[test]
fn a_parent_sync_from_before_the_release_does_not_bring_the_pause_back() {
    let world = World::new();
    let (parent, child) = parent_and_child(&world);
    let before = Snapshot::of(&[&child]);
    world.hold_and_fix(&child);
    world.start_waiting_sync(&parent);
    discard(&world, &child);
    let_the_sync_go_on(&parent);
    before.assert_restored();
    child.assert_self_heals();
}

fn hold_parent_and_child(release_parent_first: bool) {
    let world = World::new();
    let [root, kid] = world.shapes(["root", "kid-b"]);
    let before = Snapshot::of(&[&root, &kid]);
    let (first, last) = if release_parent_first { (&root, &kid) } else { (&kid, &root) };
    world.hold_and_fix(first);
    world.hold_and_fix(last);

    discard(&world, first);
    for app in [&root, &kid] {
        app.refresh();
        app.object.wait_idle();
    }
    first.assert_self_heals();
    last.assert_held_with_fix();
    assert_eq!(world.status(last)["control"], "held");
    discard(&world, last);
    before.assert_restored();
}

#[test]
fn a_held_parent_is_released_before_its_held_child() {
    hold_parent_and_child(true);
}

#[test]
fn a_held_parent_is_released_after_its_held_child() {
    hold_parent_and_child(false);
}

#[test]
fn children_keep_their_history_through_parent_syncs_during_and_after_a_hold() {
    let world = World::new();
    let apps = world.shapes(["kid-a", "kid-b"]);
    let histories = || apps.each_ref().map(|app| app.object.at("/status/history"));
    let before = histories();
    assert!(before.iter().all(|history| history[0].is_object()));
    world.hold(&apps[0]);
    apps[0].sync_owners();
    assert_eq!(histories(), before);
    world.on(&apps[0], "release --yes").ok();
    apps[0].sync_owners();
    assert_eq!(histories(), before);
}

#[test]
fn a_guard_that_kubectl_apply_replaces_shows_as_broken_and_extend_repairs_it() {
    let world = World::new();
    let app = world.shape("set-a");
    let mut spec = app.owners[0].at("/spec");
    spec["ignoreApplicationDifferences"] = json!([{"jsonPointers": ["/spec/info"]}]);
    world.home.write("set.json", &app.owners[0].manifest(json!({"spec": spec})).to_string());
    let apply = || world.kubectl("apply --validate=false -f set.json");
    apply();
    let before = Snapshot::of(&[&app]);
    world.hold(&app);

    apply();
    until("the set has turned auto-sync back on", || app.syncs_automatically());
    world.on(&app, "status").says("BROKEN").says("is missing").says("synchold extend");
    world.on(&app, "extend --for 5m --reason repair --yes").ok();
    app.set_memory("512Mi");
    app.assert_fix_survives();
    assert_eq!(world.status(&app)["control"], "held");
    discard(&world, &app);
    before.assert_restored();
}

#[test]
fn release_sweeps_the_guards_of_a_child_that_its_generator_deleted() {
    let world = World::new();
    let [gone, kept] = world.shapes(["set-a", "set-b"]);
    let (before, set) = (Snapshot::of(&[&gone, &kept]), &gone.owners[0]);
    let generators = set.at("/spec/generators");
    world.hold(&gone);
    set.patch(json!({"spec": {"generators": [{"list": {"elements": [{"app": kept.name()}]}}]}}));
    until("the child is deleted", || gone.object.get().is_null());

    world.on(&gone, "release --yes").ok();
    set.patch(json!({"spec": {"generators": generators}}));
    before.assert_restored();
}

#[test]
fn a_deny_window_refuses_sync_but_not_hold_or_release() {
    let world = World::new();
    let project = world.project();
    let app = world.app("solo", &[("web.yaml", WEB)], |spec| spec["project"] = json!(project.name));
    let before = Snapshot::of(&[&app]);
    let always = json!({"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["*"]});
    project.patch(json!({"spec": {"syncWindows": [always]}}));

    world.hold_and_fix(&app);
    world.on(&app, "sync --discard --yes").refused().says("sync window");
    assert_eq!(app.object.at("/operation"), Value::Null);
    app.assert_held_with_fix();
    discard(&world, &app);
    before.assert_restored();
}

#[test]
fn a_hold_whose_guard_does_not_read_back_fails_and_is_taken_back() {
    let world = World::new();
    let (parent, child) = parent_and_child(&world);
    // A manual parent leaves the pause alone, so only reading back can show that the guard is not there.
    parent.object.patch(json!({"spec": {"syncPolicy": {"automated": null}}}));
    parent.refresh();
    parent.object.wait_idle();
    let (before, session) = (Snapshot::of(&[&child]), world.session());
    let request =
        Terms { length: jiff::SignedDuration::from_mins(30), reason: "OOMKilled".into(), ..Default::default() };
    let mut plan = block_on(hold::plan(&session, &[child.read()], &request)).unwrap();
    plan.steps.retain(|step| !matches!(step, Step::Guard(_)));
    let Some(Step::ConfirmHeld(confirm)) = plan.steps.last_mut() else { panic!("{plan:?}") };
    confirm.guards.clear();
    let error = block_on(executor::apply(&session, &plan)).unwrap_err().to_string();
    assert!(error.contains(&format!("{} is missing", parent.name())) && !error.contains("is held"), "{error}");
    before.assert_restored();
}
