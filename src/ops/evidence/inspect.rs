//! Gathering the evidence for a diff: manifests at a revision, and the live objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use super::destination::Destination;
use super::{ask, manifests, refresh};
use crate::base::Result;
use crate::git::Head;
use crate::model::{App, AppId, Change, Diff, Key, Live, Manifests, Origin, app_diff, sync_effect};
use crate::ops::session::Session;

const LAG: SignedDuration = SignedDuration::from_secs(6);

/// Which revision of Git to compare with.
#[derive(Clone, Debug, PartialEq)]
pub enum At {
    /// What the Git server has now, or if it cannot be asked, what Argo CD last saw.
    Latest,
    /// What Argo CD last saw.
    Argo,
    /// The same, without going to the Git server.
    Offline,
    Exactly(Vec<String>),
    /// No manifests at all: only last-applied.
    Applied,
}

impl At {
    /// For a diff that is only shown. During a hold, a push has to show at once.
    pub fn for_reading(session: &Session, app: &App) -> Self {
        let logged_in = matches!(session.argo, Ok(Some(_)));
        if logged_in && !app.metadata.skips_reconcile() && matches!(app.metadata.hold(), Ok(None)) {
            Self::Argo
        } else {
            Self::Latest
        }
    }
}

/// It has no `Debug`: the objects may be Secrets. `diff` is safe to show.
#[derive(Clone)]
pub struct Inspection {
    pub app: App,
    /// One for each source. An error if Git was not asked, or did not answer.
    pub heads: Result<Vec<Option<Head>>>,
    pub manifests: Manifests,
    pub live: Live,
    pub diff: Diff,
    pub now: Timestamp,
    /// The user has an Argo CD login alone, and may be able to sync what they cannot patch.
    pub by_login: bool,
}

impl Inspection {
    /// A refresh can start an auto-sync, which would overwrite hand edits.
    pub fn may_refresh(&self, session: &Session) -> bool {
        let harmless = !self.app.policy().auto_sync || self.diff.hand_edits().next().is_none();
        harmless && session.may_write().is_ok() && !self.app.metadata.skips_reconcile()
    }

    /// The hand edits that a sync of `only` these resources, or of all, would lose.
    pub fn overwritten(&self, only: &[Key]) -> Vec<&Change> {
        let chosen = self.diff.undropped().filter(|edit| only.is_empty() || only.contains(&edit.resource));
        chosen.filter(|edit| sync_effect::overwrites(&self.app, &self.manifests.target, edit)).collect()
    }
}

/// Argo CD's verdict lags behind a write, above all behind its own sync. One that may be that stale is waited out.
pub async fn inspect(session: &Session, app: &App, at: At) -> Inspection {
    let (mut app, deadline) = (app.clone(), Instant::now() + LAG.unsigned_abs());
    loop {
        let seen = of_app(session, app, at.clone()).await;
        let written = seen.diff.doubts.iter().filter_map(|doubt| doubt.written).max();
        let lag = written.and_then(|at| (LAG - session.now().duration_since(at)).try_into().ok()).unwrap_or_default();
        let left = deadline.saturating_duration_since(Instant::now()).min(lag);
        if left.is_zero() {
            return seen;
        }
        let is_newer = |newer: &App| newer.status.resources != seen.app.status.resources;
        let Some(newer) = session.apps.wait_for(&seen.app, left, is_newer).await else { return seen };
        app = newer;
    }
}

pub async fn afresh(session: &Session, app: &AppId, at: At) -> Result<Inspection> {
    Ok(inspect(session, &session.apps.get(app).await?.app, at).await)
}

/// What cannot be read becomes a doubt or a note in the diff.
pub fn of_app(session: &Session, app: App, at: At) -> BoxFuture<'_, Inspection> {
    // On the heap: nearly every command has several of these in its own future, which would overflow a thread's stack.
    gather(session, app, at).boxed()
}

async fn gather(session: &Session, app: App, at: At) -> Inspection {
    let destination = Destination::of(session, &app).await;
    let read = async |resources: BTreeMap<Key, String>| match &destination {
        Ok(destination) => destination.read(&resources).await,
        Err(error) => Live {
            unreadable: resources.into_keys().map(|key| (key, error.cause.clone())).collect(),
            ..Live::default()
        },
    };
    let tracked = app_diff::resources(&app, &Default::default());
    let ((heads, mut manifests, fetch), mut live) = tokio::join!(declared(session, &app, &at), read(tracked.clone()));
    let mut untracked = app_diff::resources(&app, &manifests.target);
    let wanted: Vec<Key> = untracked.keys().cloned().collect();
    untracked.retain(|key, _| !tracked.contains_key(key));
    let more = read(untracked).await;
    live.objects.extend(more.objects);
    live.unreadable.extend(more.unreadable);
    // What the kube context may not read, Argo CD may.
    if !live.unreadable.is_empty()
        && let (Ok(Destination::Kube(_)), Some(argo)) = (&destination, Destination::through_argo(session, &app))
    {
        let mut unread = app_diff::resources(&app, &manifests.target);
        unread.retain(|key, _| live.unreadable.contains_key(key));
        let second = argo.read(&unread).await;
        live.unreadable.retain(|key, _| second.unreadable.contains_key(key));
        live.objects.extend(second.objects);
        live.second_hand = true;
    }

    // Last-applied is the manifest as it was last synced. Only where that is lacking is the old revision rendered.
    let synced = app.synced_revisions();
    let is_leaving = |key: &Key| !manifests.target.contains_key(key);
    let lacks_base =
        |key: &Key| is_leaving(key) || live.objects.get(key).and_then(|live| app_diff::applied_by_argo(live)).is_none();
    if manifests.origin != Origin::LastApplied
        && !synced.is_empty()
        && (synced != manifests.revisions || app.earlier_sources().is_some())
        && wanted.iter().any(lacks_base)
    {
        let (mut session, mut then) = (session.clone(), app.clone());
        if let Some(sources) = app.earlier_sources() {
            // Argo CD's API renders only with today's options.
            (session.argo, then.spec.sources) = (Ok(None), sources.to_vec());
        }
        manifests.base = manifests::at(&session, &then, &synced, fetch).await.ok().map(|base| base.objects);
    }
    Inspection {
        diff: ask::diff(session, &app, &manifests, &live).await,
        app,
        heads,
        manifests,
        live,
        now: session.now(),
        by_login: session.apps.login().is_some(),
    }
}

/// Without going to the Git server. Where Argo CD says Synced and last-applied agrees, nothing is rendered either.
pub async fn briefly(session: &Session, app: App) -> Inspection {
    if app.is_synced() {
        let mut seen = of_app(session, app.clone(), At::Applied).await;
        if seen.diff.changes.is_empty() && seen.diff.doubts.is_empty() {
            seen.diff.notes.clear();
            return seen;
        }
    }
    of_app(session, app, At::Offline).await
}

/// Also says whether the Git server is worth asking again.
async fn declared(session: &Session, app: &App, at: &At) -> (Result<Vec<Option<Head>>>, Manifests, bool) {
    let mut notes = Vec::new();
    let heads = match at {
        At::Latest => manifests::heads(session, app).await,
        _ => Err(failed!("Git was not asked")),
    };
    let seen = app.revisions();
    let revisions = match (at, &heads) {
        (At::Exactly(revisions), _) => revisions.clone(),
        (At::Latest, Ok(heads)) if !heads.is_empty() => manifests::revisions_at(app, heads),
        (At::Latest, Err(error)) => {
            notes.push(format!("Git is as Argo CD last saw it: {}", error.summary()));
            seen.clone()
        }
        _ => seen.clone(),
    };
    let fetch = *at != At::Offline && notes.is_empty();
    let rendering = match at {
        At::Applied => Err(failed!("they were not asked for")),
        _ => manifests::at(session, app, &revisions, fetch).await,
    };
    let manifests = match rendering {
        Ok(rendering) => {
            notes.extend(rendering.note);
            Manifests { origin: rendering.origin, revisions, target: rendering.objects, base: None, notes }
        }
        Err(error) => {
            notes.push(format!("Compared with last-applied, as the manifests cannot be had: {}", error.summary()));
            let revisions = if revisions.is_empty() { seen } else { revisions };
            Manifests { origin: Origin::LastApplied, revisions, target: Arc::default(), base: None, notes }
        }
    };
    (heads, manifests, fetch)
}

/// The evidence that a Plan is built on. Where that rests on Argo CD's view alone, the view is refreshed first.
pub async fn for_writing(session: &Session, app: &App) -> Inspection {
    let seen = inspect(session, app, At::Latest).await;
    let second_hand =
        seen.heads.is_err() || seen.manifests.origin == Origin::LastApplied || !seen.diff.doubts.is_empty();
    if !second_hand || !seen.may_refresh(session) {
        return seen;
    }
    match refresh::refresh(session, &app.id()).await {
        Ok(app) if seen.heads.is_ok() => inspect(session, &app, At::Latest).await,
        Ok(app) => Inspection { heads: seen.heads, ..inspect(session, &app, At::Argo).await },
        Err(_) => seen,
    }
}
