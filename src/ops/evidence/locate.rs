//! Finding Applications: by name in any namespace, or by selection.

use crate::base::{Error, Kind, Result, each, joined};
use crate::model::{App, AppId, HELD, Row, Stored};
use crate::ops::apps::{Scope, USUAL_HOMES};
use crate::ops::session::Session;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub names: Vec<String>,
    pub labels: Option<String>,
    pub project: Option<String>,
    pub set: Option<String>,
    /// Only those that are held under it.
    pub ticket: Option<String>,
}

impl Selection {
    pub fn named(names: Vec<String>) -> Self {
        Self { names, ..Self::default() }
    }

    /// The API server has already applied the label selector.
    pub fn takes(&self, row: &Row) -> bool {
        self.project.as_ref().is_none_or(|project| row.project == *project)
            && (self.set.is_none() || row.set == self.set)
            && self
                .ticket
                .as_ref()
                .is_none_or(|ticket| row.ticket().is_some_and(|own| own.eq_ignore_ascii_case(ticket.trim())))
    }

    pub fn filters(&self) -> bool {
        self.labels.is_some() || self.project.is_some() || self.set.is_some() || self.ticket.is_some()
    }

    /// For the server.
    pub fn label_selector(&self) -> String {
        joined(self.labels.as_deref().into_iter().chain(self.ticket.as_ref().map(|_| HELD)), ",")
    }
}

pub fn likely_homes(session: &Session) -> Vec<String> {
    let mut homes = vec![session.cluster.namespace.to_string()];
    homes.retain(|own| own != "default" && !USUAL_HOMES.contains(&own.as_str()));
    homes.extend(USUAL_HOMES.map(str::to_owned));
    homes
}

/// Reads Applications in every namespace, or where that is forbidden in the likeliest one that is not.
/// Also gives the namespace that was read: empty for all.
pub async fn across<T, F: Future<Output = Result<T>>>(
    session: &Session,
    read: impl Fn(String) -> F,
) -> Result<(T, String)> {
    let widest = session.options.namespace.clone().unwrap_or_default();
    let first = match read(widest.clone()).await {
        Ok(found) => return Ok((found, widest)),
        Err(error) => error,
    };
    if first.kind == Kind::Forbidden && widest.is_empty() {
        for namespace in likely_homes(session) {
            if let Ok(found) = read(namespace.clone()).await {
                return Ok((found, namespace));
            }
        }
    }
    Err(match first.kind {
        Kind::NotFound => failed!("context {} has no Argo CD: it does not serve Applications", session.context())
            .hint("pass --context with the cluster that Argo CD itself runs in"),
        _ => first,
    })
}

/// Argo CD's own namespace, judged by where the Applications are. It only decides how names are shown.
pub fn home<'a>(session: &Session, ids: impl Iterator<Item = &'a AppId> + Clone) -> String {
    let has = |namespace: &String| ids.clone().any(|id| id.namespace == *namespace);
    let only = ids.clone().next().map(|id| &id.namespace).filter(|first| ids.clone().all(|id| id.namespace == **first));
    let usual = USUAL_HOMES.map(str::to_owned).into_iter().find(has);
    session.options.namespace.clone().or(usual).or(only.cloned()).unwrap_or_default()
}

/// The Application that the user means by `name` or `namespace/name`.
pub async fn app(session: &Session, typed: &str) -> Result<Stored> {
    let apps = &session.apps;
    let (namespace, name) = match typed.split_once('/') {
        Some((namespace, name)) => (Some(namespace), name),
        None => (session.options.namespace.as_deref(), typed),
    };
    let plausible = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
    };
    if !plausible(name) || !namespace.is_none_or(plausible) {
        return Err(unknown(session, typed).await);
    }
    if apps.login().is_some() {
        return through_login(session, typed, &AppId::new(namespace.unwrap_or_default(), name)).await;
    }
    let mut refusal = None;
    for place in namespace.map_or_else(|| likely_homes(session), |namespace| vec![namespace.into()]) {
        match apps.find(&AppId::new(&place, name)).await {
            // As for `argocd`, a bare name means the one in Argo CD's own namespace.
            Ok(Some(app)) if namespace.is_some() || is_at_home(&app) => return Ok(app),
            Ok(Some(app)) => return Ok(apps.find(&AppId::new(app.home(), name)).await.ok().flatten().unwrap_or(app)),
            Ok(None) => refusal = Some(None),
            Err(error) if error.kind == Kind::Forbidden => refusal = refusal.or(Some(Some(error))),
            Err(error) => return Err(error),
        }
    }
    let mut found = Vec::new();
    if namespace.is_none() {
        apps.each(&Scope::named("", name), |app| found.push(app)).await.ok();
    }
    match (found.iter().find(|app| is_at_home(app) || found.len() == 1), refusal.flatten()) {
        (Some(app), _) => apps.get(&app.id()).await,
        (None, _) if found.len() > 1 => Err(failed!("several namespaces have an Application {name}")
            .details(found.iter().map(App::id))
            .hint("name it as namespace/name")),
        (None, Some(refusal)) => Err(refusal),
        (None, None) => Err(unknown(session, typed).await),
    }
}

/// Argo CD does not tell an Application that is missing from one that the user may not see.
async fn through_login(session: &Session, typed: &str, id: &AppId) -> Result<Stored> {
    match session.apps.get(id).await {
        Err(error) if matches!(error.kind, Kind::Forbidden | Kind::NotFound) => {}
        found => return found,
    }
    let mut all = session.apps.names(String::new()).await?;
    all.retain(|other| id.namespace.is_empty() && other.name == id.name);
    if let [one] = &all[..] {
        return session.apps.get(one).await;
    }
    let error = refused!("{} sees no Application {typed} in context {}", session.user().await, session.context());
    Err(Error { hint: unknown(session, typed).await.hint, ..error.details(all) })
}

fn is_at_home(app: &App) -> bool {
    app.home() == app.metadata.namespace
}

async fn unknown(session: &Session, typed: &str) -> Error {
    let error = Error::new(Kind::NotFound, format!("there is no Application {typed} in context {}", session.context()));
    let all = across(session, |namespace| session.apps.names(namespace)).await;
    let ids: Vec<AppId> = match all {
        Ok((all, _)) => all,
        Err(other) if other.kind == Kind::Forbidden => Vec::new(),
        Err(other) => return other,
    };
    let name = typed.rsplit('/').next().unwrap_or(typed).to_lowercase();
    let likeness = |id: &AppId| {
        strsim::normalized_damerau_levenshtein(&name, &id.name).max(if id.name.contains(&name) { 0.6 } else { 0.0 })
    };
    match ids.iter().map(|id| (likeness(id), id)).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, nearest)) if likeness >= 0.5 => error.hint(format!(
            "did you mean {}? `synchold list` shows them all",
            nearest.typed(&home(session, ids.iter()))
        )),
        _ => error.hint("`synchold list` shows them all"),
    }
}

/// The rows that the selection's label selector, project and ApplicationSet match.
pub async fn rows(session: &Session, selection: &Selection) -> Result<(Vec<Row>, String)> {
    let read = async |namespace: String| {
        session
            .apps
            .rows(&Scope {
                labels: selection.label_selector(),
                with_sets: selection.set.is_some(),
                ..Scope::of(&namespace)
            })
            .await
    };
    let (mut rows, scope) = across(session, read).await?;
    rows.retain(|row| selection.takes(row));
    Ok((rows, scope))
}

/// Every Application, each [`App::abridged`].
pub async fn all(session: &Session) -> Result<Vec<App>> {
    let read = async |namespace: String| {
        let mut apps = Vec::new();
        session.apps.each(&Scope::of(&namespace), |app| apps.push(app.abridged())).await.map(|_| apps)
    };
    Ok(across(session, read).await?.0)
}

/// Fresh copies of the Applications that are named or selected.
pub async fn apps(session: &Session, selection: &Selection) -> Result<Vec<Stored>> {
    let mut names = selection.names.clone();
    if selection.filters() {
        names.extend(rows(session, selection).await?.0.iter().map(|row| row.id.to_string()));
    }
    if let (Some(ticket), true) = (&selection.ticket, names.is_empty()) {
        return Err(refused!("nothing is held under the ticket {ticket}")
            .hint("`synchold list --held` shows the holds, and `synchold report` past ones"));
    }
    if names.is_empty() {
        return Err(failed!("no Application matches").hint("`synchold list` takes the same selectors"));
    }
    let found = each(names.iter().map(|name| app(session, name)).collect()).await;
    let mut apps = found.into_iter().collect::<Result<Vec<_>>>()?;
    let mut seen = std::collections::HashSet::new();
    apps.retain(|app| seen.insert(app.metadata.uid.clone()));
    Ok(apps)
}

/// Argo CD's own namespace as its controller reports it, and the namespace that can be read: empty for all.
pub async fn argo_namespace(session: &Session, app: Option<&AppId>) -> Result<(String, String)> {
    if let Some(app) = app {
        return Ok((session.apps.get(app).await?.home().to_owned(), app.namespace.clone()));
    }
    let first = async |namespace: String| session.apps.any(&Scope::of(&namespace)).await;
    let (any, scope) = across(session, first).await?;
    let guess = || session.options.namespace.clone().unwrap_or_else(|| likely_homes(session).remove(0));
    Ok((any.map_or_else(guess, |app| app.home().to_owned()), scope))
}
