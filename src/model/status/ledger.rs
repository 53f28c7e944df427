//! The hand edits that were seen under a hold, and whether each is still there. The journal is where they are kept.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::journal::{Entry, Event, Fate, Kept};
use crate::model::argo::App;
use crate::model::diff::{Change, Diff, Live, app_diff, compare};
use crate::model::hold::Mark;
use crate::model::k8s::{Actor, Key, managed_fields};

/// Older edits belong to another incident.
pub const REMEMBERED: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    edits: Vec<Kept>,
    /// When hand edits were last given up.
    pub discarded: Option<Timestamp>,
}

impl Ledger {
    /// From one Application's entries, oldest first.
    pub fn of<'a>(entries: impl Iterator<Item = &'a Entry>, now: Timestamp) -> Self {
        let mut ledger = Self::default();
        for entry in entries.filter(|entry| now.duration_since(entry.at) < REMEMBERED) {
            match entry.event {
                Event::Seen => ledger.take(&entry.edits),
                Event::Discarded => ledger = Self { edits: Vec::new(), discarded: Some(entry.at) },
                Event::Released => ledger.edits.retain(Kept::is_overwritten),
                _ => {}
            }
        }
        ledger
    }

    pub fn take(&mut self, news: &[Kept]) {
        for new in news {
            self.edits.retain(|known| (&known.resource, &known.path) != (&new.resource, &new.path));
            if new.fate != Some(Fate::Settled) {
                self.edits.push(new.clone());
            }
        }
    }

    /// Live or lost.
    pub fn edits(&self) -> &[Kept] {
        &self.edits
    }

    pub fn lost(&self) -> Vec<Kept> {
        self.edits.iter().filter(|edit| edit.fate.is_some()).cloned().collect()
    }

    /// What this reading shows that the ledger does not have yet.
    pub fn news(&self, app: &App, diff: &Diff, live: &Live, now: Timestamp) -> Vec<Kept> {
        let hold = app.metadata.held();
        let discarded = self.discarded.max(hold.as_ref().and_then(|hold| hold.discarded));
        let compared = app_diff::resources(app, &Default::default());
        let readable =
            |edit: &&Kept| compared.contains_key(&edit.resource) && !live.unreadable.contains_key(&edit.resource);
        let mut news: Vec<Kept> =
            (self.edits.iter().filter(readable)).filter_map(|edit| fate(edit, app, diff, live, discarded)).collect();
        for edit in diff.hand_edits().filter(|edit| hold.is_some() && !edit.is_made() && !edit.stranded).map(Kept::of) {
            let is_known = |known: &Kept| {
                (&known.resource, &known.path, known.fate) == (&edit.resource, &edit.path, None)
                    && (known.withheld || known.live == edit.live)
            };
            if !self.edits.iter().any(is_known) {
                // A deletion has no time. One that is seen just after a discard is what that is about to undo.
                let given_up = discarded.filter(|at| now.duration_since(*at).as_secs() < 10);
                news.push(Kept { at: edit.at.or(given_up).or(Some(now)), ..edit });
            }
        }
        news
    }
}

/// Whether the live object still has the edit. Where its value was withheld, whether the field is still a person's.
pub fn is_live(edit: &Kept, live: &Live) -> bool {
    let Some(object) = live.objects.get(&edit.resource) else { return edit.live.is_none() };
    if edit.withheld && edit.live.is_some() {
        return managed_fields::author(&managed_fields::along(object, &edit.path.0))
            .is_some_and(|by| by.actor != Actor::Argo);
    }
    let now = edit.path.read(object);
    compare::matches(edit.live.as_ref(), now.as_ref(), false)
        || compare::are_the_same_flags(&edit.path, edit.live.as_ref(), now.as_ref())
}

/// The edit anew, if something has become of it.
fn fate(edit: &Kept, app: &App, diff: &Diff, live: &Live, discarded: Option<Timestamp>) -> Option<Kept> {
    let settled = Some(Kept { fate: Some(Fate::Settled), ..edit.clone() });
    let overlaps = |change: &&Change| change.resource == edit.resource && change.path.overlaps(&edit.path);
    if let Some(current) = diff.hand_edits().find(overlaps) {
        return if current.path == edit.path && edit.fate.is_none() { None } else { settled };
    }
    if is_live(edit, live) || diff.changes.iter().filter(overlaps).any(|change| change.mark == Some(Mark::Ignore)) {
        return if diff.doubts.is_empty() { settled } else { None };
    }
    let object = live.objects.get(&edit.resource);
    let value = object.and_then(|object| edit.path.read(object));
    let committed = diff.changes.iter().filter(overlaps).any(|change| !edit.withheld && change.git == edit.live);
    // A generated resource gets a new name with the fix, and the old one is pruned.
    let has_it =
        |(key, other): (&Key, &Arc<Value>)| key.kind == edit.resource.kind && edit.path.read(other) == edit.live;
    let has_moved = object.is_none()
        && !diff.changes.iter().any(|change| change.resource == edit.resource)
        && live.objects.iter().any(has_it);
    let writers = object.map(|object| managed_fields::along(object, &edit.path.0)).unwrap_or_default();
    let author = if !edit.path.is_whole() { managed_fields::author(&writers) } else { None };
    if committed
        || has_moved
        || edit.at <= discarded
        || author.is_some_and(|author| author.name.starts_with(managed_fields::OWN_MANAGER))
    {
        return settled;
    }
    let stands_in = if edit.withheld || edit.path.is_whole() { edit.git.clone() } else { value };
    if edit.fate.is_some() {
        // Someone has decided on a third value since.
        return if stands_in == edit.git { None } else { settled };
    }
    let last = app.status.operation_state.as_ref();
    let synced = app.is_busy() || last.is_some_and(|last| last.finished_at >= edit.at);
    let overwritten = author.map_or(synced, |author| author.actor == Actor::Argo);
    let lost = Kept { fate: Some(if overwritten { Fate::Overwritten } else { Fate::Undone }), ..edit.clone() };
    Some(Kept { git: stands_in, ..lost })
}

/// The command that puts lost edits back, or where their values were withheld, says what is left to do.
pub fn way_back(lost: &[Kept], name: &str, held: bool) -> String {
    if lost.iter().any(Kept::can_be_reapplied) {
        format!("synchold {} {name} --for 30m --reason TEXT --reapply", if held { "extend" } else { "hold" })
    } else {
        format!("make the edit again, or give it up with synchold release {name} --discard")
    }
}

/// Those that can be made again and are not live, each with the value that it is to replace.
pub fn to_reapply(lost: &[Kept], live: &Live) -> Vec<Change> {
    let again = |edit: &Kept| {
        let now = edit.path.read(live.objects.get(&edit.resource)?);
        (edit.can_be_reapplied() && now != edit.live).then(|| Change { git: now, ..edit.change() })
    };
    lost.iter().filter_map(again).collect()
}
