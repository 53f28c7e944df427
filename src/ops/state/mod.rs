//! What synchold keeps: the journal, leases and files.

pub mod editor;
pub mod journal_store;
pub mod lease;
pub mod local_warden;
pub mod saved_edits;
pub mod store;
