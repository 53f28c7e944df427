//! All Applications: as a list once, or kept current by one watch.

use std::time::Duration;

use serde_json::Value;

use super::each;
use super::locate::{self, Selection};
use super::owners::Owners;
use super::session::Session;
use crate::cluster::Target;
use crate::cluster::watch::Signal;
use crate::model::app::App;
use crate::model::error::{Error, Result};
use crate::model::object::AppId;
use crate::model::row::Row;

pub enum Event {
    /// Every Application that exists, in outline. Each follows as a `Put`.
    Outline(Vec<Row>),
    Put(Box<App>),
    Gone(AppId),
    /// The rows are stale until `Connected`.
    Lost(Error),
    Connected,
}

/// Held Applications are always read whole, with their owners, so that a broken hold shows.
pub async fn list(session: &Session, selection: &Selection, detailed: bool) -> Result<Vec<Row>> {
    let (mut rows, scope) = locate::rows(session, selection).await?;
    if detailed {
        let target = Target::apps(&scope).cached().with("labelSelector", selection.labels.clone().unwrap_or_default());
        let chosen: std::collections::HashSet<AppId> = rows.into_iter().map(|row| row.id).collect();
        rows = session
            .cluster
            .list::<App>(&target)
            .await?
            .iter()
            .map(Row::of)
            .filter(|row| chosen.contains(&row.id))
            .collect();
    }
    let owners = Owners::new(&session.cluster);
    let complete = async |row: &mut Row| -> Result<()> {
        if let Some(object) = session.cluster.find(&(&row.id).into()).await? {
            *row = checked(&owners, &object).await?;
        }
        Ok(())
    };
    each(rows.iter_mut().filter(|row| row.hold.is_some()).map(complete).collect())
        .await
        .into_iter()
        .collect::<Result<()>>()?;
    let now = session.now();
    rows.sort_by(|a, b| (a.rank(now), &a.id).cmp(&(b.rank(now), &b.id)));
    Ok(rows)
}

async fn checked(owners: &Owners<'_>, object: &Value) -> Result<Row> {
    let mut row = Row::of(&App::read(object)?);
    owners.lineage(object).await.iter().for_each(|lineage| row.check_guards(lineage));
    Ok(row)
}

/// Tells `report` of every change to `only` these Applications, or to all if there are none, until it is dropped.
pub async fn watch(session: &Session, only: &[AppId], mut report: impl FnMut(Event) + Send) {
    let wanted = |id: &AppId| only.is_empty() || only.contains(id);
    let target = |namespace: &str| match only {
        [one] => Target::from(one).as_collection(),
        _ => Target::apps(namespace),
    };
    let outline = async |report: &mut (dyn FnMut(Event) + Send)| {
        let mut pause = Duration::from_millis(500);
        loop {
            match locate::across(session, async |namespace| {
                session.cluster.outlines(&target(&namespace).cached()).await
            })
            .await
            {
                Ok(((mut rows, version), scope)) => {
                    rows.retain(|row| wanted(&row.id));
                    report(Event::Outline(rows));
                    return (version, scope);
                }
                Err(error) => report(Event::Lost(error)),
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(15));
        }
    };
    let (version, scope) = outline(&mut report).await;
    let mut watch = session.cluster.watch(&target(&scope), None);
    watch.listed_at(version);
    let mut first = true;
    loop {
        match watch.next::<App>().await {
            Signal::Open { replay } => {
                if replay && !std::mem::take(&mut first) {
                    watch.listed_at(outline(&mut report).await.0);
                }
                report(Event::Connected);
            }
            Signal::Put(app) if wanted(&app.id()) => report(Event::Put(Box::new(app))),
            Signal::Gone(app) if wanted(&app.id()) => report(Event::Gone(app.id())),
            Signal::Lost(error) => report(Event::Lost(error)),
            _ => {}
        }
    }
}
