//! The reminders that every command passes on, so that using synchold at all is enough to be told.

use std::time::Duration;

use super::situation;
use crate::base::each;
use crate::model::status::Entry;
use crate::model::{HELD, Row, alert};
use crate::ops::evidence::{Selection, locate};
use crate::ops::session::Session;

pub const SHOWN: usize = 3;
const PATIENCE: Duration = Duration::from_secs(2);

/// The holds that are about to expire or overdue, worst first. The first [`SHOWN`] say what is uncommitted.
pub async fn due(session: &Session) -> Vec<Entry> {
    let held = Selection { labels: Some(HELD.into()), ..Selection::default() };
    let Ok(Ok((mut rows, _))) = tokio::time::timeout(PATIENCE, locate::rows(session, &held)).await else {
        return Vec::new();
    };
    let home = locate::home(session, rows.iter().map(|row| &row.id));
    let alerts = |row: &Row| alert::standing(row, &row.id.typed(&home), session.now(), &session.config);
    rows.retain(|row| row.hold.is_some() && !alerts(row).is_empty());
    // Your own first.
    let me = if rows.len() > SHOWN { session.user().await } else { "" };
    rows.sort_by_key(|row| row.hold.as_ref().map(|hold| (hold.owner != me, hold.expires)));
    let complete = async |row: &mut Row| {
        situation::offline(session, &session.apps.get(&row.id).await.ok()?).await.inform(row);
        Some(())
    };
    tokio::time::timeout(PATIENCE, each(rows.iter_mut().take(SHOWN).map(complete).collect())).await.ok();
    rows.iter().flat_map(alerts).collect()
}
