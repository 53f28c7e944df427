//! An Application as a line of the list: small enough to keep ten thousand.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::app::{App, Meta, Policy};
use super::hold::Hold;
use super::object::AppId;
use super::pause;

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
    /// Skip-reconcile, set without synchold.
    Skipped,
    Argo,
}

impl Control {
    pub fn label(self) -> &'static str {
        match self {
            Self::Broken => "BROKEN",
            Self::Overdue => "OVERDUE",
            Self::BadRecord => "BAD RECORD",
            Self::Held => "HELD",
            Self::Skipped => "SKIPPED",
            Self::Argo => "",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub id: AppId,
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
    /// The API server's table comes first and quickly; this part needs the whole object.
    pub detail: Option<Detail>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Detail {
    /// For a held Application, the policy that release brings back.
    pub policy: Policy,
    pub cluster: String,
    pub busy: bool,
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
            breaches: Vec::new(),
            detail: None,
        }
    }

    pub fn of(app: &App) -> Self {
        let mut row =
            Self::outline(&app.metadata, &app.status.sync.status, &app.status.health.status, &app.spec.project);
        let mut policy = app.policy();
        if let Some(hold) = &row.hold {
            row.breaches.extend(pause::breach(policy, row.stale, hold).map(str::to_owned));
            policy = pause::restored_policy(app.spec.sync_policy.automated, hold);
        }
        row.detail = Some(Detail { policy, cluster: app.spec.destination.cluster().into(), busy: app.is_busy() });
        row
    }

    pub fn control(&self, now: Timestamp) -> Control {
        match &self.hold {
            Some(_) if !self.breaches.is_empty() => Control::Broken,
            Some(hold) if hold.is_overdue(now) => Control::Overdue,
            Some(_) => Control::Held,
            None if self.bad_record.is_some() => Control::BadRecord,
            None if self.stale => Control::Skipped,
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
