//! Incident-time sync control for Argo CD. `docs/architecture.md` maps the modules.

pub mod model;
pub mod source;
