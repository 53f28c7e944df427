//! The ApplicationSet controller, with the list generator: it overwrites whatever it is not told to leave.

use serde_json::{Value, json};

use super::apply::keep_live;
use super::store::{Store, owned_by, place_of};
use crate::base::json;
use crate::model::{REFRESH, SET_REFRESH, object};

const MANAGER: &str = "argocd-applicationset-controller";

pub fn reconcile(store: &mut Store) {
    for mut set in store.all("applicationsets") {
        for element in json::items(&set, "/spec/generators/0/list/elements").iter().filter_map(Value::as_object) {
            let fill = |text: String, (key, value): (&String, &Value)| {
                text.replace(&format!("{{{{{key}}}}}"), value.as_str().unwrap_or_default())
            };
            let filled = element.iter().fold(set["spec"]["template"].to_string(), fill);
            let mut child: Value = serde_json::from_str(&filled).unwrap_or_default();
            let metadata = json!({"namespace": set["metadata"]["namespace"], "ownerReferences": owned_by(&set)});
            let head = json!({"apiVersion": set["apiVersion"], "kind": "Application", "metadata": metadata});
            json::merge(&mut child, &head);
            if let Some(live) = store.get(&place_of(&child)) {
                let rules = json::items(&set, "/spec/ignoreApplicationDifferences")
                    .iter()
                    .filter(|rule| rule["name"] == live["metadata"]["name"]);
                let preserved = |list| json::items(&set, list).iter().filter_map(Value::as_str);
                let annotations =
                    preserved("/spec/preservedFields/annotations").chain([REFRESH]).map(object::annotation_pointer);
                let kept = annotations
                    .chain(preserved("/spec/preservedFields/labels").map(object::label_pointer))
                    .chain(["/status".into(), "/operation".into()]);
                let kept: Vec<Value> = kept.map(Value::from).collect();
                keep_live(&mut child, live, rules.flat_map(|rule| json::items(rule, "/jsonPointers")).chain(&kept));
            }
            store.put(child, MANAGER);
        }
        object::unannotate(&mut set, SET_REFRESH);
        store.put(set, MANAGER);
    }
}
