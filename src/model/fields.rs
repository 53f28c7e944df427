//! Who wrote a live field, from `managedFields`.

use jiff::Timestamp;
use serde_json::Value;

use super::json;
use super::path::Segment;

/// In rising order of claim: a field that Argo CD also owns has the value that it applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Actor {
    Controller,
    Person,
    Argo,
}

#[derive(Clone, Copy, Debug)]
pub struct Writer<'a> {
    pub name: &'a str,
    pub actor: Actor,
    pub at: Option<Timestamp>,
    /// What it owns at and below the place reached so far.
    fields: &'a Value,
    /// It owns a list or a map above this place as one piece.
    atomic: bool,
    /// That piece is more than this place.
    pub inherited: bool,
}

pub const OWN_MANAGER: &str = "synchold";
/// The name under which Argo CD applies manifests.
pub const SYNC_MANAGER: &str = "argocd-controller";

/// Parts of the names under which software, rather than a person, writes.
const CONTROLLERS: [&str; 17] = [
    "controller",
    "operator",
    "manager",
    "autoscaler",
    "keda",
    "injector",
    "webhook",
    "kubelet",
    "kube-apiserver",
    "kube-scheduler",
    "reloader",
    "pilot-discovery",
    "kyverno",
    "k3s",
    "notifications",
    "flagger",
    "vpa",
];

/// A name that is not known is taken for a person's: a wrong guess then keeps a change instead of losing it.
fn actor(name: &str) -> Actor {
    let name = name.to_lowercase();
    if matches!(name.as_str(), SYNC_MANAGER | "argocd-application-controller") {
        Actor::Argo
    } else if !name.starts_with("kubectl") && CONTROLLERS.iter().any(|part| name.contains(part)) {
        Actor::Controller
    } else {
        Actor::Person
    }
}

impl Writer<'_> {
    /// Whether the name is that of a tool that people edit with, and not just one that is not known.
    pub fn is_known_tool(&self) -> bool {
        const TOOLS: [&str; 10] =
            ["kubectl", "synchold", "argocd", "k9s", "oc", "node-fetch", "mozilla", "headlamp", "dashboard", "curl"];
        self.actor == Actor::Person && TOOLS.iter().any(|tool| self.name.to_lowercase().starts_with(tool))
    }
}

pub fn is_applied_server_side(object: &Value) -> bool {
    let entries = json::items(object, "/metadata/managedFields");
    entries.iter().any(|entry| entry["operation"] == "Apply" && actor(json::text(entry, "/manager")) == Actor::Argo)
}

pub fn writers(object: &Value) -> Vec<Writer<'_>> {
    json::items(object, "/metadata/managedFields")
        .iter()
        .filter(|entry| entry["subresource"] != "status")
        .map(|entry| {
            let name = json::text(entry, "/manager");
            let at = json::text(entry, "/time").parse().ok();
            Writer { name, actor: actor(name), at, fields: &entry["fieldsV1"], atomic: false, inherited: false }
        })
        .collect()
}

/// Those of `writers` that own something at or below `segment`, whose live value is `live`.
pub fn below<'a>(writers: &[Writer<'a>], segment: &Segment, live: Option<&Value>) -> Vec<Writer<'a>> {
    let Some(live) = live else { return Vec::new() };
    let step = |writer: &Writer<'a>| {
        if writer.atomic {
            return Some(Writer { inherited: true, ..*writer });
        }
        let fields = match segment {
            Segment::Key(key) => writer.fields.get(format!("f:{key}"))?,
            Segment::Item { .. } => writer.fields.as_object()?.iter().find(|(key, _)| names_item(key, live))?.1,
        };
        // Argo CD is left owning a map that it applied empty, such as `resources: {}`, whoever fills it later.
        let atomic = json::is_empty(fields) && (writer.actor != Actor::Argo || !live.is_object());
        Some(Writer { fields, atomic, ..*writer })
    };
    writers.iter().filter_map(step).collect()
}

fn names_item(key: &str, item: &Value) -> bool {
    let keys = key.strip_prefix("k:").and_then(|keys| serde_json::from_str::<Value>(keys).ok());
    keys.as_ref().and_then(Value::as_object).is_some_and(|keys| keys.iter().all(|(name, value)| item[name] == *value))
}

/// Who answers for the value at the place that `writers` have reached.
pub fn author<'a>(writers: &[Writer<'a>]) -> Option<Writer<'a>> {
    writers.iter().copied().max_by_key(|writer| (writer.actor, writer.at))
}

pub fn last_person<'a>(writers: &[Writer<'a>]) -> Option<Writer<'a>> {
    writers.iter().copied().filter(|writer| writer.actor == Actor::Person).max_by_key(|writer| writer.at)
}

/// The writers of a field that is reached by map keys alone.
pub fn at<'a>(object: &'a Value, keys: &[&str]) -> Vec<Writer<'a>> {
    along(object, &keys.iter().map(|&key| Segment::Key(key.into())).collect::<Vec<_>>())
}

pub fn along<'a>(object: &'a Value, path: &[Segment]) -> Vec<Writer<'a>> {
    let reached = path.iter().fold((writers(object), Some(object)), |(writers, value), segment| {
        let value = value.and_then(|value| segment.get(value));
        (below(&writers, segment, value), value)
    });
    reached.0
}
