//! The exit gate of an incident: nothing is paused, guarded or left uncommitted.

use std::collections::BTreeSet;

use serde::Serialize;

use super::inspect::{self, At};
use super::locate::{self, Selection};
use super::session::Session;
use super::{each, journal, orphans, suspects};
use crate::model::app::App;
use crate::model::diff::{Diff, Verdict};
use crate::model::error::{Error, Result};
use crate::model::object::AppId;
use crate::model::row::Row;

/// Up to this many Applications, every live object is read.
const FEW: usize = 20;

#[derive(Debug, Serialize)]
pub struct Finding {
    pub app: String,
    pub problem: &'static str,
    pub detail: String,
    pub command: String,
    /// Otherwise it is a warning: a resource that cannot be read, and that Argo CD reports Synced.
    pub fails: bool,
}

pub struct Gate {
    pub checked: usize,
    pub findings: Vec<Finding>,
}

/// With no selection and no ticket, every Application.
pub async fn gate(session: &Session, selection: &Selection, ticket: Option<&str>) -> Result<Gate> {
    let session = &session.asking_git_once();
    let named = !selection.names.is_empty() || selection.filters();
    let read = async {
        if named {
            return locate::apps(session, selection).await?.iter().map(App::read).collect();
        }
        locate::all(session).await
    };
    let (mut apps, found): (Vec<App>, _) = tokio::try_join!(read, orphans::find(session))?;
    let home = apps.first().map_or("argocd", App::home).to_owned();
    let mut scope: Option<BTreeSet<AppId>> = named.then(|| apps.iter().map(App::id).collect());
    if let Some(ticket) = ticket {
        let journal = journal::read(session, &home).await;
        let mut ids: BTreeSet<AppId> =
            journal.entries.into_iter().filter(|entry| entry.ticket() == Some(ticket)).map(|entry| entry.app).collect();
        let has_ticket = |app: &&App| {
            app.metadata.hold().is_ok_and(|hold| hold.is_some_and(|hold| hold.ticket.as_deref() == Some(ticket)))
        };
        ids.extend(apps.iter().filter(has_ticket).map(App::id));
        if ids.is_empty() {
            return Err(Error::failed(format!("no hold or journal entry has the ticket {ticket}"))
                .details(journal.gaps)
                .hint("check its spelling with `synchold report`"));
        }
        ids.retain(|id| scope.as_ref().is_none_or(|named| named.contains(id)));
        if ids.is_empty() {
            return Err(Error::failed(format!("none of those Applications was held under the ticket {ticket}"))
                .details(journal.gaps)
                .hint("leave out --ticket to check them all"));
        }
        apps.retain(|app| ids.contains(&app.id()));
        scope = Some(ids);
    }
    let checked = apps.len();
    let suspects = if checked > FEW { suspects::among(session, &apps).await } else { vec![true; checked] };
    let mut findings: Vec<Finding> =
        each(apps.into_iter().zip(suspects).map(|(app, is_suspect)| examine(session, app, is_suspect)).collect())
            .await
            .into_iter()
            .flatten()
            .collect();
    for orphan in found.orphans.iter().filter(|orphan| scope.as_ref().is_none_or(|ids| ids.contains(&orphan.entry.app)))
    {
        let (app, detail) = (orphan.entry.app.typed(&home), format!("{} has a guard whose hold is gone", orphan.owner));
        findings.push(Finding {
            command: format!("synchold release {app}"),
            app,
            problem: "orphaned guard",
            detail,
            fails: true,
        });
    }
    for detail in found.unreadable.into_iter().filter(|_| scope.is_none()) {
        findings.push(Finding {
            app: String::new(),
            problem: "bad record",
            detail,
            command: "remove it with kubectl".into(),
            fails: true,
        });
    }
    Ok(Gate { checked, findings })
}

async fn examine(session: &Session, app: App, is_suspect: bool) -> Vec<Finding> {
    let (row, name, now) = (Row::of(&app), app.name(), session.now());
    let mut diff = if is_suspect { Some(inspect::briefly(session, app.clone()).await.diff) } else { None };
    if diff.as_ref().is_some_and(|diff| diff.verdict() == Verdict::Dirty) {
        // The edit may have been committed and not synced yet.
        diff = Some(inspect::of_app(session, app, At::Latest).await.diff);
    }
    let finding = |problem, detail, verb: &str| Finding {
        app: name.clone(),
        problem,
        detail,
        command: verb.replace("APP", &name),
        fails: true,
    };
    let mut findings = Vec::new();
    findings.extend(row.hold.as_ref().map(|hold| finding("held", hold.summary(now), "synchold finish APP")));
    findings.extend(row.bad_record.clone().map(|why| finding("bad record", why, "synchold status APP")));
    findings.extend(
        row.foreign().map(|what| finding("foreign pause", what.into(), "synchold hold APP --for 30m --reason TEXT")),
    );
    findings.extend(
        diff.iter()
            .flat_map(Diff::hand_edits)
            .map(|edit| finding("uncommitted", edit.line(now), "synchold finish APP")),
    );
    findings.extend(diff.iter().flat_map(|diff| &diff.doubts).map(|doubt| Finding {
        fails: !doubt.safe_to_sync,
        ..finding("unknown", doubt.why.clone(), "synchold diff APP")
    }));
    findings
}
