//! The sandbox's objects, with versions, a log for watches, and who wrote which field.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::base::{json, locked, stamp};

/// Plural, namespace and name.
pub type Place = (String, String, String);

#[derive(Default)]
pub struct Store {
    objects: BTreeMap<Place, Value>,
    /// Every change. Its position, from 1, is its resourceVersion.
    pub log: Vec<(&'static str, Value)>,
    pub changed: watch::Sender<()>,
    pub skipped: SignedDuration,
    pub takes_time: bool,
}

pub fn place_of(object: &Value) -> Place {
    let text = |pointer| json::text(object, pointer).to_owned();
    (text("/kind").to_lowercase() + "s", text("/metadata/namespace"), text("/metadata/name"))
}

impl Store {
    pub fn now(&self) -> Timestamp {
        Timestamp::now() + self.skipped
    }

    /// Whether `since` is at least this many milliseconds ago, or nothing takes time yet.
    pub fn has_passed(&self, since: Timestamp, milliseconds: i64) -> bool {
        !self.takes_time || self.now().duration_since(since) >= SignedDuration::from_millis(milliseconds)
    }

    pub fn get(&self, place: &Place) -> Option<&Value> {
        self.objects.get(place)
    }

    pub fn all(&self, plural: &str) -> Vec<Value> {
        self.objects.iter().filter(|(place, _)| place.0 == plural).map(|(_, object)| object.clone()).collect()
    }

    /// Creates or replaces. A write that changes nothing is no change.
    pub fn put(&mut self, mut object: Value, manager: &str) -> Value {
        let (place, now, version) = (place_of(&object), stamp(self.now()), self.log.len() + 1);
        let old = self.objects.get(&place).cloned().unwrap_or_default();
        ["/metadata/labels", "/metadata/annotations"].iter().for_each(|map| json::remove_if_empty(&mut object, map));
        for key in ["uid", "creationTimestamp", "resourceVersion", "managedFields", "generation"] {
            object["metadata"][key] = old["metadata"][key].clone();
        }
        if object == old {
            return old;
        }
        if old.is_null() {
            (object["metadata"]["uid"], object["metadata"]["creationTimestamp"]) =
                (json!(format!("uid-{version}")), json!(now));
        }
        object["metadata"]["generation"] =
            json!(old["metadata"]["generation"].as_u64().unwrap_or(0) + u64::from(old["spec"] != object["spec"]));
        object["metadata"]["managedFields"] = managed_fields(&old, &object, manager, &now);
        object["metadata"]["resourceVersion"] = json!(version.to_string());
        self.record(if old.is_null() { "ADDED" } else { "MODIFIED" }, object.clone());
        self.objects.insert(place, object.clone());
        object
    }

    /// With what it owns.
    pub fn delete(&mut self, place: &Place) -> Option<Value> {
        let mut object = self.objects.remove(place)?;
        object["metadata"]["resourceVersion"] = json!((self.log.len() + 1).to_string());
        self.record("DELETED", object.clone());
        let owned: Vec<Place> =
            self.objects.values().filter(|other| is_owned_by(other, &object)).map(place_of).collect();
        owned.iter().for_each(|place| drop(self.delete(place)));
        Some(object)
    }

    fn record(&mut self, kind: &'static str, object: Value) {
        self.log.push((kind, object));
        self.changed.send_replace(());
    }
}

pub fn is_owned_by(object: &Value, owner: &Value) -> bool {
    object["metadata"]["ownerReferences"][0]["uid"] == owner["metadata"]["uid"]
}

pub fn owned_by(owner: &Value) -> Value {
    json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"], "controller": true}])
}

/// Each value in `value` by its pointer in the `fieldsV1` form.
fn leaves<'a>(value: &'a Value, at: String, found: &mut BTreeMap<String, &'a Value>) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            map.iter().for_each(|(key, member)| leaves(member, format!("{at}/f:{}", json::escape(key)), found))
        }
        Value::Array(items) if !items.is_empty() && items.iter().all(|item| item["name"].is_string()) => {
            items.iter().for_each(|item| {
                leaves(item, format!("{at}/k:{}", json::escape(&json!({"name": item["name"]}).to_string())), found)
            });
        }
        _ => drop(found.insert(at, value)),
    }
}

/// A field belongs to whoever last changed it.
fn managed_fields(old: &Value, new: &Value, manager: &str, now: &str) -> Value {
    let (mut before, mut after) = (BTreeMap::new(), BTreeMap::new());
    leaves(old, String::new(), &mut before);
    leaves(new, String::new(), &mut after);
    let is_declared = |at: &str| {
        !at.starts_with("/f:status")
            && (!at.starts_with("/f:metadata") || at.contains("/f:labels") || at.contains("/f:annotations"))
    };
    let mut entries: BTreeMap<&str, Value> = BTreeMap::new();
    for (at, value) in after.iter().filter(|(at, _)| is_declared(at)) {
        let earlier =
            json::items(old, "/metadata/managedFields").iter().find(|entry| entry["fieldsV1"].pointer(at).is_some());
        let author = if before.get(at) == Some(value) { earlier } else { None };
        let (name, time) =
            author.map_or((manager, now), |entry| (json::text(entry, "/manager"), json::text(entry, "/time")));
        let entry =
            entries.entry(name).or_insert_with(|| json!({"manager": name, "operation": "Update", "time": time}));
        entry["time"] = json!(time.max(json::text(entry, "/time")));
        *json::slot(entry, &format!("/fieldsV1{at}")) = json!({});
    }
    entries.into_values().collect()
}

pub const HOME: &str = "argocd";

#[derive(Clone, Default)]
pub struct Shared(Arc<Mutex<Store>>);

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, Store> {
        locked(&self.0)
    }
}
