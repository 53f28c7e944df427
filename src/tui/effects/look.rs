//! Reading what the pages show, and keeping it current.

use super::resource;
use crate::base::Result;
use crate::model::k8s::Health;
use crate::model::{ARGO_GROUP, AppId, Resource, app_diff, explain, report};
use crate::ops::apply::executor;
use crate::ops::evidence::{history, locate, resources, windows};
use crate::ops::query::{doctor, gate, handover, situation, timeline};
use crate::ops::state::journal_store;
use crate::ops::watch::follow;
use crate::ops::{Selection, Session, Situation};
use crate::tui::job::Look;
use crate::tui::message::{Answer, Report};
use crate::tui::pages::{self, Page, general};

const EVENT_POLL: std::time::Duration = std::time::Duration::from_secs(5);

pub async fn look(session: &Session, apps: &[AppId], look: Look, report: Report<'_>) -> Result<Answer> {
    let id = || apps.first().ok_or_else(|| failed!("no Application is selected"));
    let stored = async || session.apps.get(id()?).await;
    let app = async || stored().await.map(|stored| stored.app);
    let page = match look {
        Look::Yaml(only) => {
            return keep_up(session, id()?, report, |found| pages::resources::diff(&found.seen, only.as_ref())).await;
        }
        Look::Operation => {
            let page = |found: Situation| {
                pages::app::operation(explain::operation(&found.seen.app, &found.seen.manifests.target))
            };
            return keep_up(session, id()?, report, page).await;
        }
        Look::About => {
            let windows = windows::windows(session, &app().await?).await.map(|windows| explain::windows(&windows));
            let page = |Situation { seen, row, .. }| {
                let restored = row.hold.and(row.detail).map(|detail| detail.policy);
                pages::app::about(&seen.app, &seen.diff, restored, &windows)
            };
            return keep_up(session, id()?, report, page).await;
        }
        Look::Resources => {
            resources::follow(session, id()?, |tree| report(tree.map(|tree| pages::resources::tree(&tree).into())))
                .await;
            return std::future::pending().await;
        }
        Look::Resource { key, declared } => {
            return Ok(resource::menu(session, &app().await?, key, declared).await?.into());
        }
        Look::Logs(request) => return resource::follow_log(session, &app().await?, &request, report).await,
        Look::Events(key) => {
            let (app, resource) = (app().await?, Resource::unread(key, Health::default()));
            loop {
                let page =
                    |events: Vec<_>| pages::app::events(&events, session.now()).titled(resource.key.to_string()).into();
                report(resources::events(session, &app, &resource).await.map(page));
                tokio::time::sleep(EVENT_POLL).await;
            }
        }
        Look::History => pages::app::history(&history::read(session, &app().await?).await, session.now()),
        Look::Timeline => {
            let seen = situation::read(session, &stored().await?).await.seen;
            pages::app::timeline(&timeline::read(session, &seen).await)
        }
        Look::Commands(plan) => pages::app::commands(&executor::commands(session, &plan).await?),
        Look::Gate(ticket) => {
            let page = general::gate(&gate::gate(session, &selection(apps), ticket.as_deref()).await?);
            page.titled(ticket.map(|ticket| format!("only ticket {ticket}")).unwrap_or_default())
        }
        Look::Doctor => {
            let verdicts = ["The runbook will work from here.", "The runbook will NOT fully work from here."];
            general::checks(&doctor::doctor(session, &selection(apps)).await?, verdicts)
        }
        Look::Handover(warnings) => Page::of_text(&[handover::summary(session, apps).await?, warnings].concat()),
        Look::Report(ticket) => postmortem(session, apps, ticket.as_deref()).await?,
        Look::Owners => {
            let found = situation::offline(session, &stored().await?).await;
            let resources = app_diff::resources(&found.seen.app, &found.seen.manifests.target);
            let children =
                resources.keys().filter(|key| key.group == ARGO_GROUP && key.kind.starts_with("Application"));
            general::owners(&found.owners?, &found.seen.app.name(), &children.collect::<Vec<_>>())
        }
    };
    Ok(page.into())
}

/// It goes on until it is cancelled.
async fn keep_up(
    session: &Session,
    id: &AppId,
    report: Report<'_>,
    page: impl Fn(Situation) -> Page + Sync,
) -> Result<Answer> {
    follow::follow(session, id, |found| report(found.map(|found| page(found).into()))).await;
    std::future::pending().await
}

async fn postmortem(session: &Session, apps: &[AppId], ticket: Option<&str>) -> Result<Page> {
    let (home, _) = locate::argo_namespace(session, None).await?;
    let journal = journal_store::select(session, &home, |id| apps.is_empty() || apps.contains(id), ticket).await;
    let mut lines: Vec<_> = journal.gaps.iter().map(|gap| format!("> This may be incomplete: {gap}")).collect();
    let subject = ticket.map(|ticket| format!("{ticket}, ")).unwrap_or_default();
    let title = format!("Holds: {subject}context {}", session.context());
    lines.extend(report::markdown(&title, &journal.entries, &home, session.now()));
    Ok(Page::of_text(&lines))
}

pub fn selection(apps: &[AppId]) -> Selection {
    Selection::named(apps.iter().map(AppId::to_string).collect())
}
