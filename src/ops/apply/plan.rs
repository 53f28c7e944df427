//! A Plan: the one value that a confirmation shows, `--dry-run` prints and the write carries out.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::count;
use crate::model::argo::App;
use crate::model::diff::Change;
use crate::model::hold::{Adoption, Entry, Extension, Hold, Switch};
use crate::model::k8s::{AppId, Key, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Hold,
    Extend,
    Mark,
    Capture,
    Edit,
    /// A change to the live objects alone.
    Fix,
    Revert,
    Refresh,
    Sync,
    Terminate,
    Verify,
    Release,
    Finish,
    /// The warden's release of a hold that has expired clean.
    Expire,
    /// The warden's going on with a hold that is not certain yet.
    Settle,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Plan {
    pub verb: Verb,
    pub context: String,
    /// As the user types them.
    pub apps: Vec<String>,
    pub steps: Vec<Step>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// The other Applications that the user has agreed to change.
    #[serde(skip)]
    pub consent: Vec<String>,
    /// Argo CD's own namespace, where the journal is.
    #[serde(skip)]
    pub home: String,
    /// Each Application's UID and hold when the Plan was made, for the journal.
    #[serde(skip)]
    pub subjects: BTreeMap<AppId, (String, Option<Hold>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "step", rename_all = "kebab-case")]
pub enum Step {
    Guard {
        owner: Node,
        entries: Vec<Entry>,
    },
    /// `renew` is for a hold that is already there: it is put right if it is broken, and never made anew.
    Pause {
        app: AppId,
        hold: Box<Hold>,
        switch: Switch,
        renew: bool,
        adoption: Option<Adoption>,
    },
    /// Changes live objects by hand.
    Edit {
        app: AppId,
        edits: Vec<Change>,
    },
    Extend {
        app: AppId,
        id: String,
        extension: Extension,
    },
    /// Waits for all that could still undo the pauses and guards, and repeats the steps before it until they stand.
    ConfirmHeld {
        /// Go ahead although another Application that deploys the same resources is not held.
        alone: bool,
    },
    LeaveSkip {
        app: AppId,
    },
    Terminate {
        app: AppId,
    },
    /// Fails the sync that waits behind a hold's skip-reconcile, since Argo CD's own timers can start it.
    TurnAway {
        app: AppId,
    },
    Discard {
        app: AppId,
        edits: Vec<Change>,
        /// These are meant to be all that there are.
        all: bool,
    },
    /// Records each edit's `mark`.
    Mark {
        app: AppId,
        edits: Vec<Change>,
    },
    /// Takes out of last-applied what a person's dump left there.
    Tidy {
        app: AppId,
        resources: Vec<Key>,
    },
    AwaitRollout {
        app: AppId,
    },
    /// Accepts that these hand edits are lost.
    GiveUp {
        app: AppId,
        edits: Vec<Change>,
    },
    Push {
        app: AppId,
        commit: Box<Commit>,
    },
    /// Of the pull request with this commit, or else of the one that this Plan opens.
    AwaitMerge {
        app: AppId,
        source: usize,
        commit: Option<String>,
    },
    Refresh {
        app: AppId,
        hard: bool,
    },
    Sync(Sync),
    Verify {
        app: AppId,
        /// Otherwise the checks are only reported.
        must_pass: bool,
        /// Pods that are not well only give a warning.
        allow_unhealthy: bool,
    },
    Restore {
        app: AppId,
        id: String,
        policy: String,
        condition: Condition,
    },
    Unguard {
        owner: Node,
        ids: Vec<String>,
    },
    /// Reads everything back, and repeats the restoring steps before it until nothing is left.
    ConfirmReleased,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sync {
    pub app: AppId,
    /// One for each source. A commit that this Plan pushes takes its source's place.
    pub revisions: Vec<String>,
    pub after_push: bool,
    pub prune: bool,
    /// Empty for all.
    pub resources: Vec<Key>,
    /// Go ahead although a hand edit may be overwritten.
    pub discard: bool,
}

/// What must still be true, after a fresh refresh, at the moment of restoring.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Condition {
    /// No hand edit, and nothing to deploy but what the Plan showed for these revisions.
    AsPlanned(Vec<String>),
    /// The user has given up whatever is uncommitted.
    Discarding,
    /// The hold is still overdue, and restoring would change nothing at all.
    Expired,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Commit {
    pub source: usize,
    /// All the sources that follow its branch.
    #[serde(skip)]
    pub moves: Vec<usize>,
    pub repo: String,
    pub branch: String,
    pub parent: String,
    /// Where it is pushed instead, for a pull request into `branch`.
    pub review_branch: Option<String>,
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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FileEdit {
    pub path: String,
    /// `None` deletes the file. It is never shown: a Secret may be in the same file.
    #[serde(skip)]
    pub content: Option<String>,
    /// The changed lines, each after `+` or `-`.
    pub patch: Vec<String>,
    /// The same for `git apply`, unless it touches a Secret.
    #[serde(skip)]
    pub unified: Option<String>,
}

impl Commit {
    /// `revisions` once it is pushed as `sha`. Two branches can be at one commit, so it goes by the sources' places.
    pub fn moved(&self, revisions: &[String], sha: &str) -> Vec<String> {
        let one = |(n, revision): (usize, &String)| if self.moves.contains(&n) { sha.into() } else { revision.clone() };
        revisions.iter().enumerate().map(one).collect()
    }
}

impl Step {
    /// The Applications on whose behalf it changes the cluster or Git.
    pub fn writes_for(&self) -> Vec<&AppId> {
        match self {
            Self::Guard { entries, .. } => entries.iter().map(|entry| &entry.app).collect(),
            Self::Pause { app, .. }
            | Self::Edit { app, .. }
            | Self::Extend { app, .. }
            | Self::LeaveSkip { app }
            | Self::Terminate { app }
            | Self::Discard { app, .. }
            | Self::Mark { app, .. }
            | Self::Tidy { app, .. }
            | Self::Push { app, .. }
            | Self::Sync(Sync { app, .. })
            | Self::Restore { app, .. } => vec![app],
            _ => Vec::new(),
        }
    }
}

impl Plan {
    pub fn new(verb: Verb, context: &str, apps: &[App]) -> Self {
        let subjects =
            apps.iter().map(|app| (app.id(), (app.metadata.uid.clone(), app.metadata.hold().ok().flatten()))).collect();
        let (home, apps) =
            (apps.first().map(|app| app.home().to_owned()).unwrap_or_default(), apps.iter().map(App::name).collect());
        Self {
            verb,
            context: context.into(),
            apps,
            steps: Vec::new(),
            notes: Vec::new(),
            warnings: Vec::new(),
            consent: Vec::new(),
            home,
            subjects,
        }
    }

    pub fn subject(&self) -> String {
        match self.apps.len() {
            0..=3 => self.apps.join(", "),
            many => count(many, "Application"),
        }
    }

    pub fn title(&self) -> String {
        format!("{:?} {} in context {}", self.verb, self.subject(), self.context)
    }

    /// What confirms it in a context that asks for more than yes.
    pub fn name_to_type(&self) -> &str {
        match self.apps.as_slice() {
            [app] => app,
            _ => &self.context,
        }
    }

    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn commit(&self) -> Option<&Commit> {
        self.steps.iter().find_map(|step| if let Step::Push { commit, .. } = step { Some(&**commit) } else { None })
    }

    pub fn sync(&self) -> Option<&Sync> {
        self.steps.iter().find_map(|step| if let Step::Sync(sync) = step { Some(sync) } else { None })
    }

    /// A change to another Application needs consent of its own, by name.
    pub fn lacks_consent(&self) -> Vec<String> {
        let others = self.commit().into_iter().flat_map(|commit| &commit.others);
        others.map(|other| other.app.clone()).filter(|app| !self.consent.contains(app)).collect()
    }

    /// Sends the commit through a pull request. What depends on it then waits for the merge.
    pub fn by_pull_request(&mut self) {
        let Some(at) = self.steps.iter().position(|step| matches!(step, Step::Push { .. })) else { return };
        let Step::Push { app, commit } = &mut self.steps[at] else { return };
        commit.review_branch.get_or_insert_with(|| format!("synchold/{}-{:06x}", app.name, fastrand::u32(..1 << 24)));
        let wait = Step::AwaitMerge { app: app.clone(), source: commit.source, commit: None };
        self.steps.retain(|step| !matches!(step, Step::Refresh { .. }) && *step != wait);
        if self.sync().is_some() {
            self.steps.insert(at + 1, wait);
        }
    }

    pub fn commit_mut(&mut self) -> Option<&mut Commit> {
        self.steps.iter_mut().find_map(|step| match step {
            Step::Push { commit, .. } => Some(&mut **commit),
            _ => None,
        })
    }
}
