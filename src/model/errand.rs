//! The warden's API: what someone with an Argo CD login can ask for, and how that is answered.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::hold::Amendment;
use super::k8s::AppId;
use super::plan::Terms;
use super::status::journal::Entry;
use crate::base::{Error, Progress};

/// The one path. Its first part is the API's version.
pub const PATH: &str = "/v1/errand";
/// Argo CD's proxy takes the usual headers out, so the token comes in this one.
pub const TOKEN_HEADER: &str = "synchold-token";
/// On every answer, which tells the warden's from the proxy's.
pub const WARDEN_HEADER: &str = "synchold-warden";

/// In place of a name that Argo CD does not let the user see.
pub const UNSEEN: &str = "(hidden)";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum Errand {
    /// Whether the lock covers it.
    Hello(AppId),
    Ancestry(AppId),
    /// The guards whose hold is gone.
    Orphans,
    /// The journal's lines that have this word.
    Journal(String),
    /// Gives an [`Offer`], and changes nothing.
    Plan {
        apps: Vec<AppId>,
        intent: Intent,
    },
    /// Plans again as of that time, and goes ahead if the plan has no step but those.
    Apply {
        apps: Vec<AppId>,
        intent: Intent,
        planned_at: Timestamp,
        steps: Vec<String>,
        wait: SignedDuration,
    },
    Amend {
        app: AppId,
        hold: String,
        amendment: Amendment,
    },
    /// Has the nearest ApplicationSet of that name above the Application read Git again.
    Regenerate {
        app: AppId,
        set: String,
    },
    Note(Vec<Entry>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Intent {
    Hold(Terms),
    Extend {
        length: SignedDuration,
        reason: String,
    },
    /// These holds, by their ids. Whether a hand edit would be lost is checked on the user's machine.
    Release(Vec<String>),
}

impl Intent {
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Hold(_) => "hold",
            Self::Extend { .. } => "extend",
            Self::Release(_) => "release",
        }
    }
}

impl Errand {
    /// The Applications that it is about.
    pub fn apps(&self) -> Vec<&AppId> {
        match self {
            Self::Hello(app) | Self::Ancestry(app) | Self::Amend { app, .. } | Self::Regenerate { app, .. } => {
                vec![app]
            }
            Self::Plan { apps, .. } | Self::Apply { apps, .. } => apps.iter().collect(),
            Self::Note(entries) => crate::base::unique(entries.iter().map(|entry| &entry.app)),
            Self::Orphans | Self::Journal(_) => Vec::new(),
        }
    }

    /// Whether the user needs `sync` on those, and not only `get`.
    pub fn needs_sync(&self) -> bool {
        !matches!(self, Self::Hello(_) | Self::Ancestry(_) | Self::Orphans | Self::Journal(_))
    }
}

/// The warden's Plan, as the user is shown it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Offer {
    pub planned_at: Timestamp,
    /// A line for each step, and an indented one for each of its details.
    pub steps: Vec<String>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// One line of an answer. The last is `Done` or `Failed`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reply {
    Progress(Progress),
    Done(Value),
    Failed(Error),
}
