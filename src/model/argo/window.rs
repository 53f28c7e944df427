//! Sync windows. They are read and obeyed, never written: one that ends by itself destroys the fix.

use croner::Cron;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::app::App;
use crate::base::{Context, Result, stamp};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Window {
    pub kind: String,
    pub schedule: String,
    pub duration: String,
    pub time_zone: String,
    pub manual_sync: bool,
    pub and_operator: bool,
    pub applications: Vec<String>,
    pub namespaces: Vec<String>,
    pub clusters: Vec<String>,
}

/// A window at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Timed {
    pub window: Window,
    pub active: bool,
    /// When it ends if it is active, else when it starts. Argo CD's API does not say.
    pub changes: Option<Timestamp>,
}

impl Window {
    pub fn applies_to(&self, app: &App) -> bool {
        let to = &app.spec.destination;
        let selectors = [
            (&self.applications, vec![&app.metadata.name]),
            (&self.namespaces, vec![&to.namespace]),
            (&self.clusters, vec![&to.server, &to.name]),
        ];
        let hits: Vec<bool> = (selectors.iter().filter(|(patterns, _)| !patterns.is_empty()))
            .map(|(patterns, values)| patterns.iter().any(|p| values.iter().any(|v| !v.is_empty() && glob(p, v))))
            .collect();
        hits.contains(&true) && !(self.and_operator && hits.contains(&false))
    }

    pub fn at(&self, now: Timestamp) -> Result<Timed> {
        let doing = format!("cannot read the sync window `{}` of {}", self.schedule, self.duration);
        let zone =
            if self.time_zone.is_empty() { TimeZone::UTC } else { TimeZone::get(&self.time_zone).context(&doing)? };
        let length: SignedDuration = self.duration.parse().context(&doing)?;
        let cron: Cron = self.schedule.parse().context(&doing)?;
        let earliest = now.checked_sub(length).context(&doing)?.to_zoned_datetime(zone);
        let start = cron.find_next_occurrence(&earliest, false).context(&doing)?.timestamp();
        let active = start <= now;
        let changes = if active { start.checked_add(length).context(&doing)? } else { start };
        Ok(Timed { window: self.clone(), active, changes: Some(changes) })
    }
}

/// Argo CD's globs: `*` also matches `/`.
pub fn glob(pattern: &str, text: &str) -> bool {
    globset::Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(text))
}

impl Timed {
    pub fn describe(&self) -> String {
        let Window { kind, schedule, duration, .. } = &self.window;
        let state = match (self.active, self.changes.map(stamp)) {
            (true, Some(end)) => format!("is active until {end}"),
            (false, Some(start)) => format!("starts at {start}"),
            (true, None) => "is active".into(),
            (false, None) => "is not active".into(),
        };
        format!("{kind} window `{schedule}` for {duration} {state}")
    }
}

/// The window that forbids a sync now.
pub fn forbidding(windows: &[Timed], manual: bool) -> Option<&Timed> {
    let of =
        |kind: &'static str, active: bool| windows.iter().filter(move |w| w.window.kind == kind && w.active == active);
    let strict = |timed: &&Timed| !(manual && timed.window.manual_sync);
    if of("deny", true).next().is_some() {
        of("deny", true).find(strict)
    } else if of("allow", true).next().is_some() {
        None
    } else {
        of("allow", false).find(strict)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_forbid_as_argo_cd_does() {
        let timed = |kind: &str, schedule: &str, manual_sync| {
            let window = Window {
                kind: kind.into(),
                schedule: schedule.into(),
                duration: "2h".into(),
                manual_sync,
                ..Window::default()
            };
            window.at("2026-03-01T03:00:00Z".parse().unwrap()).unwrap()
        };
        let (now, later) = ("0 2 * * *", "0 9 * * *");
        for (windows, forbidden) in [
            (vec![], false),
            (vec![timed("deny", now, false)], true),
            (vec![timed("deny", now, true)], false),
            (vec![timed("deny", later, false)], false),
            (vec![timed("allow", later, false)], true),
            (vec![timed("allow", later, false), timed("allow", now, false)], false),
            (vec![timed("allow", now, false), timed("deny", now, false)], true),
        ] {
            assert_eq!(forbidding(&windows, true).is_some(), forbidden, "{windows:?}");
        }
        assert_eq!(timed("deny", now, false).changes.unwrap().to_string(), "2026-03-01T04:00:00Z");
    }
}
