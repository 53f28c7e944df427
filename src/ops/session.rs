//! Everything that an operation needs: one kube context, Git, and the Argo CD login if there is one.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use etcetera::base_strategy::{BaseStrategy, Xdg};
use jiff::Timestamp;

use super::apps::Apps;
use crate::argocd::{Api, Login};
use crate::base::{Context, Memo, Result};
use crate::cluster::Cluster;
use crate::cluster::connect::Contexts;
use crate::git::Git;
use crate::model::{Answer, AppId, Config, Question, Rendering, read_toml};

const REMEMBERED: Duration = Duration::from_secs(60);

/// What the command line chose.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub namespace: Option<String>,
    pub read_only: bool,
    /// Nothing is written, but the API server may be asked what a write would do.
    pub dry_run: bool,
    /// In place of the config's.
    pub wait: Option<jiff::SignedDuration>,
    /// This process keeps time itself.
    pub is_warden: bool,
    /// Never start a warden on this machine.
    pub no_warden: bool,
    /// If there are any, the only Applications to show or change.
    pub only: Vec<AppId>,
    /// Keep the journal out of the cluster's ConfigMap.
    pub private_journal: bool,
    /// Whether `git` may ask questions on the terminal.
    pub prompts: bool,
}

/// synchold's folders, in the XDG places on every system.
#[derive(Clone, Debug)]
pub struct Folders {
    pub config: PathBuf,
    pub cache: PathBuf,
    pub state: PathBuf,
}

#[derive(Clone)]
pub struct Session {
    pub apps: Apps,
    /// For all else in the cluster that Argo CD runs in.
    pub cluster: Cluster,
    pub git: Git,
    pub options: Options,
    pub config: Arc<Config>,
    pub folders: Folders,
    pub contexts: Arc<Contexts>,
    /// An error here is reported when the API is wanted: nothing depends on it.
    pub argo: Result<Option<Arc<Api>>>,
    listener: Arc<dyn Fn(Progress) + Send + Sync>,
    /// Each step of a Plan looks at the same commit again.
    pub rendered: Arc<Memo<String, Rendering>>,
    /// By the destination's cluster. A question names the state of its object, but a webhook can come and go.
    pub answered: Arc<Memo<(String, Question), Answer>>,
    /// The destinations' kube contexts, opened once each.
    pub destinations: Arc<Memo<String, Cluster>>,
}

impl Folders {
    pub fn read_config(&self) -> Result<Config> {
        let file = self.config.join("config.toml");
        let config: Config = read_toml(&file.to_string_lossy(), &read_optional(&file)?.unwrap_or_default())?;
        config.with_environment(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
    }

    pub fn lend_cache(&self, cluster: Cluster) -> Cluster {
        let folder = self.cache.join("kinds").join(crate::git::digest(&cluster.server));
        cluster.remembering_in(folder)
    }

    pub fn of_user() -> Result<Self> {
        let base = Xdg::new().context("cannot find your home folder")?;
        let state = base.state_dir().unwrap_or_else(|| base.data_dir());
        Ok(Self {
            config: base.config_dir().join("synchold"),
            cache: base.cache_dir().join("synchold"),
            state: state.join("synchold"),
        })
    }
}

/// A file that the user need not have.
pub fn read_optional(path: &Path) -> Result<Option<String>> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).context(format_args!("cannot read {}", path.display())),
    }
}

impl Session {
    /// Call it before taking the terminal: an exec plugin may need that.
    pub async fn open(options: Options) -> Result<Self> {
        let folders = Folders::of_user()?;
        let config = folders.read_config()?;
        let contexts = Contexts::load(options.kubeconfig.as_deref())?;
        let cluster = folders.lend_cache(contexts.open(options.context.as_deref()).await?);
        let argo = Login::find().and_then(|login| login.map(|login| Api::new(login).map(Arc::new)).transpose());
        Ok(Self { contexts: Arc::new(contexts), argo, ..Self::on(cluster, options, config, folders) })
    }

    /// With this cluster alone: no kubeconfig and no Argo CD login.
    pub fn on(cluster: Cluster, options: Options, mut config: Config, folders: Folders) -> Self {
        config.wait = options.wait.unwrap_or(config.wait);
        let git = Git { cache: folders.cache.join("repos"), prompts: options.prompts, ..Git::default() };
        Self {
            apps: Apps(cluster.clone()),
            cluster,
            git,
            options,
            config: Arc::new(config),
            folders,
            contexts: Arc::default(),
            argo: Ok(None),
            listener: Arc::new(drop),
            rendered: Arc::new(Memo::new(REMEMBERED)),
            answered: Arc::new(Memo::new(REMEMBERED)),
            destinations: Arc::new(Memo::new(Duration::MAX)),
        }
    }

    pub fn context(&self) -> &str {
        &self.cluster.context
    }

    /// Who the API server takes us for.
    pub async fn user(&self) -> &str {
        self.cluster.user().await
    }

    /// The API server's time.
    pub fn now(&self) -> Timestamp {
        self.cluster.now()
    }

    /// Those of the kubeconfig.
    pub fn context_names(&self) -> Vec<String> {
        self.contexts.names()
    }

    /// As for [`Self::open`], an exec plugin may need the terminal.
    pub async fn in_context(&self, context: &str) -> Result<Self> {
        Self::open(Options { context: Some(context.into()), ..self.options.clone() }).await
    }

    /// For one look at many Applications: those on the same branch share the Git server's answer.
    pub fn asking_git_once(&self) -> Self {
        let mut session = self.clone();
        session.git.heads = Some(Arc::new(Memo::new(Duration::MAX)));
        session
    }

    pub fn telling(&self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { listener: Arc::new(listener), ..self.clone() }
    }

    pub fn tell(&self, progress: Progress) {
        (self.listener)(progress);
    }

    /// For while the terminal is free.
    pub fn prompting(&self) -> Self {
        let mut session = self.clone();
        (session.git.prompts, session.options.prompts) = (true, true);
        session
    }

    pub fn may_write(&self) -> Result<()> {
        if self.options.dry_run { Err(refused!("this is a dry run")) } else { self.may_rehearse() }
    }

    /// A dry run on the API server needs the right to write, and meets admission webhooks.
    pub fn may_rehearse(&self) -> Result<()> {
        let context = &self.cluster.context;
        if self.config.rules(context).read_only {
            let file = self.folders.config.join("config.toml");
            return Err(refused!("context {context} is read-only")
                .hint(format!("choose another with --context, or change its setting in {}", file.display())));
        }
        if self.options.read_only {
            Err(refused!("this session is read-only").hint("run it again without --read-only"))
        } else {
            Ok(())
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Step(String),
    /// What the current step waits for.
    Waiting(String),
    Warning(String),
}
