//! An Application as a line of the list: small enough to keep ten thousand.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::journal::Kept;
use super::runbook::Unsettled;
use crate::base::{Result, add_once};
use crate::model::argo::footprint::Footprint;
use crate::model::argo::{App, FIGHT, Meta, Policy, SyncState, operation};
use crate::model::diff::Change;
use crate::model::hold::{Ancestry, Breach, Foreign, Hold, Waiting, foreign, pause};
use crate::model::k8s::{AppId, State};

const NOT_SKIPPED: &str = "skip-reconcile is not set, so another sync is not parked";

/// Who is in charge of an Application, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Control {
    /// The record is there, but something has undone the pause or a guard.
    Broken,
    /// A sync has overwritten a hand edit that was made under a hold.
    #[strum(to_string = "FIX LOST")]
    Lost,
    Overdue,
    /// A record that is forged, garbled or too new.
    #[strum(to_string = "BAD RECORD")]
    BadRecord,
    /// The pause is on, and something that Argo CD began earlier could still undo it or a fix.
    Uncertain,
    Held,
    /// Paused without synchold.
    #[strum(to_string = "FOREIGN PAUSE")]
    Foreign,
    /// Self-heal has lately reverted a hand edit.
    #[strum(to_string = "REVERTED")]
    Fighting,
    #[strum(to_string = "")]
    Argo,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub id: AppId,
    pub uid: String,
    pub sync: SyncState,
    pub health: State,
    pub project: String,
    pub labels: BTreeMap<String, String>,
    pub set: Option<String>,
    /// It changes whenever the spec does.
    pub spec_stamp: String,
    pub hold: Option<Box<Hold>>,
    pub bad_record: Option<String>,
    /// Under skip-reconcile, sync and health are frozen.
    pub stale: bool,
    /// What has undone the hold. A guard's breach is known only once the owners have been read.
    pub breaches: Vec<Breach>,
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
    pub unsettled: Option<Unsettled>,
    /// Someone's sync waits behind the hold's skip-reconcile.
    pub parked: bool,
    /// Why the hold is not certain yet.
    pub awaited: Vec<String>,
    /// Hand edits that were seen under a hold, and are gone.
    pub vanished: Vec<Kept>,
    /// Why only its metadata is known.
    pub unreadable: Option<String>,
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
    pub footprint: Footprint,
}

impl Row {
    pub fn outline(meta: &Meta, sync: SyncState, health: State, project: &str) -> Self {
        let record = meta.hold();
        let waits = record.as_ref().is_ok_and(|hold| hold.as_ref().is_some_and(|hold| hold.waiting.is_some()));
        Self {
            id: meta.id(),
            sync: if sync == SyncState::None { SyncState::Unknown } else { sync },
            health: if health == State::None { State::Unknown } else { health },
            project: project.into(),
            labels: meta.labels.clone(),
            set: meta.set().map(str::to_owned),
            bad_record: record.as_ref().err().map(|error| error.cause.clone()),
            hold: record.ok().flatten().map(Box::new),
            awaited: Vec::from_iter(waits.then(|| "it is not known whether Argo CD has answered".into())),
            stale: meta.skips_reconcile(),
            spec_stamp: meta.spec_stamp(),
            uid: meta.uid.clone(),
            ..Self::default()
        }
    }

    pub fn of(app: &App) -> Self {
        let mut row = Self::outline(&app.metadata, app.status.sync.status, app.status.health.status, &app.spec.project);
        if app.unreadable.is_some() {
            return Self { unreadable: app.unreadable.clone(), detail: Some(Detail::default()), ..row };
        }
        let mut policy = app.policy();
        if let Some(hold) = &row.hold {
            row.breaches.extend(pause::breach(policy, row.stale, hold));
            row.parked = hold.sets_skip() && operation::is_parked(app);
            row.breaches.extend(pause::intrusion(app, hold));
            row.awaited.extend(pause::is_lifted(hold, row.stale).then(|| NOT_SKIPPED.into()));
            policy = app.restored_policy();
        }
        let healed = app.last_self_heal().and_then(|heal| heal.started_at);
        row.detail = Some(Detail {
            policy,
            cluster: app.spec.destination.cluster().into(),
            foreign: foreign::detect(app),
            healed,
            footprint: Footprint::of(app),
        });
        row.drifting_since = if row.sync == SyncState::OutOfSync { app.status.reconciled_at } else { None };
        row
    }

    /// Adds what only the owners show.
    pub fn check_guards(&mut self, ancestry: &Result<Ancestry>) {
        self.unchecked = self.hold.is_some() && ancestry.is_err();
        let (Ok(ancestry), Some(hold)) = (ancestry, &mut self.hold) else { return };
        if let Some(shown) = ancestry.hold.clone().filter(|shown| shown.id == hold.id) {
            (hold.owners, hold.exposed_to) = (shown.owners, shown.exposed_to);
        }
        if hold.waiting.is_some() {
            self.awaited.clone_from(&ancestry.unanswered);
            self.awaited.extend(pause::is_lifted(hold, self.stale).then(|| NOT_SKIPPED.into()));
        }
        for (owner, how) in ancestry.broken.iter().cloned() {
            add_once(&mut self.breaches, Breach::Guard(owner, how));
        }
    }

    /// Takes over what the same hold's earlier row knew beyond the object.
    pub fn inherit(&mut self, earlier: &Self) {
        let guards = earlier.breaches.iter().filter(|breach| matches!(breach, Breach::Guard(..)));
        self.breaches.extend(guards.cloned());
        self.unchecked = earlier.unchecked;
        self.uncommitted.clone_from(&earlier.uncommitted);
        self.unsettled.clone_from(&earlier.unsettled);
        if self.hold.as_ref().is_some_and(|hold| hold.waiting.is_some()) && self.hold == earlier.hold {
            self.awaited.clone_from(&earlier.awaited);
        }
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

    /// The hand edits that were lost, under a hold or to self-heal, and that can be applied again.
    pub fn lost(&self, now: Timestamp) -> Vec<Change> {
        let healed = self.fighting(now).into_iter().flat_map(|fight| &fight.lost).map(Kept::of);
        let all = if self.vanished.is_empty() { healed.collect() } else { self.vanished.clone() };
        all.iter().filter(|edit| edit.can_be_reapplied()).map(Kept::change).collect()
    }

    pub fn is_overwritten(&self) -> bool {
        self.vanished.iter().any(Kept::is_overwritten)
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
            (Control::Fighting, Some(reverts)) => format!("{} x{}", Control::Fighting, reverts.times),
            (Control::Held, _) if self.unchecked => "HELD, UNCHECKED".into(),
            (control, _) => control.to_string(),
        }
    }

    pub fn control(&self, now: Timestamp) -> Control {
        match &self.hold {
            Some(_) if !self.breaches.is_empty() => Control::Broken,
            _ if self.is_overwritten() => Control::Lost,
            Some(hold) if hold.is_overdue(now) && hold.waiting != Some(Waiting::Start) => Control::Overdue,
            Some(_) if !self.awaited.is_empty() => Control::Uncertain,
            Some(hold) if hold.is_overdue(now) => Control::Overdue,
            Some(_) => Control::Held,
            None if self.bad_record.is_some() => Control::BadRecord,
            None if self.foreign().is_some() => Control::Foreign,
            None if self.fighting(now).is_some() => Control::Fighting,
            None => Control::Argo,
        }
    }

    pub fn ticket(&self) -> Option<&str> {
        self.hold.as_ref()?.ticket.as_deref()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.detail.as_ref().map(|detail| &*detail.footprint.namespace)
    }

    pub fn is_drifted(&self) -> bool {
        self.sync != SyncState::Synced
    }

    /// Sorts trouble first.
    pub fn rank(&self, now: Timestamp) -> (Control, u8) {
        let trouble = match (self.health, self.sync) {
            (State::Degraded | State::Missing, _) => 0,
            (_, SyncState::OutOfSync) => 1,
            (_, SyncState::Unknown) | (State::Unknown, _) => 2,
            (State::Progressing, _) => 3,
            _ => 4,
        };
        (self.control(now), trouble)
    }
}
