//! Finding the file edit that gives a live value: one file for each kind of source.

pub mod generators;
mod helm_guess;
pub mod helm_keys;
mod helm_layers;
mod helm_probe;
mod helm_values;
mod overlay_fields;
pub mod patches;
mod pattern;
pub mod plain;
pub mod search;
pub mod set;
