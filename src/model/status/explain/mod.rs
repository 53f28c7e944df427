//! An Application's state, policy and sync windows, in plain sentences.

mod ignores;
pub mod operation;
#[cfg(test)]
mod tests;

use jiff::Timestamp;

pub use ignores::{Ignored, ignores};
pub use operation::{Progress, Standing, Task, operation};

use crate::base::{count, stamp};
use crate::model::argo::{App, Policy, SyncState, Timed, window};
use crate::model::diff::Diff;
use crate::model::k8s::State;

/// How many starts and ends of windows are tried in search of one that changes anything.
const LOOK_AHEAD: usize = 200;

/// What state it is in, and what follows from that.
pub fn state(app: &App, diff: &Diff) -> String {
    let (policy, health) = (app.policy(), app.status.health.status);
    let held = matches!(app.metadata.hold(), Ok(Some(hold)) if hold.waiting.is_none());
    let last = app.status.operation_state.as_ref();
    let failed = last.is_some_and(|last| last.phase.has_failed() && last.operation.revisions() == app.revisions());
    let edits = diff.hand_edits().count();
    let sentence = if app.metadata.deletion_timestamp.is_some() {
        "It is being deleted.".into()
    } else if app.metadata.skips_reconcile() {
        "Argo CD is not looking at it (skip-reconcile), so its sync status and health are stale.".into()
    } else if let Some(running) = &app.operation {
        format!("An operation is under way: {}.", running.trigger())
    } else if let Some(error) = app.comparison_error() {
        format!("Whether it matches Git is unknown, and no sync works until this is put right: {error}")
    } else if edits > 0 {
        let fate = match policy {
            _ if !diff.hand_edits().any(|edit| edit.lost_on_sync() && !edit.hidden) => "Argo CD does not see that",
            Policy { auto_sync: false, .. } => "a sync would undo that",
            _ if failed => "the last sync failed, so the next commit or sync will undo that",
            Policy { self_heal: true, .. } => "self-heal will undo that",
            _ => "the next commit will undo that",
        };
        format!("It has {} that Git lacks; {fate}.", count(edits, "hand edit"))
    } else if diff.is_as_synced_as_it_gets(app) && diff.changes.is_empty() {
        "Argo CD reports it OutOfSync, but no field differs from Git, so syncing will not help.".into()
    } else if !app.is_synced() || diff.git_ahead().next().is_some() {
        let mut differing =
            app.status.resources.iter().filter(|resource| resource.status == SyncState::OutOfSync).peekable();
        let only_prunes = differing.peek().is_some() && differing.all(|resource| resource.requires_pruning);
        let sentence = if only_prunes && !policy.prune {
            "It has resources that Git no longer has; only a prune removes them."
        } else if !policy.auto_sync {
            "It differs from Git, and stays so until someone syncs."
        } else if failed {
            "It differs from Git, and the last sync failed: auto-sync will not try this commit again."
        } else if !policy.self_heal && diff.revisions == app.synced_revisions() {
            "It differs from Git, and without self-heal it stays so until a commit or a sync."
        } else {
            "It differs from Git, and auto-sync will deploy that unless a sync window forbids it."
        };
        sentence.into()
    } else {
        let but = "so syncing will not help: the fault is in what Git says, or outside it";
        let sure = if diff.doubts.is_empty() { "It matches Git" } else { "Argo CD says that it matches Git" };
        match health {
            State::Healthy => format!("{sure} and is healthy."),
            State::Degraded | State::Missing => format!("{sure} but is {health}, {but}."),
            State::Progressing => {
                format!("{sure} but is not ready yet. If that lasts, syncing will not help: see its Pods.")
            }
            State::Suspended => format!("{sure}, and something in it is suspended or paused."),
            _ => format!("{sure}, and its health is unknown."),
        }
    };
    if held && !policy.auto_sync { format!("Held, so nothing syncs by itself. {sentence}") } else { sentence }
}

/// What Argo CD does about each of three events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    pub new_commit: &'static str,
    pub hand_edit: &'static str,
    pub deleted_manifest: &'static str,
}

/// Self-heal and prune do nothing without auto-sync.
pub fn policy(Policy { auto_sync, self_heal, prune }: Policy) -> Effects {
    Effects {
        new_commit: if auto_sync { "is deployed by itself" } else { "waits until someone syncs" },
        hand_edit: match (auto_sync, self_heal) {
            (true, true) => "is reverted, often within seconds",
            (true, false) => "stays until the next commit, even an unrelated one, or a sync",
            (false, _) => "stays until someone syncs",
        },
        deleted_manifest: if auto_sync && prune {
            "has its resource deleted from the cluster"
        } else {
            "leaves its resource running until someone syncs with prune"
        },
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Windows {
    /// For automatic syncs.
    pub open: bool,
    pub open_to_manual: bool,
    /// When `open` next changes, if it does within sight.
    pub changes: Option<Timestamp>,
    pub sentence: String,
    /// A line for each window.
    pub each: Vec<String>,
}

/// `None` if there are no windows.
pub fn windows(windows: &[Timed]) -> Option<Windows> {
    windows.first()?;
    let is_open = |windows: &[Timed]| window::forbidding(windows, false).is_none();
    let (open, open_to_manual) = (is_open(windows), window::forbidding(windows, true).is_none());
    // Windows overlap, so the first start or end need not change anything.
    let next = |windows: &[Timed]| {
        let at = windows.iter().map(|timed| timed.changes).min()??;
        Some((at, windows.iter().map(|timed| timed.window.at(at).ok()).collect::<Option<Vec<_>>>()?))
    };
    let mut future = std::iter::successors(next(windows), |(_, then)| next(then)).take(LOOK_AHEAD);
    let changes = future.find(|(_, then)| is_open(then) != open).map(|(at, _)| at);
    let until = changes
        .map_or(if windows[0].changes.is_some() { "with no end in sight" } else { "for now" }.into(), |at| {
            format!("until {}", stamp(at))
        });
    let sentence = match (open, open_to_manual) {
        (true, _) => format!("Syncs are allowed {until}."),
        (false, true) => format!("Automatic syncs are blocked {until}; manual ones are allowed."),
        (false, false) => format!("All syncs are blocked, automatic ones {until}."),
    };
    Some(Windows { open, open_to_manual, changes, sentence, each: windows.iter().map(Timed::describe).collect() })
}
