//! Capture where the value is in an Application's own spec, and so in whatever makes that Application.

use serde_json::{Value, json};

use crate::support::{App, Object, World, chart, until_eq};

/// The spec of an Application of the chart in `chart/`.
fn spec(world: &World, namespace: &str, helm: Value) -> Value {
    json!({
        "project": "default",
        "source": {"repoURL": world.repo.url, "targetRevision": "main", "path": "chart", "helm": helm},
        "destination": {"name": "in-cluster", "namespace": namespace},
        "syncPolicy": {"automated": {"selfHeal": true}, "syncOptions": ["CreateNamespace=true"]},
    })
}

fn manifest(world: &World, kind: &'static str, short: &str, spec: Value) -> String {
    let object = Object::new(kind, "argocd", &world.name(short));
    world.adopt(&object);
    synchold::source::yaml::to_text(&object.manifest(json!({"spec": spec})))
}

fn set(world: &World, generators: Value, helm: Value) -> Value {
    json!({"goTemplate": true, "generators": generators, "template": {"metadata": {"name": "{{.name}}"}, "spec": spec(world, "{{.name}}", helm)}})
}

/// Deploys `files` by a parent, and waits for the children.
fn family<const N: usize>(world: &World, files: &[(&str, &str)], children: [&str; N]) -> (App, [App; N]) {
    world.repo.commit(&chart().into_iter().map(|(name, text)| (format!("chart/{name}"), text)).collect::<Vec<_>>());
    let root = world.raw_app("root", files, |url| json!({"source": {"repoURL": url, "targetRevision": "main", "path": "root"}, "destination": {"namespace": "argocd"}, "syncPolicy": {"syncOptions": null}}));
    (root, children.map(|short| child(world, short)))
}

fn child(world: &World, short: &str) -> App {
    let app = App {
        object: Object::new("Application", "argocd", &world.name(short)),
        dir: "chart".into(),
        owners: Vec::new(),
    };
    world.adopt(&app.object);
    world.adopt(&Object::new("Namespace", "", app.name()));
    app.object.wait_settled();
    app
}

/// Gives the files that changed. The Deployment is never written with another value meanwhile.
#[track_caller]
fn finish(world: &World, app: &App, flags: &str) -> String {
    let (head, generation) =
        (world.repo.head(), app.web().at("/metadata/annotations/deployment.kubernetes.io~1revision"));
    world.on(app, &format!("finish --yes {flags}")).ok();
    assert!(!app.has_hold() && app.syncs_automatically() && app.manifests().contains("512Mi"));
    let revision = |value: Value| value.as_str().unwrap().parse::<u32>().unwrap();
    assert!(
        revision(app.web().at("/metadata/annotations/deployment.kubernetes.io~1revision"))
            <= revision(generation).max(2)
    );
    world.repo.changes_since(&head)
}

#[test]
fn inline_values_text_and_parameters_are_changed_in_the_parents_manifest() {
    let world = World::new();
    let kinds = [
        ("object", json!({"valuesObject": {"memory": "256Mi"}})),
        ("text", json!({"values": "# Ours.\nmemory: 256Mi\n"})),
        ("flag", json!({"parameters": [{"name": "memory", "value": "256Mi"}]})),
    ];
    let files = kinds.map(|(short, helm)| {
        (format!("{short}.yaml"), manifest(&world, "Application", short, spec(&world, &world.name(short), helm)))
    });
    let (root, apps) =
        family(&world, &files.each_ref().map(|(name, text)| (&**name, &**text)), ["object", "text", "flag"]);
    // The last parent syncs only when it is told to.
    for (n, (app, (file, _))) in apps.iter().zip(&files).enumerate() {
        if n == 2 {
            root.object.patch(json!({"spec": {"syncPolicy": {"automated": null}}}));
        }
        world.hold_and_fix(app);
        assert_eq!(finish(&world, app, ""), format!("1\t1\troot/{file}"));
    }
}

#[test]
fn a_value_in_a_parents_chart_or_overlay_is_followed_up_two_levels() {
    let world = World::new();
    let template = manifest(
        &world,
        "Application",
        "web",
        spec(&world, &world.name("web"), json!({"valuesObject": {"memory": "LIMIT"}})),
    );
    world.repo.commit(&[
        ("apps/Chart.yaml", chart()[0].1.clone()),
        ("apps/templates/web.yaml", template.replace("LIMIT", "{{ .Values.web.limit }}")),
    ]);
    let mut middle = spec(&world, "argocd", json!({"valuesObject": {"web": {"limit": "256Mi"}}}));
    middle["source"]["path"] = json!("apps");
    let files = [
        ("kustomization.yaml", "resources: [apps.yaml]\n"),
        ("apps.yaml", &manifest(&world, "Application", "apps", middle)),
    ];
    let (_, [app]) = family(&world, &files, ["web"]);
    world.hold_and_fix(&app);
    assert_eq!(finish(&world, &app, ""), "1\t1\troot/apps.yaml");
}

#[test]
fn a_list_element_is_changed_for_one_child_and_the_template_only_with_consent() {
    let world = World::new();
    let elements = ["eu", "us"].map(|short| json!({"name": world.name(short), "memory": "256Mi"}));
    let helm = json!({"values": "memory: {{ .memory }}\nimage: registry.example/web:1.4.0\n"});
    let text = manifest(&world, "ApplicationSet", "set", set(&world, json!([{"list": {"elements": elements}}]), helm));
    let (_, [eu, us]) = family(&world, &[("set.yaml", &text)], ["eu", "us"]);
    world.repo.replace("chart/templates/web.yaml", "registry.example/web:1.4.0", "{{ .Values.image }}");
    world.hold_and_fix(&us);
    assert_eq!(finish(&world, &us, ""), "1\t1\troot/set.yaml");
    assert!(eu.manifests().contains("256Mi"));

    world.hold(&us);
    us.edit_container(json!({"image": "registry.example/web:1.4.1"}));
    world.on(&us, "finish --yes").refused().says(&format!("ALSO CHANGES {eu}: it is made from the same template"));
    world.on(&us, &format!("finish --yes --also-change {eu}")).ok().says(&format!("{eu} passed its checks"));
    assert_eq!((eu.image(), eu.memory()), (json!("registry.example/web:1.4.1"), json!("256Mi")));
}

#[test]
fn a_generators_file_is_changed_and_a_set_that_git_lacks_is_patched() {
    let world = World::new();
    let config = |short| format!("name: {}\nsize: {{memory: 256Mi}}\n", world.name(short));
    let charts = chart().into_iter().map(|(name, text)| (format!("chart/{name}"), text));
    world.repo.commit(
        &charts
            .chain(["eu", "us"].map(|short| (format!("sites/{short}/config.yaml"), config(short))))
            .collect::<Vec<_>>(),
    );
    let generators = json!([
        {"git": {"repoURL": world.repo.url, "revision": "main", "files": [{"path": "sites/*/config.yaml"}]}},
        {"list": {"elements": [{"name": world.name("lab"), "size": {}}]}},
    ]);
    let helm = json!({"parameters": [{"name": "memory", "value": "{{ .size.memory | default \"256Mi\" }}"}]});
    world.create(
        &Object::new("ApplicationSet", "argocd", &world.name("set")),
        json!({"spec": set(&world, generators.clone(), helm)}),
    );
    let mut twin = set(&world, json!([generators[0]]), json!({"valuesObject": {"memory": "{{ .size.memory }}"}}));
    twin["template"]["metadata"]["name"] = json!("{{.name}}-twin");
    twin["template"]["spec"]["syncPolicy"] = json!({});
    twin["template"]["spec"]["destination"]["namespace"] = json!("{{.name}}-twin");
    world.create(&Object::new("ApplicationSet", "argocd", &world.name("twin")), json!({"spec": twin}));
    let [eu, us, lab] = ["eu", "us", "lab"].map(|short| child(&world, short));
    world.hold_and_fix(&us);
    world.on(&us, "finish --yes").refused().says(&format!("also changes {us}-twin, and that"));
    assert_eq!(finish(&world, &us, &format!("--also-change {us}-twin")), "1\t1\tsites/us/config.yaml");
    world.hold_and_fix(&lab);
    world.on(&lab, "finish --dry-run").ok().says("Git does not have that");
    assert_eq!(finish(&world, &lab, ""), "");
    assert!(eu.manifests().contains("256Mi"));
}

#[test]
fn a_commit_to_a_parent_shows_its_child_and_a_newer_value_there_is_not_overwritten() {
    let world = World::new();
    let mut manual = spec(&world, &world.name("web"), json!({"valuesObject": {"memory": "256Mi"}}));
    manual["syncPolicy"]["automated"] = json!({});
    let (root, [app]) = family(&world, &[("web.yaml", &manifest(&world, "Application", "web", manual))], ["web"]);
    let bad = world.repo.replace("root/web.yaml", "256Mi", "300Mi");
    root.refresh();
    until_eq("the child's limit", || app.memory(), "300Mi");
    app.object.wait_settled();
    world
        .on(&root, &format!("revert {bad} --yes"))
        .refused()
        .says(&format!("ALSO CHANGES {app}: Deployment/web"))
        .says("300Mi -> 256Mi");
    world.on(&root, &format!("revert {bad} --yes --also-change {app}")).ok().says(&format!("{app} passed its checks"));
    assert_eq!(app.memory(), "256Mi");

    root.object.patch(json!({"spec": {"syncPolicy": {"automated": null}}}));
    world.hold_and_fix(&app);
    let head = world.repo.replace("root/web.yaml", "256Mi", "640Mi");
    let refusal = world.on(&app, "finish --yes").refused().says("has not deployed");
    world.follow(&refusal, 0).ok();
    world.on(&app, "diff").exits(1).says("640Mi");
    assert_eq!((world.repo.head(), app.memory()), (head, json!("512Mi")));
}

#[test]
fn a_pull_request_to_the_parent_is_awaited_before_the_spec_is_handed_down() {
    let world = World::new();
    let helm = json!({"valuesObject": {"memory": "256Mi"}});
    let (_, [app]) = family(
        &world,
        &[("web.yaml", &manifest(&world, "Application", "web", spec(&world, &world.name("web"), helm)))],
        ["web"],
    );
    world.hold_and_fix(&app);
    world.on(&app, "capture --pr --yes").ok();
    let mut finish = crate::support::Background::start(&mut world.command(&format!("finish {app} --yes")));
    finish.wait_for("waiting for the merge");
    world.repo.git(&["merge", world.status(&app)["hold"]["pushed"]["branch"].as_str().unwrap()]);
    assert_eq!(finish.wait_exit(), Some(0));
    assert!(!app.has_hold() && app.memory() == "512Mi" && app.manifests().contains("512Mi"));
}

#[test]
fn a_zero_is_handed_down_and_a_sibling_that_shares_the_parents_value_follows() {
    let world = World::new();
    let helm = json!({"valuesObject": {"memory": "LIMIT", "unused": true}});
    let [eu, us] = ["eu", "us"].map(|short| {
        manifest(&world, "Application", short, spec(&world, &world.name(short), helm.clone()))
            .replace("LIMIT", "{{ .Values.memory }}")
    });
    let chart = chart();
    let files = [
        ("Chart.yaml", &*chart[0].1),
        ("values.yaml", &chart[1].1),
        ("templates/eu.yaml", &eu),
        ("templates/us.yaml", &us),
    ];
    let (root, [eu, us]) = family(&world, &files, ["eu", "us"]);
    root.object.patch(json!({"spec": {"syncPolicy": {"automated": null}}}));
    world.hold_and_fix(&eu);
    world.on(&eu, "finish --yes").refused().says(&format!("ALSO CHANGES {us}: Deployment/web"));
    assert_eq!(finish(&world, &eu, &format!("--also-change {root},{us}")), "1\t1\troot/values.yaml");
    assert_eq!(us.memory(), "512Mi");

    let template = world.repo.read("chart/templates/web.yaml").replace("replicas: 1", "replicas: {{ .Values.copies }}");
    let own = world.repo.read("root/templates/eu.yaml").replace(
        "unused: true",
        "{{- range $key, $value := .Values.eu }}\n        {{ $key }}: {{ $value }}\n        {{- end }}",
    );
    world.repo.commit(&[
        ("chart/templates/web.yaml", &*template),
        ("chart/values.yaml", "copies: 1\n"),
        ("root/templates/eu.yaml", &own),
        ("root/values.yaml", "memory: 512Mi\neu: {unused: true}\n"),
    ]);
    world.hold(&eu);
    eu.web().patch(json!({"spec": {"replicas": 0}}));
    world.on(&eu, "finish --yes").ok();
    assert_eq!(
        (eu.object.at("/spec/source/helm/valuesObject/copies"), eu.web().at("/spec/replicas")),
        (json!(0), json!(0))
    );
}
