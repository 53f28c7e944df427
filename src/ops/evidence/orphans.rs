//! Guards whose hold is gone: its Application was deleted, or synchold was killed between two writes.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::locate;
use crate::base::{Kind, Result};
use crate::model::App;
use crate::model::hold::Entry;
use crate::model::{Errand, GUARDS, Guards, HOLD, Hold, Meta, Node, NodeKind, read_record};
use crate::ops::session::Session;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Orphan {
    pub owner: Node,
    pub entry: Entry,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Found {
    /// Those on ApplicationSets first, as they are usually lower.
    pub orphans: Vec<Orphan>,
    /// Owners whose record cannot be read.
    pub unreadable: Vec<String>,
    /// Why none were looked for.
    pub unknown: Option<String>,
}

pub async fn find(session: &Session) -> Result<Found> {
    among(session, None).await
}

/// `listed` is every Application, for a caller that has them.
pub async fn among(session: &Session, listed: Option<&[App]>) -> Result<Found> {
    if let Some(api) = session.apps.login() {
        return match api.errand(&Errand::Orphans, &drop).await {
            Err(error) if error.kind == Kind::NoWarden => Ok(Found {
                unknown: Some(format!("guards on owners were not looked for: {}", error.cause)),
                ..Found::default()
            }),
            told => told,
        };
    }
    let has_record = |meta: &Meta| meta.annotation(HOLD).or(meta.annotation(GUARDS)).is_some();
    let all = |kind| locate::across(session, move |namespace| session.apps.metadata(kind, namespace, has_record));
    let apps = async {
        match listed {
            Some(apps) => Ok(apps.iter().map(|app| &app.metadata).filter(|meta| has_record(meta)).cloned().collect()),
            None => all(NodeKind::Application).await.map(|(apps, _)| apps),
        }
    };
    let ((sets, _), apps): (_, Vec<Meta>) = tokio::try_join!(all(NodeKind::ApplicationSet), apps)?;
    let holds: HashMap<_, _> =
        apps.iter().filter(|app| app.annotation(HOLD).is_some()).map(|app| (app.id(), app.hold())).collect();
    let mut found = Found::default();
    let owners = (sets.iter().map(|set| (NodeKind::ApplicationSet, set)))
        .chain(apps.iter().map(|app| (NodeKind::Application, app)));
    for (kind, meta @ Meta { namespace, name, uid, .. }) in owners {
        let owner = Node { kind, namespace: namespace.clone(), name: name.clone() };
        let guards = read_record::<Guards>(meta.annotation(GUARDS), uid, GUARDS)
            .map_err(|error| found.unreadable.push(error.about(&owner).cause));
        for entry in guards.into_iter().flatten().flat_map(|guards| guards.holds) {
            // A record that cannot be read may be this guard's.
            let claimed =
                |held: Result<Option<Hold>>| held.map_or(true, |hold| hold.is_some_and(|hold| hold.id == entry.id));
            if holds.get(&entry.app).is_some_and(|held| claimed(held.clone())) {
                continue;
            }
            // The list may be a moment old, or may not reach that namespace.
            let fresh = session.apps.find_object(entry.app.node()).await;
            if !claimed(fresh.and_then(|app| Hold::of(&app.unwrap_or_default()))) {
                found.orphans.push(Orphan { owner: owner.clone(), entry });
            }
        }
    }
    Ok(found)
}
