//! What version 1 stored, every later synchold opens. Add to `tests/fixtures`; never change what is there.

use serde_json::{Value, json};
use synchold::model::config::{Config, read_toml};
use synchold::model::hold::{Guards, Hold};
use synchold::model::status::Entry;

use crate::support::{Snapshot, World, lab, project_file};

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

#[test]
fn a_recorded_hold_of_three_levels_releases_exactly() {
    let world = World::new();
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
    for (owner, kind) in [(parent, "parent"), (set, "set")] {
        let annotations = json!({"synchold.dev/guards": here(&format!("guards-on-{kind}.json"))});
        let spec = value(&here(&format!("spec-of-{kind}.json")));
        owner.patch(json!({"metadata": {"annotations": annotations}, "spec": spec}));
        owner.refresh();
    }
    let (record, automated) = match lab().has_enabled {
        true => ("hold.json", json!({"enabled": false})),
        false => ("hold-before-argo-cd-3.1.json", Value::Null),
    };
    let annotations = json!({
        "synchold.dev/hold": here(record),
        "synchold.dev/expires": "2026-03-01T03:00:00Z",
        "argocd.argoproj.io/skip-reconcile": "true",
    });
    let metadata = json!({"annotations": annotations, "labels": {"synchold.dev/held": "true"}});
    app.object.patch(json!({"metadata": metadata, "spec": {"syncPolicy": {"automated": automated}}}));

    world.on(&app, "status").ok().says("web is OOMKilled").never_says("the guard on");
    world.on(&app, "release --yes").ok();
    before.assert_restored();
}
