//! Rendering an Application's source, and finding the place in it that decides a value.

pub mod capture;
mod plain;
mod proof;
pub mod render;
pub mod yaml;
