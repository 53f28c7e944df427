//! The Kubernetes API: lists, watches and guarded patches.

mod clock;
pub mod connect;
pub mod kinds;
mod log;
mod read;
mod request;
mod stream;
mod transport;
pub mod watch;
mod write;

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use tokio::sync::OnceCell;

pub use read::absent_is_none;
pub use request::Target;
pub use write::guarded_patch;

/// One kube context, pinned when it was opened.
#[derive(Clone)]
pub struct Cluster {
    client: kube::Client,
    pub context: Arc<str>,
    pub server: Arc<str>,
    /// The context's own namespace.
    pub namespace: Arc<str>,
    /// The kubeconfig's name for the user, for servers that cannot say who that is.
    login: Arc<str>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    clock: clock::Clock,
    user: OnceCell<String>,
    capabilities: OnceCell<(Option<String>, Vec<String>)>,
    kinds: Mutex<kinds::Kinds>,
}

impl Cluster {
    pub fn new(client: kube::Client, context: &str, server: &str, login: &str) -> Self {
        let namespace = client.default_namespace().into();
        Self {
            client,
            context: context.into(),
            server: server.into(),
            namespace,
            login: login.into(),
            shared: Arc::default(),
        }
    }

    /// The API server's time, as of its last answer.
    pub fn now(&self) -> Timestamp {
        self.shared.clock.now()
    }
}
