//! Fixing live: a dry run first, nobody else's change overwritten, and an honest word on self-heal.

use serde_json::json;
use synchold::base::Result;
use synchold::model::{Key, Setting};
use synchold::ops::apply::executor;
use synchold::ops::plan::{edit, fix};
use synchold::ops::{Fate, Fix, Session};

use crate::support::{App, WEB, World, block_on, until_eq};

fn memory(value: &str) -> Setting {
    Setting::Quantity { container: "web".into(), name: "limits.memory".into(), value: value.into() }
}

fn set(session: &Session, app: &App, settings: &[Setting]) -> Result<Fix> {
    block_on(fix::plan_settings(session, &app.read(), &app.web_key(), settings))
}

fn apply(session: &Session, fix: &Fix) -> Result<()> {
    block_on(executor::apply(session, &fix.plan)).map(drop)
}

#[test]
fn settings_are_applied_through_either_api() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    for (n, session) in [(2, world.session()), (0, world.session_through_argocd())] {
        let (before, image, limit) = (app.memory(), format!("registry.example/web:{n}"), format!("30{n}Mi"));
        let web = block_on(fix::workloads(&session, &app.read())).unwrap().remove(0);
        assert_eq!(
            json!([web.containers[0].image, web.containers[0].quantities]),
            json!([app.image(), ["", "", "", before]])
        );
        let image_setting = Setting::Image { container: "web".into(), image: image.clone() };
        let fix = set(&session, &app, &[memory(&limit), image_setting, Setting::Replicas(n.to_string())]).unwrap();
        assert_eq!((fix.fate, fix.edits.len(), app.memory()), (Fate::LostAtNextSync, 3, before));
        assert_eq!(fix.plan.warnings.iter().any(|warning| warning.contains("no dry run")), n == 0);
        apply(&session, &fix).unwrap();
        assert_eq!(json!([app.memory(), app.image(), app.web().at("/spec/replicas")]), json!([limit, image, n]));
    }
}

#[test]
fn a_fix_says_whether_self_heal_reverts_it_and_can_be_committed_instead() {
    let world = World::new();
    let rule = json!([{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]);
    let app = world.app("solo", &[("web.yaml", WEB)], |spec| spec["ignoreDifferences"] = rule);
    let session = world.session();
    let added = Setting::Quantity { container: "web".into(), name: "requests.cpu".into(), value: "0.1".into() };
    assert_eq!(set(&session, &app, &[added]).unwrap().fate, Fate::Stays);
    assert_eq!(set(&session, &app, &[Setting::Replicas("2".into())]).unwrap().fate, Fate::LostAtNextSync);
    assert_eq!(set(&session, &app, &[memory("0.25Gi")]).unwrap().plan.steps, []);
    let fix = set(&session, &app, &[memory("512Mi")]).unwrap();
    assert_eq!(fix.fate, Fate::SelfHealed);
    apply(&session, &fix).unwrap();
    until_eq("the limit after self-heal", || app.memory(), "256Mi");
    app.object.wait_settled();
    let plan = block_on(edit::plan_for(&session, &app.read(), fix.edits, &Default::default())).unwrap();
    block_on(executor::apply(&session, &plan)).unwrap();
    assert!(app.memory() == "512Mi" && world.repo.read(&app.file("web.yaml")).contains("512Mi"));
}

#[test]
fn edited_yaml_keeps_what_others_changed_meanwhile() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    app.set_env("DB", "db://app:hunter2@host");
    let (session, read) = (world.session(), app.read());
    let draft = block_on(fix::open(&session, &read, &app.web_key())).unwrap();
    assert!(["hunter2", "managedFields", "status", "last-applied"].iter().all(|word| !draft.text.contains(word)));
    let plan = |from, to| block_on(fix::plan(&session, &read, &draft, &draft.text.replace(from, to)));
    let (fix, late) = (plan("256Mi", "512Mi").unwrap(), plan("256Mi", "1Gi").unwrap());
    app.edit_container(json!({"image": "registry.example/web:2"}));
    apply(&session, &fix).unwrap();
    assert!(apply(&session, &late).unwrap_err().cause.contains("meanwhile"));
    assert_eq!(json!([app.memory(), app.image()]), json!(["512Mi", "registry.example/web:2"]));
    assert_eq!(app.container()["env"][0]["value"], "db://app:hunter2@host");

    for (from, to, cause) in [
        ("replicas: 1", "replicas: -1", "greater than or equal to 0"),
        ("replicas: 1", "replicaz: 1", "unknown field"),
        ("replicas: 1", "replicas: many", "replicas"),
        ("replicas: 1", "replicas: [", "line"),
        ("kind: Deployment", "kind: Job", "cannot be changed"),
        ("@host", "@other", "hidden from you"),
    ] {
        let error = plan(from, to).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("hint: ") && !error.contains("hunter2"), "{error}");
    }
    for bad in [memory("lots"), memory("512m"), Setting::Replicas("-1".into())] {
        assert!(set(&session, &app, &[bad]).unwrap_err().cause.contains("is not"));
    }
    let secret = block_on(fix::open(&session, &read, &Key::new("", "Secret", app.name(), "db")));
    assert!(secret.unwrap_err().cause.contains("shows no value"));
}
