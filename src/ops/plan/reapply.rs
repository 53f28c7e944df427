//! Applying again the hand edits that self-heal or a broken hold has taken.

use jiff::SignedDuration;

use crate::base::{Error, Result};
use crate::model::{App, Change, Event, Kept, Stored, ledger};
use crate::ops::apply::{EditStep, Plan};
use crate::ops::evidence::{At, Audience, from_replica_sets, inspect, witness};
use crate::ops::session::Session;
use crate::ops::state::journal_store;

/// Older losses belong to another incident.
const REMEMBERED: SignedDuration = SignedDuration::from_hours(24);

/// Applies lost hand edits again, once the Plan's holds are in place.
pub async fn add_steps(session: &Session, plan: &mut Plan, apps: &[Stored]) -> Result<()> {
    for app in apps {
        plan.add(EditStep { app: app.id(), edits: find(session, app).await? });
    }
    Ok(())
}

/// The edits that were last lost and are not live now: from the journal, else from the ReplicaSets.
async fn find(session: &Session, app: &App) -> Result<Vec<Change>> {
    let (journal, seen) =
        tokio::join!(journal_store::read(session, app.home()), inspect::inspect(session, app, At::Offline));
    let vanished = witness::vanished(session, &seen, Audience::ThisMachine).await;
    let recent = journal
        .entries
        .iter()
        .rev()
        .filter(|entry| entry.app == app.id() && session.now().duration_since(entry.at) < REMEMBERED);
    let mut unsettled = recent.take_while(|entry| !matches!(entry.event, Event::Captured | Event::Discarded));
    let healed = app.last_self_heal().and_then(|heal| heal.started_at);
    let recorded = unsettled.find(|entry| !entry.edits.is_empty() && entry.event != Event::Marked);
    // A later revert than the journal knows of happened while nothing was watching.
    let recovered =
        if healed > recorded.map(|entry| entry.at) { from_replica_sets(session, app).await } else { Vec::new() };
    let kept = match (recorded, &vanished[..], &recovered[..]) {
        (Some(entry), [], []) => entry.edits.clone(),
        (_, [], recovered) => recovered.iter().map(Kept::of).collect(),
        _ => vanished,
    };
    // The journal is untrusted: it can only reach this Application's own resources, and the Plan shows every edit.
    let edits = ledger::to_reapply(&kept, &seen.live);
    if edits.is_empty() {
        let cause = format!("no lost hand edit of {} is known", app.name());
        return Err(Error::refused(cause).hint("leave out --reapply, and make the fix again"));
    }
    Ok(edits)
}
