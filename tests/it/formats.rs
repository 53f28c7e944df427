//! What version 1 stored, every later synchold opens. Add to `tests/fixtures`; never change what is there.

use serde_json::{Value, json};
use synchold::model::status::Entry;
use synchold::model::{Config, Guards, Hold, read_toml};

use crate::support::{App, Snapshot, World, lab, project_file};

fn fixture(name: &str) -> String {
    project_file(&format!("tests/fixtures/v1/{name}"))
}

fn value(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn records_and_the_journal_open_with_no_field_lost() {
    for text in ["hold.json", "hold-before-argo-cd-3.1.json"].map(fixture) {
        assert_eq!(json!(Hold::read(Some(&text), "uid-of-checkout").unwrap()), value(&text));
    }
    for text in ["guards-on-set.json", "guards-on-parent.json"].map(fixture) {
        let owner = json!({"metadata": {"uid": value(&text)["uid"], "annotations": {"synchold.dev/guards": text}}});
        assert_eq!(json!(Guards::of(&owner).unwrap()), value(&text));
    }
    for line in fixture("journal.jsonl").lines() {
        assert_eq!(json!(Entry::read(line)), value(line));
    }
}

#[test]
fn the_config_opens_with_every_setting() {
    let config: Config = read_toml("config.toml", &fixture("config.toml")).unwrap();
    let times = [config.longest_hold, config.remind_before, config.remind_every, config.drift_after];
    assert_eq!(times.map(|time| time.as_mins()), [480, 10, 20, 120]);
    assert_eq!([&config.keymap, &config.theme, &config.clusters["prod-eu"]], ["vim", "light", "my-tunnel"]);
    assert!(config.rules("production").read_only && config.rules("production").type_name);
    assert!(!config.desktop && !config.mouse);
    assert!(config.webhook.unwrap().ends_with("/json") && config.slack_webhook.unwrap().ends_with("/slack"));
}

/// A hold of three levels with its journal, in `reconcile` mode or else with the files of `sync-mode`.
fn held_by_version_1(world: &World, folder: &str) -> (App, Snapshot) {
    let app = world.shape("deep-a");
    let before = Snapshot::of(&[&app]);
    let (set, parent) = (&app.owners[0], &app.owners[1]);
    let here = |file: &str| {
        [("checkout", &app.object), ("shops", set), ("platform", parent)].iter().fold(
            fixture(file),
            |text, (name, object)| {
                let uid = object.at("/metadata/uid");
                text.replace(&format!("uid-of-{name}"), uid.as_str().unwrap()).replace(name, &object.name)
            },
        )
    };
    for (owner, kind, folder) in [(parent, "parent", ""), (set, "set", folder)] {
        let annotations = json!({"synchold.dev/guards": here(&format!("{folder}guards-on-{kind}.json"))});
        let spec = value(&here(&format!("{folder}spec-of-{kind}.json")));
        owner.patch(json!({"metadata": {"annotations": annotations}, "spec": spec}));
        owner.refresh();
    }
    let (record, automated) = match lab().has_enabled {
        true => ("hold.json", json!({"enabled": false})),
        false => ("hold-before-argo-cd-3.1.json", Value::Null),
    };
    let annotations = json!({
        "synchold.dev/hold": here(&format!("{folder}{record}")),
        "synchold.dev/expires": "2026-03-01T03:00:00Z",
        "argocd.argoproj.io/skip-reconcile": folder.is_empty().then_some("true"),
    });
    let metadata = json!({"annotations": annotations, "labels": {"synchold.dev/held": "true"}});
    app.object.patch(json!({"metadata": metadata, "spec": {"syncPolicy": {"automated": automated}}}));
    let server = lab().kube_url.split_once("://").unwrap().1.replace(':', "-");
    let held = here("journal.jsonl").lines().next().unwrap().to_owned();
    world.home.write(&format!(".local/state/synchold/clusters/{server}/journal.jsonl"), &(held + "\n"));
    world.on(&app, "status").ok().says("web is OOMKilled").never_says("the guard on");
    (app, before)
}

#[test]
fn holds_of_version_1_release_exactly_and_are_reported() {
    for folder in ["", "sync-mode/"] {
        let world = World::new();
        let (app, before) = held_by_version_1(&world, folder);
        world.on(&app, "release --yes").ok();
        before.assert_restored();
        world.on(&app, "report --since 3600d --ticket INC-7").ok().says(": held").says("is released");
    }
}

#[test]
fn holds_of_version_1_finish() {
    for folder in ["", "sync-mode/"] {
        let world = World::new();
        let (app, before) = held_by_version_1(&world, folder);
        app.set_memory("512Mi");
        // The record names a pull request, whose branch this repository lacks.
        world.on(&app, "finish --only memory --yes").ok();
        assert!(world.repo.read(&app.file("web.yaml")).contains("512Mi") && app.memory() == "512Mi");
        before.assert_restored();
    }
}
