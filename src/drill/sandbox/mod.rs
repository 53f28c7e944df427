//! A cluster with Argo CD in this process, behind a `kube::Client`. It does only what the scenarios need, and is no
//! evidence of how Argo CD behaves: the same scenarios run on the real one.

mod api;
mod apply;
mod argo;
mod sets;
mod store;
mod workloads;

pub use store::HOME;

use std::path::Path;
use std::time::Duration;

use jiff::SignedDuration;
use serde_json::json;
use tokio::task::JoinSet;

use self::store::Shared;
use crate::base::{Context, Result};
use crate::cluster::Cluster;

/// Controllers act on every change, and this often on the passing of time.
const TICK: Duration = Duration::from_millis(200);

/// It stops when it is dropped.
pub struct Sandbox {
    store: Shared,
    _controllers: JoinSet<()>,
}

impl Sandbox {
    /// Makes a Git repository at `repository`. Until [`Self::slow_down`], nothing in the cluster takes time.
    pub fn start(repository: &Path) -> Result<(Self, Cluster)> {
        git2::Repository::init_bare(repository).context("cannot make the sandbox's repository")?;
        let store = Shared::default();
        let project = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": "default", "namespace": HOME}});
        store.lock().put(project, "setup");
        let mut controllers = JoinSet::new();
        let (shared, mut changes) = (store.clone(), store.lock().changed.subscribe());
        controllers.spawn(async move {
            let mut argo = argo::Controller::default();
            loop {
                changes.mark_unchanged();
                {
                    let mut store = shared.lock();
                    sets::reconcile(&mut store);
                    workloads::reconcile(&mut store);
                    argo.reconcile(&mut store);
                }
                tokio::time::timeout(TICK, changes.changed()).await.ok();
                tokio::task::yield_now().await;
            }
        });
        let served = store.clone();
        let client = kube::Client::new(tower::service_fn(move |request| api::serve(served.clone(), request)), HOME);
        Ok((Self { store, _controllers: controllers }, Cluster::new(client, "sandbox", "sandbox://sandbox", "oncall")))
    }

    /// From now on self-heal and Pods take the moment that they really do, so that a person can see them.
    pub fn slow_down(&self) {
        self.store.lock().takes_time = true;
    }

    pub fn skip(&self, time: SignedDuration) {
        self.store.lock().skipped += time;
    }
}
