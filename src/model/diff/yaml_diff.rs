//! The two sides of one resource, as values whose YAML differs only where the diff says that it does.

use serde_json::{Value, json};

use super::app_diff::{self, Live, Manifests};
use super::change::{Change, Diff, HIDDEN, Origin, hide_plain_secrets};
use super::normalize;
use crate::base::{json, secrets, text};
use crate::model::k8s::{Key, pick};

/// Stands in for a Secret's live value that is not Git's.
const DIFFERS: &str = "(hidden, differs)";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sides {
    /// `None` if that side lacks the resource, or if `unknown` says why it cannot be shown.
    pub git: Option<Value>,
    pub live: Option<Value>,
    pub unknown: Option<String>,
}

/// What a person would write for `object`, with no status or bookkeeping, and no value of a Secret or a password.
pub fn manifest(key: &Key, object: &Value) -> Value {
    secrets::learn(object);
    let mut body = normalize::declared(object);
    hide_plain_secrets("", &mut body);
    for path in pick::paths(&body).iter().filter(|path| normalize::is_bookkeeping(path)) {
        path.set(&mut body, None, None);
    }
    for bag in ["/metadata/annotations", "/metadata/labels", "/spec/template/metadata/annotations"] {
        json::remove_if_empty(&mut body, bag);
    }
    if key.is_secret() {
        let fields = body.as_object_mut().into_iter().flatten();
        fields.filter(|(name, _)| !matches!(name.as_str(), "type" | "immutable")).for_each(|(_, value)| hide(value));
    }
    let mut shown = json!({"apiVersion": object["apiVersion"], "kind": key.kind, "metadata": {"name": key.name}});
    if !key.namespace.is_empty() {
        shown["metadata"]["namespace"] = key.namespace.as_str().into();
    }
    json::merge(&mut shown, &body);
    text::clean_json(&mut shown);
    shown
}

fn hide(value: &mut Value) {
    match value {
        Value::Object(map) => map.values_mut().for_each(hide),
        Value::Null => {}
        other => *other = HIDDEN.into(),
    }
}

/// The live side is Git's with the diff's changes made, so defaults, key order and spellings never differ.
pub fn sides(key: &Key, manifests: &Manifests, live: &Live, diff: &Diff) -> Sides {
    let object = live.objects.get(key).map(|object| &**object).or(live.made.get(key));
    let changes: Vec<&Change> = diff.changes.iter().filter(|change| change.resource == *key).collect();
    let pruned = changes.iter().any(|change| change.is_prune());
    let blind = manifests.origin == Origin::LastApplied && !pruned;
    let applied = if blind { object.and_then(app_diff::applied_by_argo) } else { None };
    let git = manifests.target.get(key).or(applied.as_ref()).map(|declared| manifest(key, declared));
    let unknown = match live.unreadable.get(key) {
        Some(why) => Some(format!("the live {key} cannot be read: {why}")),
        None if blind && git.is_none() => Some(format!("the manifest of {key} cannot be read")),
        None => (changes.iter().any(|change| change.path.is_whole() && change.git.is_some() && change.live.is_some()))
            .then(|| format!("{key} changed in Git, in a way that cannot be seen from here")),
    };
    let live = object.map(|object| match git.clone() {
        Some(mut side) => {
            for change in changes {
                let hidden = |value: &Value| if key.is_secret() { DIFFERS.into() } else { value.clone() };
                Change { live: change.live.as_ref().map(hidden), ..change.clone() }.apply_to(&mut side);
            }
            text::clean_json(&mut side);
            side
        }
        None => manifest(key, object),
    });
    Sides { git, live, unknown }
}
