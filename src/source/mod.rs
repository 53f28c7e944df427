//! Rendering an Application's source, and finding the place in it that decides a value.

pub mod capture;
pub mod chart;
mod helm;
pub mod impact;
mod kustomize;
mod locate;
pub mod origin;
pub mod others;
mod overlay;
mod plain;
mod program;
pub mod proof;
pub mod proposal;
mod render;
mod templates;
pub mod workspace;
pub mod yaml;
pub use locate::{generators, set};
pub use proof::Proof;
