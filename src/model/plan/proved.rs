//! All that it takes to give Git a change, and to get it from there to each Application that it concerns.

use serde::Serialize;

use super::commit::{Affected, Commit};
use crate::model::diff::Change;
use crate::model::k8s::{AppId, Key, Node};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proved {
    /// One for each branch, and as yet with no message.
    pub commits: Vec<Commit>,
    /// From the top down.
    pub handovers: Vec<Handover>,
    pub followers: Vec<Follower>,
    /// A plugin renders the Application, so Argo CD has to confirm the commit.
    pub needs_argos_proof: bool,
    /// Resources that it takes out of Git, and that are still live.
    pub prunes: Vec<Key>,
    pub others: Vec<Affected>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// A new spec for an Application or an ApplicationSet.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Handover {
    pub to: Node,
    /// They are only ever shown in brief: inline values may have a password on another line.
    #[serde(skip)]
    pub edits: Vec<Change>,
    pub by: Giver,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Giver {
    Parent {
        app: AppId,
        revisions: Vec<String>,
        /// Its other resources that the commit changes.
        also: Vec<Key>,
    },
    /// A set sees a change of its own spec at once, and one in Git only when it is asked to look.
    Set { set: Node, reads_git: bool },
    /// Nothing makes the object from Git.
    Patch,
}

/// Another Application that changes, and that has nothing to lose by a sync.
#[derive(Clone, Debug, PartialEq)]
pub struct Follower {
    pub app: AppId,
    pub revisions: Vec<String>,
    pub prune: bool,
}
