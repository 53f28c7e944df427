//! Watching the result of a hold: noting each hand edit that is seen under it, and each that then goes.

use std::collections::BTreeMap;

use super::inspect::Inspection;
use super::lost_edits;
use crate::base::new_id;
use crate::model::status::Entry;
use crate::model::{App, AppId, Event, Fate, Kept, Ledger, pause};
use crate::ops::session::Session;
use crate::ops::state::journal_store;

pub async fn ledger(session: &Session, home: &str, app: &AppId) -> Ledger {
    let entries = journal_store::read_all(session, home, &format!("\"name\":\"{}\"", app.name)).await.entries;
    Ledger::of(entries.iter().filter(|entry| entry.app == *app), session.now())
}

/// The Applications with hand edits that nothing has settled.
pub fn open_ledgers(session: &Session, entries: &[Entry]) -> BTreeMap<AppId, Ledger> {
    let mut by_app: BTreeMap<&AppId, Vec<&Entry>> = BTreeMap::new();
    entries.iter().for_each(|entry| by_app.entry(&entry.app).or_default().push(entry));
    let ledgers = by_app.into_iter().map(|(app, own)| (app.clone(), Ledger::of(own.into_iter(), session.now())));
    ledgers.filter(|(_, ledger)| !ledger.edits().is_empty()).collect()
}

/// Where what is seen goes. A command that only reads keeps it on this machine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    ThisMachine,
    Team,
}

pub struct Witness {
    ledger: Ledger,
    /// Whether the ledger was read just now.
    fresh: bool,
    audience: Audience,
}

impl Witness {
    pub async fn of(session: &Session, app: &App, audience: Audience) -> Self {
        Self { ledger: ledger(session, app.home(), &app.id()).await, fresh: true, audience }
    }

    /// For one of many Applications, from a journal that was read just now.
    pub fn with(session: &Session, entries: &[Entry], app: &AppId, audience: Audience) -> Self {
        let ledger = Ledger::of(entries.iter().filter(|entry| entry.app == *app), session.now());
        Self { ledger, fresh: true, audience }
    }

    pub fn has_edits(&self) -> bool {
        !self.ledger.edits().is_empty()
    }

    pub fn known(&self) -> Vec<Kept> {
        self.ledger.lost()
    }

    /// Takes in one reading, and gives the hand edits that are gone.
    pub async fn look(&mut self, session: &Session, seen: &Inspection) -> Vec<Kept> {
        let mut app = seen.app.clone();
        let mut news = self.ledger.news(&app, &seen.diff, &seen.live, session.now());
        let fresh = std::mem::take(&mut self.fresh);
        if news.iter().any(|edit| !fresh || edit.fate.is_some())
            || !fresh && !self.ledger.lost().is_empty() && app.metadata.hold() == Ok(None)
        {
            // Another synchold may have given the edit up, or noted it, since this reading.
            let id = app.id();
            let (ledger, newer) = tokio::join!(ledger(session, app.home(), &id), session.apps.get(&id));
            app.metadata = newer.map_or(app.metadata, |newer| newer.app.metadata);
            self.ledger = ledger;
            news = self.ledger.news(&app, &seen.diff, &seen.live, session.now());
        }
        let hold = app.metadata.held();
        let unwatched = news.is_empty() && self.ledger.edits().is_empty() && self.ledger.discarded.is_none();
        if unwatched
            && hold.as_ref().is_some_and(|hold| hold.pushed.is_none() && pause::intrusion(&app, hold).is_some())
        {
            let recovered = lost_edits::from_replica_sets(session, &app).await;
            let overwritten = |edit| Kept { at: Some(session.now()), fate: Some(Fate::Overwritten), ..Kept::of(edit) };
            news.extend(recovered.iter().map(overwritten));
        }
        if !news.is_empty() {
            let entry = Entry::new(Event::Seen, &app.id(), session.now(), "hand edits were seen".into(), hold.as_ref());
            let noted = [(Entry { id: new_id(), ..entry }.keeping(news.iter().cloned()), String::new())];
            // Whoever cannot write it down still knows it for as long as they watch.
            journal_store::keep(session, &noted).ok();
            if self.audience == Audience::Team && session.may_write().is_ok() {
                journal_store::publish(session, app.home(), &noted).await.ok();
            }
            self.ledger.take(&news);
        }
        self.ledger.lost()
    }
}

/// For one reading.
pub async fn vanished(session: &Session, seen: &Inspection, audience: Audience) -> Vec<Kept> {
    Witness::of(session, &seen.app, audience).await.look(session, seen).await
}
