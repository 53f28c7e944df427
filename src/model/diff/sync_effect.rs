//! What a sync does to one difference.

use serde_json::Value;

use super::change::Change;
use crate::base::is_within;
use crate::model::argo::App;
use crate::model::hold::RESPECT_IGNORES;
use crate::model::k8s::{Objects, object};

pub fn replaces(app: &App, object: &Value) -> bool {
    app.has_sync_option("Replace=true") || object::has_sync_option(object, "Replace=true")
}

/// Whether `ignoreDifferences` hides the field. `None` if only a jq expression could tell.
pub fn ignored(app: &App, target: &Objects, change: &Change) -> Option<bool> {
    let pointer = change.path.pointer(target.get(&change.resource).unwrap_or(&Value::Null));
    let under = |rule: &String| is_within(&pointer, rule);
    let mut rules = app.spec.ignore_differences.iter().filter(|rule| rule.covers(&change.resource));
    let hidden = rules.clone().any(|rule| {
        rule.json_pointers.iter().any(under)
            || change.manager.iter().any(|by| rule.managed_fields_managers.contains(by))
    });
    (hidden || rules.all(|rule| rule.jq_path_expressions.is_empty())).then_some(hidden)
}

/// Whether a sync keeps the live value, as it does of an ignored field under RespectIgnoreDifferences.
pub fn respected(app: &App, target: &Objects, change: &Change) -> Option<bool> {
    if app.has_sync_option(RESPECT_IGNORES) && !change.path.is_whole() {
        ignored(app, target, change)
    } else {
        Some(false)
    }
}

/// Whether a sync would lose this hand edit.
pub fn overwrites(app: &App, target: &Objects, edit: &Change) -> bool {
    let replaced = replaces(app, target.get(&edit.resource).unwrap_or(&Value::Null));
    // An item that was added to a list that is patched whole goes, whatever is ignored.
    let listed = edit.git.is_none() && !edit.hidden;
    (edit.lost_on_sync() || edit.is_hand_edit() && replaced) && (listed || respected(app, target, edit) != Some(true))
}
