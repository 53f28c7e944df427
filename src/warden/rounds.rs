//! What the leading warden does, round after round: follow the rows, start the chores, and raise what is due.

use std::any::Any;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::aftermath::{self, Aftermath};
use super::chores::{Chores, Swept};
use super::herald::Herald;
use super::memory::Shelf;
use super::settings::Log;
use super::{Settings, metrics};
use crate::base::Result;
use crate::model::status::Entry;
use crate::model::{AppId, CutOff, Event, Hold, Row, alert};
use crate::ops::state::journal_store;
use crate::ops::watch::{alert_watch, fleet};
use crate::ops::{Outcome, Recollection, Session};

/// How long an alert waits for the evidence or the release that would change what it says.
const GRACE: Duration = Duration::from_millis(1500);
/// A release writes the Application before its guards, and a hold is not broken by one that is in between.
const SETTLE: Duration = Duration::from_secs(1);
const RESTART: Duration = Duration::from_secs(5);

enum Done {
    Chore(AppId, Result<Outcome>),
    Sweep(Result<Swept>),
    Mending(Result<()>),
    Aftermath(Result<Aftermath>),
}

/// What the rest of the process tells the warden.
#[derive(Clone, Copy)]
pub struct Standing {
    /// A leader that cannot renew its Lease goes on reminding, and writes nothing.
    pub may_write: bool,
    /// The `hold` that started it is still at work.
    pub awaits_holds: bool,
}

/// What stays the same from one term as leader to the next.
#[derive(Clone, Copy)]
pub struct Post<'a> {
    pub session: &'a Session,
    pub settings: &'a Settings,
    pub home: &'a str,
    pub log: Log<'a>,
    pub metrics: &'a watch::Sender<String>,
}

pub struct Warden<'a> {
    post: Post<'a>,
    standing: watch::Receiver<Standing>,
    pub herald: Herald<'a>,
    /// Only the rows that can raise an alert.
    rows: BTreeMap<AppId, Row>,
    /// Applications whose whole object has not come yet. `None` until even their names have.
    pending: Option<HashSet<AppId>>,
    cut_off: Option<CutOff>,
    noticed: HashMap<String, Instant>,
    chores: Chores,
    jobs: JoinSet<Done>,
    /// When a local warden last had something to stay for.
    needed: Instant,
}

impl<'a> Warden<'a> {
    pub async fn new(post: Post<'a>, standing: watch::Receiver<Standing>) -> Self {
        let Post { session, settings, home, log, .. } = post;
        let herald = Herald::new(Shelf { session, home, apps: &settings.apps }, log).await;
        let row = |(id, hold): &(AppId, Hold)| {
            let row = Row { id: id.clone(), uid: hold.uid.clone(), hold: Some(hold.clone().into()), ..Row::default() };
            (id.clone(), row)
        };
        let (rows, chores) = (settings.briefed.iter().map(row).collect(), Chores::new(session, settings));
        let (pending, cut_off, noticed, jobs) = Default::default();
        Self { post, standing, herald, rows, pending, cut_off, noticed, chores, jobs, needed: Instant::now() }
    }

    pub async fn once(&mut self) -> Result<()> {
        self.pending = Some(HashSet::new());
        let Post { session, settings, .. } = self.post;
        for row in alert_watch::once(session, &settings.apps, &self.herald.memory.recollection).await? {
            self.put(row);
        }
        self.start_work();
        while let Some(done) = self.jobs.join_next().await {
            self.done(unless_panicked(done));
        }
        self.round().await;
        Ok(())
    }

    /// A local warden's ends with its holds. The fleet's never does. A panic is told to a person, and ends neither.
    pub async fn watch(&mut self) {
        while let Err(panic) = AssertUnwindSafe(self.keep_watch()).catch_unwind().await {
            self.herald.confess("The warden has crashed, and is starting over", panic_message(&*panic));
            (self.jobs, self.chores) = (JoinSet::new(), Chores::new(self.post.session, self.post.settings));
            tokio::join!(self.herald.flush(RESTART), tokio::time::sleep(RESTART));
        }
    }

    async fn keep_watch(&mut self) {
        let (sender, mut events) = mpsc::unbounded_channel();
        let (Post { session, settings, .. }, before) = (self.post, self.herald.memory.recollection.clone());
        let sentry =
            alert_watch::watch(session, &settings.apps, async { before }, move |event| drop(sender.send(event)));
        let rounds = async {
            let mut ticks = tokio::time::interval(Duration::from_millis(250));
            ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            while !self.is_over() {
                tokio::select! {
                    Some(event) = events.recv() => self.take(event),
                    Some(done) = self.jobs.join_next() => self.done(unless_panicked(done)),
                    Some(sent) = self.herald.sending.join_next() => {
                        self.herald.settle(unless_panicked(sent));
                        self.herald.save_and_deliver().await;
                    }
                    _ = ticks.tick() => self.round().await,
                }
            }
        };
        tokio::select! { () = sentry => {}, () = rounds => {} }
    }

    fn is_loaded(&self) -> bool {
        self.pending.as_ref().is_some_and(HashSet::is_empty)
    }

    fn is_over(&mut self) -> bool {
        let busy = self.chores.is_busy() || !self.jobs.is_empty() || self.standing.borrow().awaits_holds;
        let has_holds = self.rows.values().any(|row| row.hold.is_some());
        if self.post.settings.apps.is_empty() || !self.is_loaded() || busy || has_holds {
            self.needed = Instant::now();
        }
        // The last write of a `hold` that was killed may still be on its way.
        self.needed.elapsed() > SETTLE
    }

    fn take(&mut self, event: fleet::Event<Row>) {
        match event {
            fleet::Event::Outline(rows) => {
                let all: HashSet<AppId> = rows.into_iter().map(|row| row.id).collect();
                let missed: Vec<AppId> = self.rows.keys().filter(|id| !all.contains(id)).cloned().collect();
                missed.iter().for_each(|id| self.gone(id));
                self.pending = Some(all);
            }
            fleet::Event::Put(row) => self.put(*row),
            fleet::Event::Gone(id) => self.gone(&id),
            fleet::Event::Lost(error) if self.cut_off.is_none() => {
                (self.post.log)(&error.summary());
                self.cut_off = Some(CutOff { since: self.post.session.now(), why: error.cause });
            }
            fleet::Event::Lost(_) => {}
            fleet::Event::Connected => self.cut_off = None,
        }
    }

    fn put(&mut self, row: Row) {
        self.pending.as_mut().map(|pending| pending.remove(&row.id));
        let (id, now_held) = (row.id.clone(), row.hold.as_ref().map(|hold| hold.id.clone()));
        let before = if row.can_alert() { self.rows.insert(id.clone(), row) } else { self.rows.remove(&id) };
        let Some(Row { hold: Some(hold), detail, .. }) = before else { return };
        match (now_held == Some(hold.id.clone()), detail) {
            (true, _) => {}
            (false, Some(_)) => self.look_into(id, *hold),
            // It was only announced. If it never comes, its guards may have.
            (false, None) => self.chores.note_announced(&hold),
        }
    }

    fn look_into(&mut self, id: AppId, gone: Hold) {
        if !self.chores.is_at_work_on(&id) || gone.waiting.is_some() {
            let (session, home, may_write) = (self.post.session.clone(), self.post.home.to_owned(), self.may_write());
            self.jobs.spawn(async move {
                Done::Aftermath(aftermath::look_into(&session, &home, &id, gone, may_write).await)
            });
        }
    }

    fn gone(&mut self, id: &AppId) {
        self.pending.as_mut().map(|pending| pending.remove(id));
        let Some(Row { hold: Some(hold), uncommitted, .. }) = self.rows.remove(id) else { return };
        self.chores.note_deleted(&hold.id);
        let summary =
            format!("{} was DELETED while it was held by {}: {}", id.typed(self.post.home), hold.owner, hold.reason);
        let edits = uncommitted.into_iter().flatten().map(|edit| format!("uncommitted: {}", edit.summary()));
        let entry = Entry::new(Event::Swept, id, self.post.session.now(), summary, Some(&hold)).details(edits);
        self.herald.tell(vec![(Entry { id: format!("deleted-{}", hold.id), ..entry }, hold.uid.clone())], true);
        self.look_into(id.clone(), *hold);
    }

    fn may_write(&self) -> bool {
        self.standing.borrow().may_write && !self.post.settings.notify_only && self.cut_off.is_none()
    }

    async fn round(&mut self) {
        if !self.post.settings.once {
            self.start_work();
        }
        let (now, home, config) = (self.post.session.now(), self.post.home, &self.post.session.config);
        let of_row = |row: &Row| alert::standing(row, &row.id.typed(home), now, config);
        let mut alerts: Vec<(Entry, &Row)> =
            self.rows.values().flat_map(|row| of_row(row).into_iter().map(move |alert| (alert, row))).collect();
        if let Some(cut_off) = &self.cut_off {
            alerts.iter_mut().for_each(|(alert, _)| alert.details.push(cut_off.caveat()));
            alerts.extend(cut_off.alert(self.rows.values(), home, now));
        }
        let standing: HashSet<&String> = alerts.iter().map(|(alert, _)| &alert.id).collect();
        let connected = self.cut_off.is_none() && self.is_loaded();
        let page = metrics::page(&self.rows, &alerts, connected, self.chores.orphans, self.herald.backlog());
        self.post.metrics.send_replace(page);
        self.noticed.retain(|id, _| standing.contains(id));
        let memory = &mut self.herald.memory;
        if connected {
            // Whether a hold is broken, or what self-heal took, is known only a little later than the row.
            let awaited = |id: &String| self.rows.values().any(|row| alert::is_awaited(row, id, now));
            memory.told.retain(|id| standing.contains(id) || awaited(id));
            memory.recollection = Recollection::of(self.rows.values(), &memory.recollection, now);
        }
        let mut fresh = Vec::new();
        for (alert, row) in alerts.iter().filter(|(alert, _)| !memory.told.contains(&alert.id)) {
            let waited = self.noticed.entry(alert.id.clone()).or_insert_with(Instant::now).elapsed();
            let unready = row.hold.is_some() && (self.chores.is_at_work_on(&row.id) || row.uncommitted.is_none());
            let patience = match alert.event {
                _ if self.post.settings.once => Duration::ZERO,
                // The time of a hold that is still starting has not begun.
                Event::Expiring | Event::Overdue if !row.awaited.is_empty() || self.standing.borrow().awaits_holds => {
                    config.wait.unsigned_abs()
                }
                _ if unready || !connected => GRACE,
                Event::Broken | Event::Lost => SETTLE,
                _ => Duration::ZERO,
            };
            if waited >= patience {
                fresh.push((Entry { by: "warden".into(), ..alert.clone() }, row.uid.clone()));
            }
        }
        if !fresh.is_empty() {
            // Another warden, here or in the cluster, may have said it already.
            let said = tokio::time::timeout(GRACE, journal_store::read(self.post.session, home)).await;
            let said = said.map(|journal| journal.entries).unwrap_or_default();
            memory.told.extend(fresh.iter().map(|(alert, _)| alert.id.clone()));
            fresh.retain(|(alert, _)| alert.hold.is_none() || said.iter().all(|entry| entry.id != alert.id));
            self.herald.tell(fresh, true);
        }
        self.herald.save_and_deliver().await;
    }

    fn start_work(&mut self) {
        if self.may_write() && !self.standing.borrow().awaits_holds {
            for chore in self.chores.due(&self.rows) {
                self.jobs.spawn(chore.map(|(id, done)| Done::Chore(id, done)));
            }
            if let Some(mending) = self.chores.due_mending(&self.rows) {
                self.jobs.spawn(mending.map(Done::Mending));
            }
        }
        if self.standing.borrow().may_write && !self.standing.borrow().awaits_holds {
            self.chores.due_sweep().into_iter().for_each(|sweep| drop(self.jobs.spawn(sweep.map(Done::Sweep))));
        }
    }

    fn done(&mut self, done: Done) {
        match done {
            Done::Chore(id, done) => {
                self.chores.ended(&id);
                match done {
                    Ok(outcome) => {
                        if outcome.noted.iter().any(|(entry, _)| entry.event == Event::Released) {
                            self.rows.remove(&id);
                        }
                        self.herald.tell(outcome.noted, false);
                    }
                    Err(error) => (self.post.log)(&format!("{id} stays paused: {}", error.summary())),
                }
            }
            Done::Sweep(swept) => {
                let swept = swept.map_err(|error| (self.post.log)(&error.summary())).unwrap_or_default();
                self.chores.sweep_ended(&swept);
                swept.outcome.results.iter().for_each(|result| (self.post.log)(result));
            }
            Done::Mending(mended) => mended.err().iter().for_each(|error| (self.post.log)(&error.summary())),
            Done::Aftermath(found) => {
                let found = found.map_err(|error| (self.post.log)(&error.summary())).unwrap_or_default();
                if found.guards_left {
                    found.released.iter().for_each(|hold| self.chores.note_deleted(hold));
                    self.chores.sweep_soon();
                }
                self.herald.tell(found.alerts, true);
                self.herald.tell(found.done, false);
            }
        }
    }
}

/// A job's panic becomes the warden's own, which is told.
fn unless_panicked<T>(ended: Result<T, tokio::task::JoinError>) -> T {
    ended.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
}

fn panic_message(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("a panic").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_panic_is_told_and_the_warden_starts_over() {
        let scenario = crate::drill::scenario::Scenario::load("self-heal").unwrap();
        let stage = crate::drill::stage::Stage::in_sandbox(&scenario).unwrap();
        let settings = Settings { apps: vec![AppId::new("argocd", "absent")], ..Settings::default() };
        let (metrics, standing) =
            (watch::channel(String::new()).0, watch::channel(Standing { may_write: true, awaits_holds: false }).1);
        let post =
            Post { session: &stage.session, settings: &settings, home: "argocd", log: &|_| (), metrics: &metrics };
        let mut warden = Warden::new(post, standing).await;
        warden.jobs.spawn(async { panic!("a job's fault") });
        warden.watch().await;
        let told = journal_store::read(&stage.session, "argocd").await.entries;
        assert_eq!((told[0].event, &told[0].details[..]), (Event::WardenFault, &["a job's fault".to_owned()][..]));
    }
}
