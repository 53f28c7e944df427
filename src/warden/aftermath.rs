//! A hold whose record has gone: released, or wiped by an owner, a deletion or a person.

use std::time::Duration;

use crate::base::Result;
use crate::model::status::Entry;
use crate::model::{AppId, Event, Guards, Hold, Waiting, ledger};
use crate::ops::apply::executor;
use crate::ops::evidence::{inspect, witness};
use crate::ops::plan::hold;
use crate::ops::state::journal_store;
use crate::ops::{At, Audience, Noted, Session};

/// Time for a release to take its guards off and to write its journal.
pub const AFTER: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Aftermath {
    pub alerts: Vec<Noted>,
    /// Already in the journal.
    pub done: Vec<Noted>,
    pub guards_left: bool,
    /// The hold's id, if the journal has its release.
    pub released: Option<String>,
}

pub async fn look_into(session: &Session, home: &str, id: &AppId, gone: Hold, may_write: bool) -> Result<Aftermath> {
    tokio::time::sleep(AFTER).await;
    let mut found = Aftermath::default();
    for owner in &gone.owners {
        let guards = Guards::of(&session.apps.find_object(owner.clone()).await?.unwrap_or_default());
        found.guards_left |= guards.is_ok_and(|guards| guards.is_some_and(|guards| guards.entry(&gone.id).is_some()));
    }
    let entries = journal_store::read(session, home).await.entries;
    let released = |entry: &Entry| entry.event == Event::Released && entry.hold.iter().any(|hold| hold.id == gone.id);
    if entries.iter().any(released) {
        found.released = Some(gone.id);
        return Ok(found);
    }
    let Some(app) = session.apps.find(id).await? else { return Ok(found) };
    if app.metadata.hold()?.is_some() {
        return Ok(found);
    }
    // What the hold was waiting for has come, and was stale.
    if may_write && found.guards_left && gone.waiting == Some(Waiting::Start) && app.metadata.uid == gone.uid {
        found.done = executor::apply(session, &hold::plan_again(session, &app, gone).await?).await?.noted;
        return Ok(found);
    }
    let (name, seen) = (app.name(), inspect::of_app(session, app.app, At::Offline).await);
    let vanished = witness::vanished(session, &seen, Audience::Team).await;
    let lost = vanished.iter().map(|edit| format!("lost: {}", edit.change().summary()));
    let edits: Vec<String> =
        lost.chain(seen.diff.hand_edits().map(|edit| format!("at risk: {}", edit.summary()))).collect();
    if !edits.is_empty() || found.guards_left && seen.app.metadata.uid == gone.uid {
        let (event, command) = if vanished.is_empty() {
            (Event::Broken, format!("synchold hold {name} --for 30m --reason TEXT"))
        } else {
            (Event::Lost, ledger::way_back(&vanished, &name, false))
        };
        let worse = if vanished.is_empty() { "" } else { ", and a fix is LOST" };
        let summary = format!("The hold on {name} is GONE without a release{worse}");
        let entry = Entry::new(event, id, session.now(), summary, Some(&gone)).details(edits);
        let entry = Entry { id: format!("gone-{}", gone.id), by: "warden".into(), command: Some(command), ..entry };
        found.alerts.push((entry, seen.app.metadata.uid));
    }
    Ok(found)
}
