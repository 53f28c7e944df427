//! One test's share of the lab: a name prefix, a Git repository and a sealed home.

use std::cell::RefCell;
use std::process::Command;

use serde_json::{Value, json};

use super::home::Home;
use super::lab::lab;
use super::repo::Repo;
use super::{App, Background, Object, Run, Webhook};

pub struct World {
    pub home: Home,
    pub repo: Repo,
    prefix: String,
    /// Owners come before what they own, so that nothing deleted is made again.
    made: RefCell<Vec<Object>>,
}

impl World {
    pub fn new() -> Self {
        let prefix: String = std::iter::repeat_with(fastrand::lowercase).take(7).collect();
        Self { home: Home::new(), repo: Repo::new(&prefix), prefix, made: RefCell::default() }
    }

    /// A name that no other test has.
    pub fn name(&self, short: &str) -> String {
        format!("{}-{short}", self.prefix)
    }

    /// Deletes `object` when the test ends.
    pub fn adopt(&self, object: &Object) {
        if !self.made.borrow().contains(object) {
            self.made.borrow_mut().push(object.clone());
        }
    }

    #[track_caller]
    pub fn create(&self, object: &Object, body: Value) {
        self.adopt(object);
        object.create(body);
    }

    #[track_caller]
    pub fn create_namespace(&self, name: &str) {
        self.create(&Object::new("Namespace", "", name), json!({}));
    }

    /// The binary with the arguments in `line`, which is split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.home.command(env!("CARGO_BIN_EXE_synchold"));
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn synchold(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// `synchold VERB APP FLAGS`, where `line` is the verb and the flags.
    pub fn on(&self, app: &App, line: &str) -> Run {
        let (verb, flags) = line.split_once(' ').unwrap_or((line, ""));
        self.synchold(&format!("{verb} {app} {flags}"))
    }

    /// Starts `synchold VERB APP FLAGS`, which may start a warden on this machine.
    pub fn start(&self, app: &App, line: &str) -> Background {
        let (verb, flags) = line.split_once(' ').unwrap_or((line, ""));
        Background::start(self.command(&format!("{verb} {app} {flags}")).env_remove("SYNCHOLD_NO_WARDEN"))
    }

    /// The process ids of the wardens that commands in this home have started.
    pub fn local_wardens(&self) -> Vec<String> {
        let home = format!("HOME={}", self.home.path("").display().to_string().trim_end_matches('/'));
        let is_one = |id: &String| {
            let has = |file, word: &str| {
                std::fs::read(format!("/proc/{id}/{file}"))
                    .is_ok_and(|all| all.split(|b| *b == 0).any(|one| one == word.as_bytes()))
            };
            has("cmdline", "--detached") && has("environ", &home)
        };
        std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .map(|entry| entry.file_name().to_string_lossy().into())
            .filter(is_one)
            .collect()
    }

    pub fn notify(&self, hook: &Webhook) {
        self.home.write(".config/synchold/config.toml", &format!("webhook = \"{}\"\n", hook.url));
    }

    /// Tries to hold for 30 minutes because "web is OOMKilled".
    pub fn try_hold(&self, app: &App, flags: &str) -> Run {
        self.on(app, &format!("hold --for 30m --reason 'web is OOMKilled' {flags}"))
    }

    #[track_caller]
    pub fn hold(&self, app: &App) {
        self.try_hold(app, "--yes").ok();
    }

    /// Holds, then raises the memory limit to 512Mi by hand.
    #[track_caller]
    pub fn hold_and_fix(&self, app: &App) {
        self.hold(app);
        app.set_memory("512Mi");
    }

    #[track_caller]
    pub fn status(&self, app: &App) -> Value {
        self.on(app, "status -o json").ok().json()
    }

    /// The real kubectl, which is slow to start.
    #[track_caller]
    pub fn kubectl(&self, line: &str) -> Run {
        Run::of(self.home.command("kubectl").args(shlex::split(line).unwrap())).ok()
    }

    /// A shell script in which `k` is kubectl in the Application's namespace.
    #[track_caller]
    pub fn shell(&self, app: &App, script: &str) -> Run {
        let script = format!("set -eo pipefail; k() {{ kubectl -n {} \"$@\"; }}; {script}", app.name());
        Run::of(self.home.command("bash").args(["-c", &script])).ok()
    }

    /// Runs the `nth` command that the hint of a refusal names.
    #[track_caller]
    pub fn follow(&self, refusal: &Run, nth: usize) -> Run {
        let hint =
            refusal.stderr.lines().find(|line| line.starts_with("hint: ")).unwrap_or_else(|| panic!("{refusal}"));
        let mut commands = hint.split('`').skip(1).step_by(2).filter_map(|command| command.strip_prefix("synchold "));
        self.synchold(&format!("{} --yes", commands.nth(nth).unwrap_or_else(|| panic!("{refusal}"))))
    }

    /// Each change of the diff as its class, resource and path.
    #[track_caller]
    pub fn changes(&self, app: &App) -> Vec<String> {
        let diff = self.on(app, "diff -o json").json();
        assert_eq!(diff["doubts"], json!([]), "{diff:#}");
        let told = |change: &Value| {
            let parts =
                [&change["class"], &change["resource"]["name"], &change["path"]].map(|part| part.as_str().unwrap());
            parts.join(" ").replace("spec.template.spec.", "").trim_end().to_owned()
        };
        diff["changes"].as_array().unwrap().iter().map(told).collect()
    }

    /// Installs a kind of this world's own, and gives its API version. `spec` is the schema of its spec.
    #[track_caller]
    pub fn kind(&self, kind: &str, plural: &str, spec: Value) -> String {
        let group = format!("{}.example.com", self.prefix);
        let schema = json!({"type": "object", "properties": {"spec": spec}});
        let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]);
        let definition = Object::new("CustomResourceDefinition", "", &format!("{plural}.{group}"));
        let names = json!({"kind": kind, "plural": plural});
        self.create(
            &definition,
            json!({"spec": {"group": group, "scope": "Namespaced", "names": names, "versions": versions}}),
        );
        super::until("the kind is served", || lab().get(&format!("/openapi/v3/apis/{group}/v1")).is_ok());
        format!("{group}/v1")
    }

    fn describe(&self) {
        for object in self.made.borrow().iter().filter(|object| object.kind.starts_with("Application")) {
            let Ok(found) = lab().get(&object.path()) else { continue };
            eprintln!("--- {} {}", object.kind, object.name);
            for pointer in [
                "/metadata/annotations/synchold.dev~1hold",
                "/metadata/annotations/synchold.dev~1guards",
                "/spec/syncPolicy",
                "/status/sync/status",
                "/status/conditions",
                "/status/operationState/phase",
                "/status/operationState/message",
            ] {
                if let Some(value) = found.pointer(pointer) {
                    eprintln!("{pointer}: {value}");
                }
            }
        }
    }
}

impl World {
    /// The lab has one journal, and a full one slows every write to it.
    fn leave_the_journal(&self) {
        let path = Object::new("ConfigMap", "argocd", "synchold-journal").path();
        let journal = lab().get(&path).unwrap_or_default();
        let is_ours = |line: &Value| line.as_str().is_some_and(|line| line.contains(&format!("{}-", self.prefix)));
        let all = journal["data"].as_object().into_iter().flatten();
        let ours: serde_json::Map<_, _> =
            all.filter(|(_, line)| is_ours(line)).map(|(key, _)| (key.clone(), Value::Null)).collect();
        if !ours.is_empty() {
            lab().patch(&path, "merge", "kubectl-patch", &json!({"data": ours})).ok();
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        for warden in self.local_wardens() {
            Run::of(Command::new("kill").args(["-KILL", &warden]));
        }
        if std::thread::panicking() {
            self.describe();
            if std::env::var_os("LAB_KEEP").is_some() {
                self.home.keep();
                eprintln!("kept {}-* and {}", self.prefix, self.home.path("").display());
                return;
            }
        }
        let (namespaces, others): (Vec<_>, Vec<_>) =
            self.made.take().into_iter().partition(|object| object.kind == "Namespace");
        others.iter().chain(&namespaces).for_each(Object::remove);
        self.leave_the_journal();
        self.repo.remove();
    }
}
