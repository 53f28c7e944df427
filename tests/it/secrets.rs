//! Markers planted in every kind of credential reach nothing that synchold prints, sends or writes.

use std::fs;
use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{App, Run, Server, Terminal, WEB, Webhook, World, lab, until};

const IN_SECRET: [&str; 4] = ["marker-git-plain", "marker-git-coded", "marker-hand-plain", "marker-hand-added"];
const ELSEWHERE: [&str; 6] =
    ["marker-git-url", "marker-hand-url", "marker-repo-url", "marker-bad-token", "admin-token", "hook-secret-path"];
/// The files in which the test itself plants them.
const PLANTED: [&str; 3] = [".kube/config", ".config/argocd/config", ".gitconfig"];
const READS: [&str; 7] = ["list", "status APP", "diff APP", "verify APP", "gate APP", "report APP", "doctor APP"];
const WRITES: [&str; 9] = [
    "hold APP --for 5m --reason again --reapply",
    "extend APP --for 5m --reason more",
    "capture APP",
    "sync APP",
    "terminate APP",
    "release APP",
    "finish APP",
    "edit APP db --set stringData.note=x",
    "revert APP",
];

struct Scene {
    world: World,
    app: App,
    hook: Webhook,
    markers: Vec<String>,
    first_commit: String,
}

impl Scene {
    /// A hold that is overdue, with hand edits to a Secret, to a URL with a password, and to the memory limit.
    fn new() -> Self {
        let world = World::new();
        let secret = format!(
            "apiVersion: v1\nkind: Secret\nmetadata: {{name: db}}\nstringData: {{password: {}}}\ndata: {{key: {}}}\n",
            IN_SECRET[0],
            BASE64_STANDARD.encode(IN_SECRET[1])
        );
        let web =
            format!("{WEB}        env:\n        - name: DB\n          value: postgres://web:marker-git-url@db/shop\n");
        let app = world.app("solo", &[("web.yaml", &web), ("db.yaml", &secret)], |_| ());
        let login: Value =
            serde_saphyr::from_str(&fs::read_to_string(lab().dir.join("argocd/config")).unwrap()).unwrap();
        let mut markers = Vec::from(IN_SECRET.map(|marker| BASE64_STANDARD.encode(marker)));
        let token = login["users"][0]["auth-token"].as_str().unwrap();
        markers.extend(IN_SECRET.into_iter().chain(ELSEWHERE).chain([token]).map(str::to_owned));
        let scene = Self { first_commit: world.repo.head(), world, app, hook: Webhook::start(), markers };
        scene.run("hold APP --for 1s --reason OOMKilled --yes").ok();
        scene
            .app
            .resource("Secret", "db")
            .patch(json!({"stringData": {"password": IN_SECRET[2], "new": IN_SECRET[3]}}));
        scene.app.set_env("DB", "postgres://web:marker-hand-url@db/shop");
        scene.app.set_memory("512Mi");
        until("the warden reminds", || scene.run("warden --once --app APP").stdout.contains("OVERDUE"));
        scene.hook.wait_for("512Mi");
        scene
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.world.command(&line.replace("APP", self.app.name()));
        command.envs([("RUST_LOG", "trace"), ("RUST_BACKTRACE", "full"), ("GIT_TRACE", "1")]);
        command.env("SYNCHOLD_WEBHOOK", &self.hook.url).env("SYNCHOLD_SLACK_WEBHOOK", &self.hook.url);
        command
    }

    #[track_caller]
    fn assert_clean(&self, place: &str, text: &str) {
        for marker in &self.markers {
            let line = text.lines().find(|line| line.contains(marker));
            assert!(line.is_none(), "{marker} is in {place}: {line:?}");
        }
    }

    fn run(&self, line: &str) -> Run {
        let run = Run::of(&mut self.command(line));
        self.assert_clean(line, &run.to_string());
        assert!(matches!(run.code, Some(0..=2)), "{run}");
        run.never_says("Usage:")
    }

    fn run_every_command(&self) {
        let writes = WRITES.iter().flat_map(|line| ["--dry-run", "--yes"].map(|flag| format!("{line} {flag}")));
        for line in READS.map(str::to_owned).into_iter().chain(writes) {
            self.run(&line);
            self.run(&format!("{line} -o json"));
        }
        self.run("warden --once --app APP");
        self.run("manifests");
    }

    fn assert_nothing_kept(&self) {
        self.assert_files_clean(&self.world.home.path(""));
        self.assert_clean("a webhook's body", &json!(self.hook.with("")).to_string());
        let events = format!("events?fieldSelector=source=synchold,involvedObject.name={}", self.app);
        for path in [events.as_str(), "configmaps/synchold-journal"] {
            let stored = lab().get(&format!("/api/v1/namespaces/argocd/{path}")).unwrap();
            assert!(stored.to_string().contains(self.app.name()));
            self.assert_clean(path, &format!("{stored:#}"));
        }
        self.assert_clean("a record", &self.app.object.annotation("synchold.dev/hold").to_string());
        let log = self.world.repo.git(&["log", "--all", "-p", "-U0", "--not", &self.first_commit]);
        self.assert_clean("a commit", &log);
    }

    fn assert_files_clean(&self, path: &Path) {
        if path.is_dir() && !path.ends_with("objects") {
            fs::read_dir(path).unwrap().for_each(|entry| self.assert_files_clean(&entry.unwrap().path()));
        } else if path.is_file() && !PLANTED.iter().any(|planted| path.ends_with(planted)) {
            let content = String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
            self.assert_clean(&path.to_string_lossy(), &format!("{}\n{content}", path.display()));
        }
    }
}

#[test]
fn no_command_leaks_and_a_discarded_secret_edit_is_named_but_not_saved() {
    let scene = Scene::new();
    scene.run_every_command();
    scene.run("release APP --discard --dry-run -o json").ok();
    scene.run("release APP --discard --yes").ok().says("Secret");
    let mut saved = scene.world.home.command("sh");
    Run::of(saved.args(["-c", "cat .local/state/synchold/discarded/*/Secret_*"])).ok().says("password");
    scene.run("report APP").ok().says("Secret");
    scene.assert_nothing_kept();
}

#[test]
fn no_command_leaks_with_a_login_or_with_a_refused_token() {
    let scene = Scene::new();
    scene.world.home.log_in_to_argocd();
    scene.run_every_command();
    scene.world.home.kubeconfig(|config| config["users"][0]["user"]["token"] = json!("marker-bad-token"));
    READS.iter().for_each(|line| drop(scene.run(line).fails()));
    scene.assert_nothing_kept();
}

#[test]
fn no_command_leaks_the_password_of_a_repository_that_is_up_or_down() {
    let (scene, host) = (Scene::new(), Server::hanging_up());
    let url = format!("http://oncall:marker-repo-url@{}/shop.git", host.address);
    scene.app.object.patch(json!({"spec": {"source": {"repoURL": url}}}));
    scene.app.refresh();
    scene.run_every_command();
    let rewrite = format!("url.{}.insteadOf", scene.world.repo.url);
    Run::of(scene.world.home.command("git").args(["config", "--global", &rewrite, &url])).ok();
    scene.run("diff APP").says("512Mi");
    scene.run("edit APP deployment --set replicas=2 --dry-run");
    scene.run("capture APP --yes");
    scene.assert_nothing_kept();
}

#[test]
fn no_view_of_the_tui_leaks() {
    let scene = Scene::new();
    let terminal = Terminal::start(&scene.command("APP"));
    terminal.resize(200, 120);
    terminal.wait_for("-> 512Mi");
    terminal.wait_for("Secret");
    let is_list = |text: &str| text.contains("trouble first");
    for key in "dviypwHTOcfsSrREu?:".chars() {
        terminal.send(&key.to_string());
        terminal.wait_until(&format!("the view of {key} has loaded"), |text| {
            scene.assert_clean(&format!("the view of {key}"), text);
            !is_list(text) && !text.contains("Reading the latest state")
        });
        if key == 'y' {
            terminal.wait_for("postgres://web:***@db/shop");
        }
        terminal.send("\x1b");
        terminal.wait_until(&format!("the list is back after {key}"), is_list);
    }
    assert!(scene.app.has_hold());
    scene.assert_clean("the terminal", &terminal.raw());
    scene.assert_nothing_kept();
}

#[test]
fn a_secret_is_known_by_evidence_wherever_it_turns_up() {
    let world = World::new();
    let web = WEB.replace("256Mi", "{{ .Values.memory }}") + "        envFrom: [{secretRef: {name: outside}}]\n";
    let filled = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {dsn: '{{ .Values.dsn }}'}}";
    let helm = json!({"parameters": [{"name": "dsn", "value": "MARKER param"}]});
    let app = world.chart_app(&[("templates/web.yaml", &web), ("templates/db.yaml", filled)], helm);
    app.resource("Secret", "outside")
        .create(json!({"stringData": {"signing": "MARKER-outside", "password": "marker"}}));
    let markers = ["MARKER", "\"marker\""].map(str::to_owned).into();
    let scene = Scene { first_commit: world.repo.head(), world, app, hook: Webhook::start(), markers };
    scene.run("hold APP --for 1s --reason OOMKilled --yes").ok();
    let slack = "https://hooks.slack.com/services/T0/B0/MARKER-hook";
    for (name, value) in [
        ("A", "MARKER param"),
        ("B", "x MARKER-outside"),
        ("C", "marker"),
        ("D", slack),
        ("API_TOKEN", "MARKER-named"),
        ("TOKEN_TTL", "60"),
    ] {
        scene.app.set_env(name, value);
    }
    scene.run("diff APP").exits(1).says(r#"{"name":"TOKEN_TTL","value":"60"}"#);
    scene.run("finish APP --yes").refused().says("none is ever committed");
    let broken = scene.world.repo.commit(&[(scene.app.file("templates/typo.yaml"), "{{ .Values.no.such.key }}")]);
    scene.app.refresh();
    assert!(scene.app.object.at("/status/conditions").to_string().contains("MARKER param"));
    let scene = Scene { first_commit: broken, ..scene };
    until("the warden reminds", || scene.run("warden --once --app APP").stdout.contains("OVERDUE"));
    scene.world.home.log_in_to_argocd();
    READS.iter().chain(&["finish APP --yes", "release APP --discard --yes"]).for_each(|line| drop(scene.run(line)));
    scene.assert_nothing_kept();
}

#[test]
fn a_warden_that_may_not_read_secrets_tells_no_text_that_could_be_one() {
    let world = World::new();
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {dsn: MARKER-dsn}}";
    let app = world.app("solo", &[("web.yaml", WEB), ("db.yaml", secret)], |_| ());
    world.hold_and_fix(&app);
    app.set_env("UPSTREAM", "MARKER-dsn");
    app.expire_in(-1);
    world.become_user(&[("get list watch", "applications.argoproj.io"), ("get list watch", "deployments.apps")]);
    world
        .synchold(&format!("warden --once --notify-only --app {app}"))
        .says("512Mi")
        .says("UPSTREAM")
        .never_says("MARKER");
}
