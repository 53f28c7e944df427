//! Plain data and decisions. Nothing here does I/O.

pub mod error;
