//! Asking Argo CD's controllers to look again, and telling whether they have.
//!
//! Each works on one object at a time, so an answer to a request also shows that all earlier work on it has ended.

use serde_json::Value;

use crate::base::json;
use crate::model::k8s::{Node, NodeKind, REFRESH, SET_REFRESH, object};

/// The set controller takes any value. These two tell synchold's request from a webhook's.
const OWN: [&str; 2] = ["synchold", "synchold-again"];

pub fn is_pending(app: &Value) -> bool {
    object::annotation(app, REFRESH).is_some() && !object::skips_reconcile(app)
}

/// Under skip-reconcile a request would never be answered. Only a change of its annotation wakes a set's controller.
pub fn request(object: &mut Value) {
    if Node::of(object).kind == NodeKind::ApplicationSet {
        let asked_before = object::annotation(object, SET_REFRESH) == Some(OWN[0]);
        object::annotate(object, SET_REFRESH, OWN[usize::from(asked_before)]);
    } else if !object::skips_reconcile(object) && !is_pending(object) {
        object::annotate(object, REFRESH, "normal");
    }
}

/// The controller puts the results of its own writes into its cache, where one can bury a newer write of ours. It then
/// sees neither the request nor a guard that came with it, until the object changes.
pub fn reword(app: &mut Value) {
    match object::annotation(app, REFRESH) {
        None | Some("hard") => {}
        // To Argo CD, every value but `hard` asks for a normal refresh.
        Some("normal") => object::annotate(app, REFRESH, "again"),
        Some(_) => object::annotate(app, REFRESH, "normal"),
    }
}

/// When a request is an object's only annotation, the controller ends it by erasing the whole map, with no
/// precondition. A record written meanwhile would go too.
pub fn would_erase_annotations(app: &Value) -> bool {
    is_pending(app) && app["metadata"]["annotations"].as_object().is_some_and(|all| all.len() == 1)
}

pub fn withdraw_from_set(set: &mut Value) {
    if object::annotation(set, SET_REFRESH).is_some_and(|value| OWN.contains(&value)) {
        object::unannotate(set, SET_REFRESH);
    }
}

/// A set that fails leaves the request where it is, and this condition is its only answer. Failing to remove the
/// request is tried again at once.
pub fn set_has_failed(set: &Value) -> bool {
    json::items(set, "/status/conditions").iter().any(|condition| {
        condition["type"] == "ErrorOccurred"
            && condition["status"] == "True"
            && condition["reason"] != "RefreshApplicationError"
    })
}

pub fn set_owes_answer(set: &Value) -> bool {
    object::annotation(set, SET_REFRESH).is_some() && !set_has_failed(set)
}
