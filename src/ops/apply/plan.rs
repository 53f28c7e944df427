//! A Plan: the one value that a confirmation shows, `--dry-run` prints and the write carries out.

use std::collections::BTreeMap;

use serde::Serialize;

use super::action::{Lines, Tone};
use super::run::Subjects;
use super::step::Step;
use super::steps::{AwaitMergeStep, SyncStep};
use crate::base::{Error, add_once, unique};
use crate::model::Follower;
use crate::model::{App, Commit, subject};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Hold,
    Extend,
    Mark,
    Handover,
    Note,
    Capture,
    Edit,
    /// A change to the live objects alone.
    Fix,
    Revert,
    Refresh,
    Sync,
    Terminate,
    Verify,
    #[default]
    Release,
    Finish,
    /// The warden's release of a hold that has expired clean.
    Expire,
    /// The warden's going on with a hold that is not certain yet.
    Settle,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Plan {
    pub verb: Verb,
    pub context: String,
    /// As the user types them.
    pub apps: Vec<String>,
    pub steps: Vec<Step>,
    /// In place of steps: a Plan for each Application. Where they can, they share a commit. None stops another.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Plan>,
    /// The Applications for which no part could be planned.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub left_out: BTreeMap<String, Error>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// The other Applications that the user has agreed to change.
    #[serde(skip)]
    pub consent: Vec<String>,
    /// Whether it deletes resources from the cluster.
    #[serde(skip)]
    pub prunes: bool,
    /// Argo CD's own namespace, where the journal is.
    #[serde(skip)]
    pub home: String,
    #[serde(skip)]
    pub subjects: Subjects,
    /// The other Applications to sync, until their steps are added.
    #[serde(skip)]
    pub followers: Vec<Follower>,
}

impl Plan {
    pub fn new<'a>(verb: Verb, context: &str, apps: impl IntoIterator<Item = &'a App>) -> Self {
        let mut plan = Self { verb, context: context.into(), ..Self::default() };
        for app in apps {
            plan.home = app.home().into();
            plan.apps.push(app.name());
            plan.subjects.insert(app.id(), (app.metadata.uid.clone(), app.metadata.held()));
        }
        plan
    }

    pub fn add(&mut self, step: impl Into<Step>) {
        self.steps.push(step.into());
    }

    pub fn with(mut self, step: impl Into<Step>) -> Self {
        self.add(step);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.all_steps().next().is_none()
    }

    /// With those of its parts.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().chain(self.parts.iter().flat_map(|part| &part.steps))
    }

    pub fn lines(&self) -> Lines {
        let mut lines = Vec::new();
        for part in &self.parts {
            lines.push((Tone::Step, format!("{}:", subject(&part.apps))));
            lines.extend(part.lines().into_iter().map(|(tone, line)| (tone, format!("  {line}"))));
        }
        for (n, step) in self.steps.iter().enumerate() {
            lines.push((Tone::Step, format!("{}. {}", n + 1, step.describe())));
            lines.extend(step.details().into_iter().map(|(tone, line)| (tone, format!("     {line}"))));
        }
        lines.extend(self.notes.iter().map(|note| (Tone::Note, note.clone())));
        lines.extend(self.warnings.iter().map(|warning| (Tone::Warning, format!("warning: {warning}"))));
        lines
    }

    pub fn title(&self) -> String {
        format!("{:?} {} in context {}", self.verb, subject(&self.apps), self.context)
    }

    /// What confirms it in a context that asks for more than yes.
    pub fn name_to_type(&self) -> &str {
        match self.apps.as_slice() {
            [app] => app,
            _ => &self.context,
        }
    }

    pub fn warn(&mut self, warning: String) {
        add_once(&mut self.warnings, warning);
    }

    pub fn commits(&self) -> impl Iterator<Item = &Commit> {
        self.all_steps().filter_map(|step| if let Step::Push(push) = step { Some(&*push.commit) } else { None })
    }

    pub fn commits_mut(&mut self) -> impl Iterator<Item = &mut Commit> {
        self.steps
            .iter_mut()
            .chain(self.parts.iter_mut().flat_map(|part| &mut part.steps))
            .filter_map(|step| if let Step::Push(push) = step { Some(&mut *push.commit) } else { None })
    }

    pub fn commit(&self) -> Option<&Commit> {
        self.commits().next()
    }

    pub fn sync(&self) -> Option<&SyncStep> {
        self.steps.iter().find_map(|step| if let Step::Sync(sync) = step { Some(sync) } else { None })
    }

    /// A change to another Application needs consent of its own, by name.
    pub fn lacks_consent(&self) -> Vec<String> {
        let others = self.all_steps().flat_map(|step| match step {
            Step::Push(push) => &push.commit.others[..],
            Step::HandDown(step) => &step.others,
            _ => &[],
        });
        unique(
            others
                .map(|other| other.app.clone())
                .filter(|app| !self.consent.contains(app) && (self.parts.is_empty() || !self.apps.contains(app))),
        )
    }

    /// Sends the commits through pull requests. What depends on one then waits for its merge.
    pub fn by_pull_request(&mut self) {
        self.parts.iter_mut().for_each(Self::by_pull_request);
        if self.verb == Verb::Capture && self.commits().any(|commit| !commit.is_tag) {
            self.steps.retain(|step| !matches!(step, Step::HandDown(_)));
        }
        let waits = self.steps.iter().any(|step| matches!(step, Step::Sync(_) | Step::HandDown(_)));
        let (suffix, is_fix) = (fastrand::u32(..1 << 24), self.verb == Verb::Finish);
        for step in std::mem::take(&mut self.steps) {
            match step {
                Step::Push(mut push) if !push.commit.is_tag => {
                    push.commit.review_branch.get_or_insert(format!("synchold/{}-{suffix:06x}", push.app.name));
                    let merge =
                        waits.then(|| AwaitMergeStep { app: push.app.clone(), commit: push.commit.clone(), is_fix });
                    self.add(push);
                    self.steps.extend(merge.map(Step::from));
                }
                Step::Refresh(_) => {}
                Step::AwaitMerge(merge) if merge.commit.under_review.is_none() => {}
                step => self.add(step),
            }
        }
    }
}
