//! Small edits to JSON objects, by pointer, and the merge patch that carries them.

use serde_json::{Map, Value};

pub fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

pub fn unescape(token: &str) -> String {
    token.replace("~1", "/").replace("~0", "~")
}

pub fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

pub fn items<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

pub fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(Map::is_empty) || value.as_array().is_some_and(Vec::is_empty)
}

/// The member `key` of `value`, which becomes a map if it is anything else.
pub fn member<'a>(value: &'a mut Value, key: &str) -> &'a mut Value {
    if !value.is_object() {
        *value = Value::Object(Map::new());
    }
    &mut value[key]
}

/// The place at `pointer`, with the maps that lead to it made as needed.
pub fn slot<'a>(value: &'a mut Value, pointer: &str) -> &'a mut Value {
    pointer.split('/').skip(1).fold(value, |value, token| match token.parse::<usize>() {
        Ok(index) if value.get(index).is_some() => &mut value[index],
        _ => member(value, &unescape(token)),
    })
}

/// Adds `item` to the list at `pointer`, which is made as needed.
pub fn append(value: &mut Value, pointer: &str, item: Value) {
    match slot(value, pointer) {
        Value::Array(list) => list.push(item),
        other => *other = Value::Array(vec![item]),
    }
}

pub fn remove(value: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, key) = pointer.rsplit_once('/')?;
    value.pointer_mut(parent)?.as_object_mut()?.shift_remove(&unescape(key))
}

pub fn remove_if_empty(value: &mut Value, pointer: &str) {
    if value.pointer(pointer).is_some_and(is_empty) {
        remove(value, pointer);
    }
}

/// The RFC 7386 patch that turns `before` into `after`.
pub fn merge_patch(before: &Value, after: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (before, after) else { return after.clone() };
    let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let differing = new.iter().filter(|(key, value)| old.get(*key) != Some(value));
    let changed = differing.map(|(key, value)| (key.clone(), merge_patch(&before[key], value)));
    Value::Object(removed.chain(changed).collect())
}

/// Applies an RFC 7386 patch. Helm merges values the same way.
pub fn merge(value: &mut Value, patch: &Value) {
    let Value::Object(members) = patch else {
        *value = patch.clone();
        return;
    };
    if !value.is_object() {
        *value = Value::Object(Map::new());
    }
    for (key, change) in members {
        if change.is_null() {
            remove(value, &format!("/{}", escape(key)));
        } else {
            merge(&mut value[key], change);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn values() -> impl Strategy<Value = Value> {
        (0..3).prop_map(Value::from).prop_recursive(3, 16, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::btree_map("[ab/~]", inner, 0..3).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_merge_patch_turns_before_into_after(before in values(), after in values()) {
            let mut patched = before.clone();
            merge(&mut patched, &merge_patch(&before, &after));
            prop_assert_eq!(patched, after);
        }
    }
}
