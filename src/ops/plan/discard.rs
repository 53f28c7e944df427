//! The part of a Plan that gives up hand edits.

use crate::model::{Change, Key, Mark};
use crate::ops::apply::{DiscardStep, Plan, Step, SyncStep, TidyStep};
use crate::ops::evidence::Inspection;

/// Of `all` the hand edits, or of those that are marked to be dropped. `then_sync` is for Plans with no sync of their own.
pub fn add_steps(plan: &mut Plan, seen: &Inspection, all: bool, then_sync: bool) {
    let given_up = seen.diff.hand_edits().filter(|edit| all || edit.mark == Some(Mark::Drop)).cloned();
    let (edits, left): (Vec<Change>, Vec<Change>) =
        given_up.partition(|edit| edit.is_hand_edit() && edit.can_be_undone());
    if !all && edits.is_empty() {
        return;
    }
    for change in left.iter().chain(if all { seen.diff.unsure().collect() } else { Vec::new() }) {
        let fate =
            if change.lost_on_sync() { "This is not undone, but the next sync overwrites it" } else { "This stays" };
        plan.warn(format!("{fate}: {}", change.summary()));
    }
    let overwritten = if seen.by_login && all { seen.overwritten(&[]) } else { Vec::new() };
    let is_left_to_sync = |key: &&Key| edits.iter().all(|edit| edit.resource != **key || overwritten.contains(&edit));
    let by_sync: Vec<Key> = edits.iter().map(|edit| &edit.resource).filter(is_left_to_sync).cloned().collect();
    let mut resources: Vec<Key> = edits
        .iter()
        .filter(|edit| edit.needs_sync() || by_sync.contains(&edit.resource))
        .map(|edit| edit.resource.clone())
        .collect();
    resources.dedup();
    if all {
        for risk in seen.diff.risks() {
            plan.warn(format!("There may be hand edits that cannot be seen or saved: {risk}"));
        }
    }
    let app = seen.app.id();
    // With no edits too: the step refuses one that is made while the Plan is being read.
    plan.add(DiscardStep { app: app.clone(), edits, all, by_sync });
    plan.steps.extend(TidyStep::needed(seen).map(Step::from));
    if then_sync && !resources.is_empty() {
        let revisions = seen.diff.revisions.clone();
        plan.add(SyncStep { app, revisions, after_push: false, prune: false, resources, discard: true });
    }
}
