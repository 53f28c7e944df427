//! The checks that show a fix to be in Git, deployed and staying, each with its evidence.

use jiff::Timestamp;
use serde::Serialize;

use super::journal::{Fate, Kept};
use crate::base::{count, duration, short_revisions, short_sha};
use crate::model::argo::{App, Rollout, SyncState, operation};
use crate::model::diff::{Diff, Verdict};
use crate::model::k8s::{GUARDS, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Pass,
    Warn,
    Fail,
    Unknown,
}

impl Outcome {
    pub fn label(self) -> &'static str {
        ["ok", "warn", "FAIL", "UNKNOWN"][self as usize]
    }

    pub fn is_ok(self) -> bool {
        matches!(self, Self::Pass | Self::Warn)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize)]
pub struct Check {
    pub name: String,
    pub outcome: Outcome,
    pub evidence: String,
}

impl Check {
    pub fn new(name: &str, (outcome, evidence): (Outcome, String)) -> Self {
        Self { name: name.into(), outcome, evidence }
    }

    pub fn line(&self) -> String {
        format!("{:<7} {}: {}", self.outcome.label(), self.name, self.evidence.lines().next().unwrap_or_default())
    }

    /// With the lines that mend it.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        [self.line()].into_iter().chain(self.evidence.lines().skip(1).map(|line| format!("{:10}{line}", "")))
    }
}

pub fn passed(checks: &[Check]) -> bool {
    checks.iter().all(|check| check.outcome.is_ok())
}

pub struct Evidence<'a> {
    pub app: &'a App,
    pub diff: &'a Diff,
    /// The captured commit, and whether the last sync has it. `None` inside means that Git could not say.
    pub pushed: Option<(&'a str, Option<bool>)>,
    /// The newest write by a person to any of the resources: manager, resource and time.
    pub last_hand_write: Option<(String, Timestamp)>,
    /// What is left of any pause or guard on it or its owners.
    pub leftovers: Vec<String>,
    /// Hand edits that were seen under a hold, and are gone.
    pub vanished: Vec<Kept>,
    pub rollout: Rollout,
    pub allow_unhealthy: bool,
    pub now: Timestamp,
}

pub const HEALTH: &str = "health";

pub fn checks(evidence: &Evidence) -> Vec<Check> {
    let mut checks = vec![
        Check::new("synced", evidence.synced()),
        Check::new("live equals Git", evidence.equal()),
        Check::new("no hand write since", evidence.untouched()),
        Check::new("self-heal is quiet", evidence.quiet()),
        Check::new(HEALTH, evidence.health()),
    ];
    if let Some(edit) = evidence.vanished.iter().min_by_key(|edit| edit.fate != Some(Fate::Overwritten)) {
        let outcome = if edit.fate == Some(Fate::Overwritten) { Outcome::Fail } else { Outcome::Warn };
        checks.push(Check::new("no hand edit is lost", (outcome, format!("gone: {}", edit.change().summary()))));
    }
    if matches!(evidence.app.metadata.hold(), Ok(None)) {
        checks.push(Check::new("nothing left paused", evidence.unpaused()));
    }
    checks
}

const FRESH: jiff::SignedDuration = jiff::SignedDuration::from_mins(10);
const FROZEN: &str = "status is frozen by skip-reconcile";

impl Evidence<'_> {
    fn synced(&self) -> (Outcome, String) {
        let app = self.app;
        let at = short_revisions(&app.revisions());
        if app.metadata.skips_reconcile() {
            return (Outcome::Unknown, FROZEN.into());
        }
        if let Some(error) = app.comparison_error() {
            return (Outcome::Unknown, error);
        }
        if app.revisions() != self.diff.revisions {
            let git = short_revisions(&self.diff.revisions);
            return (Outcome::Unknown, format!("Argo CD compared {at}, but Git is at {git}"));
        }
        let last = short_revisions(&app.synced_revisions());
        match self.pushed.map(|(commit, within)| (short_sha(commit), within)) {
            _ if !app.is_synced() && !self.diff.is_as_synced_as_it_gets(app) => {
                (Outcome::Fail, format!("{} at {at}", app.status.sync.status))
            }
            None | Some((_, Some(true))) if !app.is_synced() => {
                let differing = app.status.resources.iter().filter(|resource| resource.status == SyncState::OutOfSync);
                let names: Vec<String> = differing.map(|resource| resource.key().to_string()).collect();
                (Outcome::Warn, format!("{at} is deployed, but Argo CD keeps reporting {} OutOfSync", names.join(", ")))
            }
            None => (Outcome::Pass, format!("Synced at {at}")),
            Some((commit, Some(true))) => (Outcome::Pass, format!("Synced at {at}, and the last sync has {commit}")),
            Some((commit, Some(false))) => {
                (Outcome::Fail, format!("the last sync was of {last}, which lacks {commit}"))
            }
            Some((commit, None)) => (Outcome::Unknown, format!("Git cannot be asked whether {last} has {commit}")),
        }
    }

    fn equal(&self) -> (Outcome, String) {
        let first = self.diff.hand_edits().chain(self.diff.git_ahead()).next();
        let doubt = self.diff.doubts.first().map(|doubt| doubt.why.clone()).unwrap_or_default();
        match (first, self.diff.verdict()) {
            (Some(change), _) => {
                let all = self.diff.hand_edits().chain(self.diff.git_ahead()).count();
                (Outcome::Fail, format!("{}: {}", count(all, "difference"), change.summary()))
            }
            (_, Verdict::Clean) => (Outcome::Pass, format!("no field differs from {}", self.diff.basis())),
            _ if self.diff.risks().next().is_none() => (Outcome::Warn, doubt),
            _ => (Outcome::Unknown, doubt),
        }
    }

    fn untouched(&self) -> (Outcome, String) {
        let synced = self.app.status.history.last().and_then(|last| last.deployed_at);
        match &self.last_hand_write {
            Some((what, at)) if Some(*at) > synced => {
                let outcome = if self.diff.verdict() == Verdict::Dirty { Outcome::Fail } else { Outcome::Warn };
                (outcome, format!("{what} {}, after the last sync", duration::ago(*at, self.now)))
            }
            Some((what, at)) => (Outcome::Pass, format!("the last was {what} {}", duration::ago(*at, self.now))),
            None if self.diff.doubts.is_empty() => (Outcome::Pass, "no field belongs to a person".into()),
            None => (Outcome::Warn, "none in the resources that could be read".into()),
        }
    }

    fn quiet(&self) -> (Outcome, String) {
        if let Some(running) = operation::running(self.app) {
            return (Outcome::Fail, format!("still running: {running}"));
        }
        match &self.app.status.operation_state {
            Some(last) if !last.succeeded() => (Outcome::Fail, last.summary()),
            Some(last) if last.operation.is_self_heal() => {
                let when = last.finished_at.map(|at| duration::ago(at, self.now)).unwrap_or_default();
                (Outcome::Warn, format!("the last operation was a self-heal {when}, which may have reverted a fix"))
            }
            Some(last) => (Outcome::Pass, format!("the last operation was {}", last.summary())),
            None => (Outcome::Pass, "no operation is running".into()),
        }
    }

    /// A refresh sets this time. For whoever may not ask for one, Argo CD does so every few minutes.
    fn is_fresh(&self) -> bool {
        self.app.status.reconciled_at.is_some_and(|at| self.now.duration_since(at) < FRESH)
    }

    fn health(&self) -> (Outcome, String) {
        if let Rollout::UnderWay(why) | Rollout::Failing { why, .. } = &self.rollout {
            return (if self.allow_unhealthy { Outcome::Warn } else { Outcome::Fail }, why.clone());
        }
        match self.app.status.health.status {
            _ if self.app.metadata.skips_reconcile() => (Outcome::Unknown, FROZEN.into()),
            _ if !self.is_fresh() => (Outcome::Unknown, "Argo CD has not looked at it lately".into()),
            State::Healthy => (Outcome::Pass, "Healthy".into()),
            State::None => (Outcome::Unknown, "Argo CD has not assessed it".into()),
            other => (Outcome::Warn, other.to_string()),
        }
    }

    fn unpaused(&self) -> (Outcome, String) {
        match self.leftovers.first() {
            _ if self.app.metadata.skips_reconcile() => (Outcome::Fail, "skip-reconcile is set".into()),
            Some(leftover) => (Outcome::Fail, leftover.clone()),
            None if self.app.metadata.annotation(GUARDS).is_some() => {
                (Outcome::Warn, "it is not paused itself, but still guards a hold below it".into())
            }
            None => {
                (Outcome::Pass, format!("no record, guard or skip-reconcile; policy is {}", self.app.policy().label()))
            }
        }
    }
}
