//! Fresh evidence for the checks.

use super::inspect::{self, At, Inspection};
use super::owners::Owners;
use super::witness::{self, Audience};
use super::{refresh, rollout_wait};
use crate::base::{Kind, Result, duration};
use crate::model::argo::operation;
use crate::model::status::Evidence;
use crate::model::{Ancestry, App, Check, Event, Fact, Pushed, Stored, checks, foreign, managed_fields};
use crate::ops::session::Session;
use crate::ops::state::journal_store;

const CACHE_LAG: std::time::Duration = std::time::Duration::from_secs(2);

pub async fn read(session: &Session, app: Stored, allow_unhealthy: bool) -> Result<Vec<Check>> {
    let (looked, (rollout, waited)) =
        tokio::join!(look(session, app.clone()), rollout_wait::wait(session, &app, !allow_unhealthy));
    let (app, seen) = if waited { look(session, session.apps.get(&app.id()).await?).await? } else { looked? };
    let pushed = seen.app.metadata.hold()?.and_then(|hold| hold.pushed);
    let deployed = match &pushed {
        Some(pushed) => Some((pushed.commit.as_str(), is_deployed(session, &seen, pushed).await)),
        None => None,
    };
    let writes = seen.live.objects.iter().filter_map(|(key, live)| {
        let person = managed_fields::last_person(
            &managed_fields::writers(live)
                .into_iter()
                .filter(|writer| writer.name != managed_fields::OWN_MANAGER)
                .collect::<Vec<_>>(),
        )?;
        Some((format!("{} on {key}", person.name), person.at?))
    });
    let last_hand_write = writes.max_by_key(|(_, at)| *at);
    let released = seen.app.metadata.hold()?.is_none();
    let (guards, vanished) = tokio::join!(
        async { if released { leftovers(session, &app).await } else { Ok(Vec::new()) } },
        witness::vanished(session, &seen, Audience::ThisMachine)
    );
    let mut checks = checks::checks(&Evidence {
        app: &seen.app,
        diff: &seen.diff,
        pushed: deployed,
        last_hand_write,
        leftovers: guards?,
        vanished,
        rollout,
        allow_unhealthy,
        now: session.now(),
    });
    if released {
        let entries = journal_store::read(session, seen.app.home()).await.entries;
        let release = entries.into_iter().rfind(|entry| entry.app == seen.app.id() && entry.event == Event::Released);
        checks.extend(release.and_then(|entry| {
            let hold = entry.hold?;
            let told = format!(
                "held by {} ({}), restored at {} by {}",
                hold.owner,
                hold.reason,
                duration::stamp(entry.at),
                entry.by
            );
            Some(Check::new("the record", (checks::Outcome::Pass, told)))
        }));
    }
    Ok(checks)
}

/// The Application and its diff, after a refresh where one is harmless.
async fn look(session: &Session, app: Stored) -> Result<(Stored, Inspection)> {
    let mut at = At::Latest;
    if app.policy().auto_sync || app.metadata.skips_reconcile() || session.may_write().is_err() {
        let seen = inspect::inspect(session, &app, At::Latest).await;
        if !seen.may_refresh(session) {
            return Ok((app, seen));
        }
        // A Git server that did not answer is not waited for twice.
        at = if seen.heads.is_ok() { At::Latest } else { At::Argo };
    }
    let fresh = match settled(session, app.clone()).await {
        // Whoever may only read gets the checks on what Argo CD last saw, if that is what Git has now.
        Err(error) if error.kind == Kind::Forbidden => app,
        fresh => fresh?,
    };
    let (mut seen, hold) = (inspect::inspect(session, &fresh, at.clone()).await, fresh.metadata.held());
    // Argo CD compares with its cache, which may not have what its own sync has just written.
    if !seen.diff.restless.iter().all(|key| hold.as_ref().is_some_and(|hold| hold.had(Fact::OutOfSync(key))))
        && let Some(synced) = session.apps.wait_for(&seen.app, CACHE_LAG, App::is_synced).await
    {
        seen = inspect::inspect(session, &synced, at).await;
    }
    Ok((fresh, seen))
}

/// Refreshed, and past any automatic sync. Argo CD often follows a sync with a self-heal that changes nothing,
/// since it compares before its cache has the new objects.
async fn settled(session: &Session, app: Stored) -> Result<Stored> {
    let app = refresh::refresh_from(session, app).await?;
    if !operation::is_automated(&app.object) {
        return Ok(app);
    }
    refresh::refresh_from(session, refresh::after_short_sync(session, &app).await?).await
}

/// Whether the last sync was of the pushed commit or a descendant.
async fn is_deployed(session: &Session, seen: &Inspection, pushed: &Pushed) -> Option<bool> {
    let has_the_values = seen.diff.hand_edits().chain(seen.diff.git_ahead()).next().is_none();
    let Some(source) = pushed.source else { return Some(has_the_values) };
    let Some(synced) = seen.app.synced_revisions().get(source).cloned() else { return Some(false) };
    // A squash or a rebase makes another commit of a pull request, so there it is the values that count.
    if synced == pushed.commit || pushed.branch.is_some() {
        return Some(synced == pushed.commit || has_the_values);
    }
    let repo = session.git.repo(&seen.app.sources().get(source)?.repo_url).ok()?;
    repo.fetch(&synced).await.ok()?;
    // The clone has all of the synced commit's ancestors.
    Some(repo.has(&pushed.commit) && repo.contains(&synced, &pushed.commit).ok()?)
}

/// What keeps an Application that has no hold from being as it was.
async fn leftovers(session: &Session, app: &Stored) -> Result<Vec<String>> {
    let Ancestry { is_rolled_out, guards, unrecorded_guards, .. } =
        match Owners::new(&session.apps).ancestry(&app.object).await {
            // With no warden, a login has made no hold, and may not see the owners.
            Err(error) if error.kind == Kind::Forbidden && session.apps.login().is_some() => Ancestry::default(),
            read => read?,
        };
    let foreign =
        foreign::detect(app).filter(|_| !is_rolled_out).map(|foreign| format!("{} without synchold", foreign.what));
    Ok(foreign.into_iter().chain(guards).chain(unrecorded_guards).collect())
}
