//! The one way to Applications and ApplicationSets: the Kubernetes API, or Argo CD's API and the warden behind it.

mod read;
mod watch;
mod way;
mod write;

pub use watch::Watch;
pub use way::{Apps, Scope, USUAL_HOMES};
