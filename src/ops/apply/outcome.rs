//! What came of a step, and of a whole Plan.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::{Error, add_once};
use crate::model::{Check, Moved};
use crate::ops::state::journal_store::Noted;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Outcome {
    /// What is now true, a sentence each.
    pub results: Vec<String>,
    pub warnings: Vec<String>,
    /// The last one that was pushed.
    pub commit: Option<String>,
    pub checks: Vec<Check>,
    /// Of a Plan for several Applications, those that did not get to the end.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub stopped: BTreeMap<String, Error>,
    #[serde(skip)]
    pub moved: Moved,
    /// What went into the journal.
    #[serde(skip)]
    pub noted: Vec<Noted>,
}

impl Outcome {
    pub fn saying(results: impl IntoIterator<Item = String>) -> Self {
        Self { results: results.into_iter().collect(), ..Self::default() }
    }

    /// Adds a later step's.
    pub fn add(&mut self, later: Self) {
        let told =
            later.noted.iter().filter(|(entry, _)| entry.event.is_result()).map(|(entry, _)| entry.summary.clone());
        told.chain(later.results).for_each(|result| add_once(&mut self.results, result));
        self.commit = later.commit.or(self.commit.take());
        self.checks.extend(later.checks);
        self.moved.0.extend(later.moved.0);
        self.noted.extend(later.noted);
    }
}
