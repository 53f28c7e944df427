//! One Application's hand edits, self-heals, holds, alerts, commits and syncs, in the order of time.

use std::collections::HashSet;

use jiff::Timestamp;

use crate::base::{Result, joined, short_sha, stamp, text, unique};
use crate::git::Logged;
use crate::model::{Actor, Event, managed_fields};
use crate::ops::evidence::{Inspection, Revision, history, manifests, resources};
use crate::ops::session::Session;
use crate::ops::state::journal_store;

const MOST_COMMITS: usize = 30;

/// Within one second, causes come before their effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum What {
    Hold,
    #[strum(to_string = "hand edit")]
    HandEdit,
    #[strum(to_string = "self-heal")]
    SelfHeal,
    Commit,
    Sync,
    #[strum(to_string = "ALERT")]
    Alert,
    /// Anything else that synchold did.
    #[strum(to_string = "synchold")]
    Action,
    Note,
    Release,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Moment {
    pub at: Timestamp,
    pub what: What,
    /// A user, an author or a field manager. Empty if it is not known.
    pub by: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    pub title: String,
    /// Oldest first.
    pub moments: Vec<Moment>,
    /// Why it may be incomplete.
    pub gaps: Vec<String>,
}

impl Timeline {
    /// For a chat or a ticket.
    pub fn text(&self) -> String {
        let moments = self.moments.iter().map(|Moment { at, what, by, text }| {
            let by = if by.is_empty() { String::new() } else { format!(" ({by})") };
            format!("{}  {what:9}  {text}{by}", stamp(*at))
        });
        let gaps = self.gaps.iter().map(|gap| format!("Incomplete: {gap}"));
        [self.title.clone()].into_iter().chain(moments).chain(gaps).map(|line| text::clean(&line) + "\n").collect()
    }

    fn add(&mut self, at: Option<Timestamp>, what: What, by: &str, text: String) {
        match at {
            Some(at) => self.moments.push(Moment { at, what, by: by.into(), text }),
            None => self.gaps.push(format!("no time is known for: {text}")),
        }
    }

    fn add_hand_edits(&mut self, seen: &Inspection) {
        let mut told = HashSet::new();
        for edit in seen.diff.hand_edits() {
            let manager = edit.manager.as_deref().unwrap_or_default();
            told.insert((&edit.resource, manager));
            self.add(edit.at, What::HandEdit, manager, edit.plain());
        }
        for (key, object) in &seen.live.objects {
            // What synchold wrote is in the journal.
            let people = managed_fields::writers(object).into_iter().filter(|by| by.actor == Actor::Person);
            for by in people.filter(|by| by.name != "synchold" && !told.contains(&(key, by.name))) {
                self.add(by.at, What::HandEdit, by.name, format!("{key} was written to; no difference is left"));
            }
        }
        self.gaps.extend(seen.diff.doubts.iter().map(|doubt| doubt.why.clone()));
    }
}

pub async fn read(session: &Session, seen: &Inspection) -> Timeline {
    let app = &seen.app;
    let git = async {
        let history = history::read(session, app).await;
        let commits = if history.gaps.is_empty() { commits(session, seen).await } else { Ok(Vec::new()) };
        (history, commits)
    };
    let ((history, commits), journal, events) =
        tokio::join!(git, journal_store::read(session, app.home()), resources::own_events(session, app));
    let title = format!("Timeline of {} in context {}", app.name(), session.context());
    let mut timeline = Timeline { title, moments: Vec::new(), gaps: [history.gaps, journal.gaps].concat() };
    timeline.add_hand_edits(seen);

    let entries: Vec<_> = journal.entries.into_iter().filter(|entry| entry.app == app.id()).collect();
    let noted = |id: &str| entries.iter().any(|e| e.event == Event::Held && e.hold.iter().any(|hold| hold.id == id));
    if let Some(hold) = app.metadata.held().filter(|hold| !noted(&hold.id)) {
        timeline.add(Some(hold.since), What::Hold, &hold.owner, format!("held: {}", hold.reason));
    }
    for entry in entries {
        let what = match entry.event {
            Event::Held | Event::Extended | Event::HandedOver => What::Hold,
            Event::Noted => What::Note,
            Event::Released | Event::Swept => What::Release,
            Event::Applied => What::HandEdit,
            Event::Reverted => What::SelfHeal,
            event if event.is_alert() => What::Alert,
            _ => What::Action,
        };
        let text = [vec![entry.summary.trim_start_matches("note: ").into()], entry.details].concat().join("; ");
        timeline.add(Some(entry.at), what, &entry.by, text);
    }

    for commit in commits.map_err(|error| timeline.gaps.push(error.summary())).unwrap_or_default() {
        let text = format!("{} {}", short_sha(&commit.commit), commit.subject);
        timeline.add(Some(commit.at), What::Commit, &commit.author, text);
    }
    for sync in &history.syncs {
        let to = joined(sync.revisions.iter().map(Revision::line), " + ");
        timeline.add(sync.at, What::Sync, "", format!("{} to {to}", sync.trigger));
    }
    // The history has only whole syncs that succeeded. Of the others, the last is in the status and the rest in Events.
    let last = app.status.operation_state.as_ref();
    if let Some(last) = last.filter(|last| !last.succeeded() || !last.operation.sync.resources.is_empty()) {
        let what = if last.operation.is_self_heal() { What::SelfHeal } else { What::Sync };
        let of: String = last.operation.sync.resources.iter().take(5).map(|key| format!("; {key}")).collect();
        timeline.add(last.started_at, what, "", last.summary() + &of);
    }
    let events = events.map_err(|error| timeline.gaps.push(error.cause)).unwrap_or_default();
    let ended = events.into_iter().filter(|event| event.reason == "OperationCompleted");
    let earlier = ended.enumerate().filter(|(n, event)| {
        let is_last = *n == 0 && last.is_some_and(|last| last.finished_at.is_some() && event.at >= last.started_at);
        !is_last && (event.warning || event.message.starts_with("Partial"))
    });
    for (_, event) in earlier {
        let which = if event.message.starts_with("Partial") { " (a self-heal, or chosen resources)" } else { "" };
        timeline.add(event.at, What::Sync, "", event.message + which);
    }
    timeline.moments.sort_by_key(|moment| (moment.at.as_second(), moment.what));
    timeline
}

/// The newest commits that touch what the Application is rendered from, oldest first.
async fn commits(session: &Session, seen: &Inspection) -> Result<Vec<Logged>> {
    let (revisions, mut commits) = (&seen.diff.revisions, Vec::new());
    for (index, (source, tip)) in seen.app.sources().iter().zip(revisions).enumerate() {
        if source.is_git() {
            history::describe(session, source, tip, true).await?;
            let log = manifests::log(session, &seen.app, revisions, index, None, MOST_COMMITS).await?;
            commits.extend(log.into_iter().rev());
        }
    }
    Ok(unique(commits))
}
