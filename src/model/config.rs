//! The user's settings.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use serde::{Deserialize, Deserializer};

use crate::base::{Error, Result, duration};

/// It has no `Debug`: a webhook's URL is a credential.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    #[serde(deserialize_with = "length")]
    pub longest_hold: SignedDuration,
    #[serde(deserialize_with = "length")]
    pub remind_before: SignedDuration,
    /// The first gap between overdue reminders. It doubles.
    #[serde(deserialize_with = "length")]
    pub remind_every: SignedDuration,
    #[serde(deserialize_with = "length")]
    pub drift_after: SignedDuration,
    /// For each answer of Argo CD.
    #[serde(deserialize_with = "length")]
    pub wait: SignedDuration,
    pub desktop: bool,
    /// From a destination's name or server URL to the kube context that reaches it.
    pub clusters: BTreeMap<String, String>,
    pub webhook: Option<String>,
    pub slack_webhook: Option<String>,
    pub keymap: String,
    pub theme: String,
    pub mouse: bool,
    /// By the name of a kube context.
    pub contexts: BTreeMap<String, Rules>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Rules {
    pub read_only: bool,
    /// A write is confirmed with the Application's name.
    pub type_name: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            longest_hold: SignedDuration::from_hours(24),
            remind_before: SignedDuration::from_mins(5),
            remind_every: SignedDuration::from_mins(15),
            drift_after: SignedDuration::from_hours(1),
            wait: SignedDuration::from_mins(2),
            desktop: true,
            clusters: BTreeMap::new(),
            webhook: None,
            slack_webhook: None,
            keymap: "default".into(),
            theme: "default".into(),
            mouse: true,
            contexts: BTreeMap::new(),
        }
    }
}

impl Config {
    pub fn rules(&self, context: &str) -> Rules {
        self.contexts.get(context).copied().unwrap_or_default()
    }

    /// Lays the environment over the file: `remind-every` is `SYNCHOLD_REMIND_EVERY`.
    pub fn with_environment(mut self, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        for (name, setting) in [
            ("SYNCHOLD_LONGEST_HOLD", &mut self.longest_hold),
            ("SYNCHOLD_REMIND_BEFORE", &mut self.remind_before),
            ("SYNCHOLD_REMIND_EVERY", &mut self.remind_every),
            ("SYNCHOLD_DRIFT_AFTER", &mut self.drift_after),
            ("SYNCHOLD_WAIT", &mut self.wait),
        ] {
            if let Some(text) = variable(name) {
                *setting = duration::parse(&text).map_err(|error| error.about(name))?;
            }
        }
        for (name, setting) in
            [("SYNCHOLD_WEBHOOK", &mut self.webhook), ("SYNCHOLD_SLACK_WEBHOOK", &mut self.slack_webhook)]
        {
            *setting = variable(name).or(setting.take()).map(|url| url.trim().to_owned());
            if setting.as_ref().is_some_and(|url| !url.starts_with("https://") && !url.starts_with("http://")) {
                return Err(failed!("a webhook's URL does not start with https://")
                    .hint(format!("check the config file and {name}")));
            }
        }
        Ok(self)
    }
}

pub fn length<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SignedDuration, D::Error> {
    duration::parse(&String::deserialize(deserializer)?).map_err(|error| serde::de::Error::custom(error.cause))
}

/// Reads one of synchold's TOML files. An error gives the line, and does not quote it: it may hold a webhook's URL.
pub fn read_toml<T: serde::de::DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    toml::from_str(text)
        .map_err(|error| at_offset(file, text, error.span().map_or(0, |span| span.start), error.message()))
}

pub fn at_offset(file: &str, text: &str, offset: usize, problem: &str) -> Error {
    let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    failed!("{file}, line {line}: {problem}")
}
