//! Reading what the pages show, and keeping it current.

use super::jobs::{Report, selection};
use crate::model::error::{Error, Result};
use crate::model::object::{ARGO_GROUP, AppId};
use crate::model::report;
use crate::ops::session::Session;
use crate::ops::{doctor, gate, journal, locate, situation};
use crate::tui::job::Look;
use crate::tui::message::Answer;
use crate::tui::pages::{Page, general};

pub async fn look(session: &Session, apps: &[AppId], look: Look, _report: Report<'_>) -> Result<Answer> {
    let app = || apps.first().ok_or_else(|| Error::failed("no Application is selected"));
    let object = async || session.cluster.get(&app()?.into()).await;
    let page = match look {
        Look::Gate => general::gate(&gate::gate(session, &selection(apps), None).await?),
        Look::Doctor => {
            let verdicts = ["The runbook will work from here.", "The runbook will NOT fully work from here."];
            general::checks(&doctor::doctor(session, &selection(apps)).await?, verdicts)
        }
        Look::Report => postmortem(session, apps).await?,
        Look::Owners => {
            let found = situation::offline(session, &object().await?).await?;
            let resources = crate::model::survey::resources(&found.seen.app, &found.seen.manifests.target);
            let children =
                resources.keys().filter(|key| key.group == ARGO_GROUP && key.kind.starts_with("Application"));
            general::owners(&found.owners?, &found.seen.app.name(), &children.collect::<Vec<_>>())
        }
    };
    Ok(page.into())
}

async fn postmortem(session: &Session, apps: &[AppId]) -> Result<Page> {
    let (home, _) = locate::argo_namespace(session, None).await?;
    let mut journal = journal::read(session, &home).await;
    journal.entries.retain(|entry| apps.is_empty() || apps.contains(&entry.app));
    let mut lines: Vec<_> = journal.gaps.iter().map(|gap| format!("> This may be incomplete: {gap}")).collect();
    let title = format!("Holds: context {}", session.cluster.context);
    lines.extend(report::markdown(&title, &journal.entries, &home, session.now()));
    Ok(Page::of_text(&lines))
}
