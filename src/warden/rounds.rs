//! What the leading warden does, round after round: follow the rows, start the chores, tell, deliver.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::chores::{Chores, Swept};
use super::memory::{Memory, Shelf};
use super::webhook::{Courier, Delivery};
use super::{Log, Settings, desktop, metrics};
use crate::model::alert;
use crate::model::error::Result;
use crate::model::journal::{Entry, Event};
use crate::model::object::AppId;
use crate::model::row::Row;
use crate::ops::apply::Outcome;
use crate::ops::session::Session;
use crate::ops::{journal, sentry};

/// How long an alert waits for the evidence or the release that would change what it says.
const GRACE: Duration = Duration::from_millis(1500);
/// A release writes the Application before its guards, and a hold is not broken by one that is in between.
const SETTLE: Duration = Duration::from_secs(1);
const LAST_DELIVERIES: Duration = Duration::from_secs(10);
const MOST_UNDELIVERED: usize = 300;

enum Done {
    Expiry(AppId, Result<Outcome>),
    Sweep(Result<Swept>),
    Delivery(Delivery),
    Recorded(Vec<String>),
}

pub struct Warden<'a> {
    session: &'a Session,
    settings: &'a Settings,
    shelf: Shelf<'a>,
    log: Log<'a>,
    metrics: &'a watch::Sender<String>,
    memory: Memory,
    saved: Memory,
    /// Only the rows that can raise an alert.
    rows: BTreeMap<AppId, Row>,
    /// Applications whose whole object has not come yet. `None` until even their names have.
    pending: Option<HashSet<AppId>>,
    connected: bool,
    noticed: HashMap<String, Instant>,
    chores: Chores,
    courier: Courier,
    jobs: JoinSet<Done>,
}

impl<'a> Warden<'a> {
    pub async fn new(
        session: &'a Session,
        settings: &'a Settings,
        home: &'a str,
        log: Log<'a>,
        metrics: &'a watch::Sender<String>,
    ) -> Self {
        let shelf = Shelf { session, home, apps: &settings.apps };
        let memory = shelf.load().await;
        let (rows, noticed, jobs) = Default::default();
        let chores = Chores::new(session, settings);
        let courier = Courier::new(session);
        let saved = memory.clone();
        Self {
            session,
            settings,
            shelf,
            log,
            metrics,
            memory,
            saved,
            rows,
            pending: None,
            connected: true,
            noticed,
            chores,
            courier,
            jobs,
        }
    }

    pub async fn once(mut self) -> Result<()> {
        self.pending = Some(HashSet::new());
        for row in sentry::once(self.session, &self.settings.apps, &self.memory.recollection).await? {
            self.put(row);
        }
        self.start_work();
        self.finish_jobs(None).await;
        self.round().await;
        self.finish_jobs(Some(LAST_DELIVERIES)).await;
        Ok(())
    }

    /// A local warden's ends with its holds. The fleet's never does.
    pub async fn watch(mut self) {
        let (sender, mut events) = mpsc::unbounded_channel();
        let (session, settings, before) = (self.session, self.settings, self.memory.recollection.clone());
        let sentry = sentry::watch(session, &settings.apps, async { before }, move |event| drop(sender.send(event)));
        let rounds = async {
            let mut ticks = tokio::time::interval(Duration::from_millis(250));
            ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            while !self.is_over() {
                tokio::select! {
                    Some(event) = events.recv() => self.take(event),
                    Some(Ok(done)) = self.jobs.join_next() => self.done(done).await,
                    _ = ticks.tick() => self.round().await,
                }
            }
            self.round().await;
            self.finish_jobs(Some(LAST_DELIVERIES)).await;
        };
        tokio::select! { () = sentry => {}, () = rounds => {} }
    }

    fn is_loaded(&self) -> bool {
        self.pending.as_ref().is_some_and(HashSet::is_empty)
    }

    fn is_over(&self) -> bool {
        let busy = self.chores.is_busy();
        !self.settings.apps.is_empty() && self.is_loaded() && !busy && self.rows.values().all(|row| row.hold.is_none())
    }

    async fn finish_jobs(&mut self, limit: Option<Duration>) {
        let deadline = Instant::now() + limit.unwrap_or(Duration::from_secs(300));
        while let Ok(Some(done)) = tokio::time::timeout_at(deadline, self.jobs.join_next()).await {
            if let Ok(done) = done {
                self.done(done).await;
            }
        }
    }

    fn take(&mut self, event: sentry::Event) {
        match event {
            sentry::Event::Outline(rows) => {
                let all: HashSet<AppId> = rows.into_iter().map(|row| row.id).collect();
                self.rows
                    .keys()
                    .filter(|id| !all.contains(id))
                    .cloned()
                    .collect::<Vec<_>>()
                    .iter()
                    .for_each(|id| self.gone(id));
                self.pending = Some(all);
            }
            sentry::Event::Put(row) => self.put(*row),
            sentry::Event::Gone(id) => self.gone(&id),
            sentry::Event::Lost(error) if std::mem::take(&mut self.connected) => (self.log)(&error.summary()),
            sentry::Event::Lost(_) => {}
            sentry::Event::Connected => self.connected = true,
        }
    }

    fn put(&mut self, row: Row) {
        self.pending.as_mut().map(|pending| pending.remove(&row.id));
        match row.can_alert() {
            true => self.rows.insert(row.id.clone(), row),
            false => self.rows.remove(&row.id),
        };
    }

    fn gone(&mut self, id: &AppId) {
        self.pending.as_mut().map(|pending| pending.remove(id));
        if let Some(hold) = self.rows.remove(id).and_then(|row| row.hold) {
            self.chores.note_deleted(&hold.id);
            let summary = format!(
                "{} was DELETED while it was held by {}: {}",
                id.typed(self.shelf.home),
                hold.owner,
                hold.reason
            );
            self.tell(
                vec![(
                    Entry {
                        id: format!("deleted-{}", hold.id),
                        ..Entry::new(Event::Swept, id, self.session.now(), summary, Some(&hold))
                    },
                    hold.uid,
                )],
                true,
            );
        }
    }

    async fn round(&mut self) {
        if !self.settings.once {
            self.start_work();
        }
        let (now, home) = (self.session.now(), self.shelf.home);
        let alerts: Vec<(Entry, &Row)> = (self.rows.values())
            .flat_map(|row| {
                alert::standing(row, &row.id.typed(home), now, &self.session.config)
                    .into_iter()
                    .map(move |alert| (alert, row))
            })
            .collect();
        let standing: HashSet<&String> = alerts.iter().map(|(alert, _)| &alert.id).collect();
        self.metrics.send_replace(metrics::page(
            &self.rows,
            &alerts,
            self.connected && self.is_loaded(),
            self.chores.orphans,
            self.courier.backlog(&self.memory.outbox),
        ));
        self.noticed.retain(|id, _| standing.contains(id));
        if self.is_loaded() {
            // Whether a hold is broken, or what self-heal took, is known only a little later than the row.
            let awaited = |id: &String| self.rows.values().any(|row| alert::is_awaited(row, id, now));
            self.memory.told.retain(|id| standing.contains(id) || awaited(id));
            self.memory.recollection = sentry::Recollection::of(self.rows.values(), &self.memory.recollection, now);
        }
        let mut fresh = Vec::new();
        for (alert, row) in alerts.iter().filter(|(alert, _)| !self.memory.told.contains(&alert.id)) {
            let waited = self.noticed.entry(alert.id.clone()).or_insert_with(Instant::now).elapsed();
            let releasing = self.chores.is_releasing(&row.id);
            let unready = row.hold.is_some() && (releasing || row.uncommitted.is_none()) && waited < GRACE;
            if self.settings.once || self.connected && !unready && (alert.event != Event::Broken || waited >= SETTLE) {
                fresh.push((Entry { by: "warden".into(), ..alert.clone() }, row.uid.clone()));
            }
        }
        if !fresh.is_empty() {
            // Another warden, here or in the cluster, may have said it already.
            let said = tokio::time::timeout(GRACE, journal::read(self.session, home))
                .await
                .map(|journal| journal.entries)
                .unwrap_or_default();
            let (repeats, new): (Vec<_>, Vec<_>) = fresh
                .into_iter()
                .partition(|(alert, _)| alert.hold.is_some() && said.iter().any(|entry| entry.id == alert.id));
            self.memory.told.extend(repeats.iter().chain(&new).map(|(alert, _)| alert.id.clone()));
            self.tell(new, true);
        }
        self.save_and_deliver().await;
    }

    fn start_work(&mut self) {
        for release in self.chores.due_releases(&self.rows) {
            self.jobs.spawn(async move {
                let (id, released) = release.await;
                Done::Expiry(id, released)
            });
        }
        if let Some(sweep) = self.chores.due_sweep() {
            self.jobs.spawn(async move { Done::Sweep(sweep.await) });
        }
    }

    async fn done(&mut self, done: Done) {
        match done {
            Done::Expiry(id, released) => {
                self.chores.release_ended(&id);
                match released {
                    Ok(outcome) => {
                        self.rows.remove(&id);
                        self.tell(outcome.noted, false);
                    }
                    Err(error) => (self.log)(&format!("{id} stays held: {}", error.summary())),
                }
            }
            Done::Sweep(swept) => {
                let swept = swept.map_err(|error| (self.log)(&error.summary())).unwrap_or_default();
                self.chores.sweep_ended(&swept);
                swept.outcome.results.iter().for_each(|result| (self.log)(result));
            }
            Done::Delivery(delivery) => {
                self.courier.settle(delivery, &mut self.memory.outbox).iter().for_each(|trouble| (self.log)(trouble))
            }
            Done::Recorded(troubles) => troubles.iter().for_each(|trouble| (self.log)(trouble)),
        }
        self.save_and_deliver().await;
    }

    /// Nothing here waits: the journal, the desktop and the webhooks each take their own time.
    fn tell(&mut self, noted: Vec<journal::Noted>, record: bool) {
        for (entry, _) in &noted {
            entry.lines().iter().for_each(|line| (self.log)(line));
            self.memory
                .outbox
                .extend(self.courier.hooks().map(|hook| (hook, Entry { edits: Vec::new(), ..entry.clone() })));
        }
        self.memory.outbox.drain(..self.memory.outbox.len().saturating_sub(MOST_UNDELIVERED));
        let (session, home) = (self.session.clone(), self.shelf.home.to_owned());
        self.jobs.spawn(async move {
            let recorded = async { journal::record(&session, &home, if record { &noted } else { &[] }).await };
            let (troubles, ()) = tokio::join!(recorded, desktop::show(&session, &noted));
            Done::Recorded(troubles.into_iter().map(|trouble| trouble.cause).collect())
        });
    }

    async fn save_and_deliver(&mut self) {
        if self.memory != self.saved {
            self.shelf.save(&self.memory).await.err().iter().for_each(|error| (self.log)(&error.summary()));
            self.saved.clone_from(&self.memory);
        }
        for delivery in self.courier.due(&self.memory.outbox) {
            self.jobs.spawn(async move { Done::Delivery(delivery.await) });
        }
    }
}
