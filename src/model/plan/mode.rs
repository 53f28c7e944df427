//! Choosing how much to pause, from who has been syncing the Application.

use serde::{Deserialize, Serialize};

use crate::model::argo::{App, Deployed, Initiator, ROLLOUT};
use crate::model::hold::Mode;
use crate::model::status::{Entry, Event};

/// The journal notes a sync this soon after Argo CD has.
const NOTED_WITHIN_SECONDS: i64 = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Wanted {
    /// reconcile where others sync it and there is no lock, else sync
    #[default]
    Auto,
    /// Turn off automated sync; status and health stay live
    Sync,
    /// Also set skip-reconcile, which parks every sync; status and health freeze
    Reconcile,
}

#[derive(Debug, PartialEq)]
pub struct Choice {
    pub mode: Mode,
    pub why: String,
    /// Who can still sync over a fix.
    pub exposed_to: Option<String>,
}

fn is_outsider(by: &Initiator) -> bool {
    by.username != ROLLOUT && !by.is_auto_sync()
}

/// Who syncs it besides auto-sync and a rollout. Argo CD's history does not tell synchold's syncs apart; `journal` does.
pub fn other_syncer(app: &App, is_automated: bool, journal: &[Entry]) -> Option<String> {
    let last = app.status.operation_state.as_ref();
    let is_ours = |sync: &Deployed| {
        let soon =
            |at| sync.deployed_at.is_some_and(|then| then.duration_since(at).as_secs().abs() <= NOTED_WITHIN_SECONDS);
        let noted = |entry: &Entry| {
            entry.event == Event::Synced
                && entry.app == app.id()
                && entry.by == sync.initiated_by.username
                && soon(entry.at)
        };
        let is_last = last.is_some_and(|last| last.operation.is_ours() && last.started_at == sync.deploy_started_at);
        is_last || journal.iter().any(noted)
    };
    let operations = app.operation.iter().chain(last.map(|last| &last.operation)).filter(|asked| !asked.is_ours());
    let history = app.status.history.iter().rev().filter(|sync| !is_ours(sync));
    let mut all = operations.map(|asked| &asked.initiated_by).chain(history.map(|sync| &sync.initiated_by));
    match all.find(|by| is_outsider(by)).map(|by| by.username.as_str()) {
        Some("") => Some("something other than auto-sync has synced it".into()),
        Some(name) => Some(format!("{name} has synced it")),
        None => (!is_automated).then(|| "it has no auto-sync, so people or a pipeline sync it".into()),
    }
}

pub fn choose(wanted: Wanted, locked: bool, other_syncer: Option<String>) -> Choice {
    let choice = |mode, why: &str| Choice { mode, why: why.into(), exposed_to: None };
    match (wanted, other_syncer) {
        (Wanted::Reconcile, _) => choice(Mode::Reconcile, "you chose it"),
        _ if locked => choice(Mode::Sync, "the lock is installed, and refuses every other sync"),
        (Wanted::Sync, other) => Choice {
            exposed_to: other
                .map(|other| format!("{other}, and in sync mode with no lock such a sync overwrites the fix")),
            ..choice(Mode::Sync, "you chose it")
        },
        (Wanted::Auto, Some(other)) => {
            choice(Mode::Reconcile, &format!("{other}, and there is no lock to refuse that"))
        }
        (Wanted::Auto, None) => choice(Mode::Sync, "only auto-sync has been syncing it"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn auto_parks_syncs_only_where_others_make_them_and_no_lock_refuses() {
        let at = "2026-03-01T03:00:00Z";
        let app = |by| App::read(&json!({"status": {"history": [{"initiatedBy": by, "deployedAt": at}]}})).unwrap();
        let own = Entry::new(Event::Synced, &Default::default(), at.parse().unwrap(), String::new(), None);
        let journal = [Entry { by: "oncall".into(), ..own }];
        for (by, automated, locked, mode) in [
            (json!({"automated": true}), true, false, Mode::Sync),
            (json!({"automated": true}), false, false, Mode::Reconcile),
            (json!({"username": "ci"}), true, false, Mode::Reconcile),
            (json!({"username": "ci"}), true, true, Mode::Sync),
            (json!({"username": "kargo", "automated": true}), true, false, Mode::Reconcile),
            (json!({"username": ROLLOUT, "automated": true}), true, false, Mode::Sync),
            (json!({"username": "oncall"}), true, false, Mode::Sync),
        ] {
            let other = other_syncer(&app(by.clone()), automated, &journal);
            assert_eq!(choose(Wanted::Auto, locked, other).mode, mode, "{by}");
        }
    }
}
