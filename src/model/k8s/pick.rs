//! From what the user types to a resource, a field and a value.

use serde_json::Value;

use super::object::{self, Key, Objects};
use crate::base::{Path, Result, Segment};

const MOST_SHOWN: usize = 12;

fn named<'a>(objects: &'a Objects, typed: Option<&str>) -> Vec<(&'a Key, &'a Value)> {
    let (typed, name) = (typed.unwrap_or_default().to_lowercase(), |key: &Key| key.to_string().to_lowercase());
    let all = objects.iter().filter(|(key, manifest)| name(key).contains(&typed) && object::hook(manifest).is_none());
    let exact: Vec<_> = all.clone().filter(|(key, _)| name(key) == typed).collect();
    if exact.is_empty() { all.collect() } else { exact }
}

fn one<T>(mut found: Vec<T>, what: &str, choices: Vec<String>) -> Result<T> {
    match found.len() {
        1 => Ok(found.remove(0)),
        n => Err(failed!("{} {what}", if n == 0 { "there is no such" } else { "there is more than one" })
            .details(choices.into_iter().take(MOST_SHOWN))
            .hint(format!("name the {what} more fully"))),
    }
}

pub fn resource(objects: &Objects, typed: Option<&str>) -> Result<Key> {
    let found: Vec<Key> = named(objects, typed).into_iter().map(|(key, _)| key.clone()).collect();
    let choices = if found.is_empty() {
        objects.keys().map(Key::to_string).collect()
    } else {
        found.iter().map(Key::to_string).collect()
    };
    one(found, "resource", choices)
}

/// Every path in `object` to a map, a named item or a value.
pub fn paths(object: &Value) -> Vec<Path> {
    let segments: Vec<Segment> = match object {
        Value::Object(map) => map.keys().cloned().map(Segment::Key).collect(),
        Value::Array(items) => items
            .iter()
            .filter_map(|item| Some(Segment::Item { by: "name".into(), is: item.get("name")?.clone() }))
            .collect(),
        _ => Vec::new(),
    };
    let under = |segment: Segment| {
        let below = segment.get(object).map(paths).unwrap_or_default();
        let rests = [Path::default()].into_iter().chain(below);
        rests.map(move |rest| Path([segment.clone()].into_iter().chain(rest.0).collect()))
    };
    segments.into_iter().flat_map(under).collect()
}

/// `containers[web].env[LOG_LEVEL].value` and `annotations["a.b/c"]` as segments.
pub fn parse(typed: &str) -> Path {
    let mut segments = Vec::new();
    for part in typed.trim().split_inclusive(']') {
        let (keys, bracket) =
            part.split_once('[').map_or((part, None), |(keys, inside)| (keys, Some(inside.trim_end_matches(']'))));
        segments.extend(keys.split('.').filter(|key| !key.is_empty()).map(|key| Segment::Key(key.into())));
        segments.extend(bracket.map(|inside| match inside.strip_prefix('"') {
            Some(quoted) => Segment::Key(quoted.trim_end_matches('"').into()),
            None => Segment::Item { by: "name".into(), is: inside.into() },
        }));
    }
    Path(segments)
}

/// The one field whose path ends as typed. What is typed may go on past what exists, to add a field.
pub fn field(objects: &Objects, resource: Option<&str>, typed: &str) -> Result<(Key, Path)> {
    let wanted = parse(typed).0;
    let all: Vec<(&Key, Path)> = named(objects, resource)
        .into_iter()
        .flat_map(|(key, object)| paths(object).into_iter().map(move |path| (key, path)))
        .collect();
    let ending = |known: usize| -> Vec<(Key, Path)> {
        let matching = all.iter().filter(|(_, path)| path.0.ends_with(&wanted[..known]));
        matching.map(|(key, path)| ((*key).clone(), Path([&path.0[..], &wanted[known..]].concat()))).collect()
    };
    let found = (1..=wanted.len()).rev().map(ending).find(|found| !found.is_empty()).unwrap_or_default();
    let choices = found.iter().map(|(key, path)| format!("{key}  {}", path.short())).collect();
    one(found, "field", choices)
}

/// Typed text as a value of the field's own type. A new env var or annotation is always text.
pub fn value(old: Option<&Value>, path: &Path, typed: &str) -> Value {
    let holds_text = |key: &str| ["value", "data", "annotations", "labels"].contains(&key);
    let is_text = old.map_or_else(|| path.keys().rev().take(2).any(holds_text), Value::is_string);
    match serde_json::from_str::<Value>(typed) {
        // As a number, the tag 1.10 would become 1.1.
        Ok(Value::Number(number)) if number.to_string() != typed => typed.into(),
        Ok(parsed) if !is_text => parsed,
        _ => typed.into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_path_is_read_back_as_it_is_shown(parts in prop::collection::vec(("[a-z./-]{1,6}", any::<bool>()), 0..6), noise in ".{0,20}") {
            let segment = |(name, is_item): (String, bool)| if is_item { Segment::Item { by: "name".into(), is: name.into() } } else { Segment::Key(name) };
            let path = Path(parts.into_iter().map(segment).collect());
            prop_assert_eq!(parse(&path.to_string()), path);
            parse(&noise);
        }
    }
}
