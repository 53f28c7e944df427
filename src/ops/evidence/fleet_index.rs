//! What each Application reads and where it deploys, kept on disk, so that a list of metadata is enough to go by.
//! An entry counts only while the stamp of that Application's spec is the same.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::locate;
use crate::base::{Result, each, unique};
use crate::model::argo::spec::Destination;
use crate::model::{App, AppId, Automated, Footprint, Meta, NodeKind, Source};
use crate::ops::apps::Scope;
use crate::ops::session::Session;
use crate::source::others::{self, Others};

/// Past this many, one list is quicker than a request for each.
pub const MOST_READ: usize = 150;
/// A stamp has whole seconds, so a spec that is this new may change again under the same one.
const SETTLED: SignedDuration = SignedDuration::from_secs(3);

#[derive(Serialize, Deserialize)]
pub struct Entry {
    stamp: String,
    /// Of its resources. They come from its status, of which the stamp says nothing.
    pub namespaces: Vec<String>,
    pub read_at: Timestamp,
    project: String,
    destination: Destination,
    automated: Option<Automated>,
    sources: Vec<Source>,
    source_types: Vec<String>,
    home: String,
    unreadable: Option<String>,
}

impl Entry {
    fn of(session: &Session, app: App) -> Self {
        let (now, mut stamp) = (session.now(), session.apps.spec_stamp(&app));
        let is_new = app.metadata.spec_writes.is_some_and(|writes| now.duration_since(writes.last) < SETTLED);
        // Before its first comparison, the status does not say which tool renders it.
        if is_new || app.unreadable.is_some() || app.status.reconciled_at.is_none() {
            stamp.clear();
        }
        let (namespaces, app) = (unique(Footprint::of(&app).namespaces().map(str::to_owned)), app.dry());
        Self {
            stamp,
            namespaces,
            read_at: now,
            sources: app.sources().iter().map(others::sketch).collect(),
            source_types: (0..app.sources().len()).map(|n| app.source_type(n).into()).collect(),
            project: app.spec.project,
            destination: app.spec.destination,
            automated: app.spec.sync_policy.automated,
            home: app.status.controller_namespace,
            unreadable: app.unreadable,
        }
    }

    fn sketch(self, metadata: Meta) -> App {
        let mut app = App { metadata, unreadable: self.unreadable, ..App::default() };
        (app.spec.project, app.spec.destination, app.spec.sources) = (self.project, self.destination, self.sources);
        (app.status.source_types, app.status.controller_namespace) = (self.source_types, self.home);
        app.spec.sync_policy.automated = self.automated;
        app
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Index(HashMap<String, Entry>);

impl Index {
    fn file(session: &Session) -> PathBuf {
        let scope = format!("{} {:?}", session.cluster.server, session.options.namespace);
        session.folders.cache.join("fleets").join(crate::git::digest(&scope))
    }

    pub fn load(session: &Session) -> Self {
        serde_json::from_slice(&std::fs::read(Self::file(session)).unwrap_or_default()).unwrap_or_default()
    }

    /// One that cannot be written only costs the next search its speed.
    pub fn save(&self, session: &Session) -> Option<()> {
        let file = Self::file(session);
        std::fs::create_dir_all(file.parent()?).ok()?;
        let fresh = tempfile::NamedTempFile::new_in(file.parent()?).ok()?;
        std::fs::write(&fresh, serde_json::to_vec(self).ok()?).ok()?;
        fresh.persist(file).ok().map(drop)
    }

    pub fn get(&self, id: &AppId, stamp: &str) -> Option<&Entry> {
        self.0.get(&id.to_string()).filter(|entry| !stamp.is_empty() && entry.stamp == stamp)
    }

    pub fn note(&mut self, session: &Session, app: App) {
        self.0.insert(app.id().to_string(), Entry::of(session, app));
    }
}

/// Those of them that still exist, whole.
pub async fn read(session: &Session, ids: HashSet<AppId>) -> Result<Vec<App>> {
    let mut apps = Vec::new();
    if ids.len() > MOST_READ {
        apps = locate::all(session).await?;
        apps.retain(|app| ids.contains(&app.id()));
    } else {
        for app in each(ids.iter().map(|id| session.apps.glance(id)).collect()).await {
            apps.extend(crate::cluster::absent_is_none(app)?);
        }
        apps.sort_by_key(App::id);
    }
    Ok(apps)
}

pub async fn others(session: &Session) -> Result<Others> {
    let (mut index, all) = match by_metadata(session).await {
        Some(known) => known,
        None => locate::across(session, |namespace| afresh(session, namespace)).await?.0,
    };
    let sketch = |meta: Meta| Some(index.0.remove(&meta.id().to_string())?.sketch(meta));
    let (apps, runtime) = (session.apps.clone(), tokio::runtime::Handle::current());
    let whole = Box::new(move |app: &App| runtime.block_on(apps.glance(&app.id())).map(App::dry));
    Ok(Others { sketches: all.into_iter().filter_map(sketch).collect(), whole })
}

/// `None` if too much has changed, or if anything fails. The whole list then decides.
async fn by_metadata(session: &Session) -> Option<(Index, Vec<Meta>)> {
    Index::file(session).is_file().then_some(())?;
    let listing =
        locate::across(session, |namespace| session.apps.metadata(NodeKind::Application, namespace, |_| true));
    let own = session.clone();
    let (listed, mut index) = tokio::join!(listing, crate::base::blocking(move || Index::load(&own)));
    let all = listed.ok()?.0;
    let is_stale = |meta: &&Meta| index.get(&meta.id(), &meta.spec_stamp()).is_none();
    let stale: HashSet<AppId> = all.iter().filter(is_stale).map(Meta::id).collect();
    if stale.len() > MOST_READ {
        return None;
    } else if !stale.is_empty() {
        stale.iter().for_each(|id| drop(index.0.remove(&id.to_string())));
        read(session, stale).await.ok()?.into_iter().for_each(|app| index.note(session, app));
        index.save(session);
    }
    Some((index, all))
}

async fn afresh(session: &Session, namespace: String) -> Result<(Index, Vec<Meta>)> {
    let (mut index, mut all) = (Index::default(), Vec::new());
    let note = |app: App| {
        all.push(app.metadata.clone());
        index.note(session, app);
    };
    session.apps.each(&Scope::of(&namespace), note).await?;
    index.save(session);
    Ok((index, all))
}
