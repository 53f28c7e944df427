//! Other Applications that deploy the same resources, and whose syncs would overwrite a fix just as well.

use std::collections::{BTreeMap, BTreeSet};

use super::locate;
use crate::base::{Kind, Result, each};
use crate::model::errand::UNSEEN;
use crate::model::{App, AppId, Key};
use crate::ops::apps::Scope;
use crate::ops::session::Session;

/// Those that Argo CD's warnings name: the ones that applied a resource of `app` last.
pub fn named_by(app: &App) -> impl Iterator<Item = &str> {
    let warnings = app.status.conditions.iter().filter(|condition| condition.kind == "SharedResourceWarning");
    warnings.filter_map(|warning| warning.message.rsplit([' ', '/']).next())
}

/// Two that heal themselves take their resources from each other for ever.
pub fn are_likely(session: &Session, app: &App) -> bool {
    named_by(app).next().is_some() || app.recent_self_heal(session.now()).is_some()
}

/// A resource carries the name of one Application, so of two that share it, the other is not Synced.
async fn candidates(session: &Session, apps: &[App]) -> Result<Vec<App>> {
    let table = async |namespace: String| session.apps.bare_rows(&Scope::of(&namespace)).await;
    let (rows, scope) = locate::across(session, table).await?;
    let mut namesakes: BTreeMap<&str, usize> = BTreeMap::new();
    rows.iter().for_each(|row| *namesakes.entry(&row.id.name).or_default() += 1);
    let is_ours = |name: &str| namesakes[name] == 1 && apps.iter().any(|app| app.metadata.name == name);
    let unsynced = rows.iter().filter(|row| row.is_drifted() && !is_ours(&row.id.name)).map(|row| row.id.name.as_str());
    let names: BTreeSet<&str> = unsynced.chain(apps.iter().flat_map(named_by)).collect();
    let read = async |name: &str| {
        // The table does not say in which namespace it is.
        if namesakes.get(name) == Some(&1)
            && let Ok(app) = session.apps.glance(&AppId::new(apps[0].home(), name)).await
        {
            return Ok(vec![app.abridged()]);
        }
        let mut all = Vec::new();
        session.apps.each(&Scope::named(&scope, name), |app| all.push(app)).await.map(|_| all)
    };
    Ok(each(names.into_iter().map(read).collect()).await.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

/// What each of `apps` stays exposed to. Unless `alone`, a twin that syncs by itself has to be held too.
pub async fn check(session: &Session, apps: &[App], alone: bool) -> Result<Vec<(AppId, String)>> {
    if apps.is_empty() {
        return Ok(Vec::new());
    }
    let others = match candidates(session, apps).await {
        Err(error) if error.kind == Kind::Forbidden => {
            let why = "you may not list Applications, so it is not known whether another deploys the same resources";
            return Ok(apps.iter().map(|app| (app.id(), why.into())).collect());
        }
        others => others?,
    };
    let place = |app: &App, key: Key| (app.spec.destination.cluster().to_owned(), key);
    let deployed = |app: &App| -> Vec<_> {
        app.status
            .resources
            .iter()
            .filter(|resource| !resource.hook)
            .map(|resource| place(app, resource.key()))
            .collect()
    };
    let ours: BTreeMap<_, &App> =
        apps.iter().flat_map(|app| deployed(app).into_iter().map(move |at| (at, app))).collect();
    let (mut exposed, mut unheld) = (Vec::new(), Vec::new());
    for other in others.iter().filter(|other| apps.iter().all(|app| app.id() != other.id())) {
        let shared = deployed(other).into_iter().filter_map(|at| Some((*ours.get(&at)?, at.1)));
        // Many Applications declare one Namespace or CRD, and a fix is seldom there.
        let Some((app, key)) = shared.min_by_key(|(_, key)| key.namespace.is_empty()) else { continue };
        if other.metadata.held().is_some() {
            continue;
        }
        let name = if session.may_see(&other.id().node()).await { other.name() } else { UNSEEN.into() };
        exposed.push((app.id(), format!("Application {name} deploys {key} too, and its sync overwrites a fix there")));
        if other.policy().auto_sync && !key.namespace.is_empty() {
            unheld.push(name);
        }
    }
    if alone || unheld.is_empty() {
        return Ok(exposed);
    }
    let all: Vec<String> = apps.iter().map(App::name).chain(unheld.iter().cloned()).collect();
    Err(refused!("a fix would not stay while {} syncs by itself", unheld.join(", "))
        .details(exposed.into_iter().map(|(_, why)| why))
        .hint(format!(
            "hold them together with `synchold hold {} --for 30m --reason TEXT`, or pass --alone",
            all.join(" ")
        )))
}
