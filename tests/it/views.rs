//! What the TUI's views are made from: resources, events, operations, history, the timeline and the YAML sides.

use std::sync::Mutex;
use std::time::Duration;

use serde_json::json;
use synchold::model::{Key, State, SyncState, Tree, explain, yaml_diff};
use synchold::ops::evidence::{history, inspect, resources};
use synchold::ops::query::{logs, timeline};
use synchold::ops::{At, Inspection};
use synchold::source::yaml;

use crate::support::{App, Object, WEB, World, block_on, until, until_eq};

fn inspect(world: &World, app: &App) -> Inspection {
    block_on(inspect::inspect(&world.session(), &app.read(), At::Latest))
}

fn outline(tree: &Tree) -> Vec<String> {
    tree.resources.iter().map(|one| format!("{} {} {}", one.depth, one.key.kind, one.health.state)).collect()
}

#[test]
fn resources_go_down_to_pods_with_events_through_either_api() {
    let world = World::new();
    let app = world.solo();
    let web = app.web().get();
    let about = json!({"kind": "Deployment", "namespace": app.name(), "name": "web", "uid": web["metadata"]["uid"]});
    let event = json!({"involvedObject": about, "type": "Warning", "reason": "Odd", "count": 2, "lastTimestamp": "2099-01-01T00:00:00Z"});
    app.resource("Event", "odd").create(event);
    for session in [world.session(), world.session_through_argocd()] {
        let (read, wanted) = (app.read(), ["0 Deployment Healthy", "1 ReplicaSet Healthy", "2 Pod Healthy"]);
        until_eq("the tree", || outline(&block_on(resources::read(&session, &read))), wanted);
        let tree = block_on(resources::read(&session, &read));
        assert_eq!((tree.resources[0].sync, &tree.gaps[..]), (SyncState::Synced, &[][..]));
        let events = || block_on(resources::events(&session, &read, &tree.resources[0])).unwrap();
        until("the Deployment controller has sent its Event", || events().len() > 1);
        let events = events();
        assert_eq!((events[0].reason.as_str(), events[0].warning, events[0].count), ("Odd", true, 2));
        assert_eq!(events[1].reason, "ScalingReplicaSet");
        let pod = tree.resources[2].key.clone();
        assert_eq!(block_on(logs::containers(&session, &read, &pod)).unwrap(), ["web"]);
        // No container runs in the lab, so its log ends at once.
        let request = logs::Request { pod, container: "web".into(), previous: true, tail: 5 };
        block_on(logs::follow(&session, &read, &request, |news| assert_eq!(news, logs::News::Connected))).unwrap();
    }
}

#[test]
fn following_resources_shows_a_pod_being_oom_killed() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    let (session, id, reasons) = (world.session(), app.read().id(), Mutex::new(Vec::<String>::new()));
    let killed = tokio::sync::Notify::new();
    let report = |tree: Result<Tree, _>| {
        let (reason, mut reasons) = (tree.unwrap().resources.remove(0).health.reason, reasons.lock().unwrap());
        if reasons.is_empty() {
            std::thread::scope(|scope| scope.spawn(|| app.set_env("NEEDS_MEMORY", "400Mi")).join().unwrap());
        } else if reason.starts_with("OOMKilled (exit 137), CrashLoopBackOff in web") {
            killed.notify_one();
        }
        reasons.push(reason);
    };
    block_on(async {
        tokio::select! {
            () = resources::follow(&session, &id, report) => unreachable!(),
            () = tokio::time::sleep(Duration::from_secs(60)) => panic!("{reasons:?}"),
            () = killed.notified() => {}
        }
    });
    assert_eq!(reasons.lock().unwrap()[0], "1/1 ready");
}

#[test]
fn a_resource_that_may_not_be_read_is_unknown_and_a_deleted_one_missing() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    app.web().remove();
    assert_eq!(outline(&block_on(resources::read(&world.session(), &app.read()))), ["0 Deployment Missing"]);
    world.become_user(&[("get", "applications.argoproj.io")]);
    let tree = block_on(resources::read(&world.session(), &app.read()));
    assert_eq!(tree.resources[0].health.state, State::Unknown);
    assert!(tree.gaps.iter().any(|gap| gap.contains("may not list pods")), "{tree:?}");
}

#[test]
fn a_waiting_sync_says_its_wave_and_what_it_waits_for() {
    let world = World::new();
    // A needless self-heal after the sync would take its place as the last operation.
    let app = world.app("solo", &[("web.yaml", WEB)], |spec| spec["syncPolicy"]["automated"] = json!({}));
    world.start_waiting_sync(&app);
    let progress = || explain::operation(&app.read(), &Default::default()).unwrap();
    let tasks = || -> Vec<_> { progress().tasks.iter().map(|t| format!("{} {}", t.key, t.stage)).collect() };
    until_eq("the tasks", tasks, ["Service/gate running", "Deployment/web pending"]);
    let waiting = progress().waiting.unwrap();
    assert!(waiting.starts_with("Sync, wave -1: waiting for healthy state of /Service/gate"), "{waiting}");
    app.open_gate();
    app.object.wait_settled();
    assert_eq!(tasks(), ["Service/gate done", "Deployment/web done"]);
    assert_eq!((progress().waiting, progress().revisions), (None, vec![world.repo.head()]));
}

#[test]
fn history_and_timeline_tell_the_incident() {
    let world = World::new();
    let app = world.solo();
    let commit = world.repo.replace(&app.file("web.yaml"), "1.4.0", "1.5.0");
    app.refresh();
    app.object.wait_settled();
    app.assert_self_heals();
    app.object.wait_settled();
    world.hold_and_fix(&app);
    let history = block_on(history::read(&world.session(), &app.read()));
    let (last, subject) = (&history.syncs[0], world.repo.git(&["log", "-1", "--format=%s (%an)"]));
    assert_eq!((history.syncs.len(), last.trigger.as_str()), (2, "auto-sync"));
    assert_eq!(last.revisions[0].line(), format!("{} {}", &commit[..7], subject.trim()));
    let text = block_on(timeline::read(&world.session(), &inspect(&world, &app))).text();
    let line = |what: &str, part: &str| text.lines().position(|line| line.contains(what) && line.contains(part));
    let places = [
        ("Z  commit ", &commit[..7]),
        ("Z  sync ", &commit[..7]),
        ("Z  hold ", "OOMKilled"),
        ("Z  hand edit", "256Mi -> 512Mi (kubectl-set)"),
    ];
    assert!(places.iter().all(|(what, part)| line(what, part).is_some()), "{text}");
    assert!(line("Z  self-heal", "Deployment/web").is_some() && !text.contains("Incomplete"), "{text}");
    assert!(text.lines().skip(1).map(|line| &line[..20]).is_sorted(), "{text}");
}

#[test]
fn the_yaml_sides_differ_only_in_the_edits_and_hide_secrets() {
    let world = World::new();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {same: hunter2, other: hunter3}\n";
    let web = WEB.replace("256Mi", "0.25Gi");
    let app = world.app("solo", &[("web.yaml", &web), ("db.yaml", secret)], |_| ());
    world.hold(&app);
    app.edit_container(json!({"image": "registry.example/web:2"}));
    app.resource("Secret", "db").patch(json!({"stringData": {"other": "hunter4"}}));
    let seen = inspect(&world, &app);
    let differing = |key: &Key| -> Vec<String> {
        let sides = yaml_diff::sides(key, &seen.manifests, &seen.live, &seen.diff);
        let [git, live] = [sides.git, sides.live].map(|side| yaml::to_text(&side.unwrap()));
        assert!(!format!("{git}{live}").contains("hunter") && !format!("{git}{live}").contains("aHVudGVy"));
        assert_eq!(git.lines().count(), live.lines().count());
        git.lines().zip(live.lines()).filter(|(a, b)| a != b).map(|(_, live)| live.trim().into()).collect()
    };
    assert_eq!(differing(&app.web_key()), ["image: registry.example/web:2"]);
    assert_eq!(differing(&Key::new("", "Secret", app.name(), "db")), ["other: (hidden, differs)"]);
}

#[test]
fn status_says_the_state_and_the_sync_window() {
    let world = World::new();
    let project = Object::new("AppProject", "argocd", &world.name("frozen"));
    let anywhere = json!([{"server": "*", "namespace": "*"}]);
    world.create(&project, json!({"spec": {"sourceRepos": ["*"], "destinations": anywhere}}));
    let app = world.app("solo", &[("web.yaml", WEB)], |spec| spec["project"] = json!(project.name));
    world.on(&app, "status").ok().says("matches Git and is healthy").never_says("Windows");
    let window =
        json!({"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["*"], "manualSync": true});
    project.patch(json!({"spec": {"syncWindows": [window]}}));
    until("status shows the window", || world.on(&app, "status").ok().stdout.contains("manual ones are allowed"));
}
