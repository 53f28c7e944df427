//! Hand edits that were lost to self-heal or a broken hold: finding them, and applying them again.

use jiff::SignedDuration;
use serde_json::Value;

use super::fix;
use crate::base::{Error, Result, count};
use crate::cluster::Target;
use crate::model::argo::App;
use crate::model::diff::{Change, app_diff, replicasets};
use crate::model::k8s::{AppId, DISCARD_MANAGER, OWN_MANAGER, Objects};
use crate::model::status::{Event, Kept};
use crate::ops::apply::{Plan, Run, Step};
use crate::ops::evidence::destination::Destination;
use crate::ops::evidence::inspect::{self, At, Inspection};
use crate::ops::evidence::witness::{self, Audience};
use crate::ops::session::Session;
use crate::ops::state::journal_store;

/// Older losses belong to another incident.
const REMEMBERED: SignedDuration = SignedDuration::from_hours(24);

/// What the last sync took from Pod templates, as far as the ReplicaSets show.
pub async fn from_replica_sets(session: &Session, app: &App) -> Vec<Change> {
    let last = app.status.operation_state.as_ref();
    let Some(last) = last.filter(|last| last.operation.is_self_heal() || matches!(app.metadata.hold(), Ok(Some(_))))
    else {
        return Vec::new();
    };
    let healed = &last.operation.sync.resources;
    let Ok(Destination::Kube(cluster)) = Destination::of(session, app).await else { return Vec::new() };
    let mut lost = Vec::new();
    for resource in
        app.status.resources.iter().filter(|resource| resource.group == "apps" && resource.kind == "Deployment")
    {
        if !healed.is_empty() && !healed.iter().any(|key| key.kind == resource.kind && key.name == resource.name) {
            continue;
        }
        let all = |plural| Target::new("apps/v1", plural, &resource.namespace);
        let Ok(deployment) = cluster.get(&all("deployments").named(&resource.name)).await else { continue };
        let labels = deployment["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
        let selector: Vec<String> =
            labels.map(|(key, value)| format!("{key}={}", value.as_str().unwrap_or_default())).collect();
        let sets =
            cluster.list(&all("replicasets").with("labelSelector", selector.join(","))).await.unwrap_or_default();
        lost.extend(replicasets::reverted(&deployment, &sets, app));
    }
    if !lost.is_empty() {
        // A discard leaves the same trace.
        let entries = journal_store::read(session, app.home()).await.entries;
        let discards = entries.iter().filter(|entry| entry.event == Event::Discarded && entry.app == app.id());
        let given_up: Vec<&String> = discards.flat_map(|entry| &entry.details).collect();
        lost.retain(|edit| !given_up.contains(&&edit.summary()));
    }
    lost
}

/// Applies lost hand edits again, once the Plan's holds are in place.
pub async fn add_steps(session: &Session, plan: &mut Plan, objects: &[Value]) -> Result<()> {
    for object in objects {
        plan.steps.push(Step::Edit { app: App::read(object)?.id(), edits: find(session, object).await? });
    }
    Ok(())
}

/// The edits that were last lost and are not live now: from the journal, else from the ReplicaSets.
async fn find(session: &Session, object: &Value) -> Result<Vec<Change>> {
    let app = App::read(object)?;
    let (journal, seen) =
        tokio::join!(journal_store::read(session, app.home()), inspect::inspect(session, object, At::Offline));
    let seen = seen?;
    let vanished = witness::vanished(session, &seen, Audience::ThisMachine).await;
    let recent = journal
        .entries
        .iter()
        .rev()
        .filter(|entry| entry.app == app.id() && session.now().duration_since(entry.at) < REMEMBERED);
    let mut unsettled = recent.take_while(|entry| !matches!(entry.event, Event::Captured | Event::Discarded));
    let healed = app.last_self_heal().and_then(|heal| heal.started_at);
    let recorded = unsettled.find(|entry| !entry.edits.is_empty() && entry.event != Event::Marked);
    // A later revert than the journal knows of happened while nothing was watching.
    let recovered =
        if healed > recorded.map(|entry| entry.at) { from_replica_sets(session, &app).await } else { Vec::new() };
    let kept = if vanished.is_empty() { recorded.map_or(&[][..], |entry| &entry.edits) } else { &vanished };
    let mut edits = if recovered.is_empty() || !vanished.is_empty() {
        kept.iter().filter(|edit| edit.can_be_reapplied()).map(Kept::change).collect()
    } else {
        recovered
    };
    // The journal is untrusted: it can only reach this Application's own resources, and the Plan shows every edit.
    let live = seen.live.objects;
    edits.retain(|edit| {
        !edit.resource.is_secret() && live.get(&edit.resource).is_some_and(|live| edit.path.read(live) != edit.live)
    });
    // The Plan shows, and the write expects, the value that is there now.
    for edit in &mut edits {
        edit.git = edit.path.read(&live[&edit.resource]);
    }
    match edits.is_empty() {
        true => Err(Error::refused(format!("no lost hand edit of {} is known", app.name()))
            .hint("leave out --reapply, and make the fix again")),
        false => Ok(edits),
    }
}

pub async fn apply_edits(run: &Run<'_>, app: &AppId, edits: &[Change]) -> Result<()> {
    let current = App::read(&run.session.cluster.get(&app.into()).await?)?;
    let _shield = run.shield().await;
    write_with(run.session, &current, &Objects::new(), edits, OWN_MANAGER, fix::apply_unless_changed).await?;
    run.note(
        Event::Applied,
        app,
        format!("applied {} to {}", count(edits.len(), "hand edit"), app.name),
        edits.iter().map(Change::summary),
    );
    Ok(())
}

/// Gives the live objects the edits' live values.
pub async fn write(session: &Session, seen: &Inspection, edits: &[Change]) -> Result<()> {
    let regardless = |edits: &[Change], object: &mut Value| {
        edits.iter().for_each(|edit| edit.apply_to(object));
        Ok(())
    };
    // A parent with Replace can wipe the status, and with it Argo CD's list of resources.
    write_with(session, &seen.app, &seen.manifests.target, edits, DISCARD_MANAGER, regardless).await
}

async fn write_with(
    session: &Session,
    app: &App,
    declared: &Objects,
    edits: &[Change],
    manager: &str,
    apply: fn(&[Change], &mut Value) -> Result<()>,
) -> Result<()> {
    let (destination, versions) = (Destination::of(session, app).await?, app_diff::resources(app, declared));
    for edits in edits.chunk_by(|a, b| a.resource == b.resource) {
        let key = &edits[0].resource;
        let version = versions
            .get(key)
            .ok_or_else(|| Error::refused(format!("{key} is not one of the resources of {}", app.name())))?;
        destination.update(key, version, manager, |object| apply(edits, object)).await?;
    }
    Ok(())
}
