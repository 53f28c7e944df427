//! `capture` turns hand edits into a commit that changes nothing else.

use serde_json::{Value, json};

use crate::support::{App, WEB, World};

/// The text of `file` after a capture of what `edit` did. The diff is clean by then.
fn captured(file: &str, text: &str, edit: impl FnOnce(&App)) -> String {
    let world = World::new();
    let app = world.app("solo", &[(file, text)], |_| ());
    world.hold(&app);
    edit(&app);
    world.on(&app, "capture --yes").ok();
    world.on(&app, "diff").ok();
    world.repo.read(&app.file(file))
}

/// Raising the limit changes the bytes `256Mi` and no others.
fn only_the_value_changes(file: &str, text: &str) {
    assert_eq!(captured(file, text, |app| app.set_memory("512Mi")), text.replace("256Mi", "512Mi"));
}

fn parse(yaml: &str) -> Value {
    serde_saphyr::from_str(yaml).unwrap()
}

#[test]
fn a_changed_value_is_a_commit_of_one_line_by_the_user() {
    let world = World::new();
    let app = world.solo();
    let head = world.repo.head();
    world.hold_and_fix(&app);
    world.on(&app, "capture -m 'Give web more memory' --yes").ok();
    assert_eq!(world.repo.read(&app.file("web.yaml")), WEB.replace("256Mi", "512Mi"));
    assert_eq!(world.repo.changes_since(&head), format!("1\t1\t{}", app.file("web.yaml")));
    let log = world.repo.git(&["log", "--format=%ae %s", &format!("{head}..main")]);
    assert_eq!(log, "oncall@example.invalid Give web more memory\n");
    app.assert_held_with_fix();
}

#[test]
fn a_quoted_value_keeps_its_quotes() {
    let text = captured("web.yaml", WEB, |app| app.edit_container(json!({"image": "registry.example/web:1.3.9"})));
    assert_eq!(text, WEB.replace("1.4.0", "1.3.9"));
}

#[test]
fn an_added_field_only_adds_lines_and_stays_a_string() {
    let text = captured("web.yaml", WEB, |app| app.set_env("SHED_LOAD", "true"));
    let mut wanted = parse(WEB);
    wanted["spec"]["template"]["spec"]["containers"][0]["env"] = json!([{"name": "SHED_LOAD", "value": "true"}]);
    assert_eq!(parse(&text), wanted);
    let mut lines = text.lines();
    assert!(WEB.lines().all(|old| lines.any(|new| new == old)), "an old line has changed:\n{text}");
}

#[test]
fn a_removed_field_loses_its_line() {
    let with_cpu = format!("{WEB}            cpu: 100m\n");
    let remove = |app: &App| app.edit_container(json!({"resources": {"limits": {"cpu": null}}}));
    assert_eq!(captured("web.yaml", &with_cpu, remove), WEB);
}

#[test]
fn a_container_is_found_by_name_behind_a_sidecar() {
    let sidecar = "      - name: proxy\n        image: proxy:1\n        resources: {limits: {memory: 256Mi}}\n";
    let text = WEB.replace("      - name: web\n", &format!("{sidecar}      - name: web\n"));
    assert_eq!(captured("web.yaml", &text, |app| app.set_memory("512Mi")), text.replace("256Mi  #", "512Mi  #"));
}

#[test]
fn the_right_one_of_several_documents_changes() {
    let worker = WEB.replace("web", "worker");
    let file = |web: &str| format!("---\n{worker}\n---\n# Nothing here.\n---\n{web}");
    assert_eq!(captured("all.yaml", &file(WEB), |app| app.set_memory("512Mi")), file(&WEB.replace("256Mi", "512Mi")));
}

#[test]
fn json_keeps_its_layout() {
    only_the_value_changes("web.json", &format!("{:#}\n", parse(WEB)).replace("  ", "\t"));
}

#[test]
fn crlf_line_ends_are_kept() {
    only_the_value_changes("web.yaml", &WEB.replace('\n', "\r\n"));
}

#[test]
fn an_autoscalers_replicas_are_never_captured() {
    let text = captured("web.yaml", WEB, |app| {
        app.autoscale(2);
        app.set_memory("512Mi");
    });
    assert_eq!(text, WEB.replace("256Mi", "512Mi"));
}

#[test]
fn a_teammates_newer_commit_is_kept() {
    let world = World::new();
    let app = world.solo();
    world.hold_and_fix(&app);
    world.on(&app, "diff").exits(1);
    let theirs = world.repo.replace(&app.file("web.yaml"), "1.4.0", "1.5.0");
    world.on(&app, "capture --yes").ok();
    assert_eq!(world.repo.git(&["rev-parse", "main^"]).trim(), theirs);
    assert_eq!(world.repo.read(&app.file("web.yaml")), WEB.replace("1.4.0", "1.5.0").replace("256Mi", "512Mi"));
}

#[test]
fn a_url_with_a_password_is_never_committed() {
    let world = World::new();
    let app = world.solo();
    let head = world.repo.head();
    world.hold(&app);
    app.set_env("DB", "postgres://web:hunter2@db/shop");
    world.on(&app, "capture --yes").refused().says("none is ever committed").never_says("hunter2");
    assert_eq!(world.repo.head(), head);
}
