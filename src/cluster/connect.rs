//! Opening a kube context as kubectl does.

use std::path::Path;
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig};

use super::{Cluster, transport};
use crate::base::{Context, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// The user's kubeconfig, or none inside a Pod.
#[derive(Clone, Default)]
pub struct Contexts(Option<Kubeconfig>);

impl Contexts {
    pub fn load(path: Option<&Path>) -> Result<Self> {
        match path.map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
            Ok(config) => Ok(Self(Some(config))),
            Err(_) if path.is_none() && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() => Ok(Self(None)),
            // The parser's own message quotes the file, tokens and all.
            Err(kube::config::KubeconfigError::Parse(_)) => {
                Err(failed!("the kubeconfig is not valid YAML of its kind").hint("`kubectl config view` shows where"))
            }
            Err(error) => Err(failed!("no usable kubeconfig: {error}")
                .hint("pass --kubeconfig FILE or set KUBECONFIG, as for kubectl, or run `argocd login`; `synchold drill` needs no cluster")),
        }
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().flat_map(|config| &config.contexts).map(|context| context.name.clone()).collect()
    }

    pub fn has_current(&self) -> bool {
        self.0.as_ref().is_some_and(|config| config.current_context.as_ref().is_some_and(|name| !name.is_empty()))
    }

    /// The first context whose cluster is at `server`.
    pub fn serving(&self, server: &str) -> Option<String> {
        let config = self.0.as_ref()?;
        let plain = |url: &str| url.trim_end_matches('/').trim_end_matches(":443").to_lowercase();
        let serves = |name: &str| {
            let cluster = config.clusters.iter().find(|cluster| cluster.name == name);
            let url = cluster.and_then(|named| named.cluster.as_ref()?.server.as_deref());
            url.is_some_and(|url| plain(url) == plain(server))
        };
        let found = config.contexts.iter().find(|named| named.context.as_ref().is_some_and(|c| serves(&c.cluster)));
        found.map(|named| named.name.clone())
    }

    /// For contexts that are opened while the TUI has the terminal: their exec plugins may not ask questions.
    pub fn unattended(&self) -> Self {
        let mut config = self.0.clone();
        let users = config.iter_mut().flat_map(|config| &mut config.auth_infos);
        let plugins = users.filter_map(|user| user.auth_info.as_mut()?.exec.as_mut());
        plugins.for_each(|exec| exec.interactive_mode = Some(kube::config::ExecInteractiveMode::Never));
        Self(config)
    }

    /// An exec plugin runs here, and may ask questions on the terminal.
    pub async fn open(&self, context: Option<&str>) -> Result<Cluster> {
        let (mut config, name, login) = match &self.0 {
            None => {
                let config = kube::Config::incluster().context("cannot use the Pod's service account")?;
                (config, "in-cluster".to_owned(), "service-account".to_owned())
            }
            Some(file) => {
                let listing = "`kubectl config get-contexts` lists them; choose one with --context";
                let name = (context.or(file.current_context.as_deref()).filter(|name| !name.is_empty()))
                    .ok_or_else(|| failed!("the kubeconfig has no current context").hint(listing))?;
                let named = (file.contexts.iter().find(|named| named.name == name))
                    .ok_or_else(|| failed!("the kubeconfig has no context {name}").hint(listing))?;
                let login = named.context.as_ref().and_then(|context| context.user.clone()).unwrap_or("unknown".into());
                let options = KubeConfigOptions { context: Some(name.into()), ..Default::default() };
                let config = kube::Config::from_custom_kubeconfig(file.clone(), &options).await;
                (config.context(format_args!("cannot use context {name}"))?, name.to_owned(), login)
            }
        };
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        // Its own retries of 503 go on for minutes. Ours are bounded, and decide again from the new state.
        config.default_retry = false;
        let server = config.cluster_url.to_string();
        let client = transport::client(config).map_err(|error| transport::login_failed(&name, &error))?;
        Ok(Cluster::new(client, &name, server.trim_end_matches('/'), &login))
    }
}
