//! Answering a question. It decides on a fresh read, never on what the screen shows.

use super::live;
use super::look::{self, selection};
use crate::base::{Result, ago, short_sha};
use crate::model::{App, AppId, Key, object, pick};
use crate::ops::apply::executor;
use crate::ops::evidence::{inspect, locate};
use crate::ops::plan::{
    capture, commit, edit, finish, fix, handover, hold, mark, refresh, release, revert, sync, terminate, verify,
};
use crate::ops::state::editor;
use crate::ops::{At, EditStep, Session};
use crate::tui::job::Job;
use crate::tui::message::{Answer, Report};
use crate::tui::pages::general;
use crate::tui::picker::{Choice, Item, Picker};
use crate::tui::source::Edited;

pub async fn answer(session: &Session, apps: &[AppId], job: Job, report: Report<'_>) -> Result<Answer> {
    match job {
        Job::Look(look) => look::look(session, apps, look, report).await,
        Job::Edit(edited) => {
            let keep = || editor::keep(session, &edited.draft.file, &edited.text);
            let planned = on_apps(session, apps, Job::Edit(edited.clone())).await;
            planned.map_err(|error| error.details((!edited.draft.secret).then(keep).flatten()))
        }
        job => on_apps(session, apps, job).await,
    }
}

async fn on_apps(session: &Session, apps: &[AppId], job: Job) -> Result<Answer> {
    let all = &locate::apps(session, &selection(apps)).await?;
    let stored = all.first().ok_or_else(|| failed!("no Application is selected"))?;
    let (app, request) = (stored.id(), &commit::Request::default());
    let plan = match job {
        Job::Reapply(job, edits) => {
            let mut answer = Box::pin(on_apps(session, apps, *job)).await?;
            if let Answer::Plan(plan) = &mut answer {
                plan.add(EditStep { app, edits });
                executor::check_rights(session, plan).await?;
            }
            return Ok(answer);
        }
        Job::Verify => {
            let checks = verify::verify(session, stored, false, std::future::pending()).await?;
            return Ok(general::checks(&checks, ["Verified.", "NOT verified."]).into());
        }
        Job::Places(resource) => return places(session, stored, resource).await,
        Job::Commits => return commits(session, stored).await,
        Job::Open(place) => {
            let draft = edit::open(session, stored, &place).await?;
            return Ok(Answer::Source(Box::new(Edited { app, text: draft.text.clone(), draft, live: None })));
        }
        Job::Workloads(only) => return live::settings(session, stored, only).await,
        Job::OpenLive(key) => return live::open(session, stored, &key).await,
        Job::Fix(key, setting) => {
            return live::offer(session, fix::plan_settings(session, stored, &key, &[setting]).await?).await;
        }
        Job::Edit(ref edited) if let Some(draft) = &edited.live => {
            return live::offer(session, fix::plan(session, stored, draft, &edited.text).await?).await;
        }
        Job::Commit(edits) => edit::plan_for(session, stored, edits, request).await,
        Job::Refresh { hard } => refresh::plan(session, stored, hard).await,
        Job::Look(_) => unreachable!("`answer` has handled it"),
        Job::Hold(request) => hold::plan(session, all, &request).await,
        Job::Extend { length, reason } => hold::plan_extension(session, all, length, &reason).await,
        Job::Capture(request) => capture::plan(session, stored, &request).await,
        Job::Finish(request) => finish::plan_all(session, all, &request).await,
        Job::Mark(edit) => mark::plan_for(session, stored, vec![*edit]),
        Job::Handover(text) => {
            let (to, note) = text.split_once(": ").map_or((&*text, None), |(to, note)| (to, Some(note)));
            handover::plan(session, all, to, note).await
        }
        Job::Note(text) => handover::plan_note(session, all, &text),
        Job::DeletePod(pod) => fix::plan_deleting(session, stored, &pod).await,
        Job::Sync(request) => sync::plan(session, stored, &request, &[]).await,
        Job::Release { discard } => release::plan(session, all, discard).await,
        Job::Terminate => terminate::plan(session.context(), stored),
        Job::Edit(edited) => edit::plan(session, stored, &edited.draft, edited.text.clone(), request).await,
        Job::Set(text) => {
            let (resource, setting) =
                text.split_once(' ').filter(|(first, rest)| !first.contains('=') && !rest.starts_with('=')).unzip();
            let place = edit::Place { resource: resource.map(str::to_owned), ..edit::Place::default() };
            edit::plan_settings(session, stored, &place, &[setting.unwrap_or(&text).into()], request).await
        }
        Job::Revert(commit) => revert::plan(session, stored, &commit, request).await,
    };
    let plan = plan?;
    executor::check_rights(session, &plan).await.map(|()| Answer::Plan(plan.into()))
}

async fn places(session: &Session, app: &App, resource: Option<Key>) -> Result<Answer> {
    let manifests = inspect::inspect(session, app, At::Latest).await.manifests.target;
    let Some((key, manifest)) = resource.and_then(|key| manifests.get_key_value(&key)) else {
        let keys = manifests.iter().filter(|(_, manifest)| object::hook(manifest).is_none()).map(|(key, _)| key);
        let items = keys.map(|key| Item::new(key.to_string(), Choice::Job(Job::Places(Some(key.clone())))));
        let by_path = Item::new("A file, by its path", Choice::Blank(Job::Open(edit::Place::default())));
        return Ok(Picker::new("which resource?", items.chain([by_path]).collect()).into());
    };
    let open = |field| Choice::Job(Job::Open(edit::Place { resource: Some(key.to_string()), field, file: None }));
    let mut items = vec![Item::new(format!("All of {key}"), open(None))];
    if !key.is_secret() {
        for path in pick::paths(manifest).into_iter() {
            if let Some(value) = path.get(manifest).filter(|value| !value.is_object() && !value.is_array()) {
                let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                items.push(Item::new(format!("{}  {value}", path.short()), open(Some(path.to_string()))));
            }
        }
    }
    Ok(Picker::new("which field?", items).into())
}

async fn commits(session: &Session, app: &App) -> Result<Answer> {
    let item = |revert::Choice { logged, deployed }| {
        let (sha, when) = (short_sha(&logged.commit), ago(logged.at, session.now()));
        let state = if deployed { "deployed" } else { "" };
        let label = format!("{sha}  {when:<8} {state:<9} {}  ({})", logged.subject, logged.author);
        Item::new(label, Choice::Job(Job::Revert(logged.commit.clone())))
    };
    Ok(Picker::new("which one?", revert::choices(session, app).await?.into_iter().map(item).collect()).into())
}
