//! Where Applications are served, and who we are there.

use std::sync::Arc;

use jiff::Timestamp;

use crate::argocd::Api;
use crate::base::{Error, Kind, Result};
use crate::cluster::{Cluster, Target};
use crate::model::Node;

/// Where Argo CD is installed, nearly always.
pub const USUAL_HOMES: [&str; 2] = ["argocd", "openshift-gitops"];

#[derive(Clone)]
pub enum Apps {
    Kube(Cluster),
    /// What `get` and `sync` allow goes to Argo CD itself, and the rest to the warden.
    Login(Arc<Api>),
}

/// A part of the fleet. What is empty selects all.
#[derive(Clone, Default)]
pub struct Scope {
    pub namespace: String,
    pub name: String,
    pub labels: String,
    /// Its rows have to name their ApplicationSet, which through a login costs the whole objects.
    pub with_sets: bool,
}

impl Scope {
    pub fn of(namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..Self::default() }
    }

    pub fn named(namespace: &str, name: &str) -> Self {
        Self { name: name.into(), ..Self::of(namespace) }
    }

    pub(super) fn target(&self) -> Target {
        Target::apps(&self.namespace).named(&self.name).as_collection().with("labelSelector", &self.labels)
    }

    pub(super) fn query(&self) -> Vec<(&'static str, String)> {
        let all = [("appNamespace", &self.namespace), ("name", &self.name), ("selector", &self.labels)];
        all.into_iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| (key, value.clone())).collect()
    }
}

pub(super) fn target(node: impl Into<Node>) -> Target {
    let Node { kind, namespace, name } = node.into();
    Target::argo(&format!("{kind}s").to_lowercase(), &namespace).named(&name)
}

impl Apps {
    pub fn login(&self) -> Option<&Api> {
        match self {
            Self::Kube(_) => None,
            Self::Login(api) => Some(api),
        }
    }

    pub(super) fn kube(&self) -> Result<&Cluster> {
        match self {
            Self::Kube(cluster) => Ok(cluster),
            Self::Login(_) => Err(Error::new(Kind::Forbidden, "that takes more than an Argo CD login")
                .hint("ask someone who has a kubeconfig for the cluster that Argo CD runs in")),
        }
    }

    /// Whether Applications may be listed where they usually are. A server that does not answer has not said no.
    pub async fn leads_to_argo(&self, namespace: Option<&str>) -> bool {
        let Self::Kube(cluster) = self else { return true };
        let usual = namespace.map_or(USUAL_HOMES.to_vec(), |namespace| vec![namespace]);
        for place in usual.iter().copied().chain([&*cluster.namespace]) {
            match cluster.outlines(&Target::apps(place).with("limit", "1").with("includeObject", "None")).await {
                Err(error) if matches!(error.kind, Kind::Forbidden | Kind::NotFound) => {}
                Ok(rows) if rows.is_empty() && !usual.contains(&place) => {}
                _ => return true,
            }
        }
        false
    }

    pub async fn user(&self) -> &str {
        match self {
            Self::Kube(cluster) => cluster.user().await,
            Self::Login(api) => api.user().await.unwrap_or("unknown"),
        }
    }

    pub fn now(&self) -> Timestamp {
        match self {
            Self::Kube(cluster) => cluster.now(),
            Self::Login(api) => api.now(),
        }
    }
}
