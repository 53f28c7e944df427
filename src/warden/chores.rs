//! The warden's writes, and when each is due: settling holds, releasing those that expired clean, and sweeping guards.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use super::Settings;
use crate::base::Result;
use crate::model::{AppId, Hold, Node, NodeKind, OnExpiry, Row};
use crate::ops::apply::executor;
use crate::ops::evidence::orphans;
use crate::ops::plan::{hold, release, terminate};
use crate::ops::watch::siblings;
use crate::ops::{Outcome, Session};

const FIRST_TRY: SignedDuration = SignedDuration::from_secs(3);
const RETRY: Duration = Duration::from_secs(30);
const RETRY_CHANGED: Duration = Duration::from_secs(1);
const MEND: SignedDuration = SignedDuration::from_secs(5);
const SWEEP: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Copy)]
enum Chore {
    TurnAway,
    Settle,
    Expire,
}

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
    mended: Timestamp,
    pub orphans: usize,
}

impl Chores {
    pub fn new(session: &Session, settings: &Settings) -> Self {
        let next_sweep = settings.apps.is_empty().then_some(Timestamp::MIN);
        let (attempts, deleted, mended, orphans) = Default::default();
        Self { session: session.clone(), settings: settings.clone(), attempts, next_sweep, deleted, mended, orphans }
    }

    pub fn is_busy(&self) -> bool {
        self.next_sweep.is_some() || !self.deleted.is_empty() || self.attempts.values().any(|attempt| attempt.running)
    }

    pub fn is_at_work_on(&self, id: &AppId) -> bool {
        self.attempts.get(id).is_some_and(|attempt| attempt.running)
    }

    pub fn note_deleted(&mut self, hold: &str) {
        self.deleted.insert(hold.to_owned());
        self.next_sweep = Some(Timestamp::MIN);
    }

    /// A `hold` may have been killed between its guards and its pause.
    pub fn note_announced(&mut self, hold: &Hold) {
        if !hold.owners.is_empty() {
            self.sweep_soon();
        }
    }

    pub fn sweep_soon(&mut self) {
        self.next_sweep = Some(Timestamp::MIN);
    }

    /// Each counts as running until [`Self::ended`].
    pub fn due(&mut self, rows: &BTreeMap<AppId, Row>) -> Vec<impl Future<Output = (AppId, Result<Outcome>)> + use<>> {
        let (now, mut chores) = (self.session.now(), Vec::new());
        self.attempts.retain(|id, attempt| attempt.running || rows.contains_key(id));
        for (row, hold) in rows.values().filter_map(|row| Some((row, row.hold.as_deref()?))) {
            // The `hold` that is waiting gets the first try, and one that nobody came back to just expires.
            let settles = hold.waiting.is_some()
                && (self.settings.once || now.duration_since(hold.since) > FIRST_TRY)
                && -hold.left(now) < self.session.config.wait;
            let expires = hold.is_overdue(now)
                && hold.on_expiry == OnExpiry::Safe
                && row.uncommitted.as_ref().is_none_or(Vec::is_empty)
                && (hold.waiting.is_none() || -hold.left(now) >= self.session.config.wait);
            let chore = match () {
                () if row.detail.is_none() => continue,
                () if row.parked => Chore::TurnAway,
                () if settles => Chore::Settle,
                () if expires => Chore::Expire,
                () => continue,
            };
            let pause = |last: &Attempt| if progress(&last.on) == progress(row) { RETRY } else { RETRY_CHANGED };
            let again = |last: &Attempt| !last.running && last.at.elapsed() > pause(last);
            if self.attempts.get(&row.id).is_none_or(again) {
                self.attempts.insert(row.id.clone(), Attempt { at: Instant::now(), running: true, on: row.clone() });
                let (session, id) = (self.session.clone(), row.id.clone());
                chores.push(async move { (id.clone(), carry_out(&session, &id, chore).await) });
            }
        }
        chores
    }

    pub fn ended(&mut self, id: &AppId) {
        if let Some(attempt) = self.attempts.get_mut(id) {
            (attempt.running, attempt.at) = (false, Instant::now());
        }
    }

    pub fn due_mending(&mut self, rows: &BTreeMap<AppId, Row>) -> Option<impl Future<Output = Result<()>> + use<>> {
        let (session, now) = (self.session.clone(), self.session.now());
        let owners = rows.values().flat_map(|row| &row.hold).flat_map(|hold| &hold.owners);
        let parents: BTreeSet<Node> = owners.filter(|owner| owner.kind == NodeKind::Application).cloned().collect();
        if parents.is_empty() || now.duration_since(self.mended) < MEND {
            return None;
        }
        let after = std::mem::replace(&mut self.mended, now);
        Some(async move {
            for parent in parents {
                siblings::mend(&session, &parent, after).await?;
            }
            Ok(())
        })
    }

    pub fn due_sweep(&mut self) -> Option<impl Future<Output = Result<Swept>> + use<>> {
        let now = self.session.now();
        self.next_sweep.take_if(|due| *due <= now)?;
        let (session, settings, deleted) = (self.session.clone(), self.settings.clone(), self.deleted.clone());
        Some(async move { sweep(&session, &settings, &deleted).await })
    }

    pub fn sweep_ended(&mut self, swept: &Swept) {
        let usual = self.session.now() + SWEEP;
        let next =
            self.settings.apps.is_empty().then(|| swept.next.map_or(usual, |next| next.min(usual))).or(swept.next);
        // A deletion during the sweep has asked for another.
        self.next_sweep = self.next_sweep.or(next);
        self.deleted.retain(|_| self.next_sweep == Some(Timestamp::MIN));
        self.orphans = swept.left;
    }
}

/// The parts of a row that a chore depends on.
fn progress(row: &Row) -> impl PartialEq + '_ {
    (&row.sync, &row.uncommitted, &row.unsettled, &row.awaited, &row.hold, row.parked)
}

async fn carry_out(session: &Session, id: &AppId, chore: Chore) -> Result<Outcome> {
    let app = session.apps.get(id).await?;
    let plan = match chore {
        Chore::TurnAway => terminate::plan_turning_away(session.context(), &app),
        Chore::Settle => hold::plan_settling(session, &[app]).await?,
        Chore::Expire => release::plan_expiry(session, &app).await?,
    };
    executor::apply(session, &plan).await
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
        executor::apply(session, &release::plan_sweep(session.context(), &due)).await?
    };
    let next = left.iter().map(|orphan| orphan.entry.expires).filter(|at| *at > session.now()).min();
    Ok(Swept { left: left.len(), next, outcome })
}
