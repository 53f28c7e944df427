//! Everything that is known of one Application at one moment: what `status` prints and the TUI shows.

use std::time::Duration;

use serde_json::Value;

use crate::base::Result;
use crate::model::argo::App;
use crate::model::diff::Change;
use crate::model::hold::{Hold, Lineage};
use crate::model::k8s::Node;
use crate::model::status::{Next, Reverts, Row, Stage, runbook};
use crate::ops::evidence::inspect::{self, At, Inspection};
use crate::ops::evidence::made_scan;
use crate::ops::evidence::owners::Owners;
use crate::ops::evidence::witness::{Audience, Witness};
use crate::ops::plan::reapply;
use crate::ops::session::Session;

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
    pub fn new(seen: Inspection, lineage: &Result<Lineage>) -> Self {
        let mut row = Row::of(&seen.app);
        row.check_guards(lineage);
        let next = match row.awaited.first() {
            Some(awaited) => Next { stage: Stage::Hold, why: format!("A fix is NOT SAFE yet: {awaited}.") },
            None => runbook::next(&seen.app, row.hold.as_deref(), &seen.diff),
        };
        Self { owners: lineage.as_ref().map(Lineage::owners).map_err(Clone::clone), seen, row, next }
    }

    /// Gives a held Application's row what only its owners and live objects show.
    pub fn inform(&self, row: &mut Row) {
        let edits: Vec<Change> = self.seen.diff.hand_edits().cloned().collect();
        row.breaches.clone_from(&self.row.breaches);
        row.unchecked = self.row.unchecked;
        row.awaited.clone_from(&self.row.awaited);
        row.vanished.clone_from(&self.row.vanished);
        row.uncommitted = Some(edits);
        row.unsettled = runbook::unsettled(
            &self.seen.app,
            self.row.detail.as_ref().map(|detail| detail.policy).unwrap_or_default(),
            &self.seen.diff,
        );
        if row.is_overwritten() {
            row.unsettled = Some("a sync has overwritten a hand edit".into());
        }
    }
}

/// Without going to the Git server.
pub async fn offline(session: &Session, object: &Value) -> Result<Situation> {
    let app = App::read(object)?;
    around(session, object, async { Ok(inspect::of_app(session, app, At::Offline).await) }).await
}

pub async fn read(session: &Session, object: &Value) -> Result<Situation> {
    let app = App::read(object)?;
    let look = async {
        if matches!(Hold::of(object), Ok(Some(_)))
            && let Ok(seen) =
                tokio::time::timeout(GIT_PATIENCE, inspect::of_app(session, app.clone(), At::Latest)).await
        {
            return seen;
        }
        inspect::briefly(session, app.clone()).await
    };
    let look = async { made_scan::with(session, &app, async { Ok(look.await) }).await };
    let healed = app.recent_self_heal(session.now()).and_then(|heal| heal.started_at);
    let reverted =
        async { Some((healed?, reapply::from_replica_sets(session, &app).await)).filter(|(_, lost)| !lost.is_empty()) };
    let (situation, reverted) = tokio::join!(around(session, object, look), reverted);
    let mut situation = situation?;
    situation.row.reverts = reverted
        .filter(|_| situation.row.vanished.is_empty())
        .map(|(at, lost)| Box::new(Reverts::after(None, at, lost)));
    Ok(situation)
}

async fn around(
    session: &Session,
    object: &Value,
    look: impl Future<Output = Result<Inspection>>,
) -> Result<Situation> {
    let owners = Owners::new(&session.cluster);
    let witness = async { Some(Witness::of(session, &App::read(object).ok()?, Audience::ThisMachine).await) };
    let (seen, lineage, witness) = tokio::join!(look, owners.lineage(object), witness);
    let mut situation = Situation::new(seen?, &lineage);
    if let Some(mut witness) = witness {
        situation.row.vanished = witness.look(session, &situation.seen).await;
    }
    Ok(situation)
}
