//! A set with RollingSync starts its children's syncs itself, whatever their policy says.

use serde_json::{Value, json};

use crate::support::{App, Snapshot, WEB, World, stays, until, until_eq};

/// Three children: the first two in one step, and the third in the next.
fn rolling(world: &World, names: [&str; 3]) -> [App; 3] {
    let apps = world.shapes(names);
    let step = |apps: &[App]| {
        let names: Vec<_> = apps.iter().map(App::name).collect();
        json!({"matchExpressions": [{"key": "stage", "operator": "In", "values": names}]})
    };
    let strategy = json!({"type": "RollingSync", "rollingSync": {"steps": [step(&apps[..2]), step(&apps[2..])]}});
    let (labels, set) = (json!({"stage": "{{app}}"}), &apps[0].owners[0]);
    if let Some(root) = apps[0].owners.get(1) {
        let file = format!("apps/{}/{}.yaml", root.name, set.name);
        let mut manifest: Value = serde_saphyr::from_str(&world.repo.read(&file)).unwrap();
        manifest["spec"]["strategy"] = strategy;
        manifest["spec"]["template"]["metadata"]["labels"] = labels;
        world.repo.commit(&[(file, manifest.to_string())]);
        root.refresh();
        root.wait_settled();
    } else {
        set.patch(json!({"spec": {"strategy": strategy, "template": {"metadata": {"labels": labels}}}}));
    }
    until("the rollout has taken over", || apps.iter().all(|app| !app.syncs_automatically()));
    apps
}

/// Commits a new image for every child, and waits until those in `moving` run it.
fn roll_out(world: &World, apps: &[App], tag: &str, moving: &[App]) {
    let image = format!("registry.example/web:{tag}");
    let files: Vec<_> = apps.iter().map(|app| (app.file("web.yaml"), WEB.replace("1.4.0", tag))).collect();
    world.repo.commit(&files);
    apps.iter().for_each(App::refresh);
    moving.iter().for_each(|app| until_eq(&format!("the image of {app}"), || app.image(), image.as_str()));
    moving.iter().for_each(|app| app.object.wait_settled());
}

fn hold_through_a_rollout(names: [&str; 3], holds: usize) {
    let world = World::new();
    let apps = rolling(&world, names);
    let before = Snapshot::of(&apps.each_ref());
    let (held, moving) = apps.split_at(holds);
    held.iter().for_each(|app| world.hold_and_fix(app));
    roll_out(&world, &apps, "1.5.0", moving);

    for app in held {
        app.assert_fix_survives();
        stays("the fix is live", 1, || app.memory() == "512Mi");
        assert_eq!(app.image(), "registry.example/web:1.4.0");
        assert_eq!(world.status(app)["control"], "held");
        world.on(app, "release --discard --yes").ok();
    }
    before.assert_restored();
    // Argo CD 2 never ends a step that gets a second commit while it is pending.
    held.iter().for_each(|app| until_eq("the image after the release", || app.image(), "registry.example/web:1.5.0"));
    until("the rollout has ended", || {
        let steps = apps[0].owners[0].at("/status/applicationStatus");
        steps.as_array().unwrap().iter().all(|child| child["status"] == "Healthy")
    });
    roll_out(&world, &apps, "1.6.0", &apps);
}

#[test]
fn a_rollout_passes_the_held_child_by_and_goes_on() {
    hold_through_a_rollout(["set-a", "set-b", "set-c"], 1);
}

#[test]
fn a_rollout_goes_on_when_a_whole_step_is_held() {
    hold_through_a_rollout(["set-a", "set-b", "set-c"], 2);
}

#[test]
fn a_rollout_under_a_parent_passes_the_held_child_by() {
    hold_through_a_rollout(["deep-a", "deep-b", "deep-c"], 1);
}
