//! Fixing live: Plans that change one resource by hand, each tried on the API server first.

use serde_json::Value;

use crate::base::{Error, Path, Result, json, stamp, text};
use crate::cluster::guarded_patch;
use crate::model::k8s::workload::replicas;
use crate::model::k8s::{autoscaler, health};
use crate::model::{
    App, Change, Class, Key, Objects, Setting, Workload, app_diff, compare, managed_fields, normalize, same_quantity,
    sync_effect, yaml_diff,
};
use crate::ops::apply::{DeletePodStep, EditStep, Plan, Verb, apply_unless_changed};
use crate::ops::evidence::{Destination, manifests, resources, workload};
use crate::ops::session::Session;
use crate::source::yaml;

/// A resource as it was put in the editor.
#[derive(Clone, Debug, PartialEq)]
pub struct Draft {
    pub key: Key,
    pub text: String,
    live: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    /// It has no steps if nothing would change.
    pub plan: Plan,
    /// For committing first, or for a hold's `Step::Edit`. Each one's `git` is the live value that it replaces.
    pub edits: Vec<Change>,
    pub fate: Fate,
}

/// What Argo CD does about a fix, in rising order of danger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Stays,
    LostAtNextSync,
    /// Self-heal is on, and it cannot be told whether it sees the change.
    Unknown,
    SelfHealed,
}

impl Fate {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::Stays => "No sync undoes this, but Git will lack it until it is captured.",
            Self::LostAtNextSync => "The next sync undoes this, unless it is captured first.",
            Self::Unknown => "Self-heal is on, and may revert this. Commit first, or hold first.",
            Self::SelfHealed => "Self-heal will revert this, often within seconds. Commit first, or hold first.",
        }
    }
}

/// What has containers or replicas, with the present values.
pub async fn workloads(session: &Session, app: &App) -> Result<Vec<Workload>> {
    let mut wanted = app_diff::resources(app, &Objects::new());
    wanted.retain(|key, _| health::check(key).is_some() && (!key.group.is_empty() || key.kind == "Pod"));
    let live = Destination::of(session, app).await?.read(&wanted).await;
    let found: Vec<Workload> = live.objects.iter().filter_map(|(key, object)| Workload::of(key, object)).collect();
    match live.unreadable.into_iter().next() {
        Some((key, why)) if found.is_empty() => {
            Err(Error::failed(why).about(key).hint("`synchold doctor` shows what you may do"))
        }
        _ => Ok(found),
    }
}

/// The destination, the resource's API version, and the resource.
async fn read(session: &Session, app: &App, key: &Key) -> Result<(Destination, String, Value)> {
    if key.is_secret() {
        return Err(refused!("synchold shows no value of {key}").hint("change it with kubectl"));
    }
    let version = app_diff::resources(app, &Objects::new())
        .remove(key)
        .ok_or_else(|| refused!("{key} is not one of the resources of {}", app.name()).hint("change what owns it"))?;
    let destination = Destination::of(session, app).await?;
    let live = destination.get(key, &version).await?;
    Ok((destination, version, live))
}

pub async fn open(session: &Session, app: &App, key: &Key) -> Result<Draft> {
    let (.., live) = read(session, app, key).await?;
    Ok(Draft { key: key.clone(), text: yaml::to_text(&yaml_diff::manifest(key, &live)), live })
}

/// For `draft` with its text changed to `text`.
pub async fn plan(session: &Session, app: &App, draft: &Draft, text: &str) -> Result<Fix> {
    let again = "edit it again; nothing was changed";
    let documents = yaml::documents(text).map_err(|error| error.hint(again))?;
    let [after] = &documents[..] else { return Err(failed!("the text must be one resource").hint(again)) };
    let before = yaml_diff::manifest(&draft.key, &draft.live);
    if Key::of(after) != Key::of(&before) || after["apiVersion"] != before["apiVersion"] {
        return Err(failed!("the apiVersion, kind, name and namespace cannot be changed").hint(again));
    }
    let mut fix = plan_between(session, app, draft, &before, after).await?;
    let mut result = before;
    fix.edits.iter().for_each(|edit| edit.apply_to(&mut result));
    if result != *after {
        fix.plan.notes.push("Left out: empty values, status and bookkeeping.".into());
    }
    Ok(fix)
}

pub async fn plan_settings(session: &Session, app: &App, key: &Key, settings: &[Setting]) -> Result<Fix> {
    let (there, draft) = tokio::try_join!(Destination::of(session, app), open(session, app, key))?;
    let mut changed = draft.live.clone();
    match settings {
        [Setting::Restart] => return Ok(restart(session, app, &draft)),
        [Setting::Undo] => changed["spec"]["template"] = workload::earlier_template(&there, app, &draft.live).await?,
        [Setting::Replicas(typed)] if let Some(scaler) = workload::autoscaler(&there, app, key).await? => {
            let own = open(session, app, &scaler).await?;
            let mut changed = own.live.clone();
            autoscaler::keep_at(
                &mut changed,
                draft.live["spec"]["replicas"].as_u64().unwrap_or(1),
                replicas(typed)?.into(),
            )?;
            let mut fix = plan_to(session, app, &own, &changed).await?;
            fix.plan.notes.insert(0, format!("{scaler} owns the replicas of {key}, so the fix goes there."));
            return Ok(fix);
        }
        _ => settings.iter().try_for_each(|setting| setting.apply_to(&mut changed))?,
    }
    plan_to(session, app, &draft, &changed).await
}

async fn plan_to(session: &Session, app: &App, draft: &Draft, changed: &Value) -> Result<Fix> {
    plan_between(session, app, draft, &normalize::declared(&draft.live), &normalize::declared(changed)).await
}

/// As `kubectl rollout restart` does it. That is no edit for Git, and no sync undoes it.
fn restart(session: &Session, app: &App, Draft { key, live, .. }: &Draft) -> Fix {
    let path = Path::of_keys(&["spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"]);
    let edit = Change {
        git: path.read(live),
        live: Some(stamp(session.now()).into()),
        path,
        resource: key.clone(),
        ..Change::default()
    };
    let mut plan =
        Plan::new(Verb::Fix, session.context(), [app]).with(EditStep { app: app.id(), edits: vec![edit.clone()] });
    plan.notes.push(format!("This restarts the Pods of {key}, by its own rollout strategy. Git needs no change."));
    Fix { plan, edits: vec![edit], fate: Fate::Stays }
}

pub async fn plan_deleting(session: &Session, app: &App, pod: &Key) -> Result<Plan> {
    let own = resources::read(session, app).await.resources.into_iter().find(|one| one.is_pod() && one.key == *pod);
    let own = own.ok_or_else(|| refused!("{} has no {pod}", app.name()).hint("it may be gone already"))?;
    let mut plan = Plan::new(Verb::Fix, session.context(), [app]).with(DeletePodStep {
        app: app.id(),
        pod: own.key,
        uid: own.uid,
    });
    plan.prunes = true;
    if own.depth == 0 {
        plan.warn("No controller owns this Pod, so only a sync brings it back.".into());
    }
    Ok(plan)
}

async fn plan_between(session: &Session, app: &App, draft: &Draft, before: &Value, after: &Value) -> Result<Fix> {
    let (key, mut edits) = (&draft.key, Vec::new());
    for change in compare::renderings(after, before) {
        let (was, live) = (change.path.read(&draft.live), change.path.read(after));
        let written = live.as_ref().map(Value::to_string).unwrap_or_default();
        if was != change.path.read(before) && text::has_stand_in(&written) {
            return Err(refused!("{} has a part that was hidden from you", change.path.short())
                .hint("write its whole value, or change it with kubectl"));
        }
        let blank = Change::whole(key, Class::HandEdit, false, false);
        edits.push(Change { git: was, live, path: change.path, position: change.position, ..blank });
    }
    let mut plan = Plan::new(Verb::Fix, session.context(), [app]);
    let unchanged = |plan| Fix {
        plan: Plan { notes: vec![format!("{key} is unchanged.")], ..plan },
        edits: Vec::new(),
        fate: Fate::Stays,
    };
    if edits.is_empty() {
        return Ok(unchanged(plan));
    }
    let (destination, version, live) = read(session, app, key).await?;
    let mut changed = live.clone();
    apply_unless_changed(&edits, &mut changed)?;
    match destination {
        Destination::Kube(cluster) => {
            // Otherwise a misspelt field is dropped without an error.
            let target = cluster.target(key, &version).await?.with("fieldValidation", "Strict");
            let mut patch = guarded_patch(&live, &changed);
            json::remove(&mut patch, "/metadata/resourceVersion");
            let stored = cluster.rehearse(&target, &patch).await.map_err(|error| Error {
                hint: error.hint.or(Some("that was a dry run, so nothing was changed".into())),
                ..error
            })?;
            // Another spelling of the value that it has, or a default, changes nothing.
            if edits.iter().all(|edit| edit.path.read(&stored) == edit.git) {
                return Ok(unchanged(plan));
            }
            plan.notes.push(format!("The API server of {} accepted this in a dry run.", cluster.context));
        }
        Destination::Argo(..) => plan.warn("Argo CD's API has no dry run, so this has not been tried.".into()),
    }
    let fate = fate(session, app, &changed, &edits).await;
    match fate {
        Fate::Stays => plan.notes.push(fate.sentence().into()),
        _ => plan.warn(fate.sentence().into()),
    }
    plan.add(EditStep { app: app.id(), edits: edits.clone() });
    Ok(Fix { plan, edits, fate })
}

/// `live` has the edits.
async fn fate(session: &Session, app: &App, live: &Value, edits: &[Change]) -> Fate {
    let key = &edits[0].resource;
    let rendered = manifests::at(session, app, &app.revisions(), false).await.ok();
    let declared = rendered.and_then(|rendered| rendered.objects.get(key).cloned());
    let heals = app.policy().self_heal && !app.metadata.skips_reconcile();
    let Some(declared) = declared.or_else(|| app_diff::applied_by_argo(live)) else {
        return if heals { Fate::Unknown } else { Fate::LostAtNextSync };
    };
    let target = Objects::from([(key.clone(), declared.clone())]);
    let one = |edit: &Change| {
        let git = edit.path.read(&declared);
        let is_atomic = edit.path.in_list()
            && (key.is_custom() || managed_fields::along(live, &edit.path.0).iter().any(|by| by.inherited));
        let edit = Change { hidden: git.is_none() && !is_atomic, git, ..edit.clone() };
        let is_respelt = edit.git.as_ref().zip(edit.live.as_ref()).is_some_and(|(a, b)| same_quantity(a, b));
        let as_in_git = is_respelt || compare::matches(edit.git.as_ref(), edit.live.as_ref(), true);
        match sync_effect::ignored(app, &target, &edit) {
            _ if as_in_git || !sync_effect::overwrites(app, &target, &edit) => Fate::Stays,
            Some(false) if heals && edit.git.is_some() => Fate::SelfHealed,
            None | Some(false) if heals => Fate::Unknown,
            _ => Fate::LostAtNextSync,
        }
    };
    edits.iter().map(one).max().unwrap_or(Fate::Stays)
}
