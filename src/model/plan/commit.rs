//! A commit that is ready to be pushed.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::diff::Change;
use crate::model::k8s::{AppId, Key};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Commit {
    /// The first of the Application's sources that it moves, if any: it may be an owner's.
    pub source: Option<usize>,
    /// The sources that follow its branch, each by its Application and its place there.
    #[serde(skip)]
    pub moves: Vec<(AppId, usize)>,
    pub repo: String,
    pub branch: String,
    /// `branch` is a new tag, for a pin to be moved to.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_tag: bool,
    pub parent: String,
    /// Where it is pushed instead, for a pull request into `branch`.
    pub review_branch: Option<String>,
    /// It is on `review_branch` already, as this.
    #[serde(skip)]
    pub under_review: Option<String>,
    pub message: String,
    pub files: Vec<FileEdit>,
    /// The field changes that it is proved to make. There are none for a file that a person edited.
    pub edits: Vec<Change>,
    pub prunes: Vec<Key>,
    pub others: Vec<Affected>,
}

/// Another Application that a commit changes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Affected {
    pub app: String,
    pub changes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct FileEdit {
    pub path: String,
    /// `None` deletes the file. It is never shown: a Secret may be in the same file.
    #[serde(skip)]
    pub content: Option<String>,
    /// The changed lines, each after `+` or `-`.
    pub patch: Vec<String>,
    /// The same for `git apply`, unless it touches a Secret or a submodule.
    #[serde(skip)]
    pub unified: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub submodule: Option<Submodule>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Submodule {
    pub folder: String,
    pub url: String,
    pub commit: String,
}

impl Commit {
    /// Where it is pushed.
    pub fn target(&self) -> &str {
        self.review_branch.as_ref().unwrap_or(&self.branch)
    }

    pub fn reference(&self) -> String {
        format!("refs/{}/{}", if self.is_tag { "tags" } else { "heads" }, self.target())
    }

    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    pub fn contents(&self) -> Files {
        self.files.iter().map(|file| (file.path.clone(), file.content.clone())).collect()
    }

    /// For `git apply`, unless it touches a Secret or a submodule.
    pub fn unified(&self) -> Option<String> {
        self.files.iter().map(|file| file.unified.clone()).collect()
    }
}

/// The revisions that commits have given to sources since a Plan was made.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Moved(pub BTreeMap<(AppId, usize), String>);

impl Moved {
    pub fn by(commit: &Commit, sha: &str) -> Self {
        Self(commit.moves.iter().map(|source| (source.clone(), sha.into())).collect())
    }

    pub fn revisions(&self, app: &AppId, planned: &[String]) -> Vec<String> {
        planned
            .iter()
            .enumerate()
            .map(|(n, revision)| self.0.get(&(app.clone(), n)).unwrap_or(revision).clone())
            .collect()
    }
}

/// Paths, each with its new content unless it is deleted.
pub type Files = Vec<(String, Option<String>)>;
