//! What Argo CD's apply makes of a live object. An object is OutOfSync when that would change it.

use serde_json::{Value, json};

use crate::base::json;
use crate::model::{Key, LAST_APPLIED, object};

/// A three-way merge: what was applied last and is no longer wanted goes, and what others added stays.
fn merged(live: &Value, last: &Value, wanted: &Value) -> Value {
    let named = |list: &'_ Value, item: &Value| {
        json::items(list, "").iter().find(|other| other["name"] == item["name"]).cloned().unwrap_or_default()
    };
    match (live, wanted) {
        (Value::Object(map), Value::Object(members)) => {
            let kept = map.iter().filter(|(key, _)| !members.contains_key(*key) && last.get(key).is_none());
            let applied = members.iter().map(|(key, value)| (key.clone(), merged(&live[key], &last[key], value)));
            applied.chain(kept.map(|(key, value)| (key.clone(), value.clone()))).collect()
        }
        (Value::Array(items), Value::Array(members))
            if members.iter().chain(items).all(|item| item["name"].is_string() && item.get("kind").is_none()) =>
        {
            let kept = items.iter().filter(|item| named(wanted, item).is_null() && named(last, item).is_null());
            let applied = members.iter().map(|item| merged(&named(live, item), &named(last, item), item));
            applied.chain(kept.cloned()).collect()
        }
        _ => wanted.clone(),
    }
}

/// Gives `wanted` the live values at `pointers`.
pub fn keep_live<'a>(wanted: &mut Value, live: &Value, pointers: impl Iterator<Item = &'a Value>) {
    for pointer in pointers.filter_map(Value::as_str) {
        match live.pointer(pointer) {
            Some(value) => *json::slot(wanted, pointer) = value.clone(),
            None => drop(json::remove(wanted, pointer)),
        }
    }
}

/// With `ignoring`, the Application's ignoreDifferences keep their live values.
pub fn applied(app: &Value, manifest: &Value, live: Option<&Value>, ignoring: bool) -> Value {
    let (key, mut wanted, live) = (Key::of(manifest), manifest.clone(), live.unwrap_or(&Value::Null));
    let id = format!("{}:{}/{}:{}/{}", json::text(app, "/metadata/name"), key.group, key.kind, key.namespace, key.name);
    object::annotate(&mut wanted, object::TRACKING_ID, &id);
    let is_for_it = |rule: &&Value| ignoring && !live.is_null() && rule["name"] == key.name && rule["kind"] == key.kind;
    let rules = json::items(app, "/spec/ignoreDifferences").iter().filter(is_for_it);
    keep_live(&mut wanted, live, rules.flat_map(|rule| json::items(rule, "/jsonPointers")));
    let mut result = merged(live, &object::last_applied(live).unwrap_or(json!({})), &wanted);
    object::annotate(&mut result, LAST_APPLIED, &wanted.to_string());
    result
}

pub fn is_synced(app: &Value, manifest: &Value, live: Option<&Value>) -> bool {
    let plain = |mut object: Value| {
        object::unannotate(&mut object, LAST_APPLIED);
        object
    };
    live.is_some_and(|live| plain(applied(app, manifest, Some(live), true)) == plain(live.clone()))
}
