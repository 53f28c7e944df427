//! Everything that is known of one Application at one moment: what `status` prints and the TUI shows.

use std::time::Duration;

use serde_json::Value;

use super::inspect::{self, At, Inspection};
use super::owners::Owners;
use super::session::Session;
use crate::model::error::Result;
use crate::model::lineage::Lineage;
use crate::model::object::Node;
use crate::model::row::Row;
use crate::model::runbook::{self, Next};

/// `status` has to answer when Git does not.
const GIT_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Situation {
    pub seen: Inspection,
    /// With every breach of its hold.
    pub row: Row,
    /// Top first. An error if they may not be read.
    pub owners: Result<Vec<Node>>,
    pub next: Next,
}

impl Situation {
    pub(super) fn new(seen: Inspection, lineage: &Result<Lineage>) -> Self {
        let mut row = Row::of(&seen.app);
        if let (Some(hold), Ok(lineage)) = (&row.hold, lineage) {
            row.breaches = lineage.breaches(hold);
        }
        let next = runbook::next(&seen.app, row.hold.as_deref(), &seen.diff);
        Self { owners: lineage.as_ref().map(Lineage::owners).map_err(Clone::clone), seen, row, next }
    }
}

pub async fn read(session: &Session, object: &Value) -> Result<Situation> {
    let look = async {
        if matches!(crate::model::hold::Hold::of(object), Ok(Some(_)))
            && let Ok(seen) = tokio::time::timeout(GIT_PATIENCE, inspect::inspect(session, object, At::Latest)).await
        {
            return seen;
        }
        inspect::inspect(session, object, At::Offline).await
    };
    let owners = Owners::new(&session.cluster);
    let (seen, lineage) = tokio::join!(look, owners.lineage(object));
    Ok(Situation::new(seen?, &lineage))
}
