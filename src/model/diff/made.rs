//! Objects that a person made beside an Application's own, and whether a fix refers to them.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::answers::Answers;
use super::change::{Change, Class};
use super::normalize;
use super::rehearsal::Stage;
use crate::base::{Path, Segment, json};
use crate::model::k8s::{Actor, Key, Objects, Writer, managed_fields, pick};

/// When it was made, if a person made it and nothing manages it. Its metadata is enough.
pub fn by_hand(object: &Value) -> Option<Timestamp> {
    let (writers, made) =
        (managed_fields::writers(object), json::text(object, "/metadata/creationTimestamp").parse().ok()?);
    let is_managed = !json::items(object, "/metadata/ownerReferences").is_empty()
        || object["metadata"]["deletionTimestamp"].is_string()
        || writers.iter().any(|writer| writer.actor == Actor::Argo || writer.name == managed_fields::OWN_MANAGER);
    // A tool that only changed it later did not make it. One that wrote no field, as for a ServiceAccount, leaves no name.
    let is_softwares = writers.iter().any(|writer| writer.actor == Actor::Other && writer.at <= Some(made));
    let is_a_persons = managed_fields::last_person(&writers).is_some()
        || writers.is_empty() && object["metadata"]["name"] != "default";
    (is_a_persons && !is_managed && !is_softwares).then_some(made)
}

/// The names of the objects of `kind` that `value` points at, as `secretName` and `configMapRef.name` do.
pub fn references<'a>(value: &'a Value, kind: &str) -> Vec<&'a str> {
    fn walk<'a>(value: &'a Value, under: &str, kind: &str, word: &str, found: &mut Vec<&'a str>) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| walk(item, under, kind, word, found)),
            Value::Object(map) => {
                for (key, member) in map.iter().filter(|(key, _)| !matches!(key.as_str(), "metadata" | "status")) {
                    let key = key.to_lowercase();
                    let points = key == "name" && (under.contains(word) || value["kind"] == kind)
                        || key.strip_suffix("name").is_some_and(|of| of.ends_with(word));
                    found.extend(if points { member.as_str() } else { None });
                    walk(member, &key, kind, word, found);
                }
            }
            _ => {}
        }
    }
    // `claimName` is a PersistentVolumeClaim's.
    let (word, mut found) = (kind[kind.rfind(char::is_uppercase).unwrap_or(0)..].to_lowercase(), Vec::new());
    walk(value, "", kind, &word, &mut found);
    found
}

fn refers_to(value: &Value, key: &Key) -> bool {
    let is_host =
        |text: &str| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').any(|part| part == key.name);
    let has_host = || {
        let values =
            pick::paths(value).into_iter().filter(|path| path.keys().any(|key| matches!(key, "value" | "data")));
        values.filter_map(|path| path.get(value)?.as_str()).any(is_host)
    };
    references(value, &key.kind).contains(&key.name.as_str()) || key.kind == "Service" && has_host()
}

/// Those of `made` that `edits` refer to, also by way of one another.
pub fn needed<'a>(made: &[(&'a Key, &Value)], edits: &[Change]) -> Vec<&'a Key> {
    let in_place = |edit: &Change| {
        let mut object = if edit.is_made() { edit.live.clone().unwrap_or_default() } else { json!({}) };
        edit.path.set(&mut object, edit.live.as_ref(), None);
        (edit.resource.namespace.clone(), object)
    };
    let mut referring: Vec<(String, Value)> = edits.iter().map(in_place).collect();
    let mut needed: Vec<&Key> = Vec::new();
    while let Some((key, object)) = made.iter().find(|(key, _)| {
        !needed.contains(key)
            && referring.iter().any(|(namespace, value)| *namespace == key.namespace && refers_to(value, key))
    }) {
        needed.push(key);
        referring.push((key.namespace.clone(), (*object).clone()));
    }
    needed
}

/// Those that hand edits refer to are hand edits too. The others that were made `during` a hold are unsure.
pub fn changes(
    made: &Objects,
    changes: &[Change],
    during: &[RangeInclusive<Timestamp>],
    namespace: &str,
    answers: &mut Answers,
) -> Vec<Change> {
    let edits: Vec<Change> = changes.iter().filter(|change| change.is_hand_edit()).cloned().collect();
    let needed = needed(&made.iter().collect::<Vec<_>>(), &edits);
    let is_recent = |object: &Value| by_hand(object).is_some_and(|at| during.iter().any(|hold| hold.contains(&at)));
    let change = |(key, object): (&Key, &Value)| {
        let class = if needed.contains(&key) && !key.is_secret() { Class::HandEdit } else { Class::Unsure };
        let change = Change {
            live: Some(manifest(key, object, namespace, answers)),
            manager: managed_fields::last_person(&managed_fields::writers(object)).map(|writer| writer.name.into()),
            at: by_hand(object),
            hidden: true,
            ..Change::whole(key, class, false, true)
        };
        crate::base::secrets::learn(object);
        change.without_secrets()
    };
    made.iter().filter(|(key, object)| needed.contains(key) || is_recent(object)).map(change).collect()
}

/// What its maker wrote. `namespace` is the one that goes without saying.
fn manifest(key: &Key, live: &Value, namespace: &str, answers: &mut Answers) -> Value {
    let mut body = normalize::declared(&Stage { key, live, answers }.trimmed(&[&Path::of_keys(&["spec"])]));
    keep_written(&mut body, live, &managed_fields::writers(live), &mut Path::default());
    let mut manifest = json!({"apiVersion": live["apiVersion"], "kind": key.kind, "metadata": {"name": key.name}});
    if key.namespace != namespace {
        manifest["metadata"]["namespace"] = key.namespace.as_str().into();
    }
    normalize::name_first(&mut body);
    json::merge(&mut manifest, &body);
    json::remove_if_empty(&mut manifest, "/metadata/annotations");
    manifest
}

/// Takes out what was allocated or bound, such as a Service's address.
fn keep_written(value: &mut Value, live: &Value, writers: &[Writer], path: &mut Path) {
    let Value::Object(map) = value else { return };
    map.retain(|key, member| {
        let segment = Segment::Key(key.clone());
        let mut below = managed_fields::below(writers, &segment, live.get(key));
        below.retain(|writer| writer.actor == Actor::Person);
        path.0.push(segment);
        keep_written(member, &live[key], &below, path);
        let is_kept = !below.is_empty() && !normalize::is_bookkeeping(path);
        path.0.pop();
        is_kept
    });
}
