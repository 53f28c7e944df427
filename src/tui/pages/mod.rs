//! What the pages say.

pub mod app;
pub mod general;
mod page;
pub mod resources;
pub mod yaml;

pub use page::{Line, Page, Span};
