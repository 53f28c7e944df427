//! What a Deployment's ReplicaSets still show of a hand edit that self-heal has reverted.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::change::{Change, Class};
use super::compare;
use crate::base::json;
use crate::model::argo::App;
use crate::model::k8s::{Key, object};

pub const REVISION: &str = "deployment.kubernetes.io/revision";
/// On a ReplicaSet that the Deployment has come back to.
pub const RETURNED_TO: &str = "deployment.kubernetes.io/revision-history";

/// The changes to the Pod template that came and went since the hold began, or else since the last real sync.
pub fn reverted(deployment: &Value, replica_sets: &[Value], app: &App) -> Vec<Change> {
    let owned = |set: &&Value| {
        json::items(set, "/metadata/ownerReferences").iter().any(|owner| owner["uid"] == object::uid(deployment))
    };
    let mut sets: Vec<&Value> = replica_sets.iter().filter(owned).collect();
    sets.sort_by_key(|set| object::annotation(set, REVISION).and_then(|n| n.parse::<u64>().ok()));
    let [.., edited, current] = sets[..] else { return Vec::new() };
    let made: Option<Timestamp> = json::text(edited, "/metadata/creationTimestamp").parse().ok();
    let synced = app.status.history.last().and_then(|last| last.deployed_at);
    let is_recent = match app.metadata.hold() {
        // Times are whole seconds, and a rollback leaves the same trace of the sync before it.
        Ok(Some(hold)) if app.rolled_back().is_some() => made > Some(hold.since),
        Ok(Some(hold)) => made >= Some(hold.since),
        // An old one that was come back to may be the same fix made again, or just what Git had before that sync.
        _ => made >= synced || object::annotation(edited, RETURNED_TO).is_some() && !app.heals_right_after_sync(),
    };
    if object::annotation(current, RETURNED_TO).is_none() || !is_recent {
        return Vec::new();
    }
    let template = |set: &Value| {
        let mut object = json!({"spec": {"template": set["spec"]["template"]}});
        json::remove(&mut object, "/spec/template/metadata/labels/pod-template-hash");
        object
    };
    let changes = compare::renderings(&template(edited), &template(current)).into_iter();
    changes.map(|change| Change { resource: Key::of(deployment), class: Class::HandEdit, ..change }).collect()
}
