//! Which Applications of a large fleet may have a hand edit, from one list for each kind of resource.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::base::{each, json};
use crate::cluster::absent_is_none;
use crate::model::SyncState;
use crate::model::{App, Key, managed_fields};
use crate::ops::session::Session;

/// What of an Application has to be read.
#[derive(Clone, PartialEq)]
pub enum Suspect {
    Nothing,
    /// These of its resources, and any that Argo CD does not list.
    Some(BTreeSet<Key>),
    Everything,
}

/// A resource need not be read only if Argo CD says Synced, which rules out a changed or deleted field, and no person
/// owns a field of it, which rules out an added one.
pub async fn among(session: &Session, apps: &[App]) -> Vec<Suspect> {
    let is_plain = |app: &App| {
        app.comparison_error().is_none()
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
    let is_touched = |key: &Key| touched.contains(key) || touched.contains(&collection(key.clone()));
    let suspect = |app: &App| {
        let all = app.status.resources.iter().map(|resource| (resource.key(), resource.status));
        let keys: BTreeSet<Key> =
            all.filter(|(key, status)| *status != SyncState::Synced || is_touched(key)).map(|(key, _)| key).collect();
        match (is_plain(app), keys.is_empty()) {
            (true, true) if app.is_synced() => Suspect::Nothing,
            (true, false) => Suspect::Some(keys),
            _ => Suspect::Everything,
        }
    };
    apps.iter().map(suspect).collect()
}
