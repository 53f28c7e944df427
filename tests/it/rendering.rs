//! A source is rendered as Argo CD renders it, and no read changes what is deployed.

use serde_json::json;

use crate::support::{Repo, Run, WEB, World, chart, until_eq};

#[test]
fn patterns_and_variables_are_expanded_as_argo_cd_does() {
    let world = World::new();
    let echo = "{apiVersion: v1, kind: ConfigMap, metadata: {name: echo}, data: {said: '{{ .Values.said }}'}}";
    let files = [
        ("templates/echo.yaml", echo),
        ("env/a.yaml", "memory: 200Mi\n"),
        ("env/b.yaml", "memory: 300Mi\n"),
        ("env/z/c.yaml", "memory: 9Mi\n"),
    ];
    let said = "$$HOME $UNKNOWN-${ARGOCD_APP_NAMESPACE}$";
    let helm = json!({"valueFiles": ["env/*.yaml", "env/a.yaml"], "parameters": [{"name": "said", "value": said}]});
    let app = world.chart_app(&files, helm);
    assert_eq!(app.memory(), "200Mi");
    world.hold_and_fix(&app);
    world.on(&app, "finish --yes").ok().never_says("otherwise than");
    assert_eq!(world.repo.read(&app.file("env/a.yaml")), "memory: 512Mi\n");
}

#[test]
fn a_kustomization_beats_a_chart_in_the_same_folder() {
    let world = World::new();
    let chart = chart();
    let mut files: Vec<_> = chart.iter().map(|(name, text)| (*name, text.as_str())).collect();
    files.extend([("kustomization.yaml", "resources: [web.yaml]"), ("web.yaml", WEB)]);
    let app = world.app("solo", &files, |_| ());
    world.hold_and_fix(&app);
    world.on(&app, "finish --yes").ok();
    assert!(world.repo.read(&app.file("web.yaml")).contains("512Mi"));
}

#[test]
fn a_submodule_is_read_and_written_and_one_that_cannot_be_is_never_clean() {
    let world = World::new();
    let library = Repo::new(&world.name("lib"));
    let commit = library.commit(&[("web.yaml", WEB)]);
    world.repo.commit(&[(
        ".gitmodules",
        format!("[submodule \"lib\"]\n\tpath = solo/lib\n\turl = ../{}.git\n", world.name("lib")),
    )]);
    world.repo.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},solo/lib")]);
    world.repo.git(&["commit", "-qm", "Add the library"]);
    let app = world.raw_app(
        "solo",
        &[("README", "")],
        |url| json!({"source": {"repoURL": url, "path": "solo", "directory": {"recurse": true}}}),
    );
    world.hold_and_fix(&app);
    library.while_down(|| drop(world.on(&app, "release --yes").refused().says("512Mi")));
    let diff = world.on(&app, "diff -o json").exits(1).json();
    assert_eq!((&diff["manifests"], &diff["changes"][0]["class"]), (&json!("git"), &json!("hand-edit")));
    world.on(&app, "finish --yes").ok().says("to which the submodule is moved");
    let moved = world.repo.git(&["rev-parse", "main:solo/lib"]);
    assert!(library.git(&["show", &format!("{}:web.yaml", moved.trim())]).contains("512Mi"));
    assert_eq!((library.head(), app.memory()), (commit, json!("512Mi")));
    library.remove();
}

#[test]
fn no_read_has_argo_cd_render_a_commit_with_a_sha_for_its_branch() {
    let world = World::new();
    world.home.log_in_to_argocd();
    let follows =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: follows}, data: {branch: '{{ .Values.branch }}'}}";
    let overrides = "helm: {parameters: [{name: branch, value: $ARGOCD_APP_SOURCE_TARGET_REVISION}]}";
    let app = world.chart_app(&[("templates/follows.yaml", follows), (".argocd-source.yaml", overrides)], json!({}));
    world.hold(&app);
    world.repo.replace(&app.file("values.yaml"), "256Mi", "384Mi");
    world.on(&app, "diff").exits(1).says("384Mi").never_says("follows");
    world.on(&app, "sync --yes").ok();
    assert_eq!(app.resource("ConfigMap", "follows").at("/data/branch"), "main");
}

#[test]
fn of_two_branches_at_one_commit_the_fix_goes_to_that_of_its_source() {
    let world = World::new();
    let settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}";
    let app = world.raw_app("solo", &[("config/settings.yaml", settings), ("web/web.yaml", WEB)], |url| {
        world.repo.git(&["branch", "prod"]);
        json!({"sources": [{"repoURL": url, "targetRevision": "HEAD", "path": "solo/config"}, {"repoURL": url, "targetRevision": "prod", "path": "solo/web"}]})
    });
    let head = world.repo.head();
    world.hold_and_fix(&app);
    world.on(&app, "finish --yes").ok().says("to prod");
    assert_eq!((world.repo.head(), app.object.at("/status/sync/revisions/0")), (head.clone(), json!(head)));
}

#[test]
fn the_plan_names_what_any_commit_changes() {
    let world = World::new();
    let token = "apiVersion: v1\nkind: Secret\nmetadata: {name: token}\ndata:\n  key: {{ randAlphaNum 16 | b64enc }}\n";
    let stamp = "{apiVersion: v1, kind: ConfigMap, metadata: {name: stamp}, data: {at: 'x{{ .Values.at }}'}}";
    let helm = json!({"parameters": [{"name": "at", "value": "$ARGOCD_APP_REVISION"}]});
    let app = world.chart_app(&[("templates/token.yaml", token), ("templates/stamp.yaml", stamp)], helm);
    world.on(&app, "diff").ok();
    world.hold_and_fix(&app);
    world
        .on(&app, "finish --yes")
        .ok()
        .says("ALSO CHANGES Secret/token data.key")
        .says("ALSO CHANGES ConfigMap/stamp data.at");
}

#[test]
fn a_rendering_that_is_not_argo_cds_proves_nothing() {
    let world = World::new();
    let app = world.chart_app(&[], json!({}));
    let real = Run::of(world.home.command("sh").args(["-c", "command -v helm"])).stdout;
    let other = world.home.write("bin/helm", &format!("#!/bin/sh\n{} \"$@\" | sed s/256Mi/128Mi/\n", real.trim()));
    world.hold_and_fix(&app);
    let mut finish = world.command(&format!("finish {app} --yes"));
    finish.env("PATH", format!("{}:{}", other.parent().unwrap().display(), std::env::var("PATH").unwrap()));
    Run::of(&mut finish).refused().says("Argo CD renders that field otherwise");
}

#[test]
fn after_a_rollback_only_the_revert_is_offered() {
    let world = World::new();
    let app = world.solo();
    world
        .repo
        .commit(&[(app.file("web.yaml"), WEB.replace("1.4.0", "1.5.0")), ("elsewhere.txt".into(), "stays".into())]);
    app.refresh();
    until_eq("the last sync", || app.object.at("/status/history/1/id"), 1);
    app.object.wait_settled();
    world.try_hold(&app, "--mode sync --yes").ok();
    Run::of(std::process::Command::new("argocd").args(["app", "rollback", app.name(), "0"])).ok();
    world.repo.commit(&[("later.txt", "stays")]);
    let refusal = world.on(&app, "release --yes").refused().says("would deploy that again");
    app.set_memory("512Mi");
    world.follow(&refusal, 0).ok().says("rolled back");
    assert_eq!(world.repo.read(&app.file("web.yaml")), WEB.replace("256Mi", "512Mi"));
    assert_eq!((world.repo.read("elsewhere.txt"), app.image()), ("stays".into(), json!("registry.example/web:1.4.0")));
}
