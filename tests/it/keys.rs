//! Finding the keys of a chart that does not simply copy its values, and the file that owns them.

use serde_json::json;
use synchold::source::yaml;

use crate::support::World;

const TEMPLATE: &str = r#"apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .Values.copies }}
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
    spec:
      initContainers:
      - {name: migrate, image: {{ include "picture" .Values.app }}}
      containers:
      - name: web
        image: {{ include "picture" .Values.app }}
        args:
        - --port=80
        {{- range .Values.more }}
        - {{ . }}
        {{- end }}
        - --verbose
        env:
        {{- range $name, $value := .Values.vars }}
        - {name: {{ $name }}, value: {{ $value | quote }}}
        {{- end }}
        resources: {{ .Values.resources | default (dict "limits" (dict "memory" "256Mi" "cpu" "1")) | toJson }}
        workingDir: /srv
{{- range .Values.extraObjects }}
---
{{ toYaml . }}
{{- end }}
"#;
const HELPER: &str = r#"{{ define "picture" }}"registry.example/web:{{ .version | default "1.4.0" }}{{ with .hash }}@{{ . }}{{ end }}"{{ end }}"#;
const PEERS: &str =
    "{{- if gt (int .Values.copies) 1 }}\n{apiVersion: v1, kind: ConfigMap, metadata: {name: peers}}\n{{- end }}\n";

#[test]
fn keys_behind_helpers_presets_and_a_strict_subchart_go_to_the_file_that_owns_them() {
    let world = World::new();
    let values = format!(
        "copies: 1\napp: {{version: , hash: 'sha256:{:064}'}}\nmore:\nvars: {{ZONE: a}}\nresources: {{}}\nextraObjects: []\n",
        7
    );
    let keys =
        ["copies", "app", "more", "vars", "resources", "extraObjects", "global"].map(|key| (key.to_owned(), json!({})));
    let schema = json!({"additionalProperties": false, "properties": serde_json::Map::from_iter(keys)}).to_string();
    let files = [
        (
            "Chart.yaml",
            "apiVersion: v2\nname: shop\nversion: 1.0.0\ndependencies: [{name: web, version: 1.0.0, alias: front}]\n",
        ),
        ("prod.yaml", "front:\n  copies: 1\n"),
        ("image.yaml", "# Written by the pipeline. DO NOT EDIT.\nbuild: 7\n"),
        ("charts/web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
        ("charts/web/values.yaml", &values),
        ("charts/web/values.schema.json", &schema),
        ("charts/web/templates/_helpers.tpl", HELPER),
        ("charts/web/templates/about.yaml", "# Of kind: Deployment there is one, in workingDir: /srv\n"),
        ("charts/web/templates/peers.yaml", PEERS),
        ("charts/web/templates/web.yaml", TEMPLATE),
    ];
    let app =
        world.app("solo", &files, |spec| spec["source"]["helm"] = json!({"valueFiles": ["prod.yaml", "image.yaml"]}));
    let head = world.repo.head();
    world.hold_and_fix(&app);
    world.kubectl(&format!("-n {} create configmap limits --from-literal most=9", app.name()));
    app.set_env("BURST", "yes");
    app.edit_container(json!({"image": "registry.example/web:1.3.9", "args": ["--port=80", "--verbose", "--shed=true"], "workingDir": "/tmp"}));
    app.web().patch(json!({"spec": {"replicas": 3}}));
    world.on(&app, "mark keep ConfigMap/limits --yes").ok();
    world
        .on(&app, "capture --only workingDir --yes")
        .refused()
        .says("it is fixed in the template")
        .says("charts/web/templates/web.yaml:27");
    app.edit_container(json!({"workingDir": "/srv"}));
    world.on(&app, "finish --yes").refused().says("ConfigMap/peers  new in Git; that follows from front.copies");
    world
        .on(&app, &format!("finish --yes --also-change {app}"))
        .ok()
        .says("follows from it")
        .says("initContainers[migrate].image");

    assert_eq!(world.repo.git(&["diff", "--name-only", &head, "main"]).trim(), app.file("prod.yaml"));
    let mut written = yaml::documents(&world.repo.read(&app.file("prod.yaml"))).unwrap()[0]["front"].clone();
    assert_eq!(synchold::base::json::remove(&mut written, "/extraObjects").unwrap()[0]["data"], json!({"most": "9"}));
    let resources = json!({"limits": {"cpu": "1", "memory": "512Mi"}});
    assert_eq!(
        written,
        json!({"copies": 3, "app": {"version": "1.3.9", "hash": ""}, "more": ["--shed=true"], "vars": {"BURST": "yes"}, "resources": resources})
    );
}

#[test]
fn revert_offers_the_commits_that_changed_the_rendering_and_no_other() {
    let world = World::new();
    let app = world.chart_app(&[("prod.yaml", "{}"), ("staging.yaml", "{}")], json!({"valueFiles": ["prod.yaml"]}));
    let commit = |file: &str, text: &str| world.repo.commit(&[(app.file(file), text)]);
    let first = world.repo.head();
    commit("staging.yaml", "memory: 1Gi");
    let shared = commit("values.yaml", "memory: 300Mi");
    commit("README.md", "The shop");
    let own = commit("prod.yaml", "memory: 400Mi");
    commit("values.yaml", "memory: 128Mi");
    let listed = world.on(&app, "revert").refused().stderr;
    let offered: Vec<&str> = listed
        .lines()
        .filter(|line| line.contains("(oncall, "))
        .filter_map(|line| line.split_whitespace().nth(1))
        .collect();
    assert_eq!(offered, [&own[..7], &shared[..7], &first[..7]]);
}
