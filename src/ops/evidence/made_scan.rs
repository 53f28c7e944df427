//! Looking through an Application's namespaces for objects that a person has made.

use std::collections::{BTreeSet, HashSet};

use futures::StreamExt;
use jiff::Timestamp;
use serde_json::Value;

use super::ask;
use super::destination::Destination;
use super::inspect::Inspection;
use crate::base::{Kind, Result, each, json};
use crate::model::status::Entry;
use crate::model::{App, Change, Event, Fate, Key, Objects, REMEMBERED, app_diff, made};
use crate::ops::session::Session;

/// There is a list for each kind, and a cluster can have hundreds.
const LISTS_AT_ONCE: usize = 64;
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(3);
const MOST_OBJECTS: usize = 100;

#[derive(Default)]
pub struct Made {
    pub objects: Objects,
    /// Which custom kinds were not looked through.
    gap: Option<String>,
}

/// Those made after `since`, of the kinds that the user may list.
pub async fn since(session: &Session, app: &App, since: Timestamp) -> Result<Made> {
    let cluster = Destination::cluster_of(session, app).await?;
    let mut namespaces: BTreeSet<&String> = app.status.resources.iter().map(|resource| &resource.namespace).collect();
    namespaces.insert(&app.spec.destination.namespace);
    namespaces.retain(|namespace| !namespace.is_empty());
    let (mut kinds, mut seen) = (cluster.all_kinds().await?, HashSet::new());
    // Those two can be very many, and are no part of a workload.
    kinds.retain(|one| {
        one.namespaced
            && one.is_stored
            && !matches!(one.kind.as_str(), "Event" | "Application")
            && seen.insert((one.group.clone(), one.kind.clone()))
    });
    let look = async |(served, namespace): (crate::cluster::Served, String)| {
        let mut keys = Vec::new();
        let note = |item: Value| {
            if made::by_hand(&item).is_some_and(|at| at >= since) {
                keys.push((
                    Key::new(&served.group, &served.kind, &namespace, json::text(&item, "/metadata/name")),
                    served.target(&namespace),
                ));
            }
        };
        let target = served.target(&namespace).cached();
        // Most clusters have some extension whose server or webhook is down.
        let is_own = !served.group.contains('.');
        let listed = if is_own {
            Ok(cluster.each_metadata(&target, note).await)
        } else {
            tokio::time::timeout(PATIENCE, cluster.each_metadata(&target, note)).await
        };
        match listed {
            Ok(Ok(())) => Ok(Ok(keys)),
            Ok(Err(error)) if matches!(error.kind, Kind::Forbidden | Kind::NotFound) => Ok(Ok(keys)),
            Ok(Err(error)) if is_own => Err(error),
            _ => Ok(Err(served.kind)),
        }
    };
    let mut lists = Vec::new();
    for namespace in namespaces {
        lists.extend(kinds.iter().map(|served| look((served.clone(), namespace.to_owned()))));
    }
    let answers: Vec<Result<_>> = futures::stream::iter(lists).buffer_unordered(LISTS_AT_ONCE).collect().await;
    let (mut found, mut silent) = (Vec::new(), BTreeSet::new());
    for answer in answers {
        found.extend(answer?.map_err(|kind| silent.insert(kind)).unwrap_or_default());
    }
    let own = app_diff::resources(app, &Objects::new());
    found.retain(|(key, _)| !own.contains_key(key));
    let read = async |(key, target): (Key, crate::cluster::Target)| {
        Some((key.clone(), cluster.get(&target.named(&key.name)).await.ok()?))
    };
    let objects = each(found.into_iter().take(MOST_OBJECTS).map(read).collect()).await.into_iter().flatten().collect();
    let gap = (!silent.is_empty()).then(|| format!("the cluster did not list {}", crate::base::joined(&silent, ", ")));
    Ok(Made { objects, gap })
}

/// Under a hold. A fix may have begun before the hold did, but not before the last sync.
pub async fn under_hold(session: &Session, app: &App) -> Result<Made> {
    let Ok(Some(hold)) = app.metadata.hold() else { return Ok(Made::default()) };
    let synced = app.status.history.last().and_then(|last| last.deployed_at);
    since(session, app, synced.map_or(hold.began(), |at| at.min(hold.began()))).await
}

/// Runs `inspecting` meanwhile, and adds the objects to its diff.
pub async fn with(session: &Session, app: &App, inspecting: impl Future<Output = Inspection>) -> Inspection {
    let (mut seen, made) = tokio::join!(Box::pin(inspecting), Box::pin(under_hold(session, app)));
    let Made { objects, gap } = made.unwrap_or_else(|error| Made { gap: Some(error.cause), ..Made::default() });
    if !objects.is_empty() {
        seen.live.made = objects;
        seen.diff = ask::diff(session, &seen.app, &seen.manifests, &seen.live).await;
    }
    seen.diff.notes.extend(gap.map(|gap| format!("Objects made by hand were not looked for: {gap}")));
    seen
}

/// For an Application that is no longer held: what was made under its last holds, and nobody has decided on.
/// Also says what was not looked through.
pub async fn left_behind(session: &Session, app: &App, journal: &[Entry]) -> Result<(Vec<Change>, Option<String>)> {
    let own =
        || journal.iter().filter(|entry| entry.app == app.id() && session.now().duration_since(entry.at) < REMEMBERED);
    let releases = own().filter(|entry| entry.event == Event::Released);
    let holds: Vec<_> = releases.filter_map(|entry| Some(entry.hold.as_ref()?.since..=entry.at)).collect();
    let Some(first) = holds.iter().map(|hold| *hold.start()).min() else { return Ok(Default::default()) };
    let Made { mut objects, gap } = since(session, app, first).await?;
    let decided = own().filter(|entry| entry.event == Event::Marked).flat_map(|entry| &entry.edits);
    decided.filter(|edit| edit.fate == Some(Fate::Settled)).for_each(|edit| drop(objects.remove(&edit.resource)));
    Ok((made::changes(&objects, &[], &holds, "", &mut Default::default()), gap))
}
