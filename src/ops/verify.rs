//! Gathering fresh evidence for the checks.

use serde_json::Value;

use super::apply::Run;
use super::inspect::{self, At, Inspection};
use super::session::Session;
use super::{journal, refresh, release};
use crate::model::error::{Error, Result};
use crate::model::hold::Pushed;
use crate::model::journal::Event;
use crate::model::object::AppId;
use crate::model::verify::{self, Check, Evidence};
use crate::model::{fields, operation};

pub async fn verify(session: &Session, object: &Value) -> Result<Vec<Check>> {
    let mut seen = inspect::inspect(session, object, At::Latest).await?;
    let mut object = object.clone();
    if seen.may_refresh(session) {
        match settled(session, &seen.app.id()).await {
            Ok(fresh) => object = fresh,
            // Whoever may only read gets the checks on what Argo CD last saw, if that is what Git has now.
            Err(error) if error.kind == crate::model::error::Kind::Forbidden => {}
            Err(error) => return Err(error),
        }
        let moved = seen.heads.is_err() || crate::model::app::App::read(&object)?.revisions() == seen.diff.revisions;
        seen = inspect::inspect(session, &object, if moved { At::Argo } else { At::Latest }).await?;
    }
    let pushed = seen.app.metadata.hold()?.and_then(|hold| hold.pushed);
    let deployed = match &pushed {
        Some(pushed) => Some((pushed.commit.as_str(), is_deployed(session, &seen, pushed).await)),
        None => None,
    };
    let writes = seen.live.objects.iter().filter_map(|(key, live)| {
        let person = fields::last_person(
            &fields::writers(live).into_iter().filter(|writer| writer.name != "synchold").collect::<Vec<_>>(),
        )?;
        Some((format!("{} on {key}", person.name), person.at?))
    });
    let last_hand_write = writes.max_by_key(|(_, at)| *at);
    let guards = release::guards_of(session, &[object]).await?.iter().map(|(owner, _)| owner.to_string()).collect();
    let mut checks = verify::checks(&Evidence {
        app: &seen.app,
        diff: &seen.diff,
        pushed: deployed,
        last_hand_write,
        guards,
        now: session.now(),
    });
    if seen.app.metadata.hold()?.is_none() {
        let entries = journal::read(session, seen.app.home()).await.entries;
        let release = entries.into_iter().rfind(|entry| entry.app == seen.app.id() && entry.event == Event::Released);
        checks.extend(release.and_then(|entry| {
            let hold = entry.hold?;
            let told = format!(
                "held by {} ({}), restored at {} by {}",
                hold.owner,
                hold.reason,
                crate::model::duration::stamp(entry.at),
                entry.by
            );
            Some(Check::new("the record", (verify::Outcome::Pass, told)))
        }));
    }
    Ok(checks)
}

/// Refreshed, and past any automatic sync. Argo CD often follows a sync with a self-heal that changes nothing,
/// since it compares before its cache has the new objects.
async fn settled(session: &Session, app: &AppId) -> Result<Value> {
    let cluster = &session.cluster;
    let object = refresh::refresh(cluster, app, false).await?;
    if !operation::is_automated(&object) {
        return Ok(object);
    }
    cluster.wait(&app.into(), object, super::pause::DRAIN * 3, |object| !operation::is_busy(object)).await?;
    refresh::refresh(cluster, app, false).await
}

/// Whether the last sync was of the pushed commit or a descendant.
async fn is_deployed(session: &Session, seen: &Inspection, pushed: &Pushed) -> Option<bool> {
    let Some(synced) = seen.app.synced_revisions().get(pushed.source).cloned() else { return Some(false) };
    // A squash or a rebase makes another commit of a pull request, so there it is the values that count.
    if synced == pushed.commit || pushed.branch.is_some() {
        return Some(synced == pushed.commit || seen.diff.hand_edits().chain(seen.diff.git_ahead()).next().is_none());
    }
    let repo = session.git.repo(&seen.app.sources().get(pushed.source)?.repo_url).ok()?;
    repo.fetch(&synced).await.ok()?;
    // The clone has all of the synced commit's ancestors.
    Some(repo.has(&pushed.commit) && repo.contains(&synced, &pushed.commit).ok()?)
}

pub(super) async fn step(run: &Run<'_>, app: &AppId) -> Result<()> {
    let checks = verify(run.session, &run.session.cluster.get(&app.into()).await?).await?;
    run.outcome().checks.clone_from(&checks);
    if verify::passed(&checks) {
        run.note(Event::Verified, app, format!("{} passed its checks", app.name), checks.iter().map(Check::line));
        return Ok(());
    }
    Err(Error::refused(format!("{} did not pass its checks", app.name))
        .details(checks.iter().map(Check::line))
        .hint(format!("any hold stays; `synchold status {}` gives the next step", app.name)))
}
