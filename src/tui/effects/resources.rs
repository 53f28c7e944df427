//! The resource tree, and what can be seen of one resource.

use super::jobs::Report;
use crate::model::app::App;
use crate::model::error::Result;
use crate::model::health::State;
use crate::model::object::Key;
use crate::model::shown;
use crate::model::text::count;
use crate::ops::inspect::Inspection;
use crate::ops::resources::{Resource, Tree};
use crate::ops::session::Session;
use crate::ops::{logs, sync};
use crate::source::yaml::to_text;
use crate::tui::job::{Job, Look};
use crate::tui::message::Answer;
use crate::tui::pages::{Line, Page, yaml};
use crate::tui::picker::{Choice, Item, Picker};
use crate::tui::theme::Role;

/// On one page. The others are reached through the tree.
const MOST_DIFFS: usize = 100;
const WIDEST_NAME: usize = 44;
const TAIL: usize = 500;

pub fn tree(tree: &Tree) -> Picker {
    let name = |resource: &Resource| match resource.depth {
        0 => resource.key.to_string(),
        depth => format!("{}└ {}", " ".repeat(depth - 1), resource.key),
    };
    let width =
        tree.resources.iter().map(|resource| name(resource).chars().count()).max().unwrap_or(0).min(WIDEST_NAME);
    let item = |resource: &Resource| {
        let role = match resource.health.state {
            State::Degraded | State::Missing => Role::Bad,
            State::Progressing | State::Unknown => Role::Warning,
            _ if resource.sync == "OutOfSync" => Role::Warning,
            _ => Role::Plain,
        };
        let restarts = if resource.restarts > 0 { count(resource.restarts as usize, "restart") } else { String::new() };
        let (hook, prune) = (if resource.hook { "hook" } else { "" }, if resource.prune { "not in Git" } else { "" });
        let facts = [resource.health.state.label(), &resource.health.reason, &restarts, &resource.sync, hook, prune];
        let facts: Vec<&str> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
        let look = Look::Resource { key: resource.key.clone(), declared: resource.depth == 0 && !resource.hook };
        Item {
            role,
            ..Item::new(format!("{:<width$}  {}", name(resource), facts.join(", ")), Choice::Job(Job::Look(look)))
        }
    };
    let gap = |gap| Item { role: Role::Warning, ..Item::new(format!("Incomplete: {gap}"), Choice::Nothing) };
    let mut picker = Picker::new("", tree.gaps.iter().map(gap).chain(tree.resources.iter().map(item)).collect());
    picker.source = Some(Job::Look(Look::Resources));
    picker
}

pub async fn menu(session: &Session, app: &App, key: Key, declared: bool) -> Result<Picker> {
    let mut jobs = Vec::new();
    if key.group.is_empty() && key.kind == "Pod" {
        for container in logs::containers(session, app, &key).await? {
            for (previous, what) in [(false, "Logs"), (true, "Logs of the previous run")] {
                let request = logs::Request { pod: key.clone(), container: container.clone(), previous, tail: TAIL };
                jobs.push((format!("{what}: container {container}"), Job::Look(Look::Logs(request))));
            }
        }
    }
    jobs.push(("Events".into(), Job::Look(Look::Events(key.clone()))));
    jobs.extend(declared.then(|| ("YAML: Git against live".into(), Job::Look(Look::Yaml(Some(key.clone()))))));
    if declared && session.may_write().is_ok() {
        jobs.push(("Edit its source in Git (commit first)".into(), Job::Places(Some(key.clone()))));
        jobs.extend((!key.is_secret()).then(|| ("Fix it live".into(), Job::Workloads(Some(key.clone())))));
        jobs.push((
            "Sync it alone".into(),
            Job::Sync(sync::Request { resources: vec![key.clone()], ..Default::default() }),
        ));
    }
    Ok(Picker::new(key.to_string(), jobs.into_iter().map(|(label, job)| Item::new(label, Choice::Job(job))).collect()))
}

/// Of `only` that resource, or of all that differ.
pub fn diff(seen: &Inspection, only: Option<&Key>) -> Page {
    let mut keys: Vec<&Key> =
        only.map_or_else(|| seen.diff.changes.iter().map(|change| &change.resource).collect(), |key| vec![key]);
    keys.dedup();
    let mut lines = Vec::from(yaml::legend(&seen.diff.basis()));
    lines.extend(seen.diff.doubts.iter().map(|doubt| Line::new(Role::Warning, format!("Unknown: {}", doubt.why))));
    if keys.is_empty() && seen.diff.doubts.is_empty() {
        lines.push(Line::new(Role::Good, "No differences."));
    }
    for key in keys.iter().take(MOST_DIFFS) {
        let sides = shown::sides(key, &seen.manifests, &seen.live, &seen.diff);
        let changes = seen.diff.changes.iter().filter(|change| change.resource == **key);
        let classes = std::collections::BTreeSet::from_iter(changes.map(|change| change.class.label()));
        let why = if classes.is_empty() { "no differences".into() } else { Vec::from_iter(classes).join(", ") };
        match sides.unknown {
            Some(why) => lines.push(Line::new(Role::Warning, format!("Unknown: {why}"))),
            None => {
                let [git, live] = [sides.git, sides.live].map(|side| side.as_ref().map(to_text).unwrap_or_default());
                lines.push(Line::new(Role::Strong, format!("{key}  ({why})")));
                lines.extend(yaml::lines(&git, &live));
            }
        }
    }
    if keys.len() > MOST_DIFFS {
        let more = format!("{} more differ. Each has its YAML in the resource tree.", keys.len() - MOST_DIFFS);
        lines.push(Line::new(Role::Warning, more));
    }
    Page::new(lines)
}

pub async fn follow_log(session: &Session, app: &App, request: &logs::Request, report: Report<'_>) -> Result<Answer> {
    let run = if request.previous { ", previous run" } else { "" };
    let mut page = Page::new(Vec::new()).titled(format!("{}, container {}{run}", request.pod, request.container));
    page.follows = true;
    report(Ok(page.into()));
    let more = |lines: Vec<String>| {
        report(Ok(Answer::More(lines.iter().flat_map(|line| Line::parts(Role::Plain, line)).collect())))
    };
    logs::follow(session, app, request, more).await?;
    Ok(Answer::More(vec![Line::new(Role::Warning, "The log ends here: the container has stopped.")]))
}
