//! Plain data and decisions. Nothing here does I/O.

pub mod argo;
pub mod config;
pub mod diff;
pub mod hold;
pub mod k8s;
pub mod plan;
pub mod status;
#[cfg(test)]
mod tests;
