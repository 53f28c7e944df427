//! The small changes to a hold that stands. Each is a kind of edit, never a patch, so the warden can take it from anyone.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Decision, Hold, LONGEST_TICKET, MOST_DECISIONS, Pushed, Waiting, checked_text, decision, not_held, pause};
use crate::base::{Result, json};
use crate::model::argo::operation;
use crate::model::k8s::object;

/// Kubernetes allows 256 KiB for all of an object's annotations, and Argo CD needs some too.
const LARGEST_RECORD: usize = 96 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Amendment {
    LiftSkip,
    /// Behind a sync that still runs, that is left to the warden.
    PutBackSkip,
    Pushed(Pushed),
    Discarded,
    Marked(Vec<Decision>),
    /// To this owner.
    HandedOver(String),
}

impl Amendment {
    /// To the hold `id`. Doing it again changes nothing that matters.
    pub fn apply(&self, object: &mut Value, id: &str, now: Timestamp) -> Result<()> {
        let gone = || not_held(json::text(object, "/metadata/name"));
        let mut hold = Hold::of(object)?.filter(|hold| hold.id == id).ok_or_else(gone)?;
        match self {
            Self::LiftSkip if hold.sets_skip() => pause::unskip(object, &mut hold),
            Self::PutBackSkip if pause::is_lifted(&hold, object::skips_reconcile(object)) => {
                if operation::is_busy(object) {
                    hold.waiting.get_or_insert(Waiting::Repair);
                } else if hold.waiting.is_none() {
                    pause::skip(object, &mut hold);
                }
            }
            Self::LiftSkip | Self::PutBackSkip => return Ok(()),
            Self::Pushed(pushed) => hold.pushed = Some(pushed.clone()),
            Self::HandedOver(to) => hold.owner = checked_text("name", to, LONGEST_TICKET)?,
            Self::Discarded => hold.discarded = Some(now),
            Self::Marked(decisions) => decision::record(&mut hold.decided, decisions.iter().cloned()),
        }
        if hold.decided.len() > MOST_DECISIONS {
            return Err(refused!("a hold keeps at most {MOST_DECISIONS} marks").hint("mark fewer changes"));
        }
        if serde_json::json!(hold).to_string().len() > LARGEST_RECORD {
            return Err(
                refused!("a hold's record keeps at most {} KiB", LARGEST_RECORD >> 10).hint("mark fewer changes")
            );
        }
        hold.write(object);
        Ok(())
    }
}
