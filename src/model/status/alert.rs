//! What needs someone's attention, decided from a row and the time. The warden, the TUI and the commands share it.

use jiff::{SignedDuration, Timestamp};

use super::journal::{Entry, Event, Kept};
use super::ledger;
use super::row::{Reverts, Row};
use super::runbook::Unsettled;
use crate::base::{brief, count, joined, stamp};
use crate::model::argo::FIGHT;
use crate::model::config::Config;
use crate::model::diff::Change;
use crate::model::hold::Hold;

/// Overdue reminders come ever further apart, up to this many times the first gap, and ever more sharply worded.
const WIDEST_GAP: i64 = 16;

/// Every alert that stands now. Each has an id that stays the same until it is time to say it again.
pub fn standing(row: &Row, name: &str, now: Timestamp, config: &Config) -> Vec<Entry> {
    let hold = row.hold.as_deref();
    let alert = |event: Event, id: String, summary: String, command: String| Entry {
        id: format!("{event}-{id}"),
        command: Some(command),
        ..Entry::new(event, &row.id, now, summary, hold)
    };
    let own = format!("{}.{}", row.id.namespace, row.id.name);
    let take_over = format!("synchold hold {name} --for 30m --reason TEXT");
    let again = if row.lost(now).is_empty() { "" } else { " --reapply" };
    let mut alerts = Vec::new();
    if let Some(hold) = hold {
        let state = if hold.waiting.is_some() { "paused" } else { "held" };
        let ticket = hold.ticket.iter().map(|ticket| format!("ticket {ticket}"));
        let facts = [format!("{state} by {}: {}", hold.owner, hold.reason)].into_iter().chain(ticket);
        // A new owner is told what stands.
        let term = format!("{}-{}-{}", hold.id, hold.expires.as_second(), hold.owner);
        if !row.breaches.is_empty() {
            let summary = format!("The hold on {name} is BROKEN: {}", joined(&row.breaches, ", "));
            let command = format!("synchold extend {name} --for 30m --reason TEXT{again}");
            alerts.push(alert(Event::Broken, term.clone(), summary, command).details(facts.clone()));
        }
        if !row.awaited.is_empty() && hold.waiting.is_some() && now.duration_since(hold.since) > config.wait {
            let summary = format!("{name} is paused, but a fix is NOT SAFE yet: {}", row.awaited.join(", "));
            alerts.push(alert(Event::Uncertain, term.clone(), summary, format!("synchold status {name}")));
        }
        if let Some((event, round, summary)) = reminder(hold, name, now, config) {
            let ends =
                if row.uncommitted.as_ref().is_some_and(|found| found.is_empty()) { "release" } else { "finish" };
            let reminder = alert(event, format!("{term}-{round}"), summary, format!("synchold {ends} {name}"));
            let ahead = row.unsettled.iter().filter(|why| matches!(why, Unsettled::WouldDeploy(_)));
            let offer = ahead.map(|_| format!("if Git has a bad commit, first run `synchold revert {name}`"));
            alerts.push(reminder.details(facts.chain(uncommitted(row)).chain(offer)));
        }
    }
    if let Some(newest) = row.vanished.iter().max_by_key(|edit| edit.at) {
        let summary = format!("LOST from {name}: {} made under a hold", count(row.vanished.len(), "hand edit"));
        let scope = hold.map_or(&own, |hold| &hold.id);
        let id = format!("{scope}-{}-{}", newest.at.unwrap_or_default().as_second(), row.vanished.len());
        let what = row.vanished.iter().map(|edit| format!("lost: {}", edit.change().summary()));
        alerts
            .push(alert(Event::Lost, id, summary, ledger::way_back(&row.vanished, name, hold.is_some())).details(what));
    }
    if let Some(why) = &row.bad_record {
        alerts.push(alert(Event::BadRecord, own.clone(), format!("{name}: {why}"), format!("synchold status {name}")));
    }
    if let Some(foreign) = row.foreign() {
        let summary = format!("{name} is paused without synchold, and with no expiry: {foreign}");
        alerts.push(alert(Event::ForeignPause, own.clone(), summary, take_over.clone()));
    }
    if let Some(Reverts { times, first, last, lost }) = row.fighting(now) {
        let summary =
            format!("Self-heal reverted a hand edit of {name} ({}, last at {})", count(*times, "time"), stamp(*last));
        let unseen = lost.is_empty().then(|| "what was lost can no longer be seen".into());
        let what = lost.iter().map(|edit| format!("lost: {}", edit.summary())).chain(unseen);
        // A script that fights self-heal all night is told of at 1, 2, 4, 8... reverts.
        let id = format!("{own}-{}-{}", first.as_second(), times.max(&1).ilog2());
        let reverted = alert(Event::Reverted, id, summary, format!("{take_over}{again}"));
        alerts.push(reverted.details(what).keeping(lost.iter().map(Kept::of)));
    }
    if let Some(long) = drifted_for(row, now, config) {
        let summary = format!("{name} has been OutOfSync for at least {}", brief(long));
        alerts.push(alert(Event::Drifting, own, summary, format!("synchold diff {name}")));
    }
    alerts
}

/// A warden's loss of the cluster.
pub struct CutOff {
    pub since: Timestamp,
    pub why: String,
}

impl CutOff {
    /// A shorter gap is a restart of the API server.
    const TOLERATED: SignedDuration = SignedDuration::from_secs(30);

    pub fn caveat(&self) -> String {
        format!("this is as last seen: the warden is cut off since {}, and {}", stamp(self.since), self.why)
    }

    /// One for all the holds that nothing watches meanwhile.
    pub fn alert<'a>(
        &self,
        rows: impl Iterator<Item = &'a Row>,
        home: &str,
        now: Timestamp,
    ) -> Option<(Entry, &'a Row)> {
        let held: Vec<(&Row, &Hold)> = rows.filter_map(|row| Some((row, row.hold.as_deref()?))).collect();
        let (row, hold) = if now.duration_since(self.since) >= Self::TOLERATED { *held.first()? } else { return None };
        let summary =
            format!("The warden is CUT OFF, and cannot watch or release {}: {}", count(held.len(), "hold"), self.why);
        let each = held.iter().map(|(row, hold)| format!("{}: {}", row.id.typed(home), hold.summary(now)));
        let entry = Entry::new(Event::CutOff, &row.id, now, summary, Some(hold)).details(each);
        let id = format!("cut-off-{}", self.since.as_second());
        Some((Entry { id, command: Some("synchold list --held".into()), ..entry }, row))
    }
}

/// How long it has been OutOfSync, if that is too long.
pub fn drifted_for(row: &Row, now: Timestamp, config: &Config) -> Option<SignedDuration> {
    let long = now.duration_since(row.drifting_since?);
    (row.hold.is_none() && long >= config.drift_after).then_some(long)
}

/// Whether the alert with this id may stand again once the row's slower evidence has come.
pub fn is_awaited(row: &Row, id: &str, now: Timestamp) -> bool {
    let healed = row.detail.as_ref().and_then(|detail| detail.healed).is_some_and(|at| now.duration_since(at) < FIGHT);
    row.hold.as_ref().is_some_and(|hold| id.contains(&hold.id) && row.uncommitted.is_none())
        || healed && id.starts_with(&format!("{}-{}.{}-", Event::Reverted, row.id.namespace, row.id.name))
}

fn uncommitted(row: &Row) -> Vec<String> {
    let Some(edits) = &row.uncommitted else { return vec!["it is not known what is uncommitted".into()] };
    let lines = edits.iter().map(|edit: &Change| format!("uncommitted: {}", edit.summary()));
    let nothing = (edits.is_empty() && row.unsettled.is_none()).then(|| "nothing is uncommitted".into());
    lines.chain(row.unsettled.as_ref().map(Unsettled::to_string)).chain(nothing).collect()
}

/// The warning comes `remind_before` the end, but never in the first half of the hold or of its last extension.
fn warning_time(hold: &Hold, config: &Config) -> SignedDuration {
    let start = hold.extensions.last().map_or(hold.since, |last| last.at);
    config.remind_before.min(hold.expires.duration_since(start) / 2)
}

/// Derived from the clock alone, so that a warden that was down sends the latest reminder and not all that it missed.
fn reminder(hold: &Hold, name: &str, now: Timestamp, config: &Config) -> Option<(Event, i64, String)> {
    let left = hold.left(now);
    if !hold.is_overdue(now) {
        return (left <= warning_time(hold, config))
            .then(|| (Event::Expiring, 0, format!("The hold on {name} expires in {}", brief(left))));
    }
    let gaps = -left.as_secs() / config.remind_every.as_secs().max(1);
    let round = match gaps {
        0 => 0,
        1..WIDEST_GAP => i64::from(gaps.ilog2()) + 1,
        _ => i64::from(WIDEST_GAP.ilog2()) + gaps / WIDEST_GAP,
    };
    let summary = match round {
        0 => format!("The hold on {name} is OVERDUE: it expired {} ago and stays on", brief(-left)),
        1 | 2 => format!("The hold on {name} is still OVERDUE, by {} (reminder {})", brief(-left), round + 1),
        _ => format!(
            "ESCALATE: the hold on {name} is OVERDUE by {}, and Git is not being deployed (reminder {})",
            brief(-left),
            round + 1
        ),
    };
    Some((Event::Overdue, round, summary))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reminders_come_before_at_and_after_expiry_and_are_distinct() {
        let record = r#"{"version":1,"id":"h","uid":"u","owner":"oncall","reason":"OOM","mode":"sync","onExpiry":"safe",
            "since":"2026-01-01T00:00:00Z","expires":"2026-01-01T00:30:00Z","edits":[],"owners":[]}"#;
        let hold = Hold::read(Some(record), "u").unwrap().unwrap();
        let row = Row { hold: Some(Box::new(hold.clone())), ..Row::default() };
        let mut told = Vec::new();
        for minute in 0..800 {
            for alert in standing(&row, "web", hold.since + SignedDuration::from_mins(minute), &Config::default()) {
                if told.iter().all(|(_, id)| *id != alert.id) {
                    told.push((minute - 30, alert.id));
                }
            }
        }
        assert_eq!(told.iter().map(|(minute, _)| *minute).collect::<Vec<_>>(), [-5, 0, 15, 30, 60, 120, 240, 480, 720]);
    }
}
