//! The hold record: who paused an Application, why, until when, and how to undo it.

use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::baseline::{Baseline, Fact};
use super::decision::Decision;
use super::notice;
use crate::base::{Error, Result, duration, json, text};
use crate::model::argo::{Automated, Meta};
use crate::model::k8s::{Node, object};

/// The format of hold and guard records. Version 2 only adds fields and kinds of edit, so version 1 reads as it is.
pub const VERSION: u64 = 2;
pub const LONGEST_REASON: usize = 1000;
pub const LONGEST_TICKET: usize = 200;
/// The journal keeps them all; the record has to fit an annotation.
const KEPT_EXTENSIONS: usize = 10;
const KEPT_EXPOSURES: usize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    #[default]
    Sync,
    Reconcile,
}

/// Why a pause is on, and is not yet known to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Waiting {
    /// Its time has not begun to run.
    Start,
    Repair,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum OnExpiry {
    /// Release if that changes nothing, else remind
    #[default]
    Safe,
    /// Only remind
    Remind,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hold {
    pub version: u64,
    pub id: String,
    /// The Application's. A record copied from elsewhere, as by a backup or a manifest, is not obeyed.
    pub uid: String,
    pub owner: String,
    pub reason: String,
    pub ticket: Option<String>,
    pub mode: Mode,
    pub on_expiry: OnExpiry,
    pub since: Timestamp,
    pub expires: Timestamp,
    /// The undo log.
    pub edits: Vec<Pause>,
    /// The guarded owners, top first.
    pub owners: Vec<Node>,
    /// When the operation started that was the last when the hold was made or extended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_operation: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<Extension>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pushed: Option<Pushed>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting: Option<Waiting>,
    /// What can overwrite a fix in spite of the hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exposed_to: Vec<String>,
    /// When hand edits were last given up, so that nobody who watches takes them for lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub discarded: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Baseline>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decided: Vec<Decision>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extension {
    pub at: Timestamp,
    pub by: String,
    pub reason: String,
    pub until: Timestamp,
}

/// The last commit that was captured under this hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pushed {
    pub commit: String,
    /// Which of the Application's sources it belongs to, if any: it may be an owner's.
    pub source: Option<usize>,
    /// The pull request's branch, if it was not pushed directly.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

impl Hold {
    pub fn read(record: Option<&str>, uid: &str) -> Result<Option<Self>> {
        let hold: Option<Self> = read_record(record, uid, object::HOLD)?;
        if hold.as_ref().is_some_and(|hold| [&hold.owner, &hold.reason].iter().any(|text| text.trim().is_empty())) {
            return Err(unusable(object::HOLD, "has no owner or no reason"));
        }
        Ok(hold)
    }

    pub fn of(object: &Value) -> Result<Option<Self>> {
        Self::read(object::annotation(object, object::HOLD), object::uid(object))
    }

    pub fn write(&self, object: &mut Value) {
        let record = serde_json::json!(Self { version: VERSION, ..self.clone() });
        object::annotate(object, object::HOLD, &record.to_string());
        if self.edits.iter().any(|edit| matches!(edit, Pause::Notice { .. })) {
            notice::post(object, &self.owner, self.expires, &self.reason);
        }
        object::annotate(object, object::EXPIRES, &duration::stamp(self.expires));
        *json::slot(object, &object::label_pointer(object::HELD)) = "true".into();
    }

    pub fn erase(object: &mut Value) {
        object::unannotate(object, object::HOLD);
        object::unannotate(object, object::EXPIRES);
        json::remove(object, &object::label_pointer(object::HELD));
    }

    /// Two people may extend at once: the later expiry wins.
    pub fn extend(&mut self, extension: &Extension) {
        self.expires = self.expires.max(extension.until);
        // Its length is no longer the one that was to start anew.
        self.waiting = self.waiting.map(|_| Waiting::Repair);
        if !self.extensions.contains(extension) {
            self.extensions.push(extension.clone());
            self.extensions.drain(..self.extensions.len().saturating_sub(KEPT_EXTENSIONS));
        }
    }

    /// A hold that is not certain yet has its whole length before it.
    pub fn start_at(&mut self, now: Timestamp) {
        if self.waiting == Some(Waiting::Start) {
            let length = self.expires.duration_since(self.since);
            self.since = duration::whole_second(now);
            self.expires = self.since.checked_add(length).unwrap_or(self.expires);
        }
    }

    pub fn expose_to(&mut self, writers: impl IntoIterator<Item = String>) {
        for writer in writers {
            if !self.exposed_to.contains(&writer) && self.exposed_to.len() < KEPT_EXPOSURES {
                self.exposed_to.push(writer);
            }
        }
    }

    /// When it was first written, which is before it was certain.
    pub fn began(&self) -> Timestamp {
        self.before.as_ref().map_or(self.since, |before| before.at)
    }

    pub fn had(&self, fact: Fact) -> bool {
        self.before.as_ref().is_some_and(|before| before.has(fact))
    }

    /// Whether the hold set skip-reconcile, and so may lift it.
    pub fn sets_skip(&self) -> bool {
        self.edits.iter().any(|edit| matches!(edit, Pause::SkipReconcile { .. }))
    }

    pub fn left(&self, now: Timestamp) -> SignedDuration {
        self.expires.duration_since(now)
    }

    pub fn is_overdue(&self, now: Timestamp) -> bool {
        now >= self.expires
    }

    pub fn summary(&self, now: Timestamp) -> String {
        let time = duration::brief(self.left(now).abs());
        let state = if self.is_overdue(now) { "overdue" } else { "left" };
        let how = if self.waiting.is_some() { "paused" } else { "held" };
        format!("{how} by {}, {time} {state}: {}", self.owner, self.reason)
    }
}

impl Meta {
    pub fn hold(&self) -> Result<Option<Hold>> {
        Hold::read(self.annotation(object::HOLD), &self.uid)
    }

    /// A record that cannot be read counts as none.
    pub fn held(&self) -> Option<Hold> {
        self.hold().ok().flatten()
    }
}

/// Reads a versioned record that is bound to its object.
pub fn read_record<T: DeserializeOwned>(record: Option<&str>, uid: &str, name: &str) -> Result<Option<T>> {
    let Some(text) = record else { return Ok(None) };
    let garbled = |error: serde_json::Error| unusable(name, &format!("is garbled ({error})"));
    let value: Value = serde_json::from_str(text).map_err(garbled)?;
    match value["version"].as_u64() {
        Some(1..=VERSION) if value["uid"] == uid => T::deserialize(value).map(Some).map_err(garbled),
        Some(1..=VERSION) => Err(unusable(name, "was written for another object")),
        Some(newer) if newer > VERSION => {
            Err(refused!("the record {name} is version {newer}, newer than this synchold reads")
                .hint("upgrade synchold"))
        }
        _ => Err(unusable(name, "is garbled (no version)")),
    }
}

fn unusable(name: &str, why: &str) -> Error {
    refused!("the record {name} {why}, so it is not applied")
        .hint("check the sync policy by hand, then remove that annotation with kubectl")
}

/// A reason or a ticket as it is stored.
pub fn checked_text(what: &str, text: &str, limit: usize) -> Result<String> {
    match text.trim() {
        "" => Err(failed!("the {what} is empty").hint("write what the next person will need to know")),
        text if text.chars().count() > limit => {
            Err(failed!("the {what} is longer than {limit} characters").hint("link to the details"))
        }
        text => Ok(text::clean(text)),
    }
}

/// A kind of edit, never a free patch: the record that lists these is untrusted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "edit", rename_all = "camelCase")]
pub enum Pause {
    DisableAutoSync { was: Option<bool> },
    RemoveAutoSync { was: Automated },
    SkipReconcile { was: Option<String> },
    Notice { was: notice::Own },
}

pub fn already_held(name: &str, held: &Hold, now: Timestamp) -> Error {
    refused!("{name} is already {}", held.summary(now))
        .hint(format!("work under that hold, or add time with `synchold extend {name} --for 30m --reason TEXT`"))
}

pub fn exposure(why: &str) -> String {
    format!("The hold does not cover this: {why}.")
}

pub fn not_held(name: &str) -> Error {
    refused!("{name} is not held").hint(format!("hold it with `synchold hold {name} --for 30m --reason TEXT`"))
}
