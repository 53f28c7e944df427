//! Everything that an operation needs: one kube context, Git, and the Argo CD login if there is one.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use etcetera::base_strategy::{BaseStrategy, Xdg};
use jiff::Timestamp;

use super::apps::Apps;
use crate::argocd::{Api, Login};
use crate::base::{Context, Memo, Progress, Result};
use crate::cluster::Cluster;
use crate::cluster::connect::Contexts;
use crate::git::Git;
use crate::model::{Answer, AppId, Config, Node, Question, Rendering, read_toml};
use crate::source::others::Others;

const REMEMBERED: Duration = Duration::from_secs(60);

/// How the context of an Argo CD login is named. The server follows.
pub const LOGIN_CONTEXT: &str = "argocd:";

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
    /// The warden acts for this user. `Session::argo` is then their login.
    pub acting_for: Option<String>,
    /// The warden plans as of this time, so that the same request makes the same hold.
    pub planned_at: Option<Timestamp>,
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
    /// Every Application, for Plans that are made together.
    pub fleet: Option<Arc<Memo<(), Arc<Others>>>>,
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
        let contexts = Contexts::load(options.kubeconfig.as_deref());
        Self::open_with(contexts, options).await
    }

    /// On a kube context. Where none was chosen and the current one does not lead to Argo CD, on the login.
    pub async fn open_with(contexts: Result<Contexts>, options: Options) -> Result<Self> {
        let folders = Folders::of_user()?;
        let config = folders.read_config()?;
        let mut argo = Login::find().and_then(|login| login.map(Api::new).transpose());
        let chosen = options.context.as_deref();
        let opened = match &contexts {
            _ if chosen.is_some_and(|name| name.starts_with(LOGIN_CONTEXT)) => {
                Err(failed!("there is no Argo CD login").hint("run `argocd login`"))
            }
            Ok(contexts) => contexts.open(chosen).await,
            Err(error) => Err(error.clone()),
        };
        let is_open_to_login = chosen.map_or(options.kubeconfig.is_none(), |name| name.starts_with(LOGIN_CONTEXT));
        let takes_login = matches!(argo, Ok(Some(_)))
            && is_open_to_login
            && !options.is_warden
            && match &opened {
                Ok(cluster) => !Apps::Kube(cluster.clone()).leads_to_argo(options.namespace.as_deref()).await,
                Err(_) => chosen.is_some() || !contexts.as_ref().is_ok_and(Contexts::has_current),
            };
        let contexts = Arc::new(contexts.unwrap_or_default());
        if takes_login && let Ok(Some(api)) = std::mem::replace(&mut argo, Ok(None)) {
            let (context, api) = (login_context(&api), Arc::new(api.trusted()));
            if let Some(other) = chosen.filter(|name| ![LOGIN_CONTEXT, &context].contains(name)) {
                return Err(
                    failed!("the Argo CD login is {context}, and not {other}").hint("`argocd context` switches it")
                );
            }
            let session = Self::on(Cluster::out_of_reach(&context, api.url()), options, config, folders);
            return Ok(Self { apps: Apps::Login(api.clone()), argo: Ok(Some(api)), contexts, ..session });
        }
        let (cluster, argo) = (folders.lend_cache(opened?), argo.map(|api| api.map(Arc::new)));
        Ok(Self { contexts, argo, ..Self::on(cluster, options, config, folders) })
    }

    /// With this cluster alone: no kubeconfig and no Argo CD login.
    pub fn on(cluster: Cluster, options: Options, mut config: Config, folders: Folders) -> Self {
        config.wait = options.wait.unwrap_or(config.wait);
        let git = Git { cache: folders.cache.join("repos"), prompts: options.prompts, ..Git::default() };
        Self {
            apps: Apps::Kube(cluster.clone()),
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
            fleet: None,
        }
    }

    pub fn context(&self) -> &str {
        &self.cluster.context
    }

    /// Who the API server or Argo CD takes us for.
    pub async fn user(&self) -> &str {
        match &self.options.acting_for {
            Some(user) => user,
            None => self.apps.user().await,
        }
    }

    /// The warden sees more than the user that it acts for.
    pub async fn may_see(&self, node: &Node) -> bool {
        match (&self.options.acting_for, &self.argo) {
            (Some(_), Ok(Some(api))) => api.object(node).await.is_ok(),
            (acting_for, _) => acting_for.is_none(),
        }
    }

    /// The server's time.
    pub fn now(&self) -> Timestamp {
        self.apps.now()
    }

    /// Those of the kubeconfig, and the login's.
    pub fn context_names(&self) -> Vec<String> {
        self.contexts.names().into_iter().chain(self.argo.iter().flatten().map(|api| login_context(api))).collect()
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

fn login_context(api: &Api) -> String {
    format!("{LOGIN_CONTEXT}{}", api.url().split_once("://").unwrap_or_default().1)
}
