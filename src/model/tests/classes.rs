//! Which class a differing field gets.

use serde_json::{Value, json};

use crate::model::compare;
use crate::model::diff::{Change, Class};
use crate::model::object::Key;

fn thing(spec: Value) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec})
}

/// Each of `owners` is a manager and the `fieldsV1` that it has under `spec`.
fn changes(base: Value, git: Value, live: Value, owners: &[(&str, Value)]) -> Vec<Change> {
    let mut live = thing(live);
    let entry = |(manager, fields): &(&str, Value)| json!({"manager": manager, "fieldsV1": {"f:spec": fields}});
    live["metadata"]["managedFields"] =
        owners.iter().chain([&("argocd-controller", json!({"f:other": {}}))]).map(entry).collect();
    compare::resource(&Key::of(&live), Some(&thing(base)), &thing(git), &live)
}

#[test]
fn one_field_gets_the_class_of_whoever_moved_it() {
    let spec = |replicas: Option<u8>| replicas.map_or(json!({}), |n| json!({"replicas": n}));
    for (base, git, live, manager, class) in [
        (Some(1), Some(1), Some(1), "kubectl", None),
        (Some(1), Some(2), Some(2), "kubectl", None),
        (Some(1), Some(1), Some(2), "kubectl", Some(Class::HandEdit)),
        (Some(1), Some(1), Some(0), "argocd-server", Some(Class::HandEdit)),
        (Some(1), Some(1), Some(2), "some-script", Some(Class::HandEdit)),
        (None, None, Some(2), "kubectl", Some(Class::HandEdit)),
        (Some(1), Some(2), Some(1), "kubectl", Some(Class::GitAhead)),
        (Some(1), None, Some(1), "argocd-controller", Some(Class::GitAhead)),
        (None, Some(2), None, "kubectl", Some(Class::GitAhead)),
        (None, Some(2), Some(1), "argocd-controller", Some(Class::GitAhead)),
        (Some(1), Some(2), Some(3), "kubectl", Some(Class::Conflict)),
        (Some(1), Some(2), None, "kubectl", Some(Class::Conflict)),
        (Some(1), Some(1), Some(5), "kube-controller-manager", Some(Class::Controller)),
        (None, None, Some(5), "kube-controller-manager", None),
        (None, None, Some(1), "argocd-controller", None),
        (Some(1), Some(1), None, "kubectl", Some(Class::Unattributed)),
    ] {
        let found = changes(spec(base), spec(git), spec(live), &[(manager, json!({"f:replicas": {}}))]);
        assert_eq!(found.first().map(|change| change.class), class, "{base:?} {git:?} {live:?} {manager}");
    }
}

#[test]
fn a_sidecar_added_by_hand_is_one_change_without_the_servers_defaults() {
    let git = json!({"containers": [{"name": "web"}]});
    let sidecar = json!({"image": "proxy:1", "imagePullPolicy": "IfNotPresent", "name": "proxy", "resources": {}});
    let owned = json!({"f:containers": {"k:{\"name\":\"proxy\"}": {".": {}, "f:image": {}}}});
    let found =
        changes(git.clone(), git, json!({"containers": [sidecar, {"name": "web"}]}), &[("kubectl-edit", owned)]);
    let [added] = &found[..] else { panic!("{found:?}") };
    assert_eq!(
        added.summary(),
        r#"Deployment/web  spec.containers[proxy]  (none) -> {"name":"proxy","image":"proxy:1"}"#
    );
    assert_eq!((added.position, added.hidden), (Some(0), true));
}

#[test]
fn a_field_put_into_a_defaulted_map_is_found() {
    let owners = [
        ("argocd-controller", json!({"f:securityContext": {}})),
        ("kubectl-patch", json!({"f:securityContext": {"f:runAsUser": {}}})),
    ];
    let found = changes(json!({}), json!({}), json!({"securityContext": {"runAsUser": 7}}), &owners);
    assert!(matches!(&found[..], [edit] if edit.class == Class::HandEdit), "{found:?}");
}

#[test]
fn only_quantities_have_several_spellings() {
    let spec = |size| json!({"limits": {"memory": size}, "note": size});
    let found =
        changes(spec("1024Mi"), spec("1024Mi"), spec("1Gi"), &[("kubectl", json!({"f:note": {}, "f:limits": {}}))]);
    assert_eq!(found.iter().map(|change| change.path.to_string()).collect::<Vec<_>>(), ["spec.note"]);
}

#[test]
fn an_edit_inside_a_list_with_no_key_is_the_persons() {
    let spec = |skew: u8| json!({"spread": [{"maxSkew": skew, "when": "x"}]});
    let owned = |field: &str| json!({"f:spread": {"k:{\"when\":\"x\"}": {field: {}}}});
    let found = changes(
        spec(1),
        spec(1),
        spec(3),
        &[("argocd-controller", owned("f:when")), ("kubectl-edit", owned("f:maxSkew"))],
    );
    assert!(matches!(&found[..], [edit] if edit.class == Class::HandEdit), "{found:?}");
}

#[test]
fn an_item_added_to_a_list_that_is_patched_whole_is_seen_by_argo_cd_and_lost_on_sync() {
    let git = json!({"subjects": [{"name": "a"}]});
    let found = changes(
        git.clone(),
        git,
        json!({"subjects": [{"name": "a"}, {"name": "b"}]}),
        &[("kubectl-edit", json!({"f:subjects": {}}))],
    );
    assert!(matches!(&found[..], [edit] if !edit.hidden && edit.lost_on_sync()), "{found:?}");
}

#[test]
fn an_annotation_that_unknown_software_adds_is_no_hand_edit() {
    let added = |manager| {
        changes(
            json!({}),
            json!({}),
            json!({"annotations": {"x": "y"}}),
            &[(manager, json!({"f:annotations": {"f:x": {}}}))],
        )
        .len()
    };
    assert_eq!((added("glbc"), added("kubectl-annotate")), (0, 1));
}

#[test]
fn a_rollback_by_hand_after_an_unfinished_server_side_sync_is_kept() {
    let mut live = thing(json!({"image": "v1"}));
    let entry = |manager, operation, field: &str| json!({"manager": manager, "operation": operation, "fieldsV1": {"f:spec": {field: {}}}});
    live["metadata"]["managedFields"] =
        json!([entry("argocd-controller", "Apply", "f:other"), entry("kubectl-set", "Update", "f:image")]);
    let found =
        compare::resource(&Key::of(&live), Some(&thing(json!({"image": "v1"}))), &thing(json!({"image": "v2"})), &live);
    assert!(matches!(&found[..], [edit] if edit.is_hand_edit()), "{found:?}");
}
