//! A hold works under every kind of owner, leaves the others syncing, and is undone exactly.

use serde_json::json;

use crate::support::{App, Object, Snapshot, World, stays, until_eq};

/// Everything that makes Argo CD undo a hand edit: self-heal, a new commit, and a sync of each owner.
fn provoke(world: &World, app: &App) {
    world.repo.commit(&[("NOTES.md", world.repo.head())]);
    app.sync_owners();
    if app.skips_reconcile() {
        stays("the fix is live", 1, || app.memory() == "512Mi");
    } else {
        app.refresh();
        app.object.wait_idle();
    }
    app.assert_held_with_fix();
}

fn assert_follows_git(world: &World, sibling: &App) {
    world.repo.replace(&sibling.file("web.yaml"), "1.4.0", "1.5.0");
    sibling.refresh();
    until_eq("the sibling's image", || sibling.image(), "registry.example/web:1.5.0");
}

/// The top parent deploys a new commit by itself, and does not stay OutOfSync over the guards.
fn assert_parent_follows_git(world: &World, app: &App) {
    let Some(root) = app.owners.last().filter(|owner| owner.kind == "Application") else { return };
    let added = Object::new("ConfigMap", &root.name, "added");
    world.repo.commit(&[(format!("apps/{}/added.json", root.name), added.manifest(json!({})).to_string())]);
    root.refresh();
    until_eq("the parent's new resource", || added.at("/metadata/name"), "added");
    root.wait_settled();
}

/// Holds the first of `names`. The others are its siblings.
fn hold_fix_and_release<const N: usize>(names: [&str; N], mode: &str) {
    let world = World::new();
    let apps = world.shapes(names);
    let (app, siblings) = apps.split_first().unwrap();
    let before = Snapshot::of(&apps.each_ref());

    world.try_hold(app, &format!("--mode {mode} --yes")).ok();
    app.set_memory("512Mi");
    provoke(&world, app);
    siblings.iter().for_each(|sibling| assert_follows_git(&world, sibling));
    assert_parent_follows_git(&world, app);
    app.assert_held_with_fix();
    assert_eq!(app.skips_reconcile(), mode == "reconcile");
    assert_eq!(world.status(app)["control"], "held");

    world.on(app, "finish --yes").ok();
    before.assert_restored();
    assert_eq!(app.memory(), "512Mi");
    app.assert_self_heals();
}

macro_rules! shapes {
    ($($name:ident: $apps:expr, $mode:literal;)*) => {$(
        #[test]
        fn $name() {
            hold_fix_and_release($apps, $mode);
        }
    )*};
}

shapes! {
    fix_survives_with_no_owner: ["solo"], "sync";
    fix_survives_with_no_owner_in_reconcile_mode: ["solo"], "reconcile";
    fix_survives_under_a_set: ["set-a", "set-b"], "sync";
    fix_survives_under_a_set_in_reconcile_mode: ["set-b", "set-a"], "reconcile";
    fix_survives_under_a_parent: ["kid-a", "kid-b"], "sync";
    fix_survives_under_a_parent_that_spells_out_enabled: ["kid-b"], "sync";
    fix_survives_under_a_parent_in_reconcile_mode: ["kid-b"], "reconcile";
    fix_survives_three_levels_down: ["deep-a", "deep-b"], "sync";
    fix_survives_three_levels_down_in_reconcile_mode: ["deep-b"], "reconcile";
}

/// Syncing its owner would be a manual sync of the held Application itself, so that is left out.
fn hold_the_root(mode: &str) {
    let world = World::new();
    let [root, kid] = world.shapes(["root", "kid-a"]);
    let before = Snapshot::of(&[&root, &kid]);
    world.try_hold(&root, &format!("--mode {mode} --yes")).ok();
    root.set_memory("512Mi");
    provoke(&world, &App { owners: vec![], ..root.clone() });
    assert_follows_git(&world, &kid);

    world.on(&root, "finish --yes").ok();
    before.assert_restored();
    assert_eq!(root.memory(), "512Mi");
    root.assert_self_heals();
}

#[test]
fn fix_survives_on_a_root_that_manages_itself() {
    hold_the_root("sync");
}

#[test]
fn fix_survives_on_a_root_that_manages_itself_in_reconcile_mode() {
    hold_the_root("reconcile");
}

fn release_one_then_the_other(names: [&str; 2], first: usize) {
    let world = World::new();
    let apps = world.shapes(names);
    let before = Snapshot::of(&apps.each_ref());
    apps.iter().for_each(|app| world.hold(app));
    let (released, kept) = (&apps[first], &apps[1 - first]);
    kept.set_memory("512Mi");

    world.on(released, "release --yes").ok();
    provoke(&world, kept);
    assert!(!released.has_hold());
    released.assert_self_heals();

    world.on(kept, "release --discard --yes").ok();
    before.assert_restored();
    assert_eq!(kept.memory(), "256Mi");
}

#[test]
fn holds_that_share_a_set_and_a_parent_release_oldest_first() {
    release_one_then_the_other(["deep-a", "deep-b"], 0);
}

#[test]
fn holds_that_share_a_set_and_a_parent_release_newest_first() {
    release_one_then_the_other(["deep-a", "deep-b"], 1);
}

#[test]
fn holds_that_share_only_a_parent_release_one_at_a_time() {
    release_one_then_the_other(["kid-b", "deep-a"], 0);
}
