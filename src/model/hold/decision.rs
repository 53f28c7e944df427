//! What a person decided about an edit. It is kept in the hold, so that anyone's later `finish` honours it.

use serde::{Deserialize, Serialize};

use crate::base::Path;
use crate::model::k8s::Key;

/// The record has to fit an annotation.
pub const MOST_DECISIONS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Mark {
    /// Commit it
    Keep,
    /// Leave it live and out of Git. It keeps the hold alive
    Temporary,
    /// Undo it at the next finish or release
    Drop,
    /// It is software's, or not for Git: never commit or undo it, and let it block nothing
    #[value(alias = "software")]
    Ignore,
}

/// It is about a field, whatever value that has later.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub resource: Key,
    pub path: Path,
    pub mark: Mark,
}

/// The last word on that field, or on one around it or in it.
pub fn mark_of(decisions: &[Decision], resource: &Key, path: &Path) -> Option<Mark> {
    let covers = |decided: &Path| decided.is_whole() == path.is_whole() && decided.overlaps(path);
    decisions.iter().rfind(|one| one.resource == *resource && covers(&one.path)).map(|one| one.mark)
}

pub fn record(decisions: &mut Vec<Decision>, news: impl Iterator<Item = Decision>) {
    for new in news {
        decisions.retain(|old| (&new.resource, &new.path) != (&old.resource, &old.path));
        decisions.push(new);
    }
}
