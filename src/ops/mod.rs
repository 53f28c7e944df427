//! What synchold does: evidence is gathered, a Plan is decided on it, and the Plan is applied.

pub mod apply;
pub mod barrier;
pub mod commands;
pub mod evidence;
pub mod pause;
pub mod plan;
pub mod progress;
pub mod push;
pub mod query;
pub mod restore;
pub mod session;
pub mod signals;
pub mod state;
pub mod tidy;
pub mod watch;
