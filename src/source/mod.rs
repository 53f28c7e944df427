//! Rendering an Application's source, and finding the place in it that decides a value.

pub mod yaml;
