//! Argo CD's own API, with the login that the `argocd` command keeps. synchold works without it too.

mod api;
mod apps;
mod extension;
mod lines;
mod login;
mod watch;

pub use api::{Api, client_for};
pub use apps::{NAMES, OUTLINE};
pub use login::Login;
pub use watch::Watch;
