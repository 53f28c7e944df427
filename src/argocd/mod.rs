//! Argo CD's own API, with the login that the `argocd` command keeps. synchold works without it too.

mod api;
mod login;

pub use api::{Api, client_for};
pub use login::Login;
