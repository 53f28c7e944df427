//! `manifests role --group`: enough for an incident, and for nothing else.

use serde_json::{Value, json};

use crate::support::{App, Object, Run, Snapshot, World, until};

/// A user in a group of their own, who may also patch Deployments.
fn confined(world: &World, probe: &App) -> World {
    let (user, home) = (World::new(), world.name("team"));
    let (account, group) = (Object::new("ServiceAccount", &home, "oncall"), format!("system:serviceaccounts:{home}"));
    world.create_namespace(&home);
    world.create(&account, json!({}));
    let printed = world.synchold(&format!("manifests role --group {group}")).ok().stdout;
    let file = world.home.write("role.yaml", &printed);
    world.kubectl(&format!("apply --validate=strict -f {}", file.display()));
    for object in synchold::source::yaml::documents(&printed).unwrap() {
        let kind = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"]
            .into_iter()
            .find(|kind| object["kind"] == *kind);
        kind.iter().for_each(|kind| world.adopt(&Object::new(kind, "", object["metadata"]["name"].as_str().unwrap())));
    }
    let rules = json!([{"apiGroups": ["apps", ""], "resources": ["deployments", "replicasets", "pods"], "verbs": ["get", "list", "watch", "patch"]}]);
    world.create(&Object::new("ClusterRole", "", &home), json!({"rules": rules}));
    let binding =
        json!({"roleRef": {"kind": "ClusterRole", "name": home}, "subjects": [{"kind": "Group", "name": group}]});
    world.create(&Object::new("ClusterRoleBinding", "", &home), binding);
    user.become_account(&account);
    until("the policy is in force", || is_refused(&user, &probe.object, &json!({"spec": {"project": "other"}})));
    user
}

fn is_refused(user: &World, object: &Object, patch: &Value) -> bool {
    let args = ["patch", object.kind, &object.name, "--dry-run=server", "--type", "merge", "-p", &patch.to_string()];
    Run::of(user.home.command("kubectl").args(args)).stderr.contains("synchold's Role")
}

#[test]
fn the_group_runs_an_incident_three_levels_down_and_can_redirect_nothing() {
    let world = World::new();
    let app = world.shape("deep-a");
    let (before, user, set) = (Snapshot::of(&[&app]), confined(&world, &app), &app.owners[0]);
    user.hold_and_fix(&app);
    let source = json!({"repoURL": "https://example.invalid/other.git", "path": "."});
    let state = |state: Value| json!({"status": {"operationState": state}});
    for patch in [
        json!({"spec": {"source": {"path": "elsewhere"}}}),
        json!({"spec": {"sources": [source]}}),
        json!({"spec": {"destination": {"namespace": "kube-system"}}}),
        json!({"spec": {"syncPolicy": {"managedNamespaceMetadata": {"labels": {"a": "b"}}}}}),
        json!({"spec": {"syncPolicy": {"syncOptions": ["Replace=true"]}}}),
        json!({"spec": {"ignoreDifferences": [{"group": "apps", "kind": "Deployment"}]}}),
        json!({"metadata": {"finalizers": ["example.com/other"]}}),
        json!({"metadata": {"annotations": {"argocd-image-updater.argoproj.io/image-list": "web"}}}),
        json!({"operation": {"sync": {"manifests": ["{}"]}}}),
        json!({"operation": {"sync": {"source": source}}}),
        json!({"operation": {"sync": {"sources": [source]}}}),
        state(json!({"operation": {"sync": {"manifests": ["{}"]}}})),
        state(json!({"operation": {"sync": {"source": source}}})),
        state(json!({"syncResult": {"source": source}})),
        state(json!({"phase": "Running"})),
        json!({"status": {"history": [{"id": 9, "deployedAt": "2027-01-01T00:00:00Z", "source": source}]}}),
    ] {
        assert!(is_refused(&user, &app.object, &patch), "{patch}");
    }
    let mut templated = set.at("/spec/generators");
    templated[0]["list"]["template"] = json!({"metadata": {}, "spec": {"destination": {}, "project": "other"}});
    for spec in [
        json!({"generators": [{"list": {"elements": [{"app": "other"}]}}]}),
        json!({"generators": []}),
        json!({"generators": templated}),
        json!({"template": {"spec": {"project": "other"}}}),
        json!({"template": {"metadata": {"name": "other"}}}),
        json!({"template": {"metadata": {"labels": {"synchold.dev/name": "other"}}}}),
        json!({"templatePatch": "spec: {project: other}"}),
    ] {
        assert!(is_refused(&user, set, &json!({"spec": spec})), "{spec}");
    }
    user.on(&app, "extend --for 5m --reason more --yes").ok();
    user.on(&app, "finish --yes").ok();
    before.assert_restored();
}

#[test]
fn the_group_holds_under_a_matrix_with_a_rollout_and_is_told_of_a_plan_that_needs_more() {
    let world = World::new();
    let app = world.shape("set-a");
    let set = &app.owners[0];
    let matrix = |region: &str| json!([{"matrix": {"generators": [{"list": {"elements": [{"app": app.name()}]}}, {"list": {"elements": [{"region": region}]}}]}}]);
    let steps = json!([{"matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["none"]}]}]);
    set.patch(json!({"spec": {"generators": matrix("eu"), "strategy": {"type": "RollingSync", "rollingSync": {"steps": steps}},
        "template": {"metadata": {"labels": {"tier": "web"}}}}}));
    until("the rollout has taken over", || !app.syncs_automatically());
    let (spec, user) = (set.at("/spec"), confined(&world, &app));
    assert!(is_refused(&user, set, &json!({"spec": {"generators": matrix("us")}})));
    user.try_hold(&app, "--mode reconcile --yes").ok();
    user.on(&app, "release --yes").ok();
    assert_eq!(set.at("/spec"), spec);

    let files = [("kustomization.yaml", "resources: [web.yaml]\n"), ("web.yaml", crate::support::WEB)];
    let inline = world
        .app("inline", &files, |spec| spec["source"]["kustomize"] = json!({"replicas": [{"name": "web", "count": 2}]}));
    let (head, spec) = (world.repo.head(), inline.object.at("/spec"));
    user.on(&inline, "edit --set replicas=3 --yes").refused().says("you may not change the spec");
    assert_eq!((world.repo.head(), inline.object.at("/spec")), (head, spec));
}
