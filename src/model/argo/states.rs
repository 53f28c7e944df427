//! The words in which Argo CD says how things stand.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, strum::Display)]
pub enum SyncState {
    /// Argo CD has no verdict on it.
    #[default]
    #[serde(rename = "")]
    #[strum(serialize = "")]
    None,
    Synced,
    OutOfSync,
    #[serde(other)]
    Unknown,
}

/// Of an operation, or of a hook in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Phase {
    /// The controller has not taken it up.
    #[default]
    #[serde(rename = "")]
    #[strum(serialize = "Requested")]
    None,
    Running,
    Terminating,
    Succeeded,
    Failed,
    Error,
    #[serde(other)]
    Unknown,
}

impl Phase {
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Running | Self::Terminating)
    }

    pub fn has_failed(self) -> bool {
        matches!(self, Self::Failed | Self::Error)
    }
}
