//! Reads for people.

mod access;
pub mod doctor;
pub mod gate;
pub mod logs;
pub mod reminders;
pub mod situation;
pub mod timeline;
