//! Getting the warden's notices to people: its log, the journal, the desktop and the webhooks.

use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::desktop;
use super::memory::{Memory, Shelf};
use super::settings::Log;
use super::webhook::{Courier, Delivery};
use crate::base::Kind;
use crate::model::status::Entry;
use crate::model::{AppId, Event};
use crate::ops::Noted;
use crate::ops::state::journal_store;

const MOST_UNDELIVERED: usize = 300;
/// A cluster that does not answer must not hold up a reminder.
const SAVE: Duration = Duration::from_secs(2);

pub enum Sent {
    Delivery(Delivery),
    Recorded(Vec<String>),
}

pub struct Herald<'a> {
    shelf: Shelf<'a>,
    log: Log<'a>,
    pub memory: Memory,
    saved: Memory,
    courier: Courier,
    pub sending: JoinSet<Sent>,
    /// Each is told once.
    faults: Vec<String>,
}

impl<'a> Herald<'a> {
    pub async fn new(shelf: Shelf<'a>, log: Log<'a>) -> Self {
        let (memory, courier) = (shelf.load().await, Courier::new(shelf.session));
        Self { shelf, log, saved: memory.clone(), memory, courier, sending: JoinSet::new(), faults: Vec::new() }
    }

    pub fn backlog(&self) -> usize {
        self.courier.backlog(&self.memory.outbox)
    }

    /// Nothing here waits: the journal, the desktop and the webhooks each take their own time.
    pub fn tell(&mut self, noted: Vec<Noted>, record: bool) {
        for (entry, _) in &noted {
            entry.lines().iter().for_each(|line| (self.log)(line));
            let notice = Entry { edits: Vec::new(), ..entry.clone() };
            self.memory.outbox.extend(self.courier.hooks().map(|hook| (hook, notice.clone())));
        }
        self.memory.outbox.drain(..self.memory.outbox.len().saturating_sub(MOST_UNDELIVERED));
        let (session, home) = (self.shelf.session.clone(), self.shelf.home.to_owned());
        self.sending.spawn(async move {
            let recorded = async { journal_store::record(&session, &home, if record { &noted } else { &[] }).await };
            let (troubles, ()) = tokio::join!(recorded, desktop::show(&session, &noted));
            Sent::Recorded(troubles.into_iter().map(|trouble| trouble.cause).collect())
        });
    }

    /// Nobody reads a warden's log at night.
    pub fn confess(&mut self, fault: &str, detail: String) {
        if self.faults.iter().any(|told| told == fault) {
            return (self.log)(&detail);
        }
        self.faults.push(fault.into());
        let (app, now) = (self.shelf.apps.first().cloned().unwrap_or_else(AppId::default), self.shelf.session.now());
        let entry = Entry::new(Event::WardenFault, &app, now, fault.into(), None).details([detail]);
        let id = format!("warden-fault-{}-{}", now.as_second(), self.faults.len());
        let command = Some("synchold list --held".into());
        self.tell(vec![(Entry { id, by: "warden".into(), command, ..entry }, String::new())], true);
    }

    pub fn settle(&mut self, sent: Sent) {
        let troubles = match sent {
            Sent::Delivery(delivery) => Vec::from_iter(self.courier.settle(delivery, &mut self.memory.outbox)),
            Sent::Recorded(troubles) => troubles,
        };
        troubles.iter().for_each(|trouble| (self.log)(trouble));
    }

    pub async fn save_and_deliver(&mut self) {
        if self.memory != self.saved {
            let saved = timeout(SAVE, self.shelf.save(&self.memory)).await;
            self.saved.clone_from(&self.memory);
            match saved {
                // Being cut off is an alert of its own.
                Ok(Err(error)) if error.kind == Kind::Unavailable => (self.log)(&error.summary()),
                Ok(Err(error)) => self.confess(
                    "The warden cannot save its memory, so a restart would repeat or lose notices",
                    error.summary(),
                ),
                Ok(Ok(())) | Err(_) => {}
            }
        }
        for delivery in self.courier.due(&self.memory.outbox) {
            self.sending.spawn(async move { Sent::Delivery(delivery.await) });
        }
    }

    /// Goes on trying until all is sent, or `limit` is over.
    pub async fn flush(&mut self, limit: Duration) {
        let all_sent = async {
            loop {
                self.save_and_deliver().await;
                match self.sending.join_next().await {
                    Some(sent) => sent.into_iter().for_each(|sent| self.settle(sent)),
                    None if self.backlog() == 0 => return,
                    None => sleep(Duration::from_millis(100)).await,
                }
            }
        };
        if timeout_at(Instant::now() + limit, all_sent).await.is_err() {
            (self.log)(&format!("{} could not be delivered", crate::base::text::count(self.backlog(), "notice")));
        }
    }
}
