//! An Application's manifests: from Argo CD's API, else rendered from Git.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::Mutex;

use super::live::Destination;
use super::session::Session;
use super::{blocking, each};
use crate::git::Head;
use crate::model::app::{App, Source};
use crate::model::diff::Origin;
use crate::model::error::{Error, Result};
use crate::model::object::Objects;
use crate::source::render::{self, Checkout, Surroundings};

const REMEMBERED: usize = 4;

/// The last few renderings, since each step of a Plan looks at the same commit again.
#[derive(Default)]
pub struct Rendered {
    known: Mutex<VecDeque<(Recipe, Rendering)>>,
    extra: AtomicUsize,
}

impl Rendered {
    /// For a Plan of that many Applications.
    pub fn make_room(&self, apps: usize) {
        self.extra.store(apps, Ordering::Relaxed);
    }
}

#[derive(PartialEq)]
struct Recipe {
    uid: String,
    sources: Vec<Source>,
    namespace: String,
    revisions: Vec<String>,
}

#[derive(Clone)]
pub struct Rendering {
    pub origin: Origin,
    pub objects: Arc<Objects>,
    /// Why the API was not used, if there is a login.
    pub note: Option<String>,
}

/// What each source's target revision means now. `None` where only Argo CD can say: a chart, or a range of tags.
pub async fn heads(session: &Session, app: &App) -> Result<Vec<Option<Head>>> {
    let head = async |source: &Source| match source.is_git() {
        true => session.git.repo(&source.repo_url)?.head(&source.target_revision).await,
        false => Ok(None),
    };
    each(app.sources().iter().map(head).collect()).await.into_iter().collect()
}

/// The revisions at `heads`, with Argo CD's where only it can say. Empty unless each source has one.
pub fn revisions_at(app: &App, heads: &[Option<Head>]) -> Vec<String> {
    let seen = app.revisions();
    let one = |(n, head): (usize, &Option<Head>)| head.as_ref().map(|head| &head.commit).or(seen.get(n)).cloned();
    heads.iter().enumerate().map(one).collect::<Option<_>>().unwrap_or_default()
}

pub async fn checkout(session: &Session, app: &App, revisions: &[String], fetch: bool) -> Result<Checkout> {
    if revisions.len() != app.sources().len() || revisions.is_empty() {
        return Err(Error::failed("Argo CD has not resolved a revision for each source"));
    }
    let mut repos = Vec::new();
    for (source, revision) in app.sources().iter().zip(revisions) {
        let repo = source.is_git().then(|| session.git.repo(&source.repo_url)).transpose()?;
        if let Some(repo) = repo.as_ref().filter(|_| fetch) {
            repo.fetch(revision).await?;
        }
        repos.push(repo);
    }
    let mut surroundings = Surroundings { charts: session.folders.cache.join("charts"), ..Surroundings::default() };
    if (0..repos.len()).any(|index| app.source_type(index) == "Helm")
        && let Ok(Destination::Kube(there)) = Destination::of(session, app).await
    {
        (surroundings.kube_version, surroundings.api_versions) = there.capabilities().await.clone();
    }
    Ok(Checkout { app: app.clone(), revisions: revisions.to_vec(), repos, surroundings })
}

/// The paths in one source's repository that the Application is rendered from.
pub async fn inputs(session: &Session, app: &App, revisions: &[String], source: usize) -> Result<Vec<String>> {
    let checkout = checkout(session, app, revisions, true).await?;
    let read = move || {
        let workspace = checkout.open()?;
        let (sources, tree) = (checkout.app.sources(), workspace.tree(source)?);
        let inputs = (0..sources.len())
            .flat_map(|index| workspace.inputs(index).unwrap_or_else(|_| vec![(index, sources[index].path.clone())]));
        Ok(inputs
            .filter(|(index, _)| sources[*index].same_repo(&sources[source]))
            .flat_map(|(_, path)| tree.reach(&path))
            .collect())
    };
    blocking(read).await
}

/// Without `fetch`, only what is in the clone already is used.
pub async fn at(session: &Session, app: &App, revisions: &[String], fetch: bool) -> Result<Rendering> {
    let recipe = Recipe {
        uid: app.metadata.uid.clone(),
        sources: app.sources().to_vec(),
        namespace: app.spec.destination.namespace.clone(),
        revisions: revisions.to_vec(),
    };
    if let Some((_, known)) = session.rendered.known.lock().await.iter().find(|(known, _)| *known == recipe) {
        return Ok(known.clone());
    }
    let from_api = match &session.argo {
        Ok(Some(api)) if !revisions.is_empty() => Some(api.manifests(app, revisions).await),
        Ok(_) => None,
        Err(error) => Some(Err(error.clone())),
    };
    let rendering = match from_api {
        Some(Ok(manifests)) => {
            Rendering { origin: Origin::Api, objects: Arc::new(render::place(app, manifests)), note: None }
        }
        failed => {
            let note = failed.and_then(Result::err).map(|error| format!("Argo CD's API was not used: {}", error.cause));
            let checkout = checkout(session, app, revisions, fetch).await;
            let objects = blocking(move || checkout?.open()?.render()).await.map_err(|error| error.details(&note))?;
            Rendering { origin: Origin::Git, objects: Arc::new(objects), note }
        }
    };
    let mut known = session.rendered.known.lock().await;
    known.truncate(REMEMBERED - 1 + session.rendered.extra.load(Ordering::Relaxed));
    known.push_front((recipe, rendering.clone()));
    Ok(rendering)
}
