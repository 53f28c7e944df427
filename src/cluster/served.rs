//! What is known of the kinds that an API server serves.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::Target;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Served {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    /// Objects of it can be made and listed.
    pub is_stored: bool,
}

pub type Listed = Arc<Vec<Served>>;

/// Whoever comes second waits for the answer that the first gets.
type Slot<T> = Arc<tokio::sync::Mutex<Option<T>>>;

#[derive(Default)]
pub struct Kinds {
    /// By API version, with whether the API server said so just now.
    pub served: std::collections::HashMap<String, Slot<(Listed, bool)>>,
    pub all: Slot<(Instant, Vec<Served>)>,
    pub folder: Option<PathBuf>,
}

pub fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}

impl Served {
    pub fn target(&self, namespace: &str) -> Target {
        let namespace = if self.namespaced { namespace } else { "" };
        Target::new(&api_version(&self.group, &self.version), &self.plural, namespace)
    }
}
