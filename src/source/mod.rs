//! Rendering an Application's source, and finding the place in it that decides a value.

pub mod capture;
mod helm;
pub mod impact;
mod kustomize;
pub mod origin;
mod plain;
mod program;
mod proof;
pub mod proposal;
pub mod render;
mod search;
pub mod yaml;
