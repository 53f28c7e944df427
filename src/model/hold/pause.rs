//! The edits that pause an Application, and their exact undoing.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::notice;
use super::record::{Hold, Mode, Pause, Waiting};
use crate::base::json;
use crate::model::argo::{App, Automated, Policy, operation};
use crate::model::k8s::{Node, SKIP_RECONCILE, object};

pub const AUTOMATED: &str = "/spec/syncPolicy/automated";
pub const ENABLED: &str = "/spec/syncPolicy/automated/enabled";
pub const SYNC_POLICY: &str = "/spec/syncPolicy";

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
    let changes =
        is_new || policy(object).auto_sync || hold.mode == Mode::Reconcile && !object::skips_reconcile(object);
    suspend(object, &mut hold, switch);
    if adoption.is_some_and(|adoption| adoption.skip) {
        // Lifting it even for a moment would let a parked operation fire.
        skip(object, &mut hold);
    }
    if changes {
        hold.edits.retain(|edit| !matches!(edit, Pause::SkipReconcile { .. }) || object::skips_reconcile(object));
        hold.waiting.get_or_insert(Waiting::Repair);
    }
    hold.write(object);
    changes
}

pub fn skip(object: &mut Value, hold: &mut Hold) {
    if !object::skips_reconcile(object) {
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
    if object::skips_reconcile(object) {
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
            Self::SkipReconcile { was } if object::skips_reconcile(object) => match was {
                Some(was) => object::annotate(object, SKIP_RECONCILE, was),
                None => object::unannotate(object, SKIP_RECONCILE),
            },
            Self::Notice { was } => notice::take_down(object, was),
            _ => {}
        }
    }
}

impl App {
    /// The policy that it has once any hold is released.
    pub fn restored_policy(&self) -> Policy {
        let mut object = json!({"spec": {"syncPolicy": {"automated": self.spec.sync_policy.automated}}});
        self.metadata.held().iter().flat_map(|hold| &hold.edits).for_each(|edit| edit.undo(&mut object));
        policy(&object)
    }
}

/// What has undone a hold.
#[derive(Clone, Debug, PartialEq, strum::Display)]
pub enum Breach {
    #[strum(to_string = "auto-sync was turned back on")]
    AutoSync,
    #[strum(to_string = "skip-reconcile was removed")]
    Skip,
    #[strum(to_string = "{0} outside synchold may have overwritten the fix")]
    Sync(String),
    #[strum(to_string = "the guard on {0} is {1}")]
    Guard(Node, String),
}

impl Serialize for Breach {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Of the pause itself.
pub fn breach(policy: Policy, skipping: bool, hold: &Hold) -> Option<Breach> {
    if policy.auto_sync { Some(Breach::AutoSync) } else { (hold.sets_skip() && !skipping).then_some(Breach::Skip) }
}

/// A sync during the hold that was not synchold's. It checked for no fix, and even one that failed may have applied.
pub fn intrusion(app: &App, hold: &Hold) -> Option<Breach> {
    let last = app.status.operation_state.as_ref().filter(|last| last.started_at > hold.last_operation)?;
    (hold.waiting.is_none() && !last.operation.is_ours() && !last.operation.sync.dry_run)
        .then(|| Breach::Sync(last.operation.trigger()))
}

/// A hold's taking over of a foreign pause: release restores `restore`, while a failed hold puts `found` back.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Adoption {
    pub found: Option<Automated>,
    pub restore: Option<Automated>,
    pub skip: bool,
}

impl Adoption {
    /// Makes the object as it would be had nobody paused it, so that the hold's own edits are the whole undo log.
    pub fn unpause(&self, object: &mut Value) {
        set_automated(object, self.restore);
        if self.skip {
            object::unannotate(object, SKIP_RECONCILE);
        }
    }

    pub fn give_back(&self, object: &mut Value) {
        set_automated(object, self.found);
        if self.skip {
            object::annotate(object, SKIP_RECONCILE, "true");
        }
    }
}

fn set_automated(object: &mut Value, automated: Option<Automated>) {
    match automated {
        Some(automated) => *json::slot(object, AUTOMATED) = json!(automated),
        None => drop(json::remove(object, AUTOMATED)),
    }
}
