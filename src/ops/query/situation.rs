//! Everything that is known of one Application at one moment: what `status` prints and the TUI shows.

use std::time::Duration;

use crate::base::Result;
use crate::model::Mark;
use crate::model::status::Stage;
use crate::model::{Ancestry, Change, Next, Node, Reverts, Row, Stored, Unsettled, ledger, runbook};
use crate::ops::evidence::{At, Audience, Inspection, Owners, Witness, inspect, lost_edits, made_scan};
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
    pub fn new(seen: Inspection, ancestry: &Result<Ancestry>) -> Self {
        let mut row = Row::of(&seen.app);
        row.check_guards(ancestry);
        let next = match row.awaited.first() {
            Some(awaited) => Next { stage: Stage::Hold, why: format!("A fix is NOT SAFE yet: {awaited}.") },
            None => runbook::next(&seen.app, row.hold.as_deref(), &seen.diff),
        };
        Self { owners: ancestry.clone().map(|ancestry| ancestry.owners), seen, row, next }
    }

    /// Why, and the command.
    pub fn way_on(&self) -> (String, String) {
        let Self { seen, row, next, .. } = self;
        let name = seen.app.name();
        let extend = format!("synchold extend {name} --for 30m --reason TEXT");
        if row.is_overwritten() || !row.vanished.is_empty() && next.stage <= Stage::Fix {
            let why = "A hand edit that was made under a hold is gone, and Git lacks it.";
            (why.into(), ledger::way_back(&row.vanished, &name, row.hold.is_some()))
        } else if !row.breaches.is_empty() {
            ("The hold is broken, so a fix may be reverted.".into(), extend)
        } else if !row.awaited.is_empty() {
            (format!("{} This waits until it is:", next.why), extend)
        } else if next.stage == Stage::Release && seen.diff.hand_edits().any(|edit| edit.mark == Some(Mark::Temporary))
        {
            (next.why.clone(), format!("synchold release {name} --discard"))
        } else {
            (next.why.clone(), next.stage.command(&name))
        }
    }

    /// Gives a held Application's row what only its owners and live objects show.
    pub fn inform(&self, row: &mut Row) {
        let edits: Vec<Change> = self.seen.diff.hand_edits().cloned().collect();
        row.breaches.clone_from(&self.row.breaches);
        row.unchecked = self.row.unchecked;
        row.awaited.clone_from(&self.row.awaited);
        row.vanished.clone_from(&self.row.vanished);
        row.uncommitted = Some(edits);
        row.unsettled = runbook::unsettled(&self.seen.app, &self.seen.diff);
        if row.is_overwritten() {
            row.unsettled = Some(Unsettled::Overwritten);
        }
    }
}

/// Without going to the Git server.
pub async fn offline(session: &Session, app: &Stored) -> Situation {
    around(session, app, inspect::of_app(session, app.app.clone(), At::Offline)).await
}

pub async fn read(session: &Session, stored: &Stored) -> Situation {
    let app = &stored.app;
    let look = async {
        if app.metadata.held().is_some()
            && let Ok(seen) =
                tokio::time::timeout(GIT_PATIENCE, inspect::of_app(session, app.clone(), At::Latest)).await
        {
            return seen;
        }
        inspect::briefly(session, app.clone()).await
    };
    let reverted = async {
        let (at, lost) =
            (app.recent_self_heal(session.now())?.started_at?, lost_edits::from_replica_sets(session, app).await);
        (!lost.is_empty()).then(|| Box::new(Reverts::after(None, at, lost)))
    };
    let (mut situation, reverted) =
        tokio::join!(around(session, stored, made_scan::with(session, app, look)), reverted);
    if situation.row.vanished.is_empty() {
        situation.row.reverts = reverted;
    }
    situation
}

async fn around(session: &Session, app: &Stored, look: impl Future<Output = Inspection>) -> Situation {
    let (owners, witness) = (Owners::new(&session.apps), Witness::of(session, app, Audience::ThisMachine));
    let (seen, ancestry, mut witness) = tokio::join!(look, owners.ancestry(&app.object), witness);
    let mut situation = Situation::new(seen, &ancestry);
    situation.row.vanished = witness.look(session, &situation.seen).await;
    situation
}
