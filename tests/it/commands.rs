//! A Plan's kubectl and git commands do what the Plan does.

use synchold::base::Result;
use synchold::model::{Setting, Terms};
use synchold::ops::Plan;
use synchold::ops::apply::executor;
use synchold::ops::plan::{finish, fix, hold, release};

use crate::support::{App, Run, Snapshot, World, block_on};

#[track_caller]
fn paste(world: &World, plan: Result<Plan>) {
    let commands = block_on(executor::commands(&world.session(), &plan.unwrap())).unwrap();
    assert_eq!(commands.stop, None, "{commands:?}");
    Run::of(world.home.command("sh").env("TMPDIR", world.home.path("")).args(["-c", &commands.script()])).ok();
}

const REASON: &str = "it's \"down\": $(touch made) `id` \\ 100%!";

fn paste_hold(world: &World, app: &App) {
    let request = Terms { length: jiff::SignedDuration::from_mins(30), reason: REASON.into(), ..Default::default() };
    paste(world, block_on(hold::plan(&world.session(), &[app.read()], &request)));
}

#[test]
fn the_commands_of_a_hold_and_a_release_work_under_owners() {
    let world = World::new();
    let app = world.shape("deep-a");
    let before = Snapshot::of(&[&app]);
    paste_hold(&world, &app);
    app.set_memory("512Mi");
    app.sync_owners();
    app.assert_held_with_fix();
    world.on(&app, "status").ok().says(REASON).never_says("Broken");
    paste(&world, block_on(release::plan(&world.session(), &[app.read()], true)));
    assert_eq!(app.memory(), "256Mi");
    before.assert_restored();
    app.assert_self_heals();
}

#[test]
fn the_commands_of_a_fix_and_a_finish_get_it_into_git() {
    let world = World::new();
    let (app, session) = (world.solo(), world.session());
    world.hold(&app);
    let memory = Setting::Quantity { container: "web".into(), name: "limits.memory".into(), value: "512Mi".into() };
    paste(&world, block_on(fix::plan_settings(&session, &app.read(), &app.web_key(), &[memory])).map(|fix| fix.plan));
    app.assert_held_with_fix();
    paste(&world, block_on(finish::plan(&session, &app.read(), &Default::default())));
    assert!(world.repo.read(&app.file("web.yaml")).contains("512Mi") && !app.has_hold());
    assert_eq!(app.object.at("/status/operationState/syncResult/revision"), world.repo.head());
    assert_eq!(app.memory(), "512Mi");
}

#[test]
fn the_commands_of_a_hold_stop_a_waiting_sync() {
    let world = World::new();
    let app = world.solo();
    world.start_waiting_sync(&app);
    paste_hold(&world, &app);
    assert_eq!(app.object.at("/status/operationState/phase"), "Failed");
}
