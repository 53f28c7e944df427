//! Gathering fresh evidence for the checks.

use serde_json::Value;

use super::{release, sync};
use crate::base::{Error, Kind, Result, duration};
use crate::model::argo::{App, operation};
use crate::model::hold::{Fact, Pushed};
use crate::model::k8s::{AppId, managed_fields};
use crate::model::status::{Check, Event, Evidence, checks};
use crate::ops::apply::{Plan, Run, Step, Verb, executor};
use crate::ops::evidence::inspect::{self, At, Inspection};
use crate::ops::evidence::witness::{self, Audience};
use crate::ops::evidence::{refresh, rollout_wait};
use crate::ops::session::Session;
use crate::ops::state::journal_store;

const CACHE_LAG: std::time::Duration = std::time::Duration::from_secs(2);

/// Under a hold's own skip-reconcile Argo CD's verdict is frozen, so where nothing can be lost that is lifted meanwhile.
pub async fn verify(
    session: &Session,
    object: &Value,
    allow_unhealthy: bool,
    interrupt: impl Future<Output = ()>,
) -> Result<Vec<Check>> {
    let app = App::read(object)?;
    if app.metadata.hold()?.is_some_and(|hold| hold.sets_skip()) && session.may_write().is_ok() && !app.is_busy() {
        let diff = inspect::of_app(session, app.clone(), At::Latest).await.diff;
        if diff.hand_edits().next().is_none() && diff.risks().next().is_none() {
            let mut plan = Plan::new(Verb::Verify, &session.cluster.context, std::slice::from_ref(&app));
            plan.steps = vec![
                Step::LeaveSkip { app: app.id() },
                Step::Verify { app: app.id(), must_pass: false, allow_unhealthy },
            ];
            return Ok(Box::pin(executor::apply_until(session, &plan, interrupt)).await?.checks);
        }
    }
    checks(session, object, allow_unhealthy).await
}

async fn checks(session: &Session, object: &Value, allow_unhealthy: bool) -> Result<Vec<Check>> {
    let app = App::read(object)?;
    let (looked, (rollout, waited)) =
        tokio::join!(look(session, object), rollout_wait::wait(session, &app, !allow_unhealthy));
    let (object, seen) =
        if waited { look(session, &session.cluster.get(&(&app.id()).into()).await?).await? } else { looked? };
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
        async { if released { release::leftovers(session, &object).await } else { Ok(Vec::new()) } },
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
async fn look(session: &Session, object: &Value) -> Result<(Value, Inspection)> {
    let app = App::read(object)?;
    let (mut may_refresh, mut at) = (refresh::is_possible(session, &app), At::Latest);
    if may_refresh && app.policy().auto_sync {
        let seen = inspect::of_app(session, app.clone(), At::Latest).await;
        may_refresh = seen.may_refresh(session);
        // A Git server that did not answer is not waited for twice.
        at = if seen.heads.is_ok() { At::Latest } else { At::Argo };
    }
    let object = match may_refresh.then(|| settled(session, app.id(), object.clone())) {
        None => object.clone(),
        Some(settling) => match settling.await {
            // Whoever may only read gets the checks on what Argo CD last saw, if that is what Git has now.
            Err(error) if error.kind == Kind::Forbidden => object.clone(),
            settled => settled?,
        },
    };
    let seen = inspect::inspect(session, &object, at.clone()).await?;
    let hold = seen.app.metadata.hold()?;
    if !may_refresh
        || seen.diff.restless.iter().all(|key| hold.as_ref().is_some_and(|hold| hold.had(Fact::OutOfSync(key))))
    {
        return Ok((object, seen));
    }
    // Argo CD compares with its cache, which may not have what its own sync has just written.
    let is_synced = |object: &Value| object["status"]["sync"]["status"] == "Synced";
    let object = session.cluster.wait(&(&app.id()).into(), object, CACHE_LAG, is_synced).await?;
    let seen = inspect::inspect(session, &object, at).await?;
    Ok((object, seen))
}

/// Refreshed, and past any automatic sync. Argo CD often follows a sync with a self-heal that changes nothing,
/// since it compares before its cache has the new objects.
async fn settled(session: &Session, app: AppId, object: Value) -> Result<Value> {
    let object = refresh::refresh_from(session, &app, object, false).await?;
    if !operation::is_automated(&object) {
        return Ok(object);
    }
    refresh::refresh_from(session, &app, sync::after_short_sync(session, &object).await?, false).await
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

pub async fn step(run: &Run<'_>, app: &AppId, must_pass: bool, allow_unhealthy: bool) -> Result<()> {
    let checks = checks(run.session, &run.session.cluster.get(&app.into()).await?, allow_unhealthy).await?;
    run.outcome().checks.clone_from(&checks);
    if checks::passed(&checks) {
        run.note(Event::Verified, app, format!("{} passed its checks", app.name), checks.iter().map(Check::line));
        return Ok(());
    }
    if !must_pass {
        return Ok(());
    }
    let hint = if checks.iter().all(|check| check.outcome.is_ok() || check.name == checks::HEALTH) {
        rollout_wait::next_step(&app.name)
    } else {
        format!("any hold stays; `synchold status {}` gives the next step", app.name)
    };
    Err(Error::refused(format!("{} did not pass its checks", app.name))
        .details(checks.iter().map(Check::line))
        .hint(hint))
}
