//! What `synchold manifests` prints is enough, and no more than that is needed. And `doctor` says so beforehand.

use serde_json::{Value, json};

use crate::support::{Background, Object, Run, Snapshot, World, lab, stays, the_lease, until};

fn install(world: &World, line: &str, edit: impl Fn(&mut Value)) {
    let mut objects = synchold::source::yaml::documents(&world.synchold(line).ok().stdout).unwrap();
    objects.iter_mut().for_each(edit);
    let file =
        world.home.write("install.json", &json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
    world.kubectl(&format!("apply --validate=strict -f {}", file.display()));
}

#[test]
fn the_break_glass_role_is_enough_for_the_runbook() {
    let world = World::new();
    let app = world.shape("deep-a");
    let before = Snapshot::of(&[&app]);
    install(&world, "manifests role", |_| ());
    let user = world.become_user(&[("get list watch", "deployments.apps")]);
    world.on(&app, "doctor").fails().says("you may not");
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "synchold-break-glass"});
    let subjects = json!([{"kind": "ServiceAccount", "namespace": "default", "name": user}]);
    world.create(&Object::new("RoleBinding", "argocd", &user), json!({"roleRef": role, "subjects": subjects}));
    until("the doctor is content", || world.on(&app, "doctor").code == Some(0));

    world.synchold("list").ok().says(app.name());
    world.hold_and_fix(&app);
    world.on(&app, "finish --yes").ok().never_says("warning: The journal");
    before.assert_restored();
    world.on(&app, "gate").ok();
    World::new().on(&app, "report").ok().says(&user);
}

#[test]
fn the_wardens_role_is_enough_and_the_notify_only_one_cannot_patch() {
    let _turn = the_lease();
    let world = World::new();
    let (app, as_warden) = (world.team_app("kept"), World::new());
    let start = |flags: &str| {
        install(&world, &format!("manifests warden {flags}"), |_| ());
        as_warden.become_account(&Object::new("ServiceAccount", "argocd", "synchold-warden"));
        let may_patch = || {
            Run::of(as_warden.home.command("kubectl").args(["auth", "can-i", "patch", "applications"])).code == Some(0)
        };
        until("the role is in force", || may_patch() == flags.is_empty());
        let warden = Background::start(&mut as_warden.command(&format!("warden -n {} {flags}", app.object.namespace)));
        warden.wait_for("leading as");
        warden
    };
    let warden = start("--notify-only");
    world.on(&app, "hold --for 1s --reason forgotten --yes").ok().says("does not release");
    world.on(&app, "doctor").says("is alive");
    warden.wait_for("OVERDUE");
    stays("the hold is on", 1, || app.has_hold());
    assert!(!warden.output().contains("you may not"), "{}", warden.output());
    drop(warden);

    let warden = start("");
    warden.wait_for("expired clean");
    assert!(!app.has_hold() && !warden.output().contains("you may not"), "{}", warden.output());
    world.on(&app, "report").ok().says("synchold-warden");
}

#[test]
fn the_admission_policy_refuses_a_pause_without_an_expiry_and_lets_holds_through() {
    let world = World::new();
    let (app, name) = (world.team_app("policed"), world.name("policy"));
    for kind in ["ValidatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy"] {
        world.adopt(&Object::new(kind, "", &name));
    }
    install(&world, "manifests policy", |object| {
        object["metadata"]["name"] = json!(name);
        if object["kind"] == "ValidatingAdmissionPolicyBinding" {
            object["spec"]["policyName"] = json!(name);
            object["spec"]["matchResources"] =
                json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": app.object.namespace}}});
        }
    });
    let refused = |patch: Value| {
        let tried = lab().patch(&format!("{}?dryRun=All", app.object.path()), "merge", "kubectl-patch", &patch);
        tried.is_err_and(|refusal| refusal.contains("a pause needs an expiry"))
    };
    let manual = |expires: Value| json!({"metadata": {"annotations": {"synchold.dev/expires": expires}}, "spec": {"syncPolicy": null}});
    until("the policy is in force", || refused(manual(Value::Null)));
    assert!(refused(json!({"spec": {"syncPolicy": {"automated": {"selfHeal": false}}}})));
    assert!(refused(json!({"metadata": {"annotations": {"argocd.argoproj.io/skip-reconcile": "true"}}})));
    assert!(
        ["2020-01-01T00:00:00Z", "2099-01-01T00:00:00Z", "soon"]
            .into_iter()
            .all(|expires| refused(manual(json!(expires))))
    );

    world.try_hold(&app, "--mode reconcile --yes").ok();
    world.on(&app, "release --yes").ok();
    assert!(app.syncs_automatically());
}

#[test]
fn doctor_names_what_would_stop_the_runbook() {
    let world = World::new();
    let app = world.solo();
    let outcome = |name: &str| {
        let checks = world.on(&app, "doctor -o json").json()["checks"].take();
        checks.as_array().unwrap().iter().find(|check| check["name"] == name).unwrap()["outcome"].clone()
    };
    let refs = world.repo.git(&["for-each-ref"]);
    assert_eq!([outcome("Git push"), outcome("login"), outcome("helm")], ["pass", "warn", "pass"]);
    assert_eq!(world.repo.git(&["for-each-ref"]), refs);
    world.home.log_in_to_argocd();
    world.on(&app, "doctor").ok().says("valid, and to this Argo CD").says(&std::env::var("LAB_ARGOCD").unwrap());
    world.repo.while_down(|| assert_eq!(outcome("Git push"), "fail"));
}

#[test]
fn the_alert_rules_use_only_metrics_that_the_warden_has() {
    let world = World::new();
    let app = world.solo();
    world.hold(&app);
    let warden = Background::start(&mut world.command(&format!("warden --app {app} --metrics 127.0.0.1:0")));
    let url = warden.wait_for("metrics on ");
    until("the warden is watching", || lab().fetch(&url).contains(app.name()));
    let (page, rules) = (lab().fetch(&url), world.synchold("manifests alerts").ok().stdout);
    let used: Vec<&str> =
        rules.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| word.starts_with("synchold_")).collect();
    assert!(used.len() >= 10 && used.iter().all(|name| page.contains(&format!("# TYPE {name} "))), "{used:?}\n{page}");
}
