//! What synchold does: evidence is gathered, a Plan is decided on it, and the Plan is applied.

pub mod apply;
pub mod apps;
pub mod evidence;
pub mod plan;
pub mod query;
pub mod session;
pub mod signals;
pub mod state;
pub mod waiting;
pub mod watch;
