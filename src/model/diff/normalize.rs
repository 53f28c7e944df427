//! What is not a difference: bookkeeping, blanks, and other spellings of one quantity.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::base::{Path, Segment, json};
use crate::model::hold::{Hold, guard, pause};
use crate::model::k8s::{ARGO_GROUP, Key, object};

const BOOKKEEPING: [&str; 8] = [
    object::LAST_APPLIED,
    object::TRACKING_ID,
    object::INSTALLATION_ID,
    object::REFRESH,
    object::SET_REFRESH,
    "kubectl.kubernetes.io/restartedAt",
    "kubernetes.io/change-cause",
    "deployment.kubernetes.io/revision",
];

/// The fields that a manifest decides, in the form that the API server stores.
pub fn declared(object: &Value) -> Value {
    let mut object = object.clone();
    let key = Key::of(&object);
    if key.group == ARGO_GROUP {
        undo_our_edits(&mut object);
        json::remove(&mut object, "/operation");
    }
    if key.is_secret() {
        for (name, text) in json::remove(&mut object, "/stringData").iter().filter_map(Value::as_object).flatten() {
            let text = text.as_str().map_or_else(|| text.to_string(), str::to_owned);
            *json::member(json::member(&mut object, "data"), name) = BASE64_STANDARD.encode(text).into();
        }
    }
    if let Value::Object(top) = &mut object {
        top.retain(|name, _| !matches!(name.as_str(), "status" | "apiVersion" | "kind"));
    }
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.retain(|name, _| matches!(name.as_str(), "labels" | "annotations"));
    }
    object
}

/// A hold on a child is not drift of its parent.
fn undo_our_edits(object: &mut Value) {
    if let Ok(Some(hold)) = Hold::of(object) {
        pause::restore(object, &hold);
    }
    // A record that cannot be read stays, and shows as the difference that it is.
    guard::remove(object, |_| true).ok();
}

pub fn is_bookkeeping(path: &Path) -> bool {
    let mut keys = path.keys().rev();
    match (keys.next(), keys.next()) {
        (Some(key), Some("annotations")) => BOOKKEEPING.contains(&key) || key.starts_with("meta.helm.sh/"),
        // Argo CD overwrites these on the object itself when it tracks by label.
        (Some(key), Some("labels")) => path.0.len() == 3 && object::INSTANCE_LABELS.contains(&key),
        (Some("creationTimestamp"), Some("metadata")) => true,
        _ => false,
    }
}

/// A map whose entries people think of as separate settings, and that means nothing when it is empty.
pub fn is_bag(path: &Path) -> bool {
    const BAGS: [&str; 9] =
        ["metadata", "labels", "annotations", "data", "binaryData", "resources", "limits", "requests", "nodeSelector"];
    matches!(path.0.last(), Some(Segment::Key(key)) if BAGS.contains(&key.as_str()))
}

/// The API server leaves most of these out when it stores an object.
pub fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(on) => !on,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.values().all(is_zero),
    }
}

/// Nothing but empty maps and lists.
pub fn is_blank(value: &Value) -> bool {
    json::is_empty(value) || value.as_object().is_some_and(|map| map.values().all(is_blank))
}

/// The API server sorts keys, but people put the name first.
pub fn name_first(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.values_mut().for_each(name_first);
            if let Some(name) = map.shift_remove("name") {
                map.shift_insert(0, "name".into(), name);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(name_first),
        _ => {}
    }
}
