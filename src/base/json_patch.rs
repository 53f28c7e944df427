//! JSON patches that carry their own preconditions.

use serde_json::{Value, json};

use super::json;

/// The RFC 6902 patch from `before` to `after`. It fails where a value that it changes is no longer the same.
pub fn between(before: &Value, after: &Value) -> String {
    Value::from(operations(before, after)).to_string()
}

pub fn operations(before: &Value, after: &Value) -> Vec<Value> {
    fn walk(path: &str, before: Option<&Value>, after: Option<&Value>, patch: &mut Vec<Value>) {
        match (before, after) {
            _ if before == after => {}
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                    walk(&format!("{path}/{}", json::escape(key)), old.get(key), new.get(key), patch);
                }
            }
            (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
                for (n, (old, new)) in old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new) {
                    if let Some(name) = old.get("name") {
                        patch.push(json!({"op": "test", "path": format!("{path}/{n}/name"), "value": name}));
                    }
                    walk(&format!("{path}/{n}"), Some(old), Some(new), patch);
                }
            }
            (None, _) => patch.push(json!({"op": "add", "path": path, "value": after})),
            (Some(_), _) => patch.extend([
                json!({"op": "test", "path": path, "value": before}),
                match after {
                    Some(value) => json!({"op": "replace", "path": path, "value": value}),
                    None => json!({"op": "remove", "path": path}),
                },
            ]),
        }
    }
    let mut patch = Vec::new();
    walk("", Some(before), Some(after), &mut patch);
    patch
}
