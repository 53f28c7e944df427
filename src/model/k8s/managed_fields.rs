//! Who wrote a live field, from `managedFields`.

use jiff::Timestamp;
use serde_json::Value;

use super::object::{INSTANCE_LABELS, TRACKING_ID};
use crate::base::{Segment, json};

/// In rising order of claim on a field that several own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Actor {
    /// Software, or a person's script. Only other evidence tells which.
    Other,
    /// It wrote what Git says.
    Argo,
    /// A tool that people use.
    Person,
}

#[derive(Clone, Copy, Debug)]
pub struct Writer<'a> {
    pub name: &'a str,
    pub actor: Actor,
    /// Of its last change to any field of the object.
    pub at: Option<Timestamp>,
    /// What it owns at and below the place reached so far.
    fields: &'a Value,
    /// It owns a list or a map at or above this place as one piece.
    atomic: bool,
    /// That piece is more than this place.
    pub inherited: bool,
}

pub const OWN_MANAGER: &str = "synchold";
/// A discard owns the defaults that take the place of what it removes. Those are no hand edit.
pub const DISCARD_MANAGER: &str = "synchold-discard";
/// The name under which Argo CD applies manifests.
pub const SYNC_MANAGER: &str = "argocd-controller";

/// How the names start under which command lines and dashboards write. Argo CD's web UI is `argocd-server`.
const TOOLS: [&str; 8] = ["kubectl", "synchold", "argocd-server", "k9s", "node-fetch", "mozilla", "headlamp", "curl"];

fn actor(entry: &Value) -> Actor {
    let tracking = &entry["fieldsV1"]["f:metadata"];
    let owns = |part: &str, key: &str| tracking[part].get(format!("f:{key}")).is_some();
    match json::text(entry, "/manager").to_lowercase().as_str() {
        // A sync with Replace writes under the name of Argo CD's program, which its API server may have too.
        "argocd"
            if owns("f:annotations", TRACKING_ID) || INSTANCE_LABELS.iter().any(|label| owns("f:labels", label)) =>
        {
            Actor::Argo
        }
        SYNC_MANAGER | DISCARD_MANAGER | "argocd-application-controller" => Actor::Argo,
        "oc" | "argocd" | "dashboard" => Actor::Person,
        name if TOOLS.iter().any(|tool| name.starts_with(tool)) => Actor::Person,
        _ => Actor::Other,
    }
}

impl Writer<'_> {
    /// Whether it made the map or the item at this place, and not only something in it.
    pub fn made_it(&self) -> bool {
        self.atomic || self.fields.get(".").is_some()
    }

    /// The fields by which the API server tells the items of the list at this place apart.
    pub fn item_keys(&self) -> Vec<String> {
        let first = self.fields.as_object().and_then(|fields| fields.keys().find_map(|key| item_key(key)));
        first.into_iter().flatten().map(|(name, _)| name).collect()
    }
}

fn entries(object: &Value) -> &[Value] {
    json::items(object, "/metadata/managedFields")
}

pub fn is_applied_server_side(object: &Value) -> bool {
    entries(object).iter().any(|entry| entry["operation"] == "Apply" && entry["manager"] == SYNC_MANAGER)
}

/// Only the object's controller does that.
pub fn reports_status(object: &Value, manager: &str) -> bool {
    entries(object).iter().any(|entry| entry["manager"] == manager && entry["fieldsV1"].get("f:status").is_some())
}

pub fn writers(object: &Value) -> Vec<Writer<'_>> {
    let writer = |entry| {
        let (name, at) = (json::text(entry, "/manager"), json::text(entry, "/time").parse().ok());
        Writer { name, actor: actor(entry), at, fields: &entry["fieldsV1"], atomic: false, inherited: false }
    };
    entries(object).iter().filter(|entry| entry["subresource"] != "status").map(writer).collect()
}

/// Those of `writers` that own something at or below `segment`, whose live value is `live`.
pub fn below<'a>(writers: &[Writer<'a>], segment: &Segment, live: Option<&Value>) -> Vec<Writer<'a>> {
    let part = |writer: &Writer<'a>| {
        let live = live?;
        let names_it = |key: &str| item_key(key).is_some_and(|keys| keys.iter().all(|(name, is)| live[name] == *is));
        match segment {
            Segment::Key(key) => writer.fields.get(format!("f:{key}")),
            _ => Some(writer.fields.as_object()?.iter().find(|(key, _)| names_it(key))?.1),
        }
    };
    let step = |writer: &Writer<'a>| {
        if writer.atomic {
            return Some(Writer { inherited: true, ..*writer });
        }
        let (fields, live) = (part(writer)?, live?);
        // Whoever wrote a map empty, such as `resources: {}`, looks the same as the owner of an atomic one.
        let has_part = |other: &Writer<'a>| part(other).is_some_and(|own| !json::is_empty(own));
        let is_shared = || writers.iter().any(has_part);
        let atomic = json::is_empty(fields) && !(live.is_object() && (writer.actor == Actor::Argo || is_shared()));
        Some(Writer { fields, atomic, ..*writer })
    };
    writers.iter().filter_map(step).collect()
}

fn item_key(key: &str) -> Option<serde_json::Map<String, Value>> {
    serde_json::from_str(key.strip_prefix("k:")?).ok()
}

/// Who answers for the value at the place that `writers` have reached.
pub fn author<'a>(writers: &[Writer<'a>]) -> Option<Writer<'a>> {
    writers.iter().copied().max_by_key(|writer| (writer.actor, writer.at))
}

pub fn last_person<'a>(writers: &[Writer<'a>]) -> Option<Writer<'a>> {
    author(writers).filter(|writer| writer.actor == Actor::Person)
}

/// The writers of a field that is reached by map keys alone.
pub fn at<'a>(object: &'a Value, keys: &[&str]) -> Vec<Writer<'a>> {
    along(object, &crate::base::path::Path::of_keys(keys).0)
}

pub fn along<'a>(object: &'a Value, path: &[Segment]) -> Vec<Writer<'a>> {
    let reached = path.iter().fold((writers(object), Some(object)), |(writers, value), segment| {
        let value = value.and_then(|value| segment.get(value));
        (below(&writers, segment, value), value)
    });
    reached.0
}
