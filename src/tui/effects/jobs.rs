//! Answering a question. It decides on a fresh read, never on what the screen shows.

use serde_json::Value;

use super::{live, look};
use crate::base::{Error, Result, ago, short_sha};
use crate::model::argo::App;
use crate::model::k8s::{AppId, Key, object, pick};
use crate::ops::apply::Step;
use crate::ops::evidence::inspect::{self, At};
use crate::ops::evidence::locate::{self, Selection};
use crate::ops::plan::{capture, commit, edit, finish, fix, hold, release, revert, sync, verify};
use crate::ops::session::Session;
use crate::ops::state::editor;
use crate::tui::job::Job;
use crate::tui::message::Answer;
use crate::tui::pages::general;
use crate::tui::picker::{Choice, Item, Picker};
use crate::tui::source::Edited;

/// Takes the answers that come before the last.
pub type Report<'a> = &'a (dyn Fn(Result<Answer>) + Sync);

pub async fn answer(session: &Session, apps: &[AppId], job: Job, report: Report<'_>) -> Result<Answer> {
    match job {
        Job::Look(look) => look::look(session, apps, look, report).await,
        Job::Edit(edited) => {
            let keep = || editor::keep(session, &edited.draft.file, &edited.text);
            let planned = on_objects(session, apps, Job::Edit(edited.clone())).await;
            planned.map_err(|error| error.details((!edited.draft.secret).then(keep).flatten()))
        }
        job => on_objects(session, apps, job).await,
    }
}

pub fn selection(apps: &[AppId]) -> Selection {
    Selection::named(apps.iter().map(AppId::to_string).collect())
}

async fn on_objects(session: &Session, apps: &[AppId], job: Job) -> Result<Answer> {
    let objects = &locate::apps(session, &selection(apps)).await?;
    let object = objects.first().ok_or_else(|| Error::failed("no Application is selected"))?;
    let whole = &App::read(object)?;
    let (app, request) = (whole.id(), &commit::Request::default());
    let plan = match job {
        Job::Reapply(job, edits) => {
            let mut answer = Box::pin(on_objects(session, apps, *job)).await?;
            if let Answer::Plan(plan) = &mut answer {
                plan.steps.push(Step::Edit { app, edits });
            }
            return Ok(answer);
        }
        Job::Verify => {
            return Ok(general::checks(
                &verify::verify(session, object, false, std::future::pending()).await?,
                ["Verified.", "NOT verified."],
            )
            .into());
        }
        Job::Places(resource) => return places(session, object, resource).await,
        Job::Commits => return commits(session, object).await,
        Job::Open(place) => {
            let draft = edit::open(session, object, &place).await?;
            return Ok(Answer::Source(Box::new(Edited { app, text: draft.text.clone(), draft, live: None })));
        }
        Job::Workloads(only) => return live::settings(session, whole, only).await,
        Job::OpenLive(key) => return live::open(session, whole, &key).await,
        Job::Fix(key, setting) => return fix::plan_settings(session, whole, &key, &[setting]).await.map(live::offer),
        Job::Edit(ref edited) if let Some(draft) = &edited.live => {
            return fix::plan(session, whole, draft, &edited.text).await.map(live::offer);
        }
        Job::Commit(edits) => edit::plan_for(session, object, edits, request).await,
        Job::Refresh { hard } => crate::ops::plan::auto_sync::plan_refresh(session, object, hard).await,
        Job::Look(_) => unreachable!("`answer` has handled it"),
        Job::Hold(request) => hold::plan(session, objects, &request).await,
        Job::Extend { length, reason } => hold::plan_extension(session, objects, length, &reason).await,
        Job::Capture(request) => capture::plan(session, object, &request).await,
        Job::Finish(request) => finish::plan(session, object, &request).await,
        Job::Sync(request) => sync::plan(session, object, &request).await,
        Job::Release { discard } => release::plan(session, objects, discard).await,
        Job::Terminate => crate::ops::plan::terminate::plan(session, object),
        Job::Edit(edited) => edit::plan(session, object, &edited.draft, edited.text.clone(), request).await,
        Job::Set(setting) => edit::plan_settings(session, object, &edit::Place::default(), &[setting], request).await,
        Job::Revert(commit) => revert::plan(session, object, &commit, request).await,
    };
    plan.map(Answer::Plan)
}

async fn places(session: &Session, object: &Value, resource: Option<Key>) -> Result<Answer> {
    let manifests = inspect::inspect(session, object, At::Latest).await?.manifests.target;
    let Some((key, manifest)) = resource.and_then(|key| manifests.get_key_value(&key)) else {
        let keys = manifests.iter().filter(|(_, manifest)| object::hook(manifest).is_none()).map(|(key, _)| key);
        let items = keys.map(|key| Item::new(key.to_string(), Choice::Job(Job::Places(Some(key.clone())))));
        let by_path = Item::new("A file, by its path", Choice::Blank(Job::Open(edit::Place::default())));
        return Ok(Picker::new("which resource?", items.chain([by_path]).collect()).into());
    };
    let open = |field| Choice::Job(Job::Open(edit::Place { resource: Some(key.to_string()), field, file: None }));
    let mut items = vec![Item::new(format!("All of {key}"), open(None))];
    for path in pick::paths(manifest).into_iter().filter(|_| !key.is_secret()) {
        if let Some(value) = path.get(manifest).filter(|value| !value.is_object() && !value.is_array()) {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            items.push(Item::new(format!("{}  {value}", path.short()), open(Some(path.to_string()))));
        }
    }
    Ok(Picker::new("which field?", items).into())
}

async fn commits(session: &Session, object: &Value) -> Result<Answer> {
    let item = |revert::Choice { logged, deployed }| {
        let (sha, when) = (short_sha(&logged.commit), ago(logged.at, session.now()));
        let label = format!(
            "{sha}  {when:<8} {:<9} {}  ({})",
            if deployed { "deployed" } else { "" },
            logged.subject,
            logged.author
        );
        Item::new(label, Choice::Job(Job::Revert(logged.commit.clone())))
    };
    Ok(Picker::new("which one?", revert::choices(session, object).await?.into_iter().map(item).collect()).into())
}
