//! Loops that keep a view current.

pub mod alert_watch;
pub mod fleet;
pub mod follow;
pub mod siblings;
pub mod warden_state;
