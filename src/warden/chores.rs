//! The warden's writes, and when each is due: releasing holds that expired clean, and sweeping orphaned guards.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use super::Settings;
use crate::model::error::Result;
use crate::model::hold::OnExpiry;
use crate::model::object::AppId;
use crate::model::row::Row;
use crate::ops::apply::{self, Outcome};
use crate::ops::session::Session;
use crate::ops::{orphans, release};

const RETRY_RELEASE: Duration = Duration::from_secs(30);
const RETRY_CHANGED: Duration = Duration::from_secs(1);
const SWEEP: SignedDuration = SignedDuration::from_mins(10);

struct Attempt {
    at: Instant,
    running: bool,
    /// The row as it was then. A change to it is worth another try.
    on: Row,
}

#[derive(Default)]
pub struct Swept {
    /// How many orphans are left, and when the next of them is due.
    left: usize,
    next: Option<Timestamp>,
    pub outcome: Outcome,
}

pub struct Chores {
    session: Session,
    settings: Settings,
    attempts: HashMap<AppId, Attempt>,
    next_sweep: Option<Timestamp>,
    /// Holds whose Application was deleted: their guards go at once.
    deleted: BTreeSet<String>,
    pub orphans: usize,
}

impl Chores {
    pub fn new(session: &Session, settings: &Settings) -> Self {
        let next_sweep = settings.apps.is_empty().then_some(Timestamp::MIN);
        let (attempts, deleted, orphans) = Default::default();
        Self { session: session.clone(), settings: settings.clone(), attempts, next_sweep, deleted, orphans }
    }

    pub fn is_busy(&self) -> bool {
        self.next_sweep.is_some() || !self.deleted.is_empty() || self.attempts.values().any(|attempt| attempt.running)
    }

    pub fn is_releasing(&self, id: &AppId) -> bool {
        self.attempts.get(id).is_some_and(|attempt| attempt.running)
    }

    pub fn note_deleted(&mut self, hold: &str) {
        self.deleted.insert(hold.to_owned());
        self.next_sweep = Some(Timestamp::MIN);
    }

    /// Each counts as running until [`Self::release_ended`].
    pub fn due_releases(
        &mut self,
        rows: &BTreeMap<AppId, Row>,
    ) -> Vec<impl Future<Output = (AppId, Result<Outcome>)> + use<>> {
        let (now, mut releases) = (self.session.now(), Vec::new());
        self.attempts.retain(|id, attempt| attempt.running || rows.contains_key(id));
        for row in rows.values().filter(|_| !self.settings.notify_only) {
            let due = row.hold.as_ref().is_some_and(|hold| hold.is_overdue(now) && hold.on_expiry == OnExpiry::Safe);
            let changed = |last: &Attempt| {
                (&last.on.sync, &last.on.uncommitted, &last.on.unsettled)
                    != (&row.sync, &row.uncommitted, &row.unsettled)
            };
            let again = |last: &Attempt| {
                !last.running && last.at.elapsed() > if changed(last) { RETRY_CHANGED } else { RETRY_RELEASE }
            };
            if due && row.uncommitted.as_ref().is_none_or(Vec::is_empty) && self.attempts.get(&row.id).is_none_or(again)
            {
                self.attempts.insert(row.id.clone(), Attempt { at: Instant::now(), running: true, on: row.clone() });
                let (session, id) = (self.session.clone(), row.id.clone());
                releases.push(async move {
                    let released = release_expired(&session, &id).await;
                    (id, released)
                });
            }
        }
        releases
    }

    pub fn release_ended(&mut self, id: &AppId) {
        if let Some(attempt) = self.attempts.get_mut(id) {
            (attempt.running, attempt.at) = (false, Instant::now());
        }
    }

    pub fn due_sweep(&mut self) -> Option<impl Future<Output = Result<Swept>> + use<>> {
        let now = self.session.now();
        self.next_sweep.take_if(|due| *due <= now)?;
        let (session, settings, deleted) = (self.session.clone(), self.settings.clone(), self.deleted.clone());
        Some(async move { sweep(&session, &settings, &deleted).await })
    }

    pub fn sweep_ended(&mut self, swept: &Swept) {
        let usual = self.session.now() + SWEEP;
        let next = self.settings.apps.is_empty().then(|| swept.next.map_or(usual, |next| next.min(usual)));
        // A deletion during the sweep has asked for another.
        self.next_sweep = self.next_sweep.or(next);
        self.deleted.retain(|_| self.next_sweep == Some(Timestamp::MIN));
        self.orphans = swept.left;
    }
}

async fn release_expired(session: &Session, id: &AppId) -> Result<Outcome> {
    apply::apply(session, &release::plan_expiry(session, id).await?, &|_| {}).await
}

/// A guard with no hold may belong to a `hold` that is still at work, so it stays until its own expiry.
async fn sweep(session: &Session, settings: &Settings, deleted: &BTreeSet<String>) -> Result<Swept> {
    let mut found = orphans::find(session).await?.orphans;
    found.retain(|orphan| settings.apps.is_empty() || settings.apps.contains(&orphan.entry.app));
    let is_due = |orphan: &orphans::Orphan| {
        !settings.notify_only && (orphan.entry.expires <= session.now() || deleted.contains(&orphan.entry.id))
    };
    let (due, left): (Vec<_>, Vec<_>) = found.into_iter().partition(is_due);
    let outcome = if due.is_empty() {
        Outcome::default()
    } else {
        apply::apply(session, &orphans::plan(session, &due), &|_| {}).await?
    };
    let next = left.iter().map(|orphan| orphan.entry.expires).filter(|at| *at > session.now()).min();
    Ok(Swept { left: left.len(), next, outcome })
}
