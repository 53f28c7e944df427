//! All that a sync, a finish or a release of one Application is decided on.

use super::inspect::Inspection;
use super::rollback::{self, Rollback};
use super::{manifests, windows};
use crate::git::Logged;
use crate::model::{Kept, Timed};
use crate::ops::session::Session;

const SHOWN_COMMITS: usize = 20;

pub struct Incident {
    pub seen: Inspection,
    /// Hand edits that were seen under a hold, and are gone.
    pub vanished: Vec<Kept>,
    /// Those that a sync would bring.
    pub commits: Vec<Logged>,
    pub rollback: Option<Rollback>,
    /// Whoever may not read them is still stopped by the controller, which checks them again.
    pub windows: Vec<Timed>,
}

impl Incident {
    /// With nothing known beyond the diff.
    pub fn of(seen: Inspection) -> Self {
        Self { seen, vanished: Vec::new(), commits: Vec::new(), rollback: None, windows: Vec::new() }
    }

    /// With what a sync would bring, and what may forbid it.
    pub async fn before_sync(session: &Session, seen: Inspection) -> Self {
        let (commits, rollback, windows) = tokio::join!(
            commits(session, &seen),
            rollback::pending(session, &seen),
            windows::windows(session, &seen.app)
        );
        Self { commits, rollback, windows: windows.unwrap_or_default(), ..Self::of(seen) }
    }
}

async fn commits(session: &Session, Inspection { app, diff, heads, .. }: &Inspection) -> Vec<Logged> {
    let (mut all, synced) = (Vec::new(), app.synced_revisions());
    for (index, ((source, tip), since)) in app.sources().iter().zip(&diff.revisions).zip(&synced).enumerate() {
        if tip != since && source.is_git() && heads.is_ok() {
            all.extend(
                manifests::log(session, app, &diff.revisions, index, Some(since), SHOWN_COMMITS)
                    .await
                    .unwrap_or_default(),
            );
        }
    }
    all
}
