//! All that a hold is decided on.

use jiff::Timestamp;

use super::destination::Destination;
use super::owners::Owners;
use super::{probe, twins};
use crate::base::{Kind, Memo, Result, duration, each, new_id};
use crate::cluster::Target;
use crate::model::status::Entry;
use crate::model::{App, Baseline, Lineage, Live, ProjectRules, Stored, Switch, app_diff, mode};
use crate::ops::session::Session;
use crate::ops::state::journal_store;

const BASELINE_PATIENCE: std::time::Duration = std::time::Duration::from_secs(2);

pub struct Ground {
    pub user: String,
    pub now: Timestamp,
    pub switch: Switch,
    /// The ids of new holds come from it.
    pub seed: String,
    /// One for each Application.
    pub lineages: Vec<Lineage>,
}

/// What a new hold on one Application has to reckon with.
pub struct Outset {
    pub before: Baseline,
    pub locked: bool,
    /// The journal's syncs of it, where they can explain one.
    pub syncs: Vec<Entry>,
    /// Other Applications that deploy the same resources.
    pub twins: Vec<String>,
}

/// Missing permissions show here, before any write.
pub async fn read(session: &Session, apps: &[Stored]) -> Result<Ground> {
    let (owners, first) =
        (Owners::new(&session.apps), apps.first().ok_or_else(|| failed!("no Application was named"))?.id());
    let lineages = each(apps.iter().map(|app| owners.lineage(&app.object)).collect());
    let (user, switch, lineages) = tokio::join!(session.user(), probe::switch(session, &first), lineages);
    let (switch, lineages) = (switch?, lineages.into_iter().collect::<Result<_>>()?);
    let now = duration::whole_second(session.options.planned_at.unwrap_or(session.now()));
    Ok(Ground { user: user.into(), now, switch, seed: seed(session), lineages })
}

pub fn seed(session: &Session) -> String {
    session.options.planned_at.map_or_else(new_id, |at| format!("{at} {:?}", session.options.acting_for))
}

pub fn hold_id(seed: &str, app: &App) -> String {
    crate::git::digest(&format!("{seed} {}", app.metadata.uid))[..12].into()
}

/// One for each Application. They bind whoever may read the project, and all for whom the warden acts.
pub async fn project_rules(session: &Session, apps: &[Stored]) -> Result<Vec<ProjectRules>> {
    let known = Memo::new(std::time::Duration::MAX);
    let read = async |app: &Stored| {
        let name = if app.spec.project.is_empty() { "default" } else { &app.spec.project };
        let project = Target::argo("appprojects", app.home()).named(name);
        let ask = async {
            match session.cluster.find(&project).await {
                Err(error) if error.kind == Kind::Forbidden && session.options.acting_for.is_none() => {
                    Ok(ProjectRules::default())
                }
                found => ProjectRules::of(&found?.unwrap_or_default()),
            }
        };
        known.get(project.uri(), ask).await
    };
    each(apps.iter().map(read).collect()).await.into_iter().collect()
}

pub async fn outsets(session: &Session, apps: &[App], alone: bool) -> Result<Vec<Outset>> {
    let twins =
        twins::check(session, if apps.iter().any(|app| twins::are_likely(session, app)) { apps } else { &[] }, alone);
    let journal = async {
        let app = apps.iter().find(|app| mode::other_syncer(app, true, &[]).is_some())?;
        Some(journal_store::read_all(session, app.home(), "\"event\":\"synced\"").await.entries)
    };
    let one = async |app: &App| {
        let matters = apps.len() == 1 || mode::other_syncer(app, app.policy().auto_sync, &[]).is_some();
        tokio::join!(baseline(session, app), async { matters && probe::is_locked(session, app).await })
    };
    let (twins, journal, own) = tokio::join!(twins, journal, each(apps.iter().map(one).collect()));
    let twins = twins?;
    let outset = |(app, (before, locked)): (&App, _)| {
        let syncs = journal.iter().flatten().filter(|entry| entry.app == app.id()).cloned().collect();
        let twins = twins.iter().filter(|(id, _)| *id == app.id()).map(|(_, why)| why.clone()).collect();
        Outset { before, locked, syncs, twins }
    };
    Ok(apps.iter().zip(own).map(outset).collect())
}

/// A destination that does not answer must not keep a hold waiting. Argo CD's verdicts are then all that is recorded.
async fn baseline(session: &Session, app: &App) -> Baseline {
    let (at, resources) = (duration::whole_second(session.now()), app_diff::resources(app, &Default::default()));
    let read = async { Some(Destination::of(session, app).await.ok()?.read(&resources).await) };
    let unread =
        || Live { unreadable: resources.keys().map(|key| (key.clone(), String::new())).collect(), ..Live::default() };
    app_diff::baseline(
        app,
        &tokio::time::timeout(BASELINE_PATIENCE, read).await.ok().flatten().unwrap_or_else(unread),
        at,
    )
}
