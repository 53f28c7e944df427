//! The edits that pause an Application, and their exact undoing.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::foreign::Adoption;
use super::notice;
use super::record::{Hold, Mode, Waiting};
use crate::base::json;
use crate::model::argo::{Automated, Policy, operation};
use crate::model::k8s::{SKIP_RECONCILE, object};

pub const AUTOMATED: &str = "/spec/syncPolicy/automated";
pub const ENABLED: &str = "/spec/syncPolicy/automated/enabled";
pub const SYNC_POLICY: &str = "/spec/syncPolicy";

/// A kind of edit, never a free patch: the record that lists these is untrusted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "edit", rename_all = "camelCase")]
pub enum Pause {
    DisableAutoSync { was: Option<bool> },
    RemoveAutoSync { was: Automated },
    SkipReconcile { was: Option<String> },
    Notice { was: notice::Own },
}

/// How this cluster's CRD lets auto-sync be turned off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Switch {
    /// From Argo CD 3.1.
    Enabled,
    /// An older CRD drops `enabled` without an error.
    Remove,
}

pub fn automated(object: &Value) -> Option<Automated> {
    Automated::deserialize(object.pointer(AUTOMATED)?).ok()
}

pub fn policy(object: &Value) -> Policy {
    Policy::of(automated(object))
}

pub fn skips_reconcile(object: &Value) -> bool {
    object::annotation(object, SKIP_RECONCILE).is_some_and(object::is_true)
}

/// Turns auto-sync off if it is on, and notes how in `hold`.
pub fn suspend(object: &mut Value, hold: &mut Hold, switch: Switch) {
    let Some(was) = automated(object).filter(|&was| Policy::of(Some(was)).auto_sync) else { return };
    hold.edits.retain(|edit| !matches!(edit, Pause::DisableAutoSync { .. } | Pause::RemoveAutoSync { .. }));
    hold.edits.push(match switch {
        Switch::Enabled => {
            *json::slot(object, ENABLED) = false.into();
            Pause::DisableAutoSync { was: was.enabled }
        }
        Switch::Remove => {
            json::remove(object, AUTOMATED);
            Pause::RemoveAutoSync { was }
        }
    });
}

/// Pauses `object` for `hold`, whose record it then has. Says whether that changed what Argo CD would do.
pub fn put_on(object: &mut Value, mut hold: Hold, switch: Switch, adoption: Option<&Adoption>, now: Timestamp) -> bool {
    let is_new = object::annotation(object, object::HOLD).is_none();
    if is_new {
        adoption.iter().for_each(|adoption| adoption.unpause(object));
        hold.start_at(now);
    }
    let changes = is_new || policy(object).auto_sync || hold.mode == Mode::Reconcile && !skips_reconcile(object);
    suspend(object, &mut hold, switch);
    if adoption.is_some_and(|adoption| adoption.skip) {
        // Lifting it even for a moment would let a parked operation fire.
        skip(object, &mut hold);
    }
    if changes {
        hold.edits.retain(|edit| !matches!(edit, Pause::SkipReconcile { .. }) || skips_reconcile(object));
        hold.waiting.get_or_insert(Waiting::Repair);
    }
    hold.write(object);
    changes
}

pub fn skip(object: &mut Value, hold: &mut Hold) {
    if !skips_reconcile(object) {
        let was = object::annotation(object, SKIP_RECONCILE).map(str::to_owned);
        hold.edits.retain(|edit| !matches!(edit, Pause::SkipReconcile { .. }));
        hold.edits.push(Pause::SkipReconcile { was });
        object::annotate(object, SKIP_RECONCILE, "true");
    }
}

/// Whether a hold in `reconcile` mode is without its skip-reconcile for the moment, as it is during its own sync.
pub fn is_lifted(hold: &Hold, skipping: bool) -> bool {
    hold.mode == Mode::Reconcile && !hold.sets_skip() && !skipping
}

/// The last write of a hold, once nothing is under way that could undo it.
pub fn seal(object: &mut Value, hold: &mut Hold, now: Timestamp) {
    hold.start_at(now);
    hold.waiting = None;
    hold.last_operation = json::text(object, "/status/operationState/startedAt").parse().ok();
    if hold.mode == Mode::Reconcile {
        skip(object, hold);
    }
}

/// Lifts the hold's skip-reconcile, and drops the operation that it had parked.
pub fn unskip(object: &mut Value, hold: &mut Hold) {
    if skips_reconcile(object) {
        operation::drop_parked(object);
    }
    let (skips, rest) = hold.edits.drain(..).partition(|edit| matches!(edit, Pause::SkipReconcile { .. }));
    hold.edits = rest;
    undo_everywhere(object, &skips, |_| {});
}

/// Undoes every edit and erases the record.
pub fn restore(object: &mut Value, hold: &Hold) {
    undo_everywhere(object, &hold.edits, Hold::erase);
}

/// A parent that synced meanwhile copied the pause into last-applied. Left there, it would hide later commits.
fn undo_everywhere(object: &mut Value, edits: &[Pause], also: fn(&mut Value)) {
    let undo_all = |object: &mut Value| {
        edits.iter().for_each(|edit| edit.undo(object));
        also(object);
    };
    undo_all(object);
    object::edit_last_applied(object, |applied| {
        if object::annotation(applied, object::HOLD).is_some() {
            undo_all(applied);
            json::remove_if_empty(applied, "/metadata/labels");
        }
    });
}

impl Pause {
    /// Only where the field still has the value that was written: what others changed stays.
    fn undo(&self, object: &mut Value) {
        match self {
            Self::DisableAutoSync { was } if object.pointer(ENABLED) == Some(&Value::Bool(false)) => match was {
                Some(was) => *json::slot(object, ENABLED) = json!(was),
                None => drop(json::remove(object, ENABLED)),
            },
            Self::RemoveAutoSync { was } if automated(object).is_none() => *json::slot(object, AUTOMATED) = json!(was),
            Self::SkipReconcile { was } if skips_reconcile(object) => match was {
                Some(was) => object::annotate(object, SKIP_RECONCILE, was),
                None => object::unannotate(object, SKIP_RECONCILE),
            },
            Self::Notice { was } => notice::take_down(object, was),
            _ => {}
        }
    }
}

/// The policy that a release would bring back.
pub fn restored_policy(now: Option<Automated>, hold: &Hold) -> Policy {
    let mut object = json!({"spec": {"syncPolicy": {"automated": now}}});
    hold.edits.iter().for_each(|edit| edit.undo(&mut object));
    policy(&object)
}

/// What has undone the pause itself, if anything has.
pub fn breach(policy: Policy, skipping: bool, hold: &Hold) -> Option<&'static str> {
    match (policy.auto_sync, hold.sets_skip() && !skipping) {
        (true, _) => Some("auto-sync was turned back on"),
        (_, true) => Some("skip-reconcile was removed"),
        _ => None,
    }
}
