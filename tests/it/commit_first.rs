//! Commit first: edit the source, or revert a commit, with no hold at all.

use crate::support::{Run, Terminal, World, until_eq};

#[test]
fn a_field_is_set_in_the_right_file_pushed_synced_and_verified() {
    let world = World::new();
    let ([app], repo) = world.sources(["kust-prod"]);
    let head = repo.head();
    world.on(&app, "edit --set limits.memory=512Mi --yes").errors().says("containers[proxy]");
    world
        .on(&app, "edit --set '[web].resources.limits.memory=512Mi' --set replicas=6 --yes")
        .ok()
        .says("live equals Git");
    assert!(app.memory() == "512Mi" && app.web().at("/spec/replicas") == 6 && !app.has_hold());
    assert_eq!(repo.changes_since(&head), "4\t1\tkustomize/overlays/prod/web-patch.yaml");
}

#[test]
fn the_users_editor_gets_the_applications_own_file_and_the_effect_is_shown() {
    let world = World::new();
    let ([app], repo) = world.sources(["helm-staging"]);
    let head = repo.head();
    let edit = |script: &str| {
        let editor = world.home.write("editor", &format!("#!/bin/sh\n{script}\n"));
        Run::of(world.command(&format!("edit {app} deployment --yes")).env("EDITOR", editor))
    };
    edit("true").ok().says("values-staging.yaml is unchanged");
    edit("echo 'env: [' >>\"$1\"").fails().says("does not render").says("your edit is kept in");
    assert_eq!(repo.head(), head);
    edit("sed -i 's/replicaCount: 1/replicaCount: 3/' \"$1\"").ok().says("spec.replicas  1 -> 3");
    assert_eq!(app.web().at("/spec/replicas"), 3);
}

#[test]
fn a_commit_that_auto_sync_would_put_over_a_hand_edit_is_refused() {
    let world = World::new();
    let app = world.app("lax", &[("web.yaml", crate::support::WEB)], |spec| {
        spec["syncPolicy"]["automated"]["selfHeal"] = false.into()
    });
    let head = world.repo.head();
    app.set_memory("512Mi");
    world.on(&app, "edit --set replicas=3 --yes").refused().says("512Mi");
    world.on(&app, &format!("revert {head} --yes")).refused().says("512Mi");
    assert_eq!(world.repo.head(), head);
}

#[test]
fn a_bad_commit_is_chosen_from_those_that_touch_the_application_and_reverted() {
    let world = World::new();
    let app = world.solo();
    let bad = world.repo.replace(&app.file("web.yaml"), "1.4.0", "1.5.0-bad");
    let unrelated = world.repo.commit(&[("README.md", "Nothing to do with it.\n")]);
    app.refresh();
    until_eq("the image", || app.image(), "registry.example/web:1.5.0-bad");
    app.object.wait_settled();
    world.on(&app, "revert --yes").refused().says(&bad[..7]).never_says(&unrelated[..7]);
    world.on(&app, "revert 0000000 --yes").errors();

    let mut terminal = Terminal::start(&world.command(&format!("revert {app}")));
    terminal.wait_for("Revert which number?");
    terminal.send("1\r");
    terminal.wait_for("Go ahead?");
    terminal.send("y\r");
    assert!(terminal.wait_exit().success());
    until_eq("the image", || app.image(), "registry.example/web:1.4.0");
    assert_eq!(world.repo.changes_since(&unrelated), format!("1\t1\t{}", app.file("web.yaml")));
    app.object.wait_settled();
    world.on(&app, &format!("revert {} --yes", &bad[..7])).refused().says("already reverted");
}
