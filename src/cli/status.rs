//! `synchold status`

use jiff::Timestamp;
use serde_json::{Value, json};

use super::args::Read;
use super::{list, output};
use crate::base::{Result, joined, short_revisions, stamp};
use crate::model::argo::operation;
use crate::model::{Stored, explain};
use crate::ops::evidence::windows;
use crate::ops::query::{handover, situation, why};
use crate::ops::{Session, Situation};

pub async fn run(session: &Session, args: Read) -> Result<u8> {
    args.each(session, async |app, all| one(session, app, args.output.json().then_some(all)).await).await
}

async fn one(session: &Session, app: &Stored, as_json: Option<&mut Value>) -> Result<u8> {
    let (situation, windows, trouble, notes) = tokio::join!(
        situation::read(session, app),
        windows::windows(session, app),
        why::read(session, app),
        handover::notes(session, app)
    );
    let now = session.now();
    let windows = match windows.map(|windows| explain::windows(&windows)) {
        Ok(windows) => windows.map(|windows| [vec![windows.sentence], windows.each].concat()).unwrap_or_default(),
        Err(error) => vec![format!("unknown: {}", error.cause)],
    };
    if let Some(all) = as_json {
        *all = list::as_json(&situation.row, &app.name(), now);
        all["owners"] = json!(situation.owners.as_ref().ok().map(|owners| owners.iter().rev().collect::<Vec<_>>()));
        all["revisions"] = json!(app.revisions());
        all["lastOperation"] = json!(app.status.operation_state.as_ref().map(|last| last.summary()));
        all["verdict"] = json!(situation.seen.diff.verdict());
        all["next"] = json!(situation.next.stage);
        all["state"] = json!(explain::state(app, &situation.seen.diff));
        all["windows"] = json!(windows);
        all["lost"] = json!(situation.row.vanished.iter().map(|edit| edit.change().summary()).collect::<Vec<_>>());
        all["command"] = json!(situation.way_on().1);
        all["why"] = json!({"causes": trouble.causes, "pod": trouble.pod, "ready": trouble.ready, "pods": trouble.pods, "lastChange": trouble.last_change});
        all["notes"] = json!(notes);
    } else {
        let mut facts = facts(&situation, windows, session.context(), now);
        facts.splice(
            2..2,
            trouble.lines().into_iter().enumerate().map(|(n, line)| (if n == 0 { "Why" } else { "" }, line)),
        );
        facts.splice(facts.len() - 2..facts.len() - 2, notes.into_iter().map(|note| ("Note", note)));
        output::table(&facts.into_iter().map(|(name, fact)| vec![name.to_owned(), fact]).collect::<Vec<_>>());
    }
    Ok(0)
}

fn facts(situation: &Situation, windows: Vec<String>, context: &str, now: Timestamp) -> Vec<(&'static str, String)> {
    let Situation { seen, row, owners, .. } = situation;
    let app = &seen.app;
    let stale = if row.stale { " (stale: skip-reconcile is set)" } else { "" };
    let policy = row.detail.as_ref().map_or("", |detail| detail.policy.label());
    let mut facts = vec![
        ("Application", format!("{} in context {context}", app.name())),
        ("State", explain::state(app, &seen.diff)),
        ("Sync", format!("{} at {}{stale}", row.sync, short_revisions(&app.revisions()))),
        ("Health", format!("{}{stale}", row.health)),
        ("Policy", if row.hold.is_some() { format!("paused; release restores {policy}") } else { policy.into() }),
    ];
    facts.extend(windows.into_iter().enumerate().map(|(n, line)| (if n == 0 { "Windows" } else { "" }, line)));
    facts.push(match owners {
        Ok(owners) if owners.is_empty() => ("Owners", "none".into()),
        Ok(owners) => ("Owners", joined(owners, " > ")),
        Err(error) => ("Owners", format!("unknown: {}", error.cause)),
    });
    if let Some(hold) = &row.hold {
        facts.push(("Hold", format!("{}: {}", row.control(now), hold.summary(now))));
        facts.push(("Expires", format!("{}, held since {}", stamp(hold.expires), stamp(hold.since))));
        facts.extend(hold.ticket.clone().map(|ticket| ("Ticket", ticket)));
        facts.extend(hold.extensions.last().map(|last| ("Extended", format!("by {}: {}", last.by, last.reason))));
        facts.extend(row.awaited.iter().map(|awaited| ("Not certain", awaited.clone())));
        facts.extend(hold.exposed_to.iter().map(|writer| ("Not covered", writer.clone())));
        let repair = format!("`synchold extend {} --for 30m --reason TEXT` puts it right", app.name());
        facts.extend(row.breaches.iter().map(|breach| ("Broken", format!("{breach}; {repair}"))));
    }
    let take_over = "`synchold hold` takes that over";
    facts.extend(row.foreign().map(|what| ("Paused", format!("without synchold: {what}. {take_over}"))));
    for edit in row.reverts.iter().flat_map(|fight| &fight.lost) {
        facts.push(("Reverted", format!("{}; `synchold hold --reapply` applies it again", edit.summary())));
    }
    facts.extend(row.vanished.iter().map(|edit| ("Lost", edit.change().summary())));
    facts.extend(row.bad_record.clone().map(|why| ("Hold", why)));
    let last = app.status.operation_state.as_ref().map(|last| last.summary());
    facts.extend(operation::running(app).or(last).map(|op| ("Operation", op)));
    facts.extend(seen.diff.hand_edits().map(|edit| ("Hand edit", edit.plain() + &edit.aside(now))));
    facts.extend(seen.diff.unsure().map(|change| ("Not in Git", change.line(now))));
    facts.extend(seen.diff.doubts.iter().map(|doubt| ("Unknown", doubt.why.clone())));
    let (why, command) = situation.way_on();
    facts.extend([("Next", why), ("", command)]);
    facts
}
