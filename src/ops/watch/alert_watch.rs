//! Rows with all that alerts need: the fleet's watch, each hold's own situation, and what self-heal reverts.

use std::collections::HashMap;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::FusedFuture;
use jiff::Timestamp;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::{AbortHandle, JoinSet};

use super::fleet::{self, Event};
use super::follow;
use super::warden_state::Recollection;
use crate::base::{Result, each, whole_second};
use crate::model::{ARGO_GROUP, App, AppId, Change, FIGHT, Reverts, Row, SyncState};
use crate::ops::evidence::{At, Selection, inspect, lost_edits, witness};
use crate::ops::query::situation::{self, Situation};
use crate::ops::session::Session;

/// A fleet that fights self-heal all at once must not add to the API server's trouble.
const LOOKS_AT_ONCE: usize = 4;

enum Finding {
    Fleet(Event<App>),
    Held(AppId, Option<Box<Situation>>),
    Reverted(AppId, Timestamp, Vec<Change>),
}

/// An Application that something is known of beyond its object.
#[derive(Default)]
struct Watched {
    row: Row,
    follower: Option<AbortHandle>,
    /// When the self-heal that was last looked into started, and whether one is being looked into now.
    healed: Option<Timestamp>,
    healing: bool,
}

struct Sentry<'a> {
    session: &'a Session,
    before: Recollection,
    watched: HashMap<AppId, Watched>,
    tasks: JoinSet<()>,
    findings: mpsc::UnboundedSender<Finding>,
    looks: Arc<Semaphore>,
}

/// Tells `report` of every change to `only` these Applications, or to all if there are none, until it is dropped.
pub async fn watch(
    session: &Session,
    only: &[AppId],
    before: impl Future<Output = Recollection>,
    mut report: impl FnMut(Event<Row>),
) {
    let (findings, mut inbox) = mpsc::unbounded_channel();
    let looks = Arc::new(Semaphore::new(LOOKS_AT_ONCE));
    let (watched, tasks) = Default::default();
    let mut sentry =
        Sentry { session, before: Recollection::default(), watched, tasks, findings: findings.clone(), looks };
    let fleet = fleet::watch(session, only, |event| drop(findings.send(Finding::Fleet(event))));
    let digest = async {
        let mut before = std::pin::pin!(before.fuse());
        while let Some(finding) = inbox.recv().await {
            // The outline is shown without waiting for it.
            if let (Finding::Fleet(Event::Put(_)), false) = (&finding, before.is_terminated()) {
                sentry.before = before.as_mut().await;
            }
            sentry.digest(finding).into_iter().for_each(&mut report);
            // A follower that has died must not pass for a quiet one.
            while let Some(ended) = sentry.tasks.try_join_next() {
                if let Some(panic) = ended.err().and_then(|error| error.try_into_panic().ok()) {
                    std::panic::resume_unwind(panic);
                }
            }
        }
    };
    tokio::join!(fleet, digest);
}

impl Sentry<'_> {
    fn digest(&mut self, finding: Finding) -> Option<Event<Row>> {
        let id = match finding {
            Finding::Fleet(Event::Outline(rows)) => {
                let missed: Vec<AppId> =
                    self.watched.keys().filter(|id| !rows.iter().any(|row| row.id == **id)).cloned().collect();
                missed.iter().for_each(|id| self.forget(id));
                return Some(Event::Outline(rows));
            }
            Finding::Fleet(Event::Gone(id)) => {
                self.forget(&id);
                return Some(Event::Gone(id));
            }
            Finding::Fleet(Event::Lost(error)) => return Some(Event::Lost(error)),
            Finding::Fleet(Event::Connected) => return Some(Event::Connected),
            Finding::Fleet(Event::Put(app)) => return Some(Event::Put(Box::new(self.put(&app)))),
            Finding::Held(id, situation) => {
                let row = &mut self.watched.get_mut(&id)?.row;
                let before = row.clone();
                match situation {
                    Some(situation) => situation.inform(row),
                    None => row.uncommitted = None,
                }
                (*row != before).then_some(id)?
            }
            Finding::Reverted(id, at, lost) => {
                let earlier = self.before.fight(&id);
                let row = &mut self.watched.get_mut(&id)?.row;
                let known = row.reverts.take().map(|known| *known).or(earlier);
                row.reverts = Some(Box::new(Reverts::after(known, at, lost)));
                id
            }
        };
        Some(Event::Put(Box::new(self.watched.get(&id)?.row.clone())))
    }

    fn forget(&mut self, id: &AppId) {
        self.watched.remove(id).and_then(|watched| watched.follower).iter().for_each(AbortHandle::abort);
    }

    fn put(&mut self, app: &App) -> Row {
        let id = app.id();
        let mut watched = self.watched.remove(&id).unwrap_or_default();
        let mut row = Row::of(app);
        let recalled = self.before.drifting.remove(&id.to_string());
        row.drifting_since = (row.sync == SyncState::OutOfSync)
            .then(|| watched.row.drifting_since.or(recalled).or(row.drifting_since).unwrap_or(self.session.now()));
        // A hold or a real sync ends the fight.
        if row.hold.is_none() && (app.is_busy() || app.last_self_heal().is_some()) {
            row.reverts = watched.row.reverts.take();
        }
        let hold_of = |row: &Row| row.hold.as_ref().map(|hold| hold.id.clone());
        if hold_of(&row) == hold_of(&watched.row) {
            row.inherit(&watched.row);
            row.vanished.clone_from(&watched.row.vanished);
        } else {
            watched.follower.take().iter().for_each(AbortHandle::abort);
            watched.follower = row.hold.is_some().then(|| self.follow(&id));
        }
        self.look_into_self_heal(app, &mut watched);
        let is_troubled = row.hold.is_some() || row.reverts.is_some() || row.drifting_since.is_some();
        if is_troubled || watched.healed.is_some() || watched.healing {
            self.watched.insert(id, Watched { row: row.clone(), ..watched });
        }
        row
    }

    fn follow(&mut self, id: &AppId) -> AbortHandle {
        let (session, id, findings) = (self.session.clone(), id.clone(), self.findings.clone());
        self.tasks.spawn(async move {
            let report = |situation: Result<Situation>| {
                drop(findings.send(Finding::Held(id.clone(), situation.ok().map(Box::new))))
            };
            follow::follow_quietly(&session, &id, report).await;
        })
    }

    /// Argo CD announces a self-heal some tenths of a second before it applies anything: time enough to read the edit.
    fn look_into_self_heal(&mut self, app: &App, watched: &mut Watched) {
        let announced = app.operation.as_ref().is_some_and(|operation| operation.is_self_heal());
        let past = app.recent_self_heal(self.session.now()).and_then(|heal| heal.started_at);
        let is_new = !watched.healing && (announced || past > watched.healed);
        (watched.healing, watched.healed) = (announced, watched.healed.max(past));
        if is_new {
            let (session, app, findings, looks) =
                (self.session.clone(), app.clone(), self.findings.clone(), self.looks.clone());
            let at = if announced { None } else { past }.unwrap_or(whole_second(session.now()));
            self.tasks.spawn(async move {
                if let Some(lost) = reverted(&session, &app, &looks).await {
                    findings.send(Finding::Reverted(app.id(), at, lost)).ok();
                }
            });
        }
    }
}

/// What the self-heal that is announced or last ran takes away. `None` if it is no hand edit.
async fn reverted(session: &Session, app: &App, looks: &Semaphore) -> Option<Vec<Change>> {
    let mut app = app.clone();
    if app.is_busy() {
        let turn = looks.acquire().await;
        let diff = inspect::of_app(session, app.clone(), At::Offline).await.diff;
        drop(turn);
        let lost: Vec<Change> = diff.hand_edits().filter(|edit| edit.lost_on_sync() && !edit.hidden).cloned().collect();
        if !lost.is_empty() || diff.changes.iter().any(|change| !change.is_hand_edit()) {
            return (!lost.is_empty()).then_some(lost);
        }
        // Too late. The Deployment controller needs a moment to act on the revert.
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        app = session.apps.get(&app.id()).await.ok()?.app;
    }
    // A parent heals its children whenever a controller rewrites them, which is nobody's fix.
    app.last_self_heal()?.operation.sync.resources.iter().find(|key| key.group != ARGO_GROUP)?;
    let _turn = looks.acquire().await;
    let lost = lost_edits::from_replica_sets(session, &app).await;
    // As after a sync, Argo CD may follow a discard with a self-heal that changes nothing.
    let healed = app.last_self_heal()?.started_at?;
    let discarded = witness::ledger(session, app.home(), &app.id()).await.discarded;
    let needless =
        app.heals_right_after_sync() || discarded.is_some_and(|at| healed.duration_since(at).as_secs().abs() < 15);
    (!lost.is_empty() || !needless).then_some(lost)
}

/// The same rows, read once.
pub async fn once(session: &Session, only: &[AppId], before: &Recollection) -> Result<Vec<Row>> {
    let mut rows = fleet::list(session, &Selection::default(), true).await?;
    rows.retain(|row| only.is_empty() || only.contains(&row.id));
    let looks = Semaphore::new(LOOKS_AT_ONCE);
    let complete = async |row: &mut Row| -> Result<()> {
        let name = row.id.to_string();
        row.drifting_since = (row.sync == SyncState::OutOfSync)
            .then(|| before.drifting.get(&name).copied().or(row.drifting_since).unwrap_or(session.now()));
        let healed =
            row.detail.as_ref().and_then(|detail| detail.healed).filter(|at| session.now().duration_since(*at) < FIGHT);
        if row.hold.is_none() && healed.is_none() || row.unreadable.is_some() {
            return Ok(());
        }
        let Some(app) = session.apps.find(&row.id).await? else { return Ok(()) };
        if row.hold.is_some() {
            situation::offline(session, &app).await.inform(row);
        } else if let (Some(at), Some(lost)) = (healed, reverted(session, &app, &looks).await) {
            row.reverts = Some(Box::new(Reverts::after(before.fight(&row.id), at, lost)));
        }
        Ok(())
    };
    each(rows.iter_mut().map(complete).collect()).await.into_iter().collect::<Result<()>>()?;
    Ok(rows)
}
