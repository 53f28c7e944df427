//! An incident can always be brought to an end, by the step that a refusal names.

use serde_json::json;

use crate::support::{Run, WEB, World, until_eq};

#[test]
fn a_resource_that_is_always_out_of_sync_does_not_block_the_finish_or_the_expiry() {
    let world = World::new();
    let claims = "  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]\n";
    let set = WEB.replace("Deployment", "StatefulSet").replace("replicas: 1", "replicas: 0") + claims;
    world.repo.commit(&[("solo/set.yaml", set)]);
    let app = world.raw_app("solo", &[("web.yaml", WEB)], |url| {
        json!({"source": {"repoURL": url, "path": "solo", "directory": {"exclude": "set.yaml"}}, "syncPolicy": {"automated": {"selfHeal": null}, "syncOptions": ["ServerSideApply=true", "CreateNamespace=true"]}})
    });
    app.object.patch(json!({"spec": {"source": {"directory": null}}}));
    until_eq("the StatefulSet", || app.resource("StatefulSet", "web").at("/spec/replicas"), 0);
    app.object.wait_idle();
    app.refresh();
    app.wait_out_of_sync();
    world.on(&app, "diff").ok().says("no field of it differs");
    world.hold_and_fix(&app);
    world.on(&app, "finish --yes").ok().says("keeps reporting StatefulSet/web OutOfSync");
    world.on(&app, "gate").ok();
    world.hold(&app);
    app.expire_in(-1);
    world.synchold(&format!("warden --once --app {app}")).ok();
    assert!(!app.has_hold());
}

#[test]
fn a_damaged_cache_is_rebuilt_and_one_that_cannot_be_made_is_named() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    let clone = "cd ~/.cache/synchold/repos/*; chmod -R u+w .";
    let blob = format!("id=$(git rev-parse $(git for-each-ref --format='%(objectname)'):{})", app.dir);
    for damage in [
        "rm HEAD".to_owned(),
        "rm -r objects/??".into(),
        format!("{blob}; echo x >objects/${{id:0:2}}/${{id:2}}"),
        "truncate -s 3 ../../kinds/*/*".into(),
    ] {
        world.on(&app, "diff").exits(1);
        world.shell(&app, &format!("{clone}; {damage}"));
        world.on(&app, "capture --dry-run").ok().says("512Mi").never_says("last-applied");
    }
    let file = world.home.write("a-file", "");
    Run::of(world.command(&format!("finish {app} --yes")).env("XDG_CACHE_HOME", file))
        .errors()
        .says("a-file")
        .says("XDG_CACHE_HOME");
}

#[test]
fn the_step_that_a_refusal_names_works_and_loses_nothing() {
    let world = World::new();
    let app = world.chart_app(&[], json!({}));
    world.hold_and_fix(&app);
    world.follow(&world.try_hold(&app, "--yes").refused(), 0).ok();
    world.follow(&world.on(&app, "sync --yes").refused(), 0).ok();
    assert_eq!((app.memory(), app.has_hold()), (json!("512Mi"), false));

    world.follow(&world.on(&app, "extend --for 5m --reason more --yes").refused(), 0).ok();
    app.set_memory("640Mi");
    app.set_env("DEBUG", "on");
    let no_key = world.follow(&world.on(&app, "release --yes").refused(), 0).refused().says("DEBUG");
    world.follow(&no_key, 1).ok();
    assert_eq!(world.repo.read(&app.file("values.yaml")), "memory: 640Mi\n");
    world.repo.replace(
        &app.file("templates/web.yaml"),
        "        resources:",
        "        env: [{name: DEBUG, value: 'on'}]\n        resources:",
    );
    world.follow(&no_key, 0).ok();
    assert_eq!((&app.container()["env"][0]["name"], app.has_hold()), (&json!("DEBUG"), false));
}
