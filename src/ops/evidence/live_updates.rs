//! Watching an Application's live objects.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use serde_json::Value;

use super::ask;
use super::destination::{self, Destination};
use super::inspect::{self, At, Inspection};
use super::witness::{Audience, Witness};
use crate::base::Result;
use crate::cluster::Cluster;
use crate::cluster::watch::Signal;
use crate::model::{Change, Key, Live, app_diff};
use crate::ops::session::Session;

const POLL: Duration = Duration::from_secs(2);

pub type Reads = Vec<(Key, Result<Option<Value>>)>;

/// `None` where the resources cannot be watched.
pub async fn watch(session: &Session, seen: &Inspection) -> Option<Vec<BoxStream<'static, Reads>>> {
    let (Ok(Destination::Kube(there)), false) = (Destination::of(session, &seen.app).await, seen.live.second_hand)
    else {
        return None;
    };
    let groups =
        destination::groups(&there, &app_diff::resources(&seen.app, &seen.manifests.target), &mut Live::default())
            .await;
    Some(groups.into_iter().map(|group| resource_updates(&there, group)).collect())
}

/// Collects the hand edits that `before` does not have, even those that last only a moment, until it is dropped.
pub async fn new_edits(session: &Session, before: &Inspection, edits: &mut Vec<Change>) {
    let mut updates = stream::select_all(watch(session, before).await.unwrap_or_default());
    let (mut live, mut witness) = (before.live.clone(), None);
    loop {
        if let Some(reads) = updates.next().await {
            reads.into_iter().for_each(|(key, read)| live.note(key, read));
        } else {
            tokio::time::sleep(POLL).await;
            live = inspect::of_app(session, before.app.clone(), At::Applied).await.live;
        }
        let diff = ask::diff(session, &before.app, &before.manifests, &live).await;
        // The sync's own deletions and replacements look like a person's, but have no author.
        let is_new = |edit: &&Change| {
            edit.manager.is_some()
                && !edit.stranded
                && !before.diff.hand_edits().chain(edits.iter()).any(|known| known.same_edit(edit))
        };
        let new: Vec<Change> = diff.hand_edits().filter(is_new).cloned().collect();
        if !new.is_empty() {
            edits.retain(|known| new.iter().all(|edit| (&edit.resource, &edit.path) != (&known.resource, &known.path)));
            edits.extend(new);
            if witness.is_none() {
                witness = Some(Witness::of(session, &before.app, Audience::Team).await);
            }
            if let Some(witness) = &mut witness {
                witness.look(session, &Inspection { live: live.clone(), diff, ..before.clone() }).await;
            }
        }
    }
}

fn resource_updates(cluster: &Cluster, group: destination::Group) -> BoxStream<'static, Reads> {
    let watch = cluster.watch(&group.target, None);
    let updates = stream::unfold((watch, group, cluster.clone()), async |(mut watch, group, cluster)| {
        let reads = loop {
            let key = |object: &Value| group.keys.iter().find(|key| object["metadata"]["name"] == key.name).cloned();
            match watch.next::<Value>().await {
                Signal::Put(object) if let Some(key) = key(&object) => break vec![(key, Ok(Some(object)))],
                Signal::Gone(object) if let Some(key) = key(&object) => break vec![(key, Ok(None))],
                // Reading again finds a deletion that was missed, or why the resource cannot be seen.
                Signal::Open { replay: true } | Signal::Lost(_) => {
                    break destination::read_group(&cluster, &group).await;
                }
                _ => {}
            }
        };
        Some((reads, (watch, group, cluster)))
    });
    updates.boxed()
}
