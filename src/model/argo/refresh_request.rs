//! Asking Argo CD's controllers to look again, and telling whether they have.
//!
//! Each works on one object at a time, so an answer to a request also shows that all earlier work on it has ended.

use serde_json::Value;

use crate::base::json;
use crate::model::k8s::{REFRESH, SET_REFRESH, object};

/// The set controller takes any value. These two tell synchold's request from a webhook's.
const OWN: [&str; 2] = ["synchold", "synchold-again"];

fn skips_reconcile(object: &Value) -> bool {
    object::annotation(object, object::SKIP_RECONCILE).is_some_and(object::is_true)
}

pub fn is_pending(app: &Value) -> bool {
    object::annotation(app, REFRESH).is_some() && !skips_reconcile(app)
}

/// Under skip-reconcile a request would never be answered.
pub fn request(app: &mut Value, hard: bool) {
    if !skips_reconcile(app) && (hard || !is_pending(app)) {
        object::annotate(app, REFRESH, if hard { "hard" } else { "normal" });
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

/// Each call changes the annotation, since only a change wakes the controller.
pub fn request_of_set(set: &mut Value) {
    let asked_before = object::annotation(set, SET_REFRESH) == Some(OWN[0]);
    object::annotate(set, SET_REFRESH, OWN[usize::from(asked_before)]);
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
