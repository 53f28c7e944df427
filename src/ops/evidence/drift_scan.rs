//! Which Applications of a large fleet may have a hand edit, from one list for each kind of resource.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::base::{each, json};
use crate::cluster::absent_is_none;
use crate::model::{App, Key, managed_fields};
use crate::ops::session::Session;

/// For each of `apps`, whether it has to be read in full. It has not only if Argo CD says Synced, which rules out a
/// changed or deleted field, and no person owns a field of its resources, which rules out an added one.
pub async fn among(session: &Session, apps: &[App]) -> Vec<bool> {
    let is_plain = |app: &App| {
        app.is_synced()
            && app.spec.destination.is_in_cluster()
            && app.spec.ignore_differences.is_empty()
            && !app.metadata.skips_reconcile()
    };
    // A list of Secrets would bring in Argo CD's own, so those are asked for by name.
    let collection = |key: Key| if key.is_secret() { key } else { Key::new(&key.group, &key.kind, "", "") };
    let resources = apps.iter().filter(|app| is_plain(app)).flat_map(|app| &app.status.resources);
    let collections: BTreeMap<Key, &str> =
        resources.map(|resource| (collection(resource.key()), resource.version.as_str())).collect();
    let touched_in = async |(of, version): (&Key, &&str)| {
        let mut touched = Vec::new();
        let note = |item: Value| {
            let text = |pointer| json::text(&item, pointer);
            if managed_fields::last_person(&managed_fields::writers(&item)).is_some() {
                touched.push(Key::new(&of.group, &of.kind, text("/metadata/namespace"), text("/metadata/name")));
            }
        };
        let read = async {
            session
                .cluster
                .each_metadata(&session.cluster.target(of, version).await?.as_collection().cached(), note)
                .await
        };
        // What cannot be listed is suspect as a whole.
        if absent_is_none(read.await).is_ok() { touched } else { vec![of.clone()] }
    };
    let touched: BTreeSet<Key> =
        each(collections.iter().map(touched_in).collect()).await.into_iter().flatten().collect();
    let is_touched = |key: Key| touched.contains(&key) || touched.contains(&collection(key));
    apps.iter()
        .map(|app| !is_plain(app) || app.status.resources.iter().any(|resource| is_touched(resource.key())))
        .collect()
}
