//! An Application's manifests: from Argo CD's API, else rendered from Git.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;

use super::destination::Destination;
use crate::argocd::Api;
use crate::base::{Result, blocking, each, secrets};
use crate::git::{Head, Logged, Repo};
use crate::model::{App, Key, Objects, Origin, Rendering, Source, object};
use crate::ops::session::Session;
use crate::source::workspace::{self, Checkout, Surroundings};

/// What each source's target revision means now. `None` where only Argo CD can say: a chart, or a range of tags.
pub async fn heads(session: &Session, app: &App) -> Result<Vec<Option<Head>>> {
    let head = async |source: &Source| {
        if source.is_git() { session.git.repo(&source.repo_url)?.head(&source.target_revision).await } else { Ok(None) }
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
        return Err(failed!("Argo CD has not resolved a revision for each source"));
    }
    let mut repos = Vec::new();
    for (source, revision) in app.sources().iter().zip(revisions) {
        let repo = source.is_git().then(|| session.git.repo(&source.repo_url)).transpose()?;
        if fetch && let Some(repo) = repo.as_ref() {
            repo.fetch(revision).await?;
        }
        repos.push(repo.map(|repo| if fetch { repo } else { repo.offline() }));
    }
    let mut surroundings = Surroundings { charts: session.folders.cache.join("charts"), ..Surroundings::default() };
    if (0..repos.len()).any(|index| !matches!(app.source_type(index), "Directory" | "Plugin"))
        && let Ok(Destination::Kube(there)) = Destination::of(session, app).await
    {
        (surroundings.kube_version, surroundings.api_versions) = there.capabilities().await.clone();
    }
    Ok(Checkout { app: app.clone(), revisions: revisions.to_vec(), branches: Vec::new(), repos, surroundings })
}

/// Runs `work` on the files. If a clone turns out to be damaged, it is made anew and `work` is run again.
pub async fn with_checkout<T: Send + 'static>(
    session: &Session,
    app: &App,
    revisions: &[String],
    fetch: bool,
    work: impl Fn(Checkout) -> Result<T> + Send + Sync + 'static,
) -> Result<T> {
    let work = Arc::new(work);
    for _ in 0..2 {
        let (checkout, work) = (checkout(session, app, revisions, fetch).await?, work.clone());
        let repos = checkout.repos.clone();
        let done = blocking(move || work(checkout)).await;
        if !repos.iter().flatten().any(Repo::is_damaged) {
            return done;
        }
    }
    Err(failed!("the clones under {} cannot be read", session.git.cache.display())
        .hint("check that disk, or set XDG_CACHE_HOME"))
}

/// The paths in one source's repository that the Application is rendered from.
pub async fn inputs(session: &Session, app: &App, revisions: &[String], source: usize) -> Result<Vec<String>> {
    let read = move |checkout: Checkout| {
        let workspace = checkout.open()?;
        let (sources, tree) = (checkout.app.sources(), workspace.tree(source)?);
        let inputs = (0..sources.len())
            .flat_map(|index| workspace.inputs(index).unwrap_or_else(|_| vec![(index, sources[index].path.clone())]));
        Ok(inputs
            .filter(|(index, _)| sources[*index].same_repo(&sources[source]))
            .flat_map(|(_, path)| tree.reach(&path))
            .collect())
    };
    with_checkout(session, app, revisions, true, read).await
}

/// The newest commits to one source that touch what the Application is rendered from.
pub async fn log(
    session: &Session,
    app: &App,
    revisions: &[String],
    source: usize,
    since: Option<&str>,
    most: usize,
) -> Result<Vec<Logged>> {
    let inputs = inputs(session, app, revisions, source).await?;
    session.git.repo(&app.sources()[source].repo_url)?.log(&revisions[source], since, &inputs, most)
}

/// Without `fetch`, only what is in the clone already is used.
pub fn at<'a>(
    session: &'a Session,
    app: &'a App,
    revisions: &'a [String],
    fetch: bool,
) -> BoxFuture<'a, Result<Rendering>> {
    let recipe = format!("{:?}", (&app.metadata.uid, app.sources(), &app.spec.destination.namespace, revisions));
    session.rendered.get(recipe, rendered(session, app, revisions, fetch)).boxed()
}

async fn rendered(session: &Session, app: &App, revisions: &[String], fetch: bool) -> Result<Rendering> {
    let from_api = match &session.argo {
        Ok(Some(api)) if !revisions.is_empty() => Some(from_argo(session, api, app, revisions, fetch).await),
        Ok(_) => None,
        Err(error) => Some(Err(error.clone())),
    };
    let (origin, objects, note) = match from_api {
        Some(Ok(manifests)) => (Origin::Api, workspace::place(app, manifests), None),
        failed => {
            let note = failed.and_then(Result::err).map(|error| format!("Argo CD's API was not used: {}", error.cause));
            let objects = with_checkout(session, app, revisions, fetch, |checkout| checkout.open()?.render()).await;
            (Origin::Git, objects.map_err(|error| error.details(&note))?, note)
        }
    };
    objects.iter().filter(|(key, _)| key.is_secret()).for_each(|(_, secret)| secrets::learn(secret));
    Ok(Rendering { origin, objects: Arc::new(scoped(session, app, objects).await), note })
}

/// Asked for a commit, Argo CD renders it with the SHA as its target revision, and keeps that for its controller to
/// deploy. Where a source may read that variable, only what the controller has already made can be had.
async fn from_argo(session: &Session, api: &Api, app: &App, revisions: &[String], fetch: bool) -> Result<Vec<Value>> {
    let is_rendered = revisions == app.revisions() && app.comparison_error().is_none();
    let by_spec = app.spec.source_hydrator.is_some()
        || app
            .sources()
            .iter()
            .enumerate()
            .any(|(n, source)| app.source_type(n) == "Plugin" || workspace::reads_target_revision(source));
    let by_files = |checkout: Checkout| {
        let workspace = checkout.open()?;
        Ok((0..checkout.repos.len())
            .any(|n| workspace.effective(n).is_ok_and(|own| workspace::reads_target_revision(&own.source))))
    };
    let is_cached = is_rendered && !app.metadata.skips_reconcile();
    if !by_spec && (is_cached || with_checkout(session, app, revisions, fetch, by_files).await != Ok(true)) {
        api.manifests(app, revisions).await
    } else if is_cached {
        api.compared(app).await
    } else {
        Err(failed!("asking it to render a commit could change what it deploys for this source"))
    }
}

/// Argo CD's list of resources has the scope of the kinds in it. For a kind that is new in Git, discovery is asked.
async fn scoped(session: &Session, app: &App, objects: Objects) -> Objects {
    let is_listed =
        |key: &Key| app.status.resources.iter().any(|known| known.group == key.group && known.kind == key.kind);
    if objects.keys().all(is_listed) {
        return objects;
    }
    let Ok(Destination::Kube(there)) = Destination::of(session, app).await else { return objects };
    let one = async |(mut key, manifest): (Key, Value)| {
        if !is_listed(&key)
            && let Ok(target) = there.target(&key, object::api_version(&manifest).1).await
        {
            key.namespace = target.namespace;
        }
        (key, manifest)
    };
    each(objects.into_iter().map(one).collect()).await.into_iter().collect()
}
