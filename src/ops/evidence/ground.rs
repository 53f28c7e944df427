//! All that a hold is decided on.

use jiff::Timestamp;

use super::destination::Destination;
use super::owners::Owners;
use super::{probe, twins};
use crate::base::{Result, duration, each};
use crate::model::status::Entry;
use crate::model::{App, Baseline, Lineage, Live, Stored, Switch, app_diff, mode};
use crate::ops::session::Session;
use crate::ops::state::journal_store;

const BASELINE_PATIENCE: std::time::Duration = std::time::Duration::from_secs(2);

pub struct Ground {
    pub user: String,
    pub now: Timestamp,
    pub switch: Switch,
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
    Ok(Ground { user: user.into(), now: duration::whole_second(session.now()), switch, lineages })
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
