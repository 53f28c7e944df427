//! The journal's entries: what was done to an Application and what happened to it. They outlive the hold.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{Path, text};
use crate::model::diff::{Change, HIDDEN};
use crate::model::hold::Hold;
use crate::model::k8s::{AppId, Key};

pub const VERSION: u64 = 1;
const MOST_DETAILS: usize = 40;
const LONGEST_DETAIL: usize = 1200;
const MOST_EDITS: usize = 200;
const LARGEST_EDITS: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Event {
    /// A step is about to write. It is shown only if its run never said how that ended.
    Began,
    /// News for the [`crate::model::status::ledger`], and not for people.
    Seen,
    Held,
    Extended,
    Applied,
    /// What the user said of an edit, or of an object that a person made.
    Marked,
    HandedOver,
    /// A line that a person wrote.
    Noted,
    Captured,
    Synced,
    Terminated,
    Verified,
    Discarded,
    Released,
    /// Guards were removed whose hold no longer exists.
    Swept,
    Failed,
    // Alerts.
    Expiring,
    Overdue,
    Broken,
    BadRecord,
    Reverted,
    Drifting,
    ForeignPause,
    Uncertain,
    Lost,
    CutOff,
    WardenFault,
}

impl Event {
    /// Whether it says what a Plan has achieved.
    pub fn is_result(self) -> bool {
        !self.is_alert() && self != Self::Verified
    }

    pub fn is_alert(self) -> bool {
        self >= Self::Failed
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub version: u64,
    /// The same alert has the same id, whichever warden raises it.
    pub id: String,
    pub at: Timestamp,
    pub event: Event,
    pub app: AppId,
    #[serde(default)]
    pub by: String,
    pub summary: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    /// What to run next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<HoldNote>,
    /// The same for all entries that one Plan's carrying-out makes.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub run: String,
    /// Hand edits, kept so that they can be applied again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Kept>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HoldNote {
    pub id: String,
    pub owner: String,
    pub reason: String,
    pub ticket: Option<String>,
    pub since: Timestamp,
    pub expires: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    pub resource: Key,
    pub path: Path,
    pub git: Option<Value>,
    pub live: Option<Value>,
    pub position: Option<usize>,
    /// When it was made, or else first seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    /// Its values are secret or huge, and were left out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withheld: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fate: Option<Fate>,
}

/// What became of a hand edit that was seen under a hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// A sync took it. Only putting it back, or giving it up, settles that.
    Overwritten,
    /// A person or other software took it back. A release settles that.
    Undone,
    /// It was committed, given up, or replaced by another.
    Settled,
}

impl Entry {
    pub fn new(event: Event, app: &AppId, at: Timestamp, summary: String, hold: Option<&Hold>) -> Self {
        let hold = hold.cloned().map(|Hold { id, owner, reason, ticket, since, expires, .. }| HoldNote {
            id,
            owner,
            reason,
            ticket,
            since,
            expires,
        });
        let (id, by, details, command, run, edits) = Default::default();
        Self { version: VERSION, id, at, event, app: app.clone(), by, summary, details, command, hold, run, edits }
    }

    pub fn details(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(lines.into_iter().map(|line| text::shorten(&text::clean(&line), LONGEST_DETAIL)));
        if self.details.len() > MOST_DETAILS + 1 {
            let more = self.details.split_off(MOST_DETAILS).len();
            self.details.push(format!("and {more} more"));
        }
        self
    }

    /// Past a size, edits are named without their values.
    pub fn keeping(mut self, edits: impl IntoIterator<Item = Kept>) -> Self {
        let mut room = LARGEST_EDITS;
        for edit in edits.into_iter().take(MOST_EDITS) {
            let size = serde_json::json!(edit).to_string().len();
            self.edits.push(if size > room { edit.without_values() } else { edit });
            room = room.checked_sub(size).unwrap_or(room);
        }
        self
    }

    /// For one that comes from outside.
    pub fn bounded(mut self) -> Self {
        let (details, edits) = (std::mem::take(&mut self.details), std::mem::take(&mut self.edits));
        self.summary = text::shorten(&text::clean(&self.summary), LONGEST_DETAIL);
        self.details(details).keeping(edits)
    }

    /// The line that the journal keeps.
    pub fn stored(&self) -> String {
        let mut value = serde_json::json!(self);
        text::hide_passwords_in_json(&mut value);
        value.to_string()
    }

    /// `None` for a line that is garbled, or of a later format.
    pub fn read(line: &str) -> Option<Self> {
        serde_json::from_str(line).ok().filter(|entry: &Self| entry.version == VERSION)
    }

    pub fn ticket(&self) -> Option<&str> {
        self.hold.as_ref()?.ticket.as_deref()
    }

    /// For a person: the summary, the details and the command.
    pub fn lines(&self) -> Vec<String> {
        let rest = self.details.iter().cloned().chain(self.command.iter().map(|command| format!("run: {command}")));
        let indented = rest.map(|line| format!("  {line}"));
        [self.summary.clone()].into_iter().chain(indented).map(|line| text::clean(&line)).collect()
    }
}

impl Kept {
    pub fn of(edit: &Change) -> Self {
        let Change { resource, path, git, live, position, at, .. } = edit.clone();
        let kept = Self { resource, path, git, live, position, at, withheld: false, fate: None };
        let text = serde_json::json!(kept).to_string();
        let is_secret = text.contains(HIDDEN) || text::has_password(&text);
        if is_secret && !edit.path.is_whole() { kept.without_values() } else { kept }
    }

    fn without_values(self) -> Self {
        let hide = |value: Option<Value>| value.map(|_| HIDDEN.into());
        Self { git: hide(self.git), live: hide(self.live), withheld: true, ..self }
    }

    pub fn is_overwritten(&self) -> bool {
        self.fate == Some(Fate::Overwritten)
    }

    pub fn can_be_reapplied(&self) -> bool {
        !self.withheld && !self.resource.is_secret() && !self.path.is_whole()
    }

    pub fn change(&self) -> Change {
        let Self { resource, path, git, live, position, .. } = self.clone();
        Change { path, git, live, position, resource, ..Change::default() }
    }
}

/// Leaves out what is not for people.
pub fn told(mut entries: Vec<Entry>) -> Vec<Entry> {
    let mut spoke = std::collections::HashSet::new();
    entries.reverse();
    entries.retain(|entry| match entry.event {
        Event::Seen => false,
        Event::Began => !spoke.contains(&entry.run),
        _ => {
            spoke.insert(entry.run.clone());
            true
        }
    });
    entries.reverse();
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_that_quotes_a_password_is_stored_without_it_and_reads_back() {
        let quoted = |password: &str| format!(r#"env[DB] -> {{"value":"mysql://db/x?password={password}"}}"#);
        let entry = |summary| Entry::new(Event::Discarded, &AppId::default(), Timestamp::UNIX_EPOCH, summary, None);
        assert_eq!(Entry::read(&entry(quoted("hunter2")).stored()), Some(entry(quoted("***"))));
    }
}
