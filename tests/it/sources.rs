//! Capture for every kind of source: the right file and key, proved, or a refusal that names the place.

use serde_json::{Value, json};

use crate::support::{App, Background, Run, WEB, World, free_port, lab, until, until_eq};

/// Raises the memory limit, scales, and adds an env var; changes the image and the ConfigMap unless told not to.
fn edit_everything(world: &World, app: &App, image: bool, settings: bool) {
    world.hold_and_fix(app);
    app.web().patch(json!({"spec": {"replicas": 7}}));
    world.kubectl(&format!("-n {} set env deployment/web -c web SHED_LOAD=true", app.name()));
    if image {
        app.edit_container(json!({"image": "registry.example/web:1.4.9"}));
    }
    if settings {
        app.settings().patch(json!({"data": {"POOL_SIZE": "77"}}));
    }
}

fn assert_rendered(app: &App, image: bool, settings: bool) {
    let manifests = app.manifests();
    let wanted = ["memory: 512Mi", "replicas: 7", "name: SHED_LOAD"].into_iter();
    for text in wanted.chain(image.then_some("web:1.4.9")).chain(settings.then_some("POOL_SIZE: \"77\"")) {
        assert!(manifests.contains(text), "no {text} in\n{manifests}");
    }
    assert!(!app.has_hold() && app.memory() == "512Mi");
}

/// Gives the files that the commit changed.
fn capture_all(name: &str, sibling: &str, settings: bool) -> (Vec<String>, Run) {
    let world = World::new();
    let ([app, other], repo) = world.sources([name, sibling]);
    let (head, untouched) = (repo.head(), other.manifests());
    edit_everything(&world, &app, true, settings);
    let run = world.on(&app, "finish --yes").ok().says("Other Applications changed: none");
    assert_rendered(&app, true, settings);
    assert_eq!(other.manifests(), untouched);
    (repo.git(&["diff", "--name-only", &head, "main"]).lines().map(str::to_owned).collect(), run)
}

#[test]
fn plain_manifests_are_edited_in_place() {
    assert_eq!(capture_all("plain", "waves", true).0, ["plain/all.yaml"]);
}

#[test]
fn an_application_with_waves_and_hooks_is_captured() {
    let (files, run) = capture_all("waves", "tenant", false);
    assert_eq!(files, ["waves/web.yaml"]);
    run.says("PreSync hook");
}

#[test]
fn an_application_in_a_team_namespace_is_captured() {
    assert_eq!(capture_all("tenant", "plain", false).0, ["tenant/web.yaml"]);
}

#[test]
fn an_overlay_gets_its_own_patch_images_and_literals_changed() {
    let (files, run) = capture_all("kust-prod", "kust-staging", true);
    assert_eq!(files, ["kustomize/overlays/prod/kustomization.yaml", "kustomize/overlays/prod/web-patch.yaml"]);
    run.says("newTag: 1.4.9  # set by the release job")
        .says("kustomize/base/deployment.yaml:")
        .says("PRUNES ConfigMap/settings-");
}

#[test]
fn an_overlay_with_nothing_gets_a_new_patch_and_the_base_stays() {
    let (files, _) = capture_all("kust-staging", "kust-prod", true);
    assert_eq!(
        files,
        ["kustomize/overlays/staging/kustomization.yaml", "kustomize/overlays/staging/web-deployment-patch.yaml"]
    );
}

#[test]
fn a_chart_gets_its_own_values_file_changed() {
    let (files, run) = capture_all("helm-staging", "helm-prod", true);
    assert_eq!(files, ["charts/web/values-staging.yaml"]);
    run.says("follows from it").says("checksum/settings").says("resources.limits.memory in charts/web/values.yaml:");
}

#[test]
fn values_in_a_second_repository_are_changed_there() {
    let (files, run) = capture_all("multi", "helm-staging", true);
    assert!(files.is_empty(), "{files:?}");
    run.says("multi/values.yaml").says("values.git");
}

#[test]
fn a_value_fixed_in_a_template_is_refused_and_the_rest_is_captured() {
    let world = World::new();
    let ([app, staging], repo) = world.sources(["helm-prod", "helm-staging"]);
    let (head, untouched) = (repo.head(), staging.manifests());
    edit_everything(&world, &app, true, true);
    world.kubectl(&format!("-n {} set resources deployment/web -c proxy --limits memory=99Mi", app.name()));
    world.on(&app, "finish --yes").refused().says("charts/web/templates/deployment.yaml:");
    assert_eq!(repo.head(), head);

    world.on(&app, "capture --skip proxy --yes").ok().says("stays uncommitted").says("Git does not have that");
    world.on(&app, "release --yes").refused().says("99Mi");
    world.on(&app, "sync --discard --yes").ok();
    world.on(&app, "finish --yes").ok();
    assert_rendered(&app, true, true);
    assert_eq!(staging.manifests(), untouched);
}

#[test]
fn a_pin_is_moved_to_a_commit_on_top_of_it_and_the_unreleased_one_is_never_synced() {
    let world = World::new();
    let ([app], repo) = world.sources(["pinned"]);
    let (head, sha) = (repo.head(), repo.git(&["rev-parse", "v1.0.0^{commit}"]).trim().to_owned());
    for (pin, tag) in [("v1.0.0", "v1.0.0-hotfix.1".to_owned()), (&sha, format!("{}-hotfix.1", &sha[..12]))] {
        app.object.patch(json!({"spec": {"source": {"targetRevision": pin}}}));
        until_eq("the limit at the pin", || app.memory(), "256Mi");
        app.object.wait_settled();
        world.hold_and_fix(&app);
        world.on(&app, "finish --yes").ok().says(&format!("Cherry-pick {tag}")).never_says("rc1");
        assert_eq!(app.object.at("/spec/source/targetRevision"), tag);
        assert_eq!((repo.git(&["rev-parse", &format!("{tag}^")]).trim(), repo.head()), (&*sha, head.clone()));
        assert_eq!((app.memory(), app.image()), (json!("512Mi"), json!("registry.example/web:1.4.0")));
    }
}

#[test]
fn a_change_to_another_application_needs_consent_that_yes_does_not_give() {
    let world = World::new();
    let ([app, prod], repo) = world.sources(["helm-staging", "helm-prod"]);
    let head = repo.head();
    world.hold_and_fix(&app);
    let shared = "capture --file charts/web/values.yaml --yes";
    world.on(&app, shared).refused().says(&format!("ALSO CHANGES {prod}")).says("256Mi -> 512Mi");
    assert_eq!(repo.head(), head);
    world.on(&app, &format!("{shared} --also-change {prod}")).ok();
    assert!(prod.manifests().contains("memory: 512Mi"));
}

#[test]
fn a_resource_deleted_by_hand_is_taken_out_of_git() {
    let world = World::new();
    let ([plain, overlay], repo) = world.sources(["plain", "kust-staging"]);
    for (app, gone) in [(&plain, plain.resource("Service", "web")), (&overlay, overlay.web())] {
        world.hold(app);
        gone.remove();
        until("it is deleted", || gone.get().is_null());
        world.on(app, "finish --yes").ok();
        assert!(!app.manifests().contains(&format!("kind: {}", gone.kind)));
    }
    assert!(repo.read("kustomize/base/deployment.yaml").contains("kind: Deployment"));
}

const CHART: &str = "apiVersion: v2\nname: web\nversion: 0.1.0\nkubeVersion: '>=1.30.0'\n";
/// Its keys are named to mislead, and `decoy` is read by nothing.
const VALUES: &str = "decoy: {memory: 256Mi}\ntuning: {ceiling: 256Mi}\nvars: {}\nextra: {on: true}\n";
const TEMPLATE: &str = r#"apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
    spec:
      {{- with .Values.placement }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      containers:
      - name: web
        image: registry.example/web:1.4.0
        env:
        - {name: NONCE, value: {{ randAlphaNum 12 | quote }}}
        {{- range $name, $value := .Values.vars }}
        - {name: {{ $name }}, value: {{ $value | quote }}}
        {{- end }}
        resources: {limits: {memory: {{ .Values.tuning.ceiling }}}}
"#;

#[test]
fn a_chart_from_a_registry_with_random_values_and_odd_keys_is_captured_into_git() {
    let world = World::new();
    for (file, text) in [("Chart.yaml", CHART), ("values.yaml", VALUES), ("templates/web.yaml", TEMPLATE)] {
        world.home.write(&format!("web/{file}"), text);
    }
    let (port, helm) = (free_port(), |line: &str| Run::of(world.home.command("helm").args(line.split(' '))).ok());
    helm("package web -d registry");
    helm(&format!("repo index registry --url http://127.0.0.1:{port}"));
    let serve = ["-u", "-m", "http.server", "-b", "127.0.0.1", "-d"];
    let registry = Background::start(
        std::process::Command::new("python3").args(serve).arg(world.home.path("registry")).arg(port.to_string()),
    );
    registry.wait_for("Serving");
    let app = world.raw_app("pulled", &[("values.yaml", "# Ours.\r\n")], |url| {
        let chart = json!({"repoURL": format!("http://127.0.0.1:{port}"), "chart": "web", "targetRevision": "0.1.0", "helm": {"valueFiles": ["$ours/pulled/values.yaml"]}});
        json!({"sources": [chart, {"repoURL": url, "targetRevision": "main", "ref": "ours"}]})
    });
    world.hold_and_fix(&app);
    world.kubectl(&format!("-n {} set env deployment/web SHED_LOAD=yes", app.name()));
    app.web().patch(json!({"spec": {"template": {"spec": {"nodeSelector": {"pool": "big"}}}}}));
    world.on(&app, "finish --yes").ok();
    let written = world.repo.read("pulled/values.yaml");
    let expected = json!({"tuning": {"ceiling": "512Mi"}, "vars": {"SHED_LOAD": "yes"}, "placement": {"pool": "big"}});
    assert_eq!(synchold::source::yaml::documents(&written).unwrap(), [expected]);
    assert!(written.starts_with("# Ours.\r\n") && !written.replace("\r\n", "").contains('\n'), "{written:?}");
}

#[test]
fn an_overlay_with_a_prefix_and_inline_patches_is_edited_where_it_sets_the_value() {
    let world = World::new();
    let kustomization = "namePrefix: eu-\nresources: [../base]\nreplicas:\n- {name: web, count: 3}\npatches:\n- target: {kind: Deployment}\n  patch: |-\n    - op: replace\n      path: /spec/template/spec/containers/0/resources/limits/memory\n      value: 300Mi\n";
    let files = [
        ("base/web.yaml", WEB),
        ("base/kustomization.yaml", "resources: [web.yaml]\n"),
        ("eu/kustomization.yaml", kustomization),
    ];
    let images = json!({"images": ["registry.example/web:1.4.5"]});
    let app = world.raw_app(
        "shop",
        &files,
        |url| json!({"source": {"repoURL": url, "targetRevision": "HEAD", "path": "shop/eu", "kustomize": images}}),
    );
    world.hold(&app);
    let edit = |fields: Value| {
        let patch = json!({"spec": {"replicas": 5, "template": {"spec": {"containers": [fields]}}}});
        lab().patch(&app.resource("Deployment", "eu-web").path(), "strategic-merge", "kubectl-edit", &patch).unwrap();
    };
    edit(json!({"name": "web", "image": "registry.example/web:1.4.9", "resources": {"limits": {"memory": "1Gi"}}}));
    world.on(&app, "finish --yes").ok();
    assert_eq!(app.object.at("/spec/source/kustomize/images"), json!(["registry.example/web:1.4.9"]));
    assert_eq!(
        world.repo.read("shop/eu/kustomization.yaml"),
        kustomization.replace("300Mi", "1Gi").replace("count: 3", "count: 5")
    );
}

/// Diff, hold, sync and verify work with a kubeconfig alone, and capture names `place`.
fn assert_only_capture_is_refused(world: &World, app: &App, file: &str, place: &str) {
    world.hold_and_fix(app);
    world.on(app, "diff").exits(1).says("256Mi -> 512Mi");
    world.on(app, "capture --yes").refused().says(place);
    world.repo.replace(&app.file(file), "256Mi", "512Mi");
    world.on(app, "sync --yes").ok();
    world.on(app, "verify").ok();
    world.on(app, "release --yes").ok();
    until_eq("the memory limit", || app.memory(), "512Mi");
}

#[test]
fn jsonnet_and_a_file_that_a_program_writes_are_refused_by_name() {
    let world = World::new();
    let at = |path: &str, more: Value| {
        let path = path.to_owned();
        move |url: &str| {
            let mut source = json!({"repoURL": url, "targetRevision": "main", "path": path});
            synchold::base::json::merge(&mut source, &more);
            json!({"source": source})
        }
    };
    let program = synchold::source::yaml::documents(WEB).unwrap()[0].to_string();
    let app = world.raw_app("jsonnet", &[("web.jsonnet", &program)], at("jsonnet", json!({})));
    assert_only_capture_is_refused(&world, &app, "web.jsonnet", "jsonnet/web.jsonnet is Jsonnet");

    let template = WEB.replace("256Mi", "{{ .Values.memory }}");
    let overrides = "# Auto-generated by the image updater.\nhelm:\n  parameters:\n  - {name: memory, value: 256Mi}\n";
    let files = [
        ("Chart.yaml", CHART),
        ("values.yaml", "memory: 64Mi\n"),
        ("templates/web.yaml", &template),
        (".argocd-source.yaml", overrides),
    ];
    let app = world.raw_app("override", &files, at("override", json!({})));
    assert_only_capture_is_refused(&world, &app, ".argocd-source.yaml", "override/.argocd-source.yaml");
}

#[test]
fn a_missing_renderer_is_named_and_the_diff_still_works() {
    let world = World::new();
    let ([app], _) = world.sources(["kust-prod"]);
    world.hold_and_fix(&app);
    let bin =
        world.home.write("bin/git", &format!("#!/bin/sh\nPATH='{}' exec git \"$@\"\n", std::env::var("PATH").unwrap()));
    let without = |line: &str| Run::of(world.command(line).env("PATH", bin.parent().unwrap()));
    without(&format!("capture {app} --yes")).errors().says("kustomize is not installed");
    without(&format!("diff {app}")).exits(1).says("last-applied").says("512Mi");
}

#[test]
fn a_key_that_would_also_change_another_resource_needs_consent() {
    let world = World::new();
    let web = WEB.replace("256Mi", "{{ .Values.memory }}");
    let quota = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: quota}\ndata:\n  most: {{ .Values.memory }}\n";
    let files = [
        ("Chart.yaml", CHART),
        ("values.yaml", "memory: 256Mi\n"),
        ("templates/web.yaml", &web),
        ("templates/quota.yaml", quota),
    ];
    let app = world.app("solo", &files, |_| ());
    let head = world.repo.head();
    world.hold_and_fix(&app);
    world.on(&app, "capture --yes").refused().says("ConfigMap/quota  data.most  256Mi -> 512Mi");
    assert_eq!(world.repo.head(), head);
}

fn folder(path: &'static str) -> impl FnOnce(&str) -> Value {
    move |url| json!({"source": {"repoURL": url, "targetRevision": "main", "path": path}})
}

#[test]
fn a_chart_that_an_overlay_inflates_gets_its_values_changed() {
    let world = World::new();
    let kustomization = "helmCharts:\n- name: web\n  releaseName: web\n  valuesInline: {memory: 256Mi}\n";
    let chart: Vec<_> =
        crate::support::chart().into_iter().map(|(name, text)| (format!("charts/web/{name}"), text)).collect();
    let files = chart.iter().map(|(name, text)| (&**name, &**text)).chain([("kustomization.yaml", kustomization)]);
    let app = world.raw_app("shop", &files.collect::<Vec<_>>(), folder("shop"));
    world.hold_and_fix(&app);
    world.on(&app, "finish --yes").ok();
    assert_eq!(world.repo.read("shop/kustomization.yaml"), kustomization.replace("256Mi", "512Mi"));
}

#[test]
fn argo_cd_proves_a_commit_to_a_plugins_files_on_a_side_branch() {
    let world = World::new();
    let with_plugin = |url: &str| json!({"source": {"repoURL": url, "targetRevision": "main", "path": "shop", "plugin": {"name": "cat"}}});
    // The plugin reads only `*.txt`, so the later file is a decoy.
    let app = world.raw_app("shop", &[("web.txt", WEB), ("web.yaml", WEB)], with_plugin);
    let head = world.repo.head();
    world.hold_and_fix(&app);
    world.on(&app, "finish --yes").refused().says("argocd login");
    world.home.log_in_to_argocd();
    world.on(&app, "finish --yes").refused().says("Argo CD renders the commit otherwise").says("it lacks");
    assert_eq!(world.repo.head(), head);
    world.repo.commit(&[("shop/web.yaml", "")]);
    app.refresh();
    world.on(&app, "finish --yes").ok().says("Argo CD's rendering of the commit gives the live values");
    assert_eq!(
        (world.repo.read("shop/web.txt"), world.repo.git(&["branch"])),
        (WEB.replace("256Mi", "512Mi"), "* main\n".into())
    );
}

#[test]
fn an_overlay_with_a_generator_that_only_argo_cd_runs_is_captured() {
    let world = World::new();
    let generator = "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata:\n  name: keys\n  annotations:\n    config.kubernetes.io/function: |\n      exec: {path: ./decrypt}\n";
    let decrypt =
        "#!/bin/sh\necho '{\"apiVersion\": \"v1\", \"kind\": \"Secret\", \"metadata\": {\"name\": \"keys\"}}'\n";
    let files = [
        ("kustomization.yaml", "resources: [web.yaml]\ngenerators: [keys.yaml]\n"),
        ("keys.yaml", generator),
        ("decrypt", decrypt),
        ("web.yaml", WEB),
    ];
    let app = world.raw_app("shop", &files, folder("shop"));
    for (limit, proof) in [("512Mi", "Rendered without the plugin"), ("640Mi", "Argo CD's rendering of the commit")] {
        world.hold(&app);
        app.set_memory(limit);
        world.on(&app, "finish --yes").ok().says(proof);
        assert_eq!(world.repo.read("shop/web.yaml"), WEB.replace("256Mi", limit));
        world.home.log_in_to_argocd();
    }
    assert!(!app.resource("Secret", "keys").get().is_null());
}

#[test]
fn a_hydrated_application_is_changed_in_its_dry_source() {
    let world = World::new();
    let labels = json!({"argocd.argoproj.io/secret-type": "repository-write"});
    let secret = json!({"metadata": {"labels": labels}, "stringData": {"url": world.repo.url, "type": "git", "username": "argocd", "password": "lab"}});
    world.create(&crate::support::Object::new("Secret", "argocd", &world.name("write")), secret);
    let app = world.raw_app("dry", &[("web.yaml", WEB)], |url| {
        json!({"sourceHydrator": {"drySource": {"repoURL": url, "targetRevision": "main", "path": "dry"}, "syncSource": {"targetBranch": "wet", "path": "wet"}}})
    });
    world.hold_and_fix(&app);
    world.on(&app, "finish --yes").ok();
    assert_eq!(world.repo.read("dry/web.yaml"), WEB.replace("256Mi", "512Mi"));
    assert!(
        world.repo.git(&["show", "wet:wet/manifest.yaml"]).contains("512Mi")
            && app.memory() == "512Mi"
            && !app.has_hold()
    );
}
