//! Many Applications at once, all or nothing.

use std::array::from_fn;

use serde_json::json;

use crate::support::{App, Fault, Relay, Snapshot, WEB, World, until};

const HOLD: &str = "hold --for 30m --reason 'bad release' --yes";

fn fourteen(world: &World) -> [App; 14] {
    let names: [String; 14] = from_fn(|n| format!("set-{n}"));
    world.shapes(names.each_ref().map(String::as_str))
}

#[test]
fn a_set_a_project_or_a_label_is_held_extended_and_released_whole() {
    let world = World::new();
    let project = world.project();
    let (apps, outsider) = (fourteen(&world), world.app("outsider", &[("web.yaml", WEB)], |_| ()));
    let set = &apps[0].owners[0];
    let template = json!({"metadata": {"labels": {"fleet": set.name}}, "spec": {"project": project.name}});
    set.patch(json!({"spec": {"template": template}}));
    until("the children are in the project", || apps.iter().all(|app| app.object.at("/spec/project") == project.name));
    let (before, untouched) = (Snapshot::of(&apps.each_ref()), Snapshot::of(&[&outsider]));

    let selections =
        [format!("--appset {}", set.name), format!("--project {}", project.name), format!("-l fleet={}", set.name)];
    let expiries = || apps.each_ref().map(|app| app.object.annotation("synchold.dev/expires").to_string());
    for selection in selections {
        world.synchold(&format!("{HOLD} {selection}")).ok();
        set.refresh();
        assert!(apps.iter().all(|app| app.has_hold() && !app.syncs_automatically()), "{selection}");
        untouched.assert_unchanged();
        let first = expiries();
        world.synchold(&format!("extend --for 1h --reason more --yes {selection}")).ok();
        assert!(expiries().iter().zip(&first).all(|(now, first)| now > first), "{selection}");
        world.synchold(&format!("release --yes {selection}")).ok();
        before.assert_restored();
    }
}

#[test]
fn one_child_that_cannot_follow_stops_them_all() {
    let world = World::new();
    let apps = fourteen(&world);
    let (before, odd) = (Snapshot::of(&apps.each_ref()), &apps[9]);
    let all = format!("--appset {}", odd.owners[0].name);

    let (run, struck) = Relay::new().spoiled(Fault::Answer(403), 9, &format!("{HOLD} {all}"));
    assert!(struck, "{run}");
    run.fails().says("left nothing behind");
    before.assert_restored();

    world.hold(odd);
    let one_held = Snapshot::of(&apps.each_ref());
    world.synchold(&format!("{HOLD} {all}")).refused().says(odd.name());
    one_held.assert_unchanged();
    world.on(odd, "release --yes").ok();

    world.synchold(&format!("{HOLD} {all}")).ok();
    odd.set_memory("512Mi");
    world.synchold(&format!("release --yes {all}")).refused().says("512Mi");
    assert!(apps.iter().all(App::has_hold));
    world.synchold(&format!("release --discard --yes {all}")).ok();
    before.assert_restored();
}
