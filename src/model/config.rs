//! The user's settings.

use jiff::SignedDuration;
use serde::{Deserialize, Deserializer};

use super::duration;
use super::error::{Error, Result};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    #[serde(deserialize_with = "length")]
    pub longest_hold: SignedDuration,
}

impl Default for Config {
    fn default() -> Self {
        Self { longest_hold: SignedDuration::from_hours(24) }
    }
}

fn length<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SignedDuration, D::Error> {
    duration::parse(&String::deserialize(deserializer)?).map_err(|error| serde::de::Error::custom(error.cause))
}

/// Reads one of synchold's TOML files. An error gives the line, and does not quote it: it may hold a webhook's URL.
pub fn read_toml<T: serde::de::DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    toml::from_str(text)
        .map_err(|error| at_offset(file, text, error.span().map_or(0, |span| span.start), error.message()))
}

pub fn at_offset(file: &str, text: &str, offset: usize, problem: &str) -> Error {
    let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    Error::failed(format!("{file}, line {line}: {problem}"))
}
