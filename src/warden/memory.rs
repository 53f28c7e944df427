//! What the warden has said and still has to deliver, kept so that a restart neither repeats nor loses it.

use std::collections::BTreeSet;
use std::io::Write;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::webhook::Hook;
use crate::base::{Context, Result};
use crate::model::AppId;
use crate::model::status::Entry;
use crate::ops::session::read_optional;
use crate::ops::state::store;
use crate::ops::watch::warden_state;
use crate::ops::{Recollection, Session};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub version: u64,
    /// The ids of the alerts that stand and have been told.
    pub told: BTreeSet<String>,
    pub outbox: Vec<(Hook, Entry)>,
    #[serde(flatten)]
    pub recollection: Recollection,
}

/// A short, stable name for a local warden's files.
pub fn name_of(apps: &[AppId]) -> String {
    let all: BTreeSet<String> = apps.iter().map(AppId::to_string).collect();
    crate::git::digest(&json!(all).to_string())[..12].to_owned()
}

/// The fleet's warden keeps its memory in the cluster, for the other replica. A local one keeps it in a file.
pub struct Shelf<'a> {
    pub session: &'a Session,
    pub home: &'a str,
    pub apps: &'a [AppId],
}

impl Shelf<'_> {
    fn file(&self) -> Result<std::path::PathBuf> {
        Ok(store::folder(self.session)?.join(format!("warden-{}.json", name_of(self.apps))))
    }

    pub async fn load(&self) -> Memory {
        let shared =
            if self.apps.is_empty() { warden_state::warden_memory(self.session, self.home).await } else { None };
        let text = shared.or_else(|| read_optional(&self.file().ok()?).ok()?);
        Memory { version: 1, ..serde_json::from_str(&text.unwrap_or_default()).unwrap_or_default() }
    }

    pub async fn save(&self, memory: &Memory) -> Result<()> {
        let text = json!(memory).to_string();
        if self.apps.is_empty() {
            let keys = json!({warden_state::MEMORY_KEY: text});
            match store::put(self.session, self.home, warden_state::MEMORY, keys).await {
                Err(error) if error.kind == crate::base::error::Kind::Forbidden => {}
                saved => return saved.map(drop),
            }
        }
        let doing = "cannot save the warden's memory";
        let mut fresh = tempfile::NamedTempFile::new_in(store::folder(self.session)?).context(doing)?;
        fresh.write_all(text.as_bytes()).context(doing)?;
        fresh.persist(self.file()?).map(drop).context(doing)
    }
}
