//! What already differed when a hold began, as hashes that fit its record.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::Path;
use crate::model::k8s::Key;

/// Past this many, only the times in `managedFields` say what was there before.
const MOST_FACTS: usize = 300;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub at: Timestamp,
    /// Eight hex digits for each fact.
    hashes: String,
}

#[derive(Clone, Copy)]
pub enum Fact<'a> {
    OutOfSync(&'a Key),
    /// It was OutOfSync, and nothing could say where.
    Obscure(&'a Key),
    /// A difference that no tool of a person's wrote.
    Differed(&'a Key, &'a Path, Option<&'a Value>),
    /// A manager that had written to some resource.
    Wrote(&'a str),
}

impl Fact<'_> {
    /// FNV-1a, since it is stored and has to come out the same in every build.
    fn hash(self) -> String {
        let name = |key: &Key| format!("{}/{}/{key}", key.group, key.namespace);
        let text = match self {
            Self::OutOfSync(key) => format!("out-of-sync {}", name(key)),
            Self::Obscure(key) => format!("obscure {}", name(key)),
            // Even a hash would let a weak password be guessed.
            Self::Differed(key, path, _) if key.is_secret() => format!("differed {} {path}", name(key)),
            Self::Differed(key, path, live) => {
                format!("differed {} {path} {}", name(key), live.unwrap_or(&Value::Null))
            }
            Self::Wrote(manager) => format!("wrote {manager}"),
        };
        let hash = text.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        format!("{hash:08x}")
    }
}

impl Baseline {
    pub fn new(at: Timestamp) -> Self {
        Self { at, hashes: String::new() }
    }

    pub fn add(&mut self, fact: Fact) {
        if self.hashes.len() < MOST_FACTS * 8 && !self.has(fact) {
            self.hashes += &fact.hash();
        }
    }

    pub fn has(&self, fact: Fact) -> bool {
        let hash = fact.hash();
        self.hashes.as_bytes().chunks(8).any(|known| known == hash.as_bytes())
    }
}
