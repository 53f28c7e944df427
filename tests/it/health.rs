//! A fix is verified only once its Pods are up.

use crate::support::{WEB, World};

#[test]
fn a_fix_that_leaves_pods_crashing_is_neither_committed_nor_verified() {
    let world = World::new();
    let app = world.app(
        "solo",
        &[("web.yaml", &format!("{WEB}        env: [{{name: NEEDS_MEMORY, value: 200Mi}}]\n"))],
        |_| (),
    );
    let failed = world
        .on(&app, "edit --set [NEEDS_MEMORY].value=600Mi --yes")
        .refused()
        .says("OOMKilled")
        .says("FAIL    health");
    world.on(&app, "verify").exits(1).says("OOMKilled");
    world.follow(&failed, 0).ok().says("warn    health");

    world.hold_and_fix(&app);
    let head = world.repo.head();
    world.on(&app, "finish --yes").refused().says("OOMKilled").says("not committed");
    assert_eq!((world.repo.head(), app.has_hold()), (head, true));
    // The old Pods are still crashing as the new one starts.
    app.set_memory("1Gi");
    world.on(&app, "finish --yes").ok().never_says("FAIL");
}

#[test]
fn a_rollout_that_does_not_end_in_time_is_said_and_the_hold_stays() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    app.web().patch(
        serde_json::json!({"spec": {"minReadySeconds": 300, "template": {"metadata": {"labels": {"try": "2"}}}}}),
    );
    world
        .on(&app, "finish --wait 1s --yes")
        .refused()
        .says("waiting for Deployment/web")
        .says("has not rolled out yet");
    assert!(app.has_hold());
}
