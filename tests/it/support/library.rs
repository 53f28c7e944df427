//! The library in this process, for what only the TUI calls.

use std::sync::{Arc, LazyLock};

use synchold::cluster::connect::Contexts;
use synchold::model::{Config, Key, app};
use synchold::ops::{Folders, Options, Session};
use tokio::runtime::Runtime;

use super::lab::lab;
use super::{App, World};

/// The bound proves that the TUI can spawn it.
pub fn block_on<T>(work: impl Future<Output = T> + Send) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.block_on(work)
}

impl World {
    /// With the home's kubeconfig, and no Argo CD login.
    pub fn session(&self) -> Session {
        let kubeconfig = self.home.path(".kube/config");
        let cluster = block_on(Contexts::load(Some(&kubeconfig)).unwrap().open(None)).unwrap();
        let [config, cache, state] =
            [".config", ".cache", ".local/state"].map(|at| self.home.path(at).join("synchold"));
        let options = Options { kubeconfig: Some(kubeconfig), no_warden: true, ..Options::default() };
        let mut session = Session::on(cluster, options, Config::default(), Folders { config, cache, state });
        session.git.env = vec![("GIT_CONFIG_GLOBAL".into(), self.home.path(".gitconfig").display().to_string())];
        session
    }

    /// With the lab's Argo CD login, and no kube context that leads to the destination.
    pub fn session_through_argocd(&self) -> Session {
        assert_eq!(std::env::var_os("ARGOCD_SERVER"), None, "it would take the place of the lab's login");
        assert_eq!(std::env::var_os("ARGOCD_CONFIG_DIR"), Some(lab().dir.join("argocd").into()));
        let sealed = self.session();
        let mut session = block_on(Session::open(sealed.options)).unwrap();
        let clusters = [("https://kubernetes.default.svc".into(), "absent".into())].into();
        (session.folders, session.git) = (sealed.folders, sealed.git);
        session.config = Arc::new(Config { clusters, ..Config::default() });
        session
    }
}

impl App {
    pub fn read(&self) -> app::Stored {
        app::Stored::read(self.object.get()).unwrap()
    }

    pub fn web_key(&self) -> Key {
        Key::of(&self.web().get())
    }
}
