//! What a warden has worked out over time, which a restart or the TUI takes over.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::model::{AppId, FIGHT, Reverts, Row};
use crate::ops::evidence::locate;
use crate::ops::session::Session;
use crate::ops::state::store;

/// The ConfigMap and key of the warden's memory.
pub const MEMORY: &str = "synchold-warden";
pub const MEMORY_KEY: &str = "memory.json";

/// What an earlier run had worked out, and nothing in the cluster shows.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Recollection {
    /// By `namespace/name`.
    pub drifting: BTreeMap<String, Timestamp>,
    /// How many, the first and the last.
    pub reverts: BTreeMap<String, (usize, Timestamp, Timestamp)>,
}

impl Recollection {
    pub fn of<'a>(rows: impl Iterator<Item = &'a Row>, before: &Self, now: Timestamp) -> Self {
        let mut now_known = Self { reverts: before.reverts.clone(), ..Self::default() };
        for row in rows {
            now_known.drifting.extend(row.drifting_since.map(|since| (row.id.to_string(), since)));
            let fight = row.reverts.as_ref().map(|fight| (fight.times, fight.first, fight.last));
            now_known.reverts.extend(fight.map(|fight| (row.id.to_string(), fight)));
        }
        now_known.reverts.retain(|_, (.., last)| now.duration_since(*last) < FIGHT);
        now_known
    }

    /// A revert is noted as it is announced, a moment before the start that Argo CD records for it.
    pub fn fight(&self, id: &AppId) -> Option<Reverts> {
        let &(times, first, last) = self.reverts.get(&id.to_string())?;
        let last = last.checked_add(jiff::SignedDuration::from_secs(2)).ok()?;
        Some(Reverts { times, first, last, lost: Vec::new() })
    }

    /// What the cluster's warden has worked out, if there is one and that may be read.
    pub async fn of_warden(session: &Session) -> Self {
        let read = async {
            serde_json::from_str(&warden_memory(session, &locate::argo_namespace(session, None).await.ok()?.0).await?)
                .ok()
        };
        read.await.unwrap_or_default()
    }
}

pub async fn warden_memory(session: &Session, home: &str) -> Option<String> {
    store::read(session, home, MEMORY).await.ok()?.remove(MEMORY_KEY)
}
