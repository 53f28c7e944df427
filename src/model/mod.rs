//! Plain data and decisions. Nothing here does I/O.

pub mod alert;
pub mod app;
pub mod commands;
pub mod compare;
pub mod config;
mod describe;
pub mod diff;
pub mod duration;
pub mod error;
pub mod explain;
pub mod fields;
pub mod foreign;
pub mod guard;
pub mod health;
pub mod hold;
pub mod journal;
pub mod json;
mod json_patch;
pub mod ledger;
pub mod lineage;
pub mod mode;
pub mod normal;
pub mod notice;
pub mod object;
pub mod operation;
pub mod path;
pub mod pause;
pub mod pick;
pub mod plan;
pub mod preview;
pub mod refresh;
pub mod replicasets;
pub mod report;
pub mod row;
pub mod runbook;
pub mod shown;
mod spec;
pub mod survey;
pub mod text;
pub mod tree;
pub mod verify;
pub mod window;
pub mod workload;

#[cfg(test)]
mod tests;
