//! One kube context's connection, and what has been learnt through it.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use tokio::sync::OnceCell;

use super::served::Kinds;
use crate::base::clock;

/// One kube context, pinned when it was opened.
#[derive(Clone)]
pub struct Cluster {
    pub(super) client: kube::Client,
    pub context: Arc<str>,
    pub server: Arc<str>,
    /// The context's own namespace.
    pub namespace: Arc<str>,
    /// The kubeconfig's name for the user, for servers that cannot say who that is.
    pub(super) login: Arc<str>,
    pub(super) shared: Arc<Shared>,
}

#[derive(Default)]
pub(super) struct Shared {
    pub(super) clock: clock::Clock,
    pub(super) user: OnceCell<String>,
    pub(super) capabilities: OnceCell<(Option<String>, Vec<String>)>,
    pub(super) kinds: Mutex<Kinds>,
}

impl Cluster {
    pub fn new(client: kube::Client, context: &str, server: &str, login: &str) -> Self {
        let namespace = client.default_namespace().into();
        let [context, server, login] = [context, server, login].map(Arc::from);
        Self { client, context, server, namespace, login, shared: Arc::default() }
    }

    /// For a session that has an Argo CD login alone. It forbids everything.
    pub fn out_of_reach(context: &str, server: &str) -> Self {
        let forbid = |_| async {
            let status = br#"{"message": "an Argo CD login cannot reach Kubernetes itself"}"#;
            http::Response::builder().status(403).body(kube::client::Body::from(status.to_vec()))
        };
        Self::new(kube::Client::new(tower::service_fn(forbid), "default"), context, server, "unknown")
    }

    /// The API server's time, as of its last answer.
    pub fn now(&self) -> Timestamp {
        self.shared.clock.now()
    }
}
