//! An Application as a line of the list: small enough to keep ten thousand.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::alert::FIGHT;
use super::app::{App, Meta, Policy};
use super::diff::Change;
use super::error::Result;
use super::foreign::{self, Foreign};
use super::hold::Hold;
use super::lineage::{self, Lineage};
use super::object::AppId;
use super::{operation, pause};

/// Who is in charge of an Application, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Control {
    /// The record is there, but something has undone the pause or a guard.
    Broken,
    Overdue,
    /// A record that is forged, garbled or too new.
    BadRecord,
    Held,
    /// Paused without synchold.
    Foreign,
    /// Self-heal has lately reverted a hand edit.
    Fighting,
    Argo,
}

impl Control {
    pub fn label(self) -> &'static str {
        match self {
            Self::Broken => "BROKEN",
            Self::Overdue => "OVERDUE",
            Self::BadRecord => "BAD RECORD",
            Self::Held => "HELD",
            Self::Foreign => "FOREIGN PAUSE",
            Self::Fighting => "REVERTED",
            Self::Argo => "",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub id: AppId,
    pub uid: String,
    pub sync: String,
    pub health: String,
    pub project: String,
    pub labels: BTreeMap<String, String>,
    pub set: Option<String>,
    pub hold: Option<Box<Hold>>,
    pub bad_record: Option<String>,
    /// Under skip-reconcile, sync and health are frozen.
    pub stale: bool,
    /// What has undone the hold. A guard's breach is known only once the owners have been read.
    pub breaches: Vec<String>,
    /// The owners could not be read, so a guard may be missing.
    pub unchecked: bool,
    /// The API server's table comes first and quickly; this part needs the whole object.
    pub detail: Option<Detail>,
    /// Argo CD does not say since when, so this is the earliest that it is known to have been OutOfSync.
    pub drifting_since: Option<Timestamp>,
    pub reverts: Option<Box<Reverts>>,
    /// A hold's hand edits, once they have been read.
    pub uncommitted: Option<Vec<Change>>,
    /// What else keeps the hold from being clean.
    pub unsettled: Option<String>,
    /// The hand edits as they were before the hold broke.
    pub last_edits: Vec<Change>,
}

/// A fight with self-heal.
#[derive(Clone, Debug, PartialEq)]
pub struct Reverts {
    pub times: usize,
    pub first: Timestamp,
    pub last: Timestamp,
    pub lost: Vec<Change>,
}

impl Reverts {
    /// With the revert at `at`, which may be the last one seen again.
    pub fn after(known: Option<Self>, at: Timestamp, lost: Vec<Change>) -> Self {
        match known.filter(|known| at.duration_since(known.last) < FIGHT) {
            Some(known) => {
                let lost = if lost.is_empty() { known.lost } else { lost };
                Self { times: known.times.saturating_add(usize::from(at > known.last)), last: at, lost, ..known }
            }
            None => Self { times: 1, first: at, last: at, lost },
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Detail {
    /// For a held Application, the policy that release brings back.
    pub policy: Policy,
    pub cluster: String,
    pub foreign: Option<Foreign>,
    /// When the last operation started, if it was a self-heal.
    pub healed: Option<Timestamp>,
}

impl Row {
    pub fn outline(meta: &Meta, sync: &str, health: &str, project: &str) -> Self {
        let record = meta.hold();
        let known = |status: &str| if status.is_empty() { "Unknown".into() } else { status.to_owned() };
        Self {
            id: meta.id(),
            sync: known(sync),
            health: known(health),
            project: project.into(),
            labels: meta.labels.clone(),
            set: meta.set().map(str::to_owned),
            bad_record: record.as_ref().err().map(|error| error.cause.clone()),
            hold: record.ok().flatten().map(Box::new),
            stale: meta.skips_reconcile(),
            uid: meta.uid.clone(),
            ..Self::default()
        }
    }

    pub fn of(app: &App) -> Self {
        let mut row =
            Self::outline(&app.metadata, &app.status.sync.status, &app.status.health.status, &app.spec.project);
        let mut policy = app.policy();
        if let Some(hold) = &row.hold {
            row.breaches.extend(pause::breach(policy, row.stale, hold).map(str::to_owned));
            row.breaches.extend(operation::intrusion(app, hold));
            policy = pause::restored_policy(app.spec.sync_policy.automated, hold);
        }
        let healed = app.last_self_heal().and_then(|heal| heal.started_at);
        row.detail = Some(Detail {
            policy,
            cluster: app.spec.destination.cluster().into(),
            foreign: foreign::detect(app),
            healed,
        });
        row.drifting_since = app.status.reconciled_at.filter(|_| row.sync == "OutOfSync");
        row
    }

    /// Adds the breaches that only the owners show.
    pub fn check_guards(&mut self, lineage: &Result<Lineage>) {
        self.unchecked = self.hold.is_some() && lineage.is_err();
        let Ok(lineage) = lineage else { return };
        for breach in self.hold.iter().flat_map(|hold| lineage.breaches(hold)) {
            self.breaches.extend((!self.breaches.contains(&breach)).then_some(breach));
        }
    }

    /// Takes over what the same hold's earlier row knew beyond the object.
    pub fn inherit(&mut self, earlier: &Self) {
        let guards = earlier.breaches.iter().filter(|breach| breach.starts_with(lineage::GUARD_BREACH));
        self.breaches.extend(guards.cloned());
        self.unchecked = earlier.unchecked;
        self.uncommitted.clone_from(&earlier.uncommitted);
        self.unsettled.clone_from(&earlier.unsettled);
        self.last_edits.clone_from(&earlier.last_edits);
    }

    /// How someone has paused it without synchold.
    pub fn foreign(&self) -> Option<&'static str> {
        match &self.detail {
            Some(detail) => detail.foreign.as_ref().map(|foreign| foreign.what),
            None => (self.stale && self.hold.is_none() && self.bad_record.is_none()).then_some(foreign::SKIPPED),
        }
    }

    pub fn fighting(&self, now: Timestamp) -> Option<&Reverts> {
        self.reverts.as_deref().filter(|reverts| self.hold.is_none() && now.duration_since(reverts.last) < FIGHT)
    }

    /// The hand edits that self-heal or a broken hold has lost, and that can be applied again.
    pub fn lost(&self, now: Timestamp) -> Vec<Change> {
        let broken = self.last_edits.iter().filter(|_| !self.breaches.is_empty());
        let all = broken.chain(self.fighting(now).into_iter().flat_map(|fight| &fight.lost));
        all.filter(|edit| !edit.resource.is_secret() && !edit.path.is_whole()).cloned().collect()
    }

    pub fn can_alert(&self) -> bool {
        let healed = self.detail.as_ref().is_some_and(|detail| detail.healed.is_some());
        healed
            || self.hold.is_some()
            || self.bad_record.is_some()
            || self.foreign().is_some()
            || self.reverts.is_some()
            || self.drifting_since.is_some()
    }

    /// The word for the list.
    pub fn label(&self, now: Timestamp) -> String {
        match (self.control(now), &self.reverts) {
            (Control::Fighting, Some(reverts)) => format!("{} x{}", Control::Fighting.label(), reverts.times),
            (Control::Held, _) if self.unchecked => "HELD, UNCHECKED".into(),
            (control, _) => control.label().into(),
        }
    }

    pub fn control(&self, now: Timestamp) -> Control {
        match &self.hold {
            Some(_) if !self.breaches.is_empty() => Control::Broken,
            Some(hold) if hold.is_overdue(now) => Control::Overdue,
            Some(_) => Control::Held,
            None if self.bad_record.is_some() => Control::BadRecord,
            None if self.foreign().is_some() => Control::Foreign,
            None if self.fighting(now).is_some() => Control::Fighting,
            None => Control::Argo,
        }
    }

    pub fn is_drifted(&self) -> bool {
        self.sync != "Synced"
    }

    /// Sorts trouble first.
    pub fn rank(&self, now: Timestamp) -> (Control, u8) {
        let trouble = match (self.health.as_str(), self.sync.as_str()) {
            ("Degraded" | "Missing", _) => 0,
            (_, "OutOfSync") => 1,
            (_, "Unknown") | ("Unknown", _) => 2,
            ("Progressing", _) => 3,
            _ => 4,
        };
        (self.control(now), trouble)
    }
}
