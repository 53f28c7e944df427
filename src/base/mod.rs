//! Errors, outside text, durations and JSON. Nothing here knows of Argo CD.

pub mod clock;
pub mod duration;
pub mod error;
pub mod json;
pub mod json_patch;
pub mod lines;
pub mod lists;
pub mod memo;
pub mod path;
pub mod progress;
pub mod secrets;
pub mod tasks;
pub mod text;

pub use duration::{ago, brief, stamp, whole_second};
pub use error::{Context, Error, Kind, Result, chain};
pub use json::{items, merge};
pub use lists::{add_once, joined, unique};
pub use memo::Memo;
pub use path::{Path, Segment};
pub use progress::Progress;
pub use tasks::{blocking, each, locked, new_id};
pub use text::{
    clean, clean_json, count, has_password, hide_passwords, is_sha, is_within, printable, short_revisions, short_sha,
    shorten,
};
