//! Where a drill is played: its own namespace, Applications and branch, in the sandbox or on a real Argo CD.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::sandbox::{self, Sandbox};
use super::scenario::{Owner, Scenario};
use crate::base::{Context, Result, has_password, joined};
use crate::cluster::{Target, absent_is_none};
use crate::model::{AppId, FileEdit, object};
use crate::ops::evidence::locate;
use crate::ops::{Folders, Options, Session};

const LABEL: &str = "synchold.dev/drill";

/// Everything that a drill makes is named after this.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Names {
    /// The Application's and the namespace's.
    pub app: String,
    #[serde(default)]
    pub siblings: Vec<String>,
    pub home: String,
    pub project: String,
    pub repo: String,
    pub branch: String,
}

/// A path and its text, or `None` to delete it.
type NewFile = (String, Option<String>);

pub struct Stage {
    pub session: Session,
    pub names: Names,
    pub sandbox: Option<Sandbox>,
    /// The drill's clone, journal and repository. It goes when the drill ends.
    scratch: TempDir,
}

impl Names {
    pub fn id(&self) -> AppId {
        AppId::new(&self.home, &self.app)
    }

    /// Its own first.
    pub fn all(&self) -> Vec<AppId> {
        [&self.app].into_iter().chain(&self.siblings).map(|name| AppId::new(&self.home, name)).collect()
    }

    fn folder(&self, app: &AppId) -> String {
        app.name.replacen(&self.app, "app", 1)
    }

    fn parent(&self) -> String {
        format!("{}-root", self.app)
    }

    fn set(&self) -> String {
        format!("{}-set", self.app)
    }

    /// What the drill will do, to be shown before it does.
    pub fn plan(&self, scenario: &Scenario) -> Vec<String> {
        let (Self { home, project, repo, branch, .. }, app) =
            (self, joined(self.all().iter().map(|id| &id.name), " and "));
        let owners = match scenario.owner {
            Owner::None => String::new(),
            Owner::SetUnderParent => format!(", under ApplicationSet {} and Application {}", self.set(), self.parent()),
        };
        vec![
            format!("1. push the new branch {branch} to {repo}"),
            format!("2. create namespace {app}"),
            format!("3. create Application {app} in namespace {home} and project {project}{owners}"),
            "4. play the scenario on those alone".into(),
            "5. delete them all, also after a crash".into(),
        ]
    }

    /// Owners first, so that nothing is made again. Whatever is already gone is no error.
    pub async fn remove(&self, session: &Session) -> Result<()> {
        let (apps, sets) = (Target::apps(&self.home), Target::argo("applicationsets", &self.home));
        let own = |id: AppId| [apps.clone().named(&id.name), Target::new("v1", "namespaces", "").named(&id.name)];
        let owners = [apps.clone().named(&self.parent()), sets.named(&self.set())];
        for target in owners.into_iter().chain(self.all().into_iter().flat_map(own)).collect::<Vec<_>>() {
            let found = session.cluster.find(&target).await?;
            if found.is_some_and(|found| object::label(&found, LABEL) == Some(&self.app)) {
                // Argo CD's finalizer never runs under skip-reconcile, and deleting the namespace does its work.
                absent_is_none(session.cluster.patch(&target, &json!({"metadata": {"finalizers": null}})).await)?;
                absent_is_none(session.cluster.delete(&target).await)?;
            }
        }
        session.git.repo(&self.repo)?.delete_branch(&self.branch).await
    }
}

fn scratch() -> Result<(TempDir, Folders)> {
    let scratch =
        tempfile::Builder::new().prefix("synchold-drill-").tempdir().context("cannot make a temporary folder")?;
    let [cache, state] = ["cache", "state"].map(|name| scratch.path().join(name));
    let folders = Folders { config: Folders::of_user()?.config, cache, state };
    Ok((scratch, folders))
}

impl Stage {
    pub fn in_sandbox(scenario: &Scenario) -> Result<Self> {
        let (scratch, folders) = scratch()?;
        let repo = scratch.path().join("shop.git");
        let (sandbox, cluster) = Sandbox::start(&repo)?;
        let names = Names {
            app: "shop".into(),
            siblings: Vec::new(),
            home: sandbox::HOME.into(),
            project: "default".into(),
            repo: repo.display().to_string(),
            branch: "main".into(),
        };
        let mut session = Session::on(cluster, Options::default(), Folders::of_user()?.read_config()?, folders);
        // The user's own Git config has no say here: no signing, no hooks, and an identity even if they have none.
        let config = scratch.path().join("gitconfig");
        let text = "[user]\nname = oncall\nemail = oncall@example.invalid\n[protocol \"file\"]\nallow = always\n[maintenance]\nauto = false\n[receive]\nautogc = false\n";
        std::fs::write(&config, text).context("cannot set up the sandbox's Git")?;
        session.git.env = vec![
            ("GIT_CONFIG_GLOBAL".into(), config.display().to_string()),
            ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
        ];
        Ok(Self::new(session, scenario, names, Some(sandbox), scratch))
    }

    pub async fn on_cluster(real: &Session, repo: &str, project: &str, scenario: &Scenario) -> Result<Self> {
        // The URL goes into an Application, and under an ApplicationSet into a commit too.
        if has_password(repo) {
            return Err(refused!("the repository's URL has a password or a token in it")
                .hint("leave it out, and let a Git credential helper give it"));
        }
        let (scratch, folders) = scratch()?;
        let (app, home) =
            (format!("drill-{:06x}", fastrand::u32(..1 << 24)), locate::argo_namespace(real, None).await?.0);
        let names = Names {
            branch: format!("synchold-{app}"),
            app,
            siblings: Vec::new(),
            home,
            project: project.into(),
            repo: repo.into(),
        };
        let session = Session::on(real.cluster.clone(), real.options.clone(), (*real.config).clone(), folders);
        Ok(Self::new(session, scenario, names, None, scratch))
    }

    fn new(
        mut session: Session,
        scenario: &Scenario,
        mut names: Names,
        sandbox: Option<Sandbox>,
        scratch: TempDir,
    ) -> Self {
        names.siblings = scenario.siblings.iter().map(|suffix| format!("{}-{suffix}", names.app)).collect();
        let options = &mut session.options;
        options.only = [names.all(), vec![AppId::new(&names.home, &names.parent())]].concat();
        options.namespace = Some(names.home.clone());
        options.no_warden = true;
        options.private_journal = true;
        options.prompts = false;
        let mut stage = Self { session, names, sandbox, scratch };
        let include = [
            ("GIT_CONFIG_COUNT", "1".to_owned()),
            ("GIT_CONFIG_KEY_0", "include.path".into()),
            ("GIT_CONFIG_VALUE_0", stage.outage().display().to_string()),
        ];
        stage.session.git.env.extend(include.map(|(name, value)| (name.to_owned(), value)));
        stage
    }

    fn outage(&self) -> PathBuf {
        self.scratch.path().join("outage")
    }

    /// For this drill's own `git` alone.
    pub fn take_git_down(&self, down: bool) -> Result<()> {
        let redirect = format!("[url \"git-is-down://\"]\ninsteadOf = {}\n", json!(self.names.repo));
        std::fs::write(self.outage(), if down { &redirect } else { "" }).context("cannot stage the outage")
    }

    pub fn path(&self, app: &AppId, file: &str) -> String {
        format!("{}/{file}", self.names.folder(app))
    }

    pub async fn commit(&self, parent: Option<&str>, files: Vec<NewFile>, message: &str) -> Result<()> {
        let repo = self.session.git.repo(&self.names.repo)?;
        let edit = |(path, content)| FileEdit { path, content, ..FileEdit::default() };
        let files: Vec<_> = files.into_iter().map(edit).collect();
        repo.push(&repo.commit(parent, &files, message).await?, &self.names.branch).await
    }

    /// The branch's first commit.
    pub async fn publish(&self, scenario: &Scenario) -> Result<()> {
        let mut files = Vec::new();
        for app in self.names.all() {
            files.extend(scenario.files.iter().map(|(name, text)| (self.path(&app, &name.0), Some(text.clone()))));
        }
        if scenario.owner == Owner::SetUnderParent {
            let template = json!({"metadata": {"name": "{{app}}", "labels": {LABEL: self.names.app}}, "spec": self.spec("app", &self.names.app, scenario)});
            let spec = json!({"generators": [{"list": {"elements": [{"app": self.names.app}]}}], "template": template});
            let set = self.manifest("ApplicationSet", &self.names.set(), spec);
            files.push(("root/set.yaml".into(), Some(crate::source::yaml::to_text(&set))));
        }
        self.commit(None, files, "Declare the shop").await
    }

    pub async fn deploy(&self, scenario: &Scenario) -> Result<()> {
        let (cluster, names) = (&self.session.cluster, &self.names);
        for app in names.all() {
            let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": app.name, "labels": {LABEL: names.app}}});
            cluster.create(&Target::new("v1", "namespaces", ""), &namespace).await?;
            let (name, folder) = match scenario.owner {
                Owner::None => (app.name.clone(), names.folder(&app)),
                Owner::SetUnderParent => (names.parent(), "root".into()),
            };
            cluster
                .create(
                    &Target::apps(&names.home),
                    &self.manifest("Application", &name, self.spec(&folder, &app.name, scenario)),
                )
                .await?;
        }
        Ok(())
    }

    fn manifest(&self, kind: &str, name: &str, spec: Value) -> Value {
        let metadata = json!({"name": name, "namespace": self.names.home, "labels": {LABEL: self.names.app}});
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
    }

    fn spec(&self, path: &str, namespace: &str, scenario: &Scenario) -> Value {
        let Names { project, repo, branch, .. } = &self.names;
        let mut spec = json!({
            "project": project,
            "source": {"repoURL": repo, "targetRevision": branch, "path": path},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": namespace},
        });
        scenario.policy.iter().for_each(|automated| spec["syncPolicy"] = json!({"automated": automated}));
        spec
    }
}
