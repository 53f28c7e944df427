//! Reads for people.

mod access;
pub mod doctor;
pub mod find;
pub mod gate;
pub mod handover;
pub mod logs;
pub mod reminders;
pub mod situation;
pub mod timeline;
pub mod why;
