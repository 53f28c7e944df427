//! The journal's entries: what was done to an Application and what happened to it. They outlive the hold.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::diff::{Change, Class};
use super::hold::Hold;
use super::object::{AppId, Key};
use super::path::Path;
use super::text;

pub const VERSION: u64 = 1;
const MOST_DETAILS: usize = 40;
const LONGEST_DETAIL: usize = 1200;
const LARGEST_EDITS: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Held,
    Extended,
    Applied,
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
}

impl Event {
    /// As it is stored.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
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
    /// Hand edits that were lost, kept so that they can be applied again.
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
        let (by, details, edits) = Default::default();
        Self {
            version: VERSION,
            id: String::new(),
            at,
            event,
            app: app.clone(),
            by,
            summary,
            details,
            command: None,
            hold,
            edits,
        }
    }

    pub fn details(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(lines.into_iter().map(|line| text::shorten(&text::clean(&line), LONGEST_DETAIL)));
        if self.details.len() > MOST_DETAILS + 1 {
            let more = self.details.split_off(MOST_DETAILS).len();
            self.details.push(format!("and {more} more"));
        }
        self
    }

    /// Keeps those of `edits` that can be stored: no Secret, no password, and nothing huge.
    pub fn keeping(mut self, edits: &[Change]) -> Self {
        let mut room = LARGEST_EDITS;
        for edit in edits.iter().filter(|edit| !edit.resource.is_secret() && !edit.path.is_whole()) {
            let Change { resource, path, git, live, position, .. } = edit.clone();
            let kept = Kept { resource, path, git, live, position };
            let text = serde_json::json!(kept).to_string();
            if let Some(left) = room.checked_sub(text.len()).filter(|_| !text::has_password(&text)) {
                room = left;
                self.edits.push(kept);
            }
        }
        self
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
        [self.summary.clone()]
            .into_iter()
            .chain(rest.map(|line| format!("  {line}")))
            .map(|line| text::clean(&line))
            .collect()
    }
}

impl Kept {
    pub fn change(&self) -> Change {
        let Self { resource, path, git, live, position } = self.clone();
        Change { path, git, live, position, ..Change::whole(&resource, Class::HandEdit, false, false) }
    }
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
