//! Where an incident stands. It is derived from the cluster and Git, so anyone can pick it up.

use serde::Serialize;

use crate::base::count;
use crate::model::argo::App;
use crate::model::diff::{Diff, Verdict};
use crate::model::hold::{Hold, Mark, Pushed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    Hold,
    Fix,
    Capture,
    Sync,
    Verify,
    Release,
}

impl Stage {
    pub const ALL: [Self; 6] = [Self::Hold, Self::Fix, Self::Capture, Self::Sync, Self::Verify, Self::Release];

    /// The command line for this stage.
    pub fn command(self, app: &str) -> String {
        match self {
            Self::Hold => format!("synchold hold {app} --for 30m --reason TEXT"),
            Self::Fix => format!("kubectl, then synchold finish {app}"),
            Self::Capture => format!("synchold finish {app}"),
            stage => format!("synchold {} {app}", stage),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Next {
    pub stage: Stage,
    pub why: String,
}

pub fn next(app: &App, hold: Option<&Hold>, diff: &Diff) -> Next {
    let edits = count(diff.hand_edits().count(), "hand edit");
    let (stage, why) = match (hold, diff.verdict()) {
        (None, Verdict::Dirty) if app.policy().self_heal && diff.hand_edits().any(|edit| !edit.hidden) => {
            (Stage::Hold, format!("Self-heal is about to revert {edits}."))
        }
        (Some(Hold { pushed: Some(Pushed { branch: Some(branch), .. }), .. }), Verdict::Dirty) => {
            (Stage::Capture, format!("Git lacks {edits} until the pull request from {branch} is merged."))
        }
        (Some(_), Verdict::Dirty) if diff.hand_edits().all(|edit| edit.mark == Some(Mark::Temporary)) => (
            Stage::Release,
            format!("{edits} marked temporary: undo that with `release --discard` when it has served."),
        ),
        (_, Verdict::GitAhead) if app.rolled_back().is_some_and(|(_, bad)| bad == diff.revisions) => {
            (Stage::Capture, "It was rolled back, and Git still has the bad commit.".into())
        }
        (_, Verdict::Dirty) => (Stage::Capture, format!("Git lacks {edits}.")),
        (_, Verdict::GitAhead) => (Stage::Sync, "Git has changes that are not deployed.".into()),
        (None, _) if app.policy().self_heal => (Stage::Hold, "Self-heal reverts any hand edit. Hold first.".into()),
        (None, _) => (Stage::Hold, "The next sync overwrites any hand edit. Hold first.".into()),
        (Some(hold), verdict) => {
            let synced_since = app.status.history.last().is_some_and(|last| last.deployed_at > Some(hold.since));
            let deployed = hold.pushed.as_ref().map(|pushed| {
                app.synced_revisions().contains(&pushed.commit)
                    || synced_since && app.synced_revisions() == diff.revisions
            });
            match (deployed.or(synced_since.then_some(true)), verdict) {
                (Some(false), _) => (Stage::Sync, "The fix is in Git, and not synced yet.".into()),
                (None, Verdict::Clean) => (Stage::Fix, "Make the fix with kubectl. It will stay.".into()),
                (_, Verdict::Clean)
                    if (app.is_synced() || diff.is_as_synced_as_it_gets(app))
                        && !app.is_busy()
                        && !app.metadata.skips_reconcile() =>
                {
                    (Stage::Release, "The cluster equals Git.".into())
                }
                _ => (Stage::Verify, "It is not yet shown that the cluster equals Git.".into()),
            }
        }
    };
    Next { stage, why }
}

/// Why, hand edits aside, a hold may not end by itself.
#[derive(Clone, Debug, PartialEq, strum::Display)]
pub enum Unsettled {
    #[strum(to_string = "it is not known whether it is clean: {0}")]
    Unknown(String),
    #[strum(to_string = "a sync is running")]
    Syncing,
    #[strum(to_string = "restoring auto-sync would change {0}")]
    WouldDeploy(String),
    #[strum(to_string = "a sync has overwritten a hand edit")]
    Overwritten,
}

pub fn unsettled(app: &App, diff: &Diff) -> Option<Unsettled> {
    let doubt = diff.doubts.iter().find(|doubt| !(doubt.secret && doubt.safe_to_sync));
    if let Some(doubt) = doubt {
        Some(Unsettled::Unknown(doubt.why.clone()))
    } else if app.is_busy() {
        Some(Unsettled::Syncing)
    } else if !app.restored_policy().auto_sync
        || diff.verdict() == Verdict::Dirty
        || app.is_synced() && diff.git_ahead().next().is_none()
        || diff.is_as_synced_as_it_gets(app) && diff.changes.is_empty()
    {
        None
    } else {
        Some(Unsettled::WouldDeploy(diff.changes.first().map_or("it".into(), |change| change.summary())))
    }
}
