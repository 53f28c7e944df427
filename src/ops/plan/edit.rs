//! Commit first: change the source, see the rendered effect, push, sync and verify, with no hold.

use super::{capture, commit, delivery};
use crate::base::{Path, Result};
use crate::model::Proved;
use crate::model::{App, Change, Key, Origin, pick};
use crate::ops::apply::{Plan, Verb, VerifyStep};
use crate::ops::evidence::Base;
use crate::ops::evidence::{At, Incident, Inspection, inspect, proposals, rollback};
use crate::ops::session::Session;
use crate::source::origin::{self, Draft};
use crate::source::others::Others;
use crate::source::proposal;
use crate::source::workspace::Checkout;

/// What to change, in the user's words.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    /// `Kind/name`, or a part of it.
    pub resource: Option<String>,
    /// The end of a field's path, such as `limits.memory`.
    pub field: Option<String>,
    pub file: Option<String>,
}

fn pick(seen: &Inspection, place: &Place) -> Result<(Option<Key>, Path)> {
    match &place.field {
        Some(field) => {
            pick::field(&seen.manifests.target, place.resource.as_deref(), field).map(|(key, path)| (Some(key), path))
        }
        None if place.file.is_some() || seen.manifests.target.is_empty() => Ok((None, Path::default())),
        None => Ok((Some(pick::resource(&seen.manifests.target, place.resource.as_deref())?), Path::default())),
    }
}

/// The file to put in an editor.
pub async fn open(session: &Session, app: &App, place: &Place) -> Result<Draft> {
    let seen = inspect::inspect(session, app, At::Latest).await;
    let ((key, path), file) = (pick(&seen, place)?, place.file.clone());
    let base = Base::written(session, &seen).await?;
    base.with_files(session, &base.others(session).await?, move |checkout, others| {
        origin::open(checkout, key.as_ref(), &path, file.as_deref(), others)
    })
    .await
}

/// For `draft` with its text changed to `text`.
pub async fn plan(
    session: &Session,
    app: &App,
    draft: &Draft,
    text: String,
    request: &commit::Request,
) -> Result<Plan> {
    let (incident, mut plan) = start(session, app).await?;
    let seen = &incident.seen;
    if text == draft.text {
        plan.notes.push(format!("{} is unchanged.", draft.file));
        return Ok(plan);
    }
    let draft = draft.clone();
    let message = format!("{}: edit {}", seen.app.metadata.name, draft.file.rsplit('/').next().unwrap_or_default());
    let propose = move |checkout: &Checkout, others: &Others| {
        if checkout.open()?.tree(draft.source)?.text(&draft.file)?.unwrap_or_default() != draft.text {
            return Err(refused!("someone changed {} while you edited it", draft.file).hint("edit it again"));
        }
        proposal::of_files(checkout, draft.source, &vec![(draft.file.clone(), Some(text.clone()))], others)
    };
    delivered(plan, &incident, request, proposals::tried(session, seen, None, propose).await?, message, Vec::new())
}

/// Sets fields, each given as `FIELD=VALUE`, wherever the source decides them.
pub async fn plan_settings(
    session: &Session,
    app: &App,
    place: &Place,
    settings: &[String],
    request: &commit::Request,
) -> Result<Plan> {
    let (incident, mut plan) = start(session, app).await?;
    let seen = &incident.seen;
    if seen.manifests.origin == Origin::LastApplied {
        return Err(failed!("the source of {} cannot be rendered", seen.app.name())
            .details(&seen.diff.notes)
            .hint(format!("edit the file itself with `synchold edit {} --file PATH`", seen.app.name())));
    }
    let edit = |setting: &String| {
        let (field, value) = setting
            .split_once('=')
            .ok_or_else(|| failed!("`{setting}` is not FIELD=VALUE").hint("such as limits.memory=512Mi"))?;
        let (key, path) = pick::field(&seen.manifests.target, place.resource.as_deref(), field)?;
        let git = path.get(&seen.manifests.target[&key]).cloned();
        Ok(Change {
            live: Some(pick::value(git.as_ref(), &path, value)),
            git,
            path,
            resource: key.clone(),
            ..Change::default()
        })
    };
    let mut edits = settings.iter().map(edit).collect::<Result<Vec<_>>>()?;
    edits.retain(|edit| edit.git != edit.live);
    if edits.is_empty() {
        plan.notes.push("Git has those values already.".into());
        return Ok(plan);
    }
    plan_changes(session, &incident, plan, edits, place.file.clone(), request).await
}

/// The same for changes that were worked out on the live object.
pub async fn plan_for(session: &Session, app: &App, edits: Vec<Change>, request: &commit::Request) -> Result<Plan> {
    let (incident, plan) = start(session, app).await?;
    plan_changes(session, &incident, plan, edits, None, request).await
}

async fn plan_changes(
    session: &Session,
    incident: &Incident,
    plan: Plan,
    edits: Vec<Change>,
    file: Option<String>,
    request: &commit::Request,
) -> Result<Plan> {
    let edits: Vec<Change> = edits.into_iter().map(Change::without_secrets).collect();
    let proved = proposals::propose(session, &incident.seen, &edits, file, None).await?;
    delivered(plan, incident, request, proved, capture::default_message(&incident.seen, &edits), edits)
}

fn delivered(
    mut plan: Plan,
    incident: &Incident,
    request: &commit::Request,
    proved: Proved,
    message: String,
    edits: Vec<Change>,
) -> Result<Plan> {
    let (prunes, allow_unhealthy) = (proved.prunes.clone(), request.allow_unhealthy);
    request.add_push(&mut plan, &incident.seen, proved, message, edits)?;
    delivery::add_sync_of_commit(&mut plan, incident, prunes)?;
    plan.add(VerifyStep { app: incident.seen.app.id(), must_pass: true, allow_unhealthy });
    delivery::add_followers(&mut plan, allow_unhealthy);
    Ok(plan)
}

async fn start(session: &Session, app: &App) -> Result<(Incident, Plan)> {
    let incident = Incident::before_sync(session, inspect::inspect(session, app, At::Latest).await).await;
    // A ComparisonError is no obstacle here: the edit may be what puts it right.
    incident.seen.refuse_loss_of(incident.seen.overwritten(&[]), "sync")?;
    incident.seen.refuse_auto_sync_over(std::iter::empty())?;
    rollback::refuse(incident.rollback.as_ref(), &app.name())?;
    Ok((incident, Plan::new(Verb::Edit, session.context(), [app])))
}
