//! The journal as a postmortem: a timeline, and how often and how long each Application is held.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::journal::{Entry, Event, HoldNote};
use crate::base::{brief, joined, stamp, text};
use crate::model::k8s::AppId;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Episode {
    pub app: AppId,
    #[serde(flatten)]
    pub hold: HoldNote,
    /// `None` while the journal has no release.
    pub restored: Option<Timestamp>,
    pub restored_by: Option<String>,
    pub seconds: i64,
    pub overdue: bool,
}

/// The holds that `entries`, oldest first, speak of.
pub fn episodes(entries: &[Entry], now: Timestamp) -> Vec<Episode> {
    let mut episodes: BTreeMap<(Timestamp, &str), Episode> = BTreeMap::new();
    for (entry, hold) in entries.iter().filter_map(|entry| Some((entry, entry.hold.as_ref()?))) {
        let fresh = || Episode {
            app: entry.app.clone(),
            hold: hold.clone(),
            restored: None,
            restored_by: None,
            seconds: 0,
            overdue: false,
        };
        let episode = episodes.entry((hold.since, &hold.id)).or_insert_with(fresh);
        episode.hold.expires = episode.hold.expires.max(hold.expires);
        if matches!(entry.event, Event::Released | Event::Swept) {
            (episode.restored, episode.restored_by) = (Some(entry.at), Some(entry.by.clone()));
        }
        let end = episode.restored.unwrap_or(now);
        episode.seconds = end.duration_since(hold.since).as_secs();
        // The warden's own release comes a moment after the expiry.
        episode.overdue |= entry.event == Event::Overdue
            || episode.restored.unwrap_or(entry.at).duration_since(episode.hold.expires).as_secs() > 60;
    }
    episodes.into_values().collect()
}

/// Text that Markdown shows as it is: no link, image, HTML, mention or table cell comes of it.
pub fn literal(text: &str) -> String {
    let escape = |c: char| match c {
        '<' => "&lt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '@' => "@&#8203;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => format!("\\{c}"),
        c => c.to_string(),
    };
    text::clean(text).chars().map(escape).collect()
}

pub fn table(heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let top = [line(heading.iter().map(ToString::to_string).collect()), line(vec!["---".into(); heading.len()])];
    let cell = |text: &String| text.lines().map(literal).collect::<Vec<_>>().join("<br>");
    top.into_iter().chain(rows.into_iter().map(|row| line(row.iter().map(cell).collect()))).collect()
}

pub fn markdown(title: &str, entries: &[Entry], home: &str, now: Timestamp) -> Vec<String> {
    let mut lines = vec![format!("# {}", literal(title)), String::new()];
    if entries.is_empty() {
        lines.push("The journal has nothing on this.".into());
        return lines;
    }
    let episodes = episodes(entries, now);
    let time = |seconds: i64| brief(SignedDuration::from_secs(seconds));
    let holds = episodes.iter().map(|Episode { app, hold, restored, restored_by, seconds, .. }| {
        let end = restored.map_or("no release is recorded".into(), |at| {
            format!("{} by {}", stamp(at), restored_by.as_deref().unwrap_or_default())
        });
        vec![
            app.typed(home),
            hold.owner.clone(),
            hold.reason.clone(),
            hold.ticket.clone().unwrap_or_default(),
            stamp(hold.since),
            end,
            time(*seconds),
        ]
    });
    let timeline = entries.iter().map(|entry| {
        let what = joined([&entry.summary].into_iter().chain(&entry.details).map(|line| text::clean(line)), "\n");
        vec![stamp(entry.at), entry.app.typed(home), entry.by.clone(), what]
    });
    let mut by_app: BTreeMap<&AppId, Vec<&Episode>> = BTreeMap::new();
    episodes.iter().for_each(|episode| by_app.entry(&episode.app).or_default().push(episode));
    let mut totals: Vec<_> = by_app.into_iter().collect();
    totals.sort_by_key(|(_, held)| std::cmp::Reverse(held.len()));
    let totals = totals.into_iter().map(|(app, held)| {
        let seconds = || held.iter().map(|episode| episode.seconds);
        let overdue = held.iter().filter(|episode| episode.overdue).count();
        vec![
            app.typed(home),
            held.len().to_string(),
            time(seconds().sum()),
            time(seconds().max().unwrap_or(0)),
            overdue.to_string(),
        ]
    });
    for (name, table) in [
        ("Holds", table(&["Application", "who", "why", "ticket", "held", "restored", "for"], holds)),
        ("Timeline", table(&["time", "Application", "who", "what"], timeline)),
        ("How often and how long", table(&["Application", "holds", "in all", "longest", "went overdue"], totals)),
    ] {
        lines.extend([format!("## {name}"), String::new()].into_iter().chain(table).chain([String::new()]));
    }
    lines.pop();
    lines
}
