//! Fixing live: what can be set, and the ways out where self-heal would revert it.

use crate::base::Result;
use crate::model::{App, Key, Objects, QUANTITIES, Setting, app_diff};
use crate::ops::apply::executor;
use crate::ops::evidence::resources;
use crate::ops::plan::fix;
use crate::ops::{Fate, Fix, Session};
use crate::source::origin::Draft;
use crate::tui::job::Job;
use crate::tui::message::Answer;
use crate::tui::picker::{Choice, Item, Picker};
use crate::tui::source::Edited;
use crate::tui::theme::Role;

pub async fn settings(session: &Session, app: &App, only: Option<Key>) -> Result<Answer> {
    let wanted = |key: &Key| only.as_ref().is_none_or(|only| only == key) && !key.is_secret();
    let mut items = Vec::new();
    let (workloads, tree) = tokio::join!(fix::workloads(session, app), resources::read(session, app));
    let (workloads, mut acts) = (workloads?, Vec::new());
    for workload in workloads.iter().filter(|workload| wanted(&workload.key)) {
        let mut offer = |field: String, present: &str, setting| {
            let label =
                format!("{}  {field}  {}", workload.key, if present.is_empty() { "(not set)" } else { present });
            items.push(Item::new(label, Choice::Blank(Job::Fix(workload.key.clone(), setting))));
        };
        if let Some(replicas) = workload.replicas.map(|n| n.to_string()) {
            offer("replicas".into(), &replicas, Setting::Replicas(replicas.clone()));
        }
        for each in &workload.containers {
            let container = || each.name.clone();
            let image = Setting::Image { container: container(), image: each.image.clone() };
            offer(format!("{} image", each.name), &each.image, image);
            for (name, value) in QUANTITIES.into_iter().zip(&each.quantities) {
                let setting = Setting::Quantity { container: container(), name: name.into(), value: value.clone() };
                offer(format!("{} {name}", each.name), value, setting);
            }
            offer(
                format!("{} env", each.name),
                "set a variable",
                Setting::Env { container: container(), assignment: String::new() },
            );
        }
        let mut act = |what: &str, setting| {
            acts.push((format!("{}  {what}", workload.key), Job::Fix(workload.key.clone(), setting)))
        };
        if workload.key.group == "apps" && workload.key.kind != "ReplicaSet" {
            act("restart its Pods", Setting::Restart);
            act("undo its last rollout", Setting::Undo);
        }
        workload.suspended.into_iter().for_each(|is| act(if is { "resume" } else { "suspend" }, Setting::Suspend(!is)));
    }
    let pods = tree.resources.iter().filter(|one| one.is_pod() && only.is_none());
    acts.extend(
        pods.map(|pod| (format!("{}  delete  {}", pod.key, pod.health.reason), Job::DeletePod(pod.key.clone()))),
    );
    items.extend(acts.into_iter().map(|(label, job)| Item::new(label, Choice::Job(job))));
    let keys = app_diff::resources(app, &Objects::new()).into_keys().filter(wanted);
    items.extend(keys.map(|key| Item::new(format!("{key}  edit its YAML"), Choice::Job(Job::OpenLive(key)))));
    Ok(Picker::new("what?", items).into())
}

pub async fn open(session: &Session, app: &App, key: &Key) -> Result<Answer> {
    let live = fix::open(session, app, key).await?;
    let (file, text) = (format!("{key}.yaml"), live.text.clone());
    let draft = Draft { source: 0, revisions: Vec::new(), file, text: text.clone(), line: 1, secret: false };
    Ok(Answer::Source(Box::new(Edited { app: app.id(), draft, text, live: Some(live) })))
}

pub async fn offer(session: &Session, Fix { plan, edits, fate }: Fix) -> Result<Answer> {
    if fate < Fate::Unknown {
        return executor::check_rights(session, &plan).await.map(|()| Answer::Plan(plan.into()));
    }
    let commit = Choice::Job(Job::Commit(edits.clone()));
    let items = vec![
        Item::new("Commit first: push this change to Git, then sync (recommended)", commit),
        Item::new("Hold first, then make this change live", Choice::Hold(edits)),
        Item { role: Role::Warning, ..Item::new("Make it live anyway, with no hold", Choice::Plan(Box::new(plan))) },
    ];
    Ok(Picker::new(fate.sentence(), items).into())
}
