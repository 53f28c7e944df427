//! What the next person needs to know of some holds, as text to paste.

use super::situation;
use crate::base::{Result, brief, each, stamp, unique};
use crate::git::forge;
use crate::model::{App, AppId, Event, Mark, Pushed};
use crate::ops::Session;
use crate::ops::state::journal_store;

const MOST_NOTES: usize = 5;

/// The newest under its hold, oldest first.
pub async fn notes(session: &Session, app: &App) -> Vec<String> {
    let Some(hold) = app.metadata.held() else { return Vec::new() };
    let mut entries = journal_store::read_all(session, app.home(), &hold.id).await.entries;
    entries.retain(|entry| entry.event == Event::Noted && entry.app == app.id());
    let told = entries[entries.len().saturating_sub(MOST_NOTES)..].iter();
    told.map(|entry| {
        format!("{} {}: {}", entry.at.strftime("%H:%MZ"), entry.by, entry.summary.trim_start_matches("note: "))
    })
    .collect()
}

pub async fn summary(session: &Session, apps: &[AppId]) -> Result<Vec<String>> {
    let mut lines = vec![format!("Handover in context {}, {}", session.context(), stamp(session.now()))];
    let (mut all_notes, mut parts) = (Vec::new(), Vec::new());
    apps.iter().for_each(|app| parts.push(of_one(session, app)));
    for part in each(parts).await {
        let (own, notes) = part?;
        lines.extend(own);
        all_notes.extend(notes);
    }
    lines.extend(unique(all_notes).into_iter().map(|note| format!("Note, {note}")));
    Ok(lines)
}

async fn of_one(session: &Session, id: &AppId) -> Result<(Vec<String>, Vec<String>)> {
    let app = session.apps.get(id).await?;
    let (situation, notes) = tokio::join!(situation::read(session, &app), notes(session, &app));
    let (Some(hold), diff, now) = (&situation.row.hold, &situation.seen.diff, session.now()) else {
        return Ok((vec![format!("{} is no longer held.", app.name())], notes));
    };
    let (left, ticket) =
        (brief(hold.left(now).abs()), hold.ticket.as_ref().map_or(String::new(), |ticket| format!(", {ticket}")));
    let left = if hold.is_overdue(now) { format!("{left} ago") } else { format!("{left} left") };
    let (state, until) = (situation.row.label(now), stamp(hold.expires));
    let mut lines =
        vec![format!("{}: {state} by {} until {until} ({left}){ticket}: {}", app.name(), hold.owner, hold.reason)];
    lines.extend(diff.hand_edits().map(|edit| match edit.mark {
        Some(Mark::Temporary) => format!("  temporary: {}", edit.plain()),
        Some(Mark::Drop) => format!("  to be dropped: {}", edit.plain()),
        _ => format!("  uncommitted: {}", edit.plain()),
    }));
    lines.extend(situation.row.vanished.iter().map(|edit| format!("  LOST: {}", edit.change().plain())));
    lines.extend(diff.doubts.iter().map(|doubt| format!("  unknown: {}", doubt.why)));
    if let Some(Pushed { branch: Some(branch), source, .. }) = &hold.pushed
        && diff.undropped().any(|edit| edit.mark != Some(Mark::Temporary))
    {
        let source = app.sources().get(source.unwrap_or(0));
        let is_closed = forge::is_closed(&source.map(|source| source.repo_name()).unwrap_or_default(), branch).await;
        lines.push(format!("  pull request, {}: from {branch}", if is_closed { "closed" } else { "open" }));
    }
    let (why, command) = situation.way_on();
    lines.push(format!("  next: {command}  ({why})"));
    Ok((lines, notes))
}
