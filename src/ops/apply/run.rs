//! One carrying-out of a Plan, as its steps see it.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use serde_json::Value;
use tokio::sync::{OnceCell, RwLock, RwLockReadGuard};
use tokio::time::Instant;

use super::outcome::Outcome;
use crate::base::{Progress, Result, locked};
use crate::model::status::Entry;
use crate::model::{AppId, Event, Hold, Node};
use crate::ops::evidence::Asked;
use crate::ops::session::Session;
use crate::ops::state::journal_store::Scribe;
use crate::ops::state::local_warden::{self, Briefing, Keeper};

/// Each Application's UID and hold, for the journal.
pub type Subjects = BTreeMap<AppId, (String, Option<Hold>)>;

pub struct Run<'a> {
    pub session: &'a Session,
    /// The Applications, as the user types them.
    pub names: &'a [String],
    /// For all the answers that a hold needs.
    pub deadline: Instant,
    /// What the earlier steps came to.
    pub so_far: Outcome,
    pub scribe: &'a Scribe<'a>,
    pub subjects: Mutex<Subjects>,
    /// The Plan's own come first, so that none is said twice.
    pub warnings: Mutex<Vec<String>>,
    pub asked: Mutex<BTreeMap<Node, Asked>>,
    pub keeper: OnceCell<Keeper>,
    /// Each write that is on its way has a share, and an interrupt waits for them all.
    pub writing: &'a RwLock<()>,
}

impl Run<'_> {
    /// The writes that Argo CD has been asked to acknowledge.
    pub fn asked(&self) -> MutexGuard<'_, BTreeMap<Node, Asked>> {
        locked(&self.asked)
    }

    /// No interrupt takes effect while this is kept. It must not be taken twice over.
    pub async fn shield(&self) -> RwLockReadGuard<'_, ()> {
        self.writing.read().await
    }

    /// A write whose outcome is known before any interrupt is acted on.
    pub async fn write(&self, before: Value, edit: impl FnMut(&mut Value) -> Result<()>) -> Result<Value> {
        let _shield = self.shield().await;
        self.session.apps.update_from(before, edit).await
    }

    /// Before the first write of a hold, so that no pause is ever unwatched.
    pub async fn keep_time(&self) -> Result<()> {
        if self.session.options.is_warden {
            return Ok(());
        }
        let ensure = || {
            let subjects = locked(&self.subjects);
            let holds = subjects.iter().filter_map(|(app, (_, hold))| Some((app.clone(), hold.clone()?))).collect();
            local_warden::ensure(self.session, Briefing { home: self.scribe.home.into(), holds })
        };
        self.keeper.get_or_try_init(ensure).await.map(drop)
    }

    /// Later entries of the journal get the hold as it is now.
    pub fn revise(&self, app: &AppId, hold: &Hold) {
        locked(&self.subjects).insert(app.clone(), (hold.uid.clone(), Some(hold.clone())));
    }

    /// Into the journal, at once.
    pub fn note(&self, event: Event, app: &AppId, sentence: String, details: impl IntoIterator<Item = String>) {
        self.note_with(event, app, sentence, |entry| entry.details(details));
    }

    pub fn note_with(&self, event: Event, app: &AppId, sentence: String, more: impl FnOnce(Entry) -> Entry) {
        let (uid, hold) = locked(&self.subjects).get(app).cloned().unwrap_or_default();
        self.scribe.note(more(Entry::new(event, app, self.session.now(), sentence, hold.as_ref())), uid);
    }

    pub fn waiting(&self, what: String) {
        self.session.tell(Progress::Waiting(what));
    }

    pub fn warn(&self, warning: String) {
        if !locked(&self.warnings).contains(&warning) {
            locked(&self.warnings).push(warning.clone());
            self.session.tell(Progress::Warning(warning));
        }
    }
}
