//! What the TUI can ask of the operations: a Plan, a list to choose from, or something to read. None of it writes.

use jiff::SignedDuration;

use super::source::Edited;
use crate::model::{AppId, Change, Key, Setting, Terms};
use crate::ops::plan::{capture, sync};
use crate::ops::query::logs;
use crate::ops::{Place, Plan};

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub apps: Vec<AppId>,
    pub job: Job,
    /// Git gets the terminal, and may ask for a password.
    pub prompts: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    Hold(Terms),
    Extend {
        length: SignedDuration,
        reason: String,
    },
    /// A hold or an extension, and then the lost edits.
    Reapply(Box<Job>, Vec<Change>),
    Capture(capture::Request),
    Finish(capture::Request),
    Sync(sync::Request),
    Release {
        discard: bool,
    },
    Terminate,
    Verify,
    /// The edit has its mark.
    Mark(Box<Change>),
    /// `NAME`, or `NAME: NOTE`.
    Handover(String),
    Note(String),
    /// The resources to edit the source of, or the fields of one.
    Places(Option<Key>),
    Open(Place),
    Edit(Box<Edited>),
    /// `FIELD=VALUE`, in Git.
    Set(String),
    Commits,
    Revert(String),
    /// What can be fixed live, in one resource or in all.
    Workloads(Option<Key>),
    OpenLive(Key),
    Fix(Key, Setting),
    DeletePod(Key),
    /// A live fix, made in Git instead.
    Commit(Vec<Change>),
    Refresh {
        hard: bool,
    },
    Look(Look),
}

/// A page or a list, which may go on changing while it is open.
#[derive(Clone, Debug, PartialEq)]
pub enum Look {
    About,
    Yaml(Option<Key>),
    Resources,
    /// What can be done with one resource. It is `declared` if it comes from Git.
    Resource {
        key: Key,
        declared: bool,
    },
    Events(Key),
    Logs(logs::Request),
    Operation,
    History,
    Timeline,
    Commands(Box<Plan>),
    Owners,
    /// For one ticket, or for all.
    Gate(Option<String>),
    Report(Option<String>),
    Doctor,
    /// The summary after one, with the warnings of its Plan.
    Handover(Vec<String>),
}

impl Job {
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Hold(_) => "Hold",
            Self::Extend { .. } => "Extend",
            Self::Reapply(..) => "Hold and fix",
            Self::Capture(_) => "Capture",
            Self::Finish(_) => "Finish",
            Self::Sync(_) => "Sync",
            Self::Release { .. } => "Release",
            Self::Terminate => "Terminate",
            Self::Verify => "Verify",
            Self::Mark(_) => "Mark an edit of",
            Self::Handover(_) => "Hand over",
            Self::Note(_) => "Note on",
            Self::Look(Look::Handover(_)) => "Done: handed over",
            Self::Edit(edited) if edited.live.is_some() => "Fix live",
            Self::Workloads(_) | Self::OpenLive(_) | Self::Fix(..) | Self::DeletePod(_) => "Fix live",
            Self::Refresh { .. } => "Refresh",
            Self::Look(Look::About) => "State of",
            Self::Look(Look::Yaml(_)) => "YAML diff of",
            Self::Look(Look::Resources | Look::Resource { .. }) => "Resources of",
            Self::Look(Look::Events(_)) => "Events of",
            Self::Look(Look::Logs(_)) => "Logs of",
            Self::Look(Look::Operation) => "Last operation of",
            Self::Look(Look::History) => "History of",
            Self::Look(Look::Timeline) => "Timeline of",
            Self::Look(Look::Commands(_)) => "Equivalent commands for",
            Self::Places(_) | Self::Open(_) | Self::Edit(_) | Self::Set(_) | Self::Commit(_) => "Edit the source of",
            Self::Commits | Self::Revert(_) => "Revert a commit of",
            Self::Look(Look::Owners) => "Owners of",
            Self::Look(Look::Gate(_)) => "Gate on",
            Self::Look(Look::Report(_)) => "Report on",
            Self::Look(Look::Doctor) => "Doctor for",
        }
    }

    pub fn is_from_form(&self) -> bool {
        matches!(self, Self::Hold(_) | Self::Extend { .. } | Self::Reapply(..))
    }

    /// The job that does the same in a file of the user's choice.
    pub fn in_another_file(&self) -> Option<Self> {
        match self {
            Self::Capture(_) | Self::Finish(_) => Some(self.clone()),
            Self::Places(_) | Self::Open(_) => Some(Self::Open(Place::default())),
            _ => None,
        }
    }

    /// The label, the help and the first text of the value that [`Self::filled`] takes.
    pub fn blank(&self) -> (&str, String, &str) {
        let now = |value: &str| if value.is_empty() { "not set".into() } else { format!("now {value}") };
        match self {
            Self::Sync(_) => ("Commit", "Its SHA, which may be abbreviated".into(), ""),
            Self::Set(_) => ("Set", "FIELD=VALUE or RESOURCE FIELD=VALUE, such as limits.memory=512Mi".into(), ""),
            Self::Handover(_) => ("To", "A name, or NAME: what they need to know".into(), ""),
            Self::Note(_) => ("Note", "Teammates see it on the timeline, and it goes into the report".into(), ""),
            Self::Fix(key, Setting::Env { container, .. }) => {
                ("env", format!("NAME=VALUE, or NAME- to remove it. Of {key}, container {container}"), "")
            }
            Self::Fix(key, Setting::Replicas(value)) => ("replicas", format!("Of {key}; {}", now(value)), ""),
            Self::Fix(key, Setting::Image { container, image }) => {
                ("image", format!("Of {key}, container {container}"), image)
            }
            Self::Fix(key, Setting::Quantity { container, name, value }) => {
                (name, format!("Of {key}, container {container}; {}", now(value)), "")
            }
            Self::Look(Look::Gate(_) | Look::Report(_)) => ("Ticket", "As it was given to the hold".into(), ""),
            _ => ("File", "Its path from the top of the repository".into(), ""),
        }
    }

    pub fn filled(mut self, text: String) -> Self {
        match &mut self {
            Self::Capture(request) | Self::Finish(request) => request.file = Some(text),
            Self::Open(place) => place.file = Some(text),
            Self::Sync(request) => request.revision = Some(text),
            Self::Look(Look::Gate(ticket) | Look::Report(ticket)) => *ticket = Some(text),
            Self::Set(value) | Self::Handover(value) | Self::Note(value) => *value = text,
            Self::Fix(_, Setting::Replicas(value) | Setting::Env { assignment: value, .. }) => *value = text,
            Self::Fix(_, Setting::Image { image: value, .. } | Setting::Quantity { value, .. }) => *value = text,
            _ => {}
        }
        self
    }

    /// For these changes alone.
    pub fn of(mut self, changes: Vec<Change>) -> Self {
        match &mut self {
            Self::Capture(request) => request.chosen = Some(changes),
            Self::Sync(request) => {
                request.prune = changes.iter().any(Change::is_prune);
                request.resources = changes.into_iter().map(|change| change.resource).collect();
            }
            _ => {}
        }
        self
    }
}
