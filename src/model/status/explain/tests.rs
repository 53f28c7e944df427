//! Tables of states and their sentences.

use serde_json::{Value, json};

use super::*;
use crate::base::merge;
use crate::model::argo::Window;
use crate::model::diff::{Change, Class, Origin};
use crate::model::k8s::{Key, Objects, object};

fn app(patch: Value) -> App {
    let mut object = json!({
        "spec": {"syncPolicy": {"automated": {"selfHeal": true}}},
        "status": {"sync": {"status": "Synced", "revision": "new"}, "health": {"status": "Healthy"}},
    });
    merge(&mut object, &patch);
    App::read(&object).unwrap()
}

#[test]
fn each_state_has_its_sentence() {
    let automated = |policy: Value| json!({"spec": {"syncPolicy": {"automated": policy}}});
    let health = |status: &str| json!({"status": {"health": {"status": status}}});
    let failed = json!({"phase": "Failed", "operation": {"sync": {"revision": "new"}}});
    let leftover = json!([{"status": "OutOfSync", "requiresPruning": true}]);
    for (patch, class, expected) in [
        (json!({}), None, "matches Git and is healthy"),
        (health("Degraded"), None, "is Degraded, so syncing will not help"),
        (health("Progressing"), None, "not ready yet"),
        (health(""), None, "health is unknown"),
        (json!({"status": {"sync": {"status": "Unknown"}}}), None, "Whether it matches Git is unknown"),
        (json!({"metadata": {"annotations": {object::SKIP_RECONCILE: "true"}}}), None, "stale"),
        (json!({"operation": {"initiatedBy": {"automated": true}}}), None, "under way: auto-sync"),
        (json!({}), Some(Class::HandEdit), "self-heal will undo"),
        (automated(json!({"selfHeal": false})), Some(Class::HandEdit), "the next commit will undo"),
        (automated(json!({"enabled": false})), Some(Class::HandEdit), "a sync would undo"),
        (json!({}), Some(Class::GitAhead), "auto-sync will deploy"),
        (automated(Value::Null), Some(Class::GitAhead), "until someone syncs"),
        (json!({"status": {"operationState": failed}}), Some(Class::GitAhead), "will not try this commit again"),
        (json!({"status": {"resources": leftover}}), Some(Class::GitAhead), "only a prune"),
    ] {
        let changes = class.iter().map(|class| Change::whole(&Key::default(), *class, true, false)).collect();
        let diff = Diff {
            restless: Vec::new(),
            revisions: vec!["new".into()],
            manifests: Origin::Git,
            changes,
            doubts: vec![],
            notes: vec![],
        };
        let sentence = state(&app(patch), &diff);
        assert!(sentence.contains(expected), "{sentence}");
    }
}

#[test]
fn each_policy_says_what_happens_to_a_commit_an_edit_and_a_deletion() {
    let manual = ["waits", "stays until someone", "leaves"];
    for ([auto_sync, self_heal, prune], expected) in [
        ([false, false, false], manual),
        ([false, false, true], manual),
        ([false, true, false], manual),
        ([false, true, true], manual),
        ([true, false, false], ["is deployed", "stays until the next commit", "leaves"]),
        ([true, false, true], ["is deployed", "stays until the next commit", "has its resource deleted"]),
        ([true, true, false], ["is deployed", "is reverted", "leaves"]),
        ([true, true, true], ["is deployed", "is reverted", "has its resource deleted"]),
    ] {
        let said = policy(Policy { auto_sync, self_heal, prune });
        for (said, expected) in [said.new_commit, said.hand_edit, said.deleted_manifest].iter().zip(expected) {
            assert!(said.starts_with(expected), "{said}");
        }
    }
}

#[test]
fn wide_ignore_rules_are_warned_of_and_guards_left_out() {
    let of = |mut rule: Value| {
        rule["kind"] = json!(rule["kind"].as_str().unwrap_or("Deployment"));
        ignores(&app(json!({"spec": {"ignoreDifferences": [rule]}})))
    };
    for (rule, wide) in [
        (json!({"jsonPointers": ["/spec/replicas"]}), false),
        (json!({"jsonPointers": ["/spec"]}), true),
        (json!({"jsonPointers": ["/spec/template/spec/containers/0"]}), true),
        (json!({"jqPathExpressions": [".spec.template.spec.containers[] | select(.name == \"web\")"]}), true),
        (json!({"jqPathExpressions": [".webhooks[]?.clientConfig.caBundle"]}), false),
        (json!({"managedFieldsManagers": ["kube-controller-manager"]}), false),
        (json!({"managedFieldsManagers": ["kubectl-edit"]}), true),
        (json!({"kind": "*", "jsonPointers": ["/spec/replicas"]}), true),
    ] {
        assert_eq!(of(rule.clone())[0].warning.is_some(), wide, "{rule}");
    }
    let said = &of(json!({"name": "web", "jsonPointers": ["/spec/replicas"]}))[0].sentence;
    assert_eq!(said, "Hides /spec/replicas of Deployment/web; a sync still overwrites it.");
    assert_eq!(of(json!({"jsonPointers": [object::annotation_pointer(object::HOLD)]})), []);
}

#[test]
fn windows_say_when_syncing_really_opens_or_closes() {
    for (all, expected) in [
        (vec![("deny", "0 9 * * *")], "Syncs are allowed until 2026-03-01T09:00:00Z."),
        (vec![("allow", "0 2 * * *")], "Syncs are allowed until 2026-03-01T04:00:00Z."),
        (vec![("allow", "0 9 * * *")], "All syncs are blocked, automatic ones until 2026-03-01T09:00:00Z."),
        (vec![("deny", "0 2 * * *"), ("deny", "30 3 * * *")], "until 2026-03-01T05:30:00Z."),
        (vec![("deny", "* * * * *")], "with no end in sight."),
    ] {
        let timed = all.iter().map(|&(kind, schedule)| {
            let window =
                Window { kind: kind.into(), schedule: schedule.into(), duration: "2h".into(), ..Window::default() };
            window.at("2026-03-01T03:00:00Z".parse().unwrap()).unwrap()
        });
        let sentence = windows(&timed.collect::<Vec<_>>()).unwrap().sentence;
        assert!(sentence.ends_with(expected), "{sentence}");
    }
    assert_eq!(windows(&[]), None);
}

#[test]
fn a_running_operation_shows_its_hooks_and_what_is_still_to_come() {
    let hook = |phase: &str| json!({"metadata": {"annotations": {"argocd.argoproj.io/hook": phase}}});
    let job = |name| Key::new("batch", "Job", "", name);
    let target = Objects::from([(job("migrate-"), hook("PreSync")), (job("smoke"), hook("PostSync"))]);
    let result = json!({"group": "batch", "kind": "Job", "name": "migrate-x1", "hookType": "PreSync",
        "hookPhase": "Running", "syncPhase": "PreSync"});
    let app = app(json!({"operation": {}, "status": {
        "resources": [{"kind": "Service", "name": "b", "syncWave": 2}, {"kind": "Service", "name": "a"}],
        "operationState": {"phase": "Running", "message": "waiting for a hook", "syncResult": {"resources": [result]}},
    }}));
    let progress = operation(&app, &target).unwrap();
    let tasks: Vec<_> = progress.tasks.iter().map(|task| format!("{} {}", task.key.name, task.stage)).collect();
    assert_eq!(tasks, ["migrate-x1 running", "a pending", "b pending", "smoke pending"]);
    assert_eq!(progress.waiting.unwrap(), "PreSync, wave 0: waiting for a hook");
}
