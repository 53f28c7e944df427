//! Syncing to an exact commit, with the checks that Argo CD's API server would have made.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::{auto_sync, discard, reapply, release};
use crate::base::{Error, Kind, Result, is_sha, json, secrets, short_revisions, short_sha};
use crate::cluster::Target;
use crate::model::argo::{App, operation, window};
use crate::model::diff::{Change, Origin, app_diff};
use crate::model::hold::Mark;
use crate::model::k8s::{Key, SKIP_RECONCILE};
use crate::model::plan::preview;
use crate::model::status::{Event, Kept, ledger};
use crate::ops::apply::{Plan, Run, Step, Sync, Verb};
use crate::ops::evidence::inspect::{self, At, Inspection};
use crate::ops::evidence::windows::windows;
use crate::ops::evidence::{manifests, refresh, rollback};
use crate::ops::session::Session;
use crate::ops::tidy;
use crate::ops::watch::follow;

const LONGEST_SYNC: Duration = Duration::from_secs(600);
const SHORT_SYNC: Duration = Duration::from_secs(45);
const SHOWN_COMMITS: usize = 20;
const SHOWN_RESOURCES: usize = 12;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub revision: Option<String>,
    pub prune: bool,
    pub discard: bool,
    /// Empty for all.
    pub resources: Vec<Key>,
}

pub async fn plan(session: &Session, object: &Value, request: &Request) -> Result<Plan> {
    plan_named(session, object, request, &[]).await
}

/// The same, with more resources chosen as `Kind/name` or `namespace/Kind/name`.
pub async fn plan_named(session: &Session, object: &Value, request: &Request, names: &[String]) -> Result<Plan> {
    let object = &after_short_sync(session, object).await?;
    let mut seen = inspect::for_writing(session, object).await?;
    if let Some(revision) = &request.revision {
        let revisions = resolve(session, &seen, revision).await?;
        if revisions != seen.diff.revisions && seen.app.policy().auto_sync {
            return Err(Error::refused(format!(
                "auto-sync would take {} straight back from {revision}",
                seen.app.name()
            ))
            .hint("hold it first, or commit a revert"));
        }
        seen = inspect::inspect(session, object, At::Exactly(revisions)).await?;
    }
    let mut plan = Plan::new(Verb::Sync, &session.cluster.context, std::slice::from_ref(&seen.app));
    let mut request = request.clone();
    for name in names {
        let key = named(&seen, name)?;
        request.resources.extend((!request.resources.contains(&key)).then_some(key));
    }
    if !request.resources.is_empty() {
        auto_sync::protect_the_rest(session, &mut plan, &seen, &request)?;
    }
    if request.discard {
        discard::add_steps(&mut plan, &seen, true, false);
    } else {
        refuse_overwriting(session, &seen, &request.resources)?;
    }
    if let Some(rollback) = rollback::pending(session, &seen).await {
        plan.warn(format!("This deploys again what was rolled back: {}.", short_revisions(&rollback.bad)));
    }
    add_steps(session, &mut plan, &seen, &request).await?;
    Ok(plan)
}

/// The Application once a sync that is running has ended, or as it is if that takes long.
pub async fn after_short_sync(session: &Session, object: &Value) -> Result<Value> {
    let app = App::read(object)?;
    if app.metadata.skips_reconcile() {
        return Ok(object.clone());
    }
    let (target, what) = (Target::from(&app.id()), format!("the end of the running sync of {}", app.name()));
    let ended = session.cluster.until(&target, object.clone(), |object| !operation::is_busy(object));
    match session.patiently(&what, session.deadline().min(Instant::now() + SHORT_SYNC), ended).await {
        Err(error) if error.kind == Kind::Unanswered => session.cluster.get(&target).await,
        ended => ended,
    }
}

fn named(seen: &Inspection, typed: &str) -> Result<Key> {
    let all = app_diff::resources(&seen.app, &seen.manifests.target);
    let full = |key: &Key| format!("{}/{key}", key.namespace);
    let is_it = |key: &&Key| [key.to_string(), full(key)].iter().any(|name| name.eq_ignore_ascii_case(typed));
    match all.keys().filter(is_it).collect::<Vec<_>>()[..] {
        [key] => Ok(key.clone()),
        [] => Err(Error::failed(format!("{} has no resource {typed}", seen.app.name()))
            .details(all.keys().take(SHOWN_RESOURCES))
            .hint("name one as Kind/name")),
        ref many => Err(Error::failed(format!("{} has more than one {typed}", seen.app.name()))
            .details(many.iter().map(|key| full(key)))
            .hint("name one as namespace/Kind/name")),
    }
}

/// The revisions with `wanted`, which may be abbreviated, for the sources whose repository has it.
async fn resolve(session: &Session, seen: &Inspection, wanted: &str) -> Result<Vec<String>> {
    let mut revisions = seen.diff.revisions.clone();
    let mut found = false;
    for (source, revision) in seen.app.sources().iter().zip(&mut revisions).filter(|(source, _)| source.is_git()) {
        let repo = session.git.repo(&source.repo_url)?;
        let fetched = repo.fetch(if is_sha(wanted) { wanted } else { revision }).await;
        // With no access to Git from here, a full SHA is left for Argo CD to find.
        let trusted =
            (is_sha(wanted) && seen.heads.is_err() && seen.app.sources().len() == 1).then(|| wanted.to_owned());
        if let Some(commit) = fetched.ok().and_then(|()| repo.expand(wanted)).or(trusted) {
            (*revision, found) = (commit, true);
        }
    }
    match found {
        true => Ok(revisions),
        false => Err(Error::failed(format!("the repository of {} has no commit {wanted}", seen.app.name()))
            .hint("pass the SHA of a pushed commit")),
    }
}

/// The hand edits that a sync of `only` these resources, or of all, would lose.
pub fn overwritten<'a>(seen: &'a Inspection, only: &[Key]) -> Vec<&'a Change> {
    let chosen = seen.diff.hand_edits().filter(|edit| only.is_empty() || only.contains(&edit.resource));
    let chosen = chosen.filter(|edit| edit.mark != Some(Mark::Drop));
    chosen.filter(|edit| preview::overwrites(&seen.app, &seen.manifests.target, edit)).collect()
}

fn refuse_overwriting(session: &Session, seen: &Inspection, only: &[Key]) -> Result<()> {
    seen.refuse_loss(session, overwritten(seen, only), "sync")
}

pub async fn add_steps(session: &Session, plan: &mut Plan, seen: &Inspection, request: &Request) -> Result<()> {
    let app = &seen.app;
    let name = app.name();
    if app.metadata.skips_reconcile() && !app.metadata.hold()?.is_some_and(|hold| hold.sets_skip()) {
        let hint = match app.metadata.hold()? {
            Some(_) => format!("it is no part of the hold; remove the annotation {SKIP_RECONCILE} with kubectl"),
            None => format!("take that pause over with `synchold hold {name} --for 30m --reason TEXT`"),
        };
        return Err(
            Error::refused(format!("someone set skip-reconcile on {name}, so a sync would be parked")).hint(hint)
        );
    }
    if !app.metadata.skips_reconcile() && app.is_busy() {
        return Err(busy(app));
    }
    refuse_forbidden(session, app).await?;
    let after_push = plan.steps.iter().any(|step| matches!(step, Step::Push { .. } | Step::AwaitMerge { .. }));
    tidy::add_step(plan, seen);
    plan.steps.extend(release::leave_skip(app));
    plan.steps.push(Step::Sync(Sync {
        app: app.id(),
        revisions: seen.diff.revisions.clone(),
        after_push,
        prune: request.prune,
        resources: request.resources.clone(),
        discard: request.discard,
    }));
    add_preview(session, plan, seen, request.prune, &request.resources).await;
    Ok(())
}

fn busy(app: &App) -> Error {
    Error::refused(format!("{} already has an operation", app.name()))
        .details(operation::running(app))
        .hint(format!("wait for it, or stop it with `synchold terminate {}`", app.name()))
}

async fn refuse_forbidden(session: &Session, app: &App) -> Result<()> {
    if app.metadata.deletion_timestamp.is_some() {
        return Err(Error::refused(format!("{} is being deleted", app.name())));
    }
    // Whoever may not read projects is still stopped by the controller, which checks the windows again.
    match window::forbidding(&windows(session, app).await.unwrap_or_default(), true) {
        Some(window) => Err(Error::refused(format!("a sync window forbids syncing {} now", app.name()))
            .details([window.describe()])
            .hint(format!(
                "wait for it, and keep the hold with `synchold extend`, or allow manualSync in project {}",
                app.spec.project
            ))),
        None => Ok(()),
    }
}

/// The commits that ride along, the changes, the hooks and the prunes.
pub async fn add_preview(session: &Session, plan: &mut Plan, seen: &Inspection, prune: bool, only: &[Key]) {
    let synced = seen.app.synced_revisions();
    for (index, ((source, tip), since)) in seen.app.sources().iter().zip(&seen.diff.revisions).zip(&synced).enumerate()
    {
        let commits = async {
            let inputs = manifests::inputs(session, &seen.app, &seen.diff.revisions, index).await?;
            session.git.repo(&source.repo_url)?.log(tip, Some(since), &inputs, SHOWN_COMMITS)
        };
        for commit in if tip != since && source.is_git() && seen.heads.is_ok() {
            commits.await.unwrap_or_default()
        } else {
            Vec::new()
        } {
            plan.notes.push(format!("commit {} by {}: {}", short_sha(&commit.commit), commit.author, commit.subject));
        }
    }
    let preview = preview::of(&seen.app, &seen.diff, &seen.manifests.target, &seen.live, prune, only);
    plan.notes.extend(preview.lines);
    preview.warnings.into_iter().for_each(|warning| plan.warn(warning));
    if seen.manifests.origin == Origin::LastApplied {
        plan.warn("The manifests cannot be read from here, so the sync's changes and hooks are not listed.".into());
    }
}

pub async fn sync(run: &Run<'_>, step: &Sync) -> Result<()> {
    let (session, target) = (run.session, Target::from(&step.app));
    let cluster = &session.cluster;
    let revisions = run.revisions(&step.revisions);
    let (user, refreshed) = tokio::join!(cluster.user(), refresh::refresh(session, &step.app, false));
    let does_it = |operation: &operation::Operation| {
        let sync = &operation.sync;
        operation.revisions() == revisions && sync.resources == step.resources && (sync.prune || !step.prune)
    };
    // The refresh may start an automatic sync that does less than this one, such as a self-heal.
    let is_lesser = |object: &Value| {
        App::read(object)
            .is_ok_and(|app| app.operation.is_some_and(|running| running.initiated_by.automated && !does_it(&running)))
    };
    let what = format!("the end of the automatic sync of {}", step.app.name);
    let free = cluster.until(&target, refreshed?, |object| !is_lesser(object));
    let refreshed = session.patiently(&what, session.deadline(), free).await?;
    let seen = inspect::inspect(session, &refreshed, At::Exactly(revisions.clone())).await?;
    if let Some(error) = seen
        .app
        .comparison_error()
        .filter(|_| seen.app.revisions() == revisions || seen.manifests.origin == Origin::LastApplied)
    {
        return Err(Error::failed(format!("Argo CD cannot render {}", step.app.name))
            .details([error])
            .hint("fix that in Git, then sync again"));
    }
    // After a push, the refresh itself may have started an auto-sync to that commit. It is followed, and not repeated.
    let is_auto = |operation: &operation::Operation| {
        step.after_push && operation.initiated_by.automated && operation.revisions() == revisions
    };
    let last = seen.app.status.operation_state.as_ref().map(|last| &last.operation);
    let overtaken = seen.app.operation.as_ref().or(last).is_some_and(is_auto);
    if !step.discard && !overtaken {
        refuse_overwriting(session, &seen, &step.resources)?;
    }
    let mut sent = false;
    let asked = run.write(&target, refreshed, |object| {
        let app = App::read(object)?;
        match (&app.operation, &app.status.operation_state) {
            // Auto-sync got there first, or our own write did and its reply was lost.
            (Some(running), _) if does_it(running) => {}
            // The self-heal that often follows an auto-sync.
            (Some(running), _) if is_auto(running) && (app.policy().prune || !step.prune) => {}
            (Some(_), _) => return Err(busy(&app)),
            (None, Some(last))
                if is_auto(&last.operation) && last.succeeded() && (app.policy().prune || !step.prune) => {}
            (None, Some(last))
                if sent && does_it(&last.operation) && Some(last) != seen.app.status.operation_state.as_ref() => {}
            (None, _) => operation::request(object, &app, user, &revisions, step.prune, &step.resources),
        }
        sent = true;
        Ok(())
    });
    let asked = asked.await?;
    let mut told = String::new();
    let progress = |object: &Value| {
        let message = secrets::without_helm_parameters(json::text(object, operation::MESSAGE));
        if operation::is_busy(object) && message != told {
            told = message;
            run.waiting(told.clone());
        }
        !operation::is_busy(object)
    };
    let ended = async { cluster.wait(&target, taken_up(session, &target, asked).await?, LONGEST_SYNC, progress).await };
    let mut meanwhile = Vec::new();
    let object = tokio::select! {
        ended = ended => ended?,
        () = follow::new_edits(session, &seen, &mut meanwhile) => unreachable!("it watches until it is dropped"),
    };
    let app = App::read(&object)?;
    let synced = match &app.status.operation_state {
        _ if app.is_busy() => Err(Error {
            cause: format!("the sync of {} has not ended in {} s", app.name(), LONGEST_SYNC.as_secs()),
            ..busy(&app)
        }),
        Some(state) if state.succeeded() => {
            run.note(
                Event::Synced,
                &step.app,
                format!("{} is synced to {}", app.name(), short_revisions(&revisions)),
                [],
            );
            Ok(())
        }
        state => Err(Error::refused(format!("the sync of {} did not succeed", app.name()))
            .details(state.iter().map(|state| state.summary()))
            .hint(format!("any hold stays; fix the cause, then `synchold sync {}`", app.name()))),
    };
    if meanwhile.is_empty() { synced } else { synced.and(rescue(run, app, revisions, meanwhile).await) }
}

/// The controller's cache can bury the request, as it can a refresh. It finds it with the object's next change.
async fn taken_up(session: &Session, target: &Target, object: Value) -> Result<Value> {
    let has_begun = |object: &Value| !operation::is_busy(object) || !object["status"]["operationState"].is_null();
    let object = session.cluster.wait(target, object, refresh::FIRST_REMINDER, has_begun).await?;
    if has_begun(&object) {
        Ok(object)
    } else {
        Ok(refresh::ask(&session.cluster, target, object, false).await?.object)
    }
}

/// Hand edits that were made while the sync ran were in no plan, so nobody has given them up.
async fn rescue(run: &Run<'_>, app: App, revisions: Vec<String>, mut edits: Vec<Change>) -> Result<()> {
    let (name, id, held) = (app.name(), app.id(), matches!(app.metadata.hold(), Ok(Some(_))));
    let live = inspect::of_app(run.session, app, At::Exactly(revisions)).await.live;
    edits.retain(|edit| !live.unreadable.contains_key(&edit.resource) && !ledger::is_live(&Kept::of(edit), &live));
    if edits.is_empty() {
        return Ok(());
    }
    let told: Vec<String> = edits.iter().map(Change::summary).collect();
    let all = edits.len();
    edits.retain(|edit| held && Kept::of(edit).can_be_reapplied() && live.objects.contains_key(&edit.resource));
    edits.iter_mut().for_each(|edit| edit.git = edit.path.read(&live.objects[&edit.resource]));
    let is_back = !edits.is_empty() && reapply::apply_edits(run, &id, &edits).await.is_ok() && edits.len() == all;
    let (fate, hint) = if is_back {
        ("that is put back", format!("the hold stays; `synchold finish {name}` commits that too"))
    } else {
        ("that is LOST", format!("make it again under a hold, then run `synchold finish {name}`"))
    };
    Err(Error::refused(format!("the sync overwrote what someone changed by hand meanwhile; {fate}"))
        .details(told)
        .hint(hint))
}
