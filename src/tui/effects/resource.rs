//! What can be done with one resource, and following its log.

use crate::base::Result;
use crate::model::{App, Key};
use crate::ops::plan::sync;
use crate::ops::query::logs;
use crate::ops::{News, Session};
use crate::tui::job::{Job, Look};
use crate::tui::message::{Answer, Report};
use crate::tui::pages::{Line, Page};
use crate::tui::picker::{Choice, Item, Picker};
use crate::tui::theme::Role;

const TAIL: usize = 500;
const ENDED: &str = "The container has stopped, or the stream was closed. The log goes on here if more comes.";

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
    let may_delete = key.group.is_empty() && key.kind == "Pod" && session.may_write().is_ok();
    jobs.extend(may_delete.then(|| ("Delete it".into(), Job::DeletePod(key.clone()))));
    jobs.extend(declared.then(|| ("YAML: Git against live".into(), Job::Look(Look::Yaml(Some(key.clone()))))));
    if declared && session.may_write().is_ok() {
        jobs.push(("Edit its source in Git (commit first)".into(), Job::Places(Some(key.clone()))));
        jobs.extend((!key.is_secret()).then(|| ("Fix it live".into(), Job::Workloads(Some(key.clone())))));
        let alone = sync::Request { resources: vec![key.clone()], ..Default::default() };
        jobs.push(("Sync it alone".into(), Job::Sync(alone)));
    }
    Ok(Picker::new(key.to_string(), jobs.into_iter().map(|(label, job)| Item::new(label, Choice::Job(job))).collect()))
}

pub async fn follow_log(session: &Session, app: &App, request: &logs::Request, report: Report<'_>) -> Result<Answer> {
    let run = if request.previous { ", previous run" } else { "" };
    let mut page = Page::new(Vec::new()).titled(format!("{}, container {}{run}", request.pod, request.container));
    page.follows = true;
    report(Ok(page.into()));
    let lines = |news| match news {
        // Any answer shows that the page is current again.
        News::Connected => Ok(Vec::new()),
        News::Lines(lines) => Ok(lines.iter().flat_map(|line| Line::parts(Role::Plain, line)).collect()),
        News::Ended => Ok(vec![Line::new(Role::Warning, ENDED)]),
        News::Lost(error) => Err(error),
    };
    logs::follow(session, app, request, |news| report(lines(news).map(Answer::More))).await?;
    Ok(Answer::More(vec![Line::new(Role::Warning, "That run ended here.")]))
}
