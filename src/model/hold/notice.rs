//! The banner that Argo CD's web UI shows on a held Application, from 3.5. The lock quotes it when it refuses a sync.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use crate::base::{duration, text};
use crate::model::k8s::object;

const CONTENT: &str = "notice.argocd.argoproj.io/content";
const LOOK: [(&str, &str); 2] =
    [("notice.argocd.argoproj.io/severity", "warning"), ("notice.argocd.argoproj.io/permanent", "true")];
pub const KEYS: [&str; 3] = [CONTENT, LOOK[0].0, LOOK[1].0];
/// How the banner starts, and with it the lock's refusal.
pub const START: &str = "Held with synchold";
/// The web UI cuts the whole at 500 characters.
const LONGEST_REASON: usize = 300;

/// The Application's own notice.
pub type Own = BTreeMap<String, String>;

pub fn own(object: &Value) -> Own {
    KEYS.into_iter().filter_map(|key| Some((key.into(), object::annotation(object, key)?.into()))).collect()
}

pub fn text(owner: &str, until: Timestamp, reason: &str) -> String {
    let (until, reason) = (duration::stamp(until), text::shorten(reason, LONGEST_REASON));
    text::clean(&format!("{START} by {owner} until {until}: {reason}. Do not sync: it would overwrite a live fix."))
}

pub fn post(object: &mut Value, owner: &str, until: Timestamp, reason: &str) {
    object::annotate(object, CONTENT, &text(owner, until, reason));
    LOOK.iter().for_each(|(key, value)| object::annotate(object, key, value));
}

/// A notice that someone has posted since stays.
pub fn take_down(object: &mut Value, own: &Own) {
    if object::annotation(object, CONTENT).is_none_or(|content| content.starts_with(START)) {
        for key in KEYS {
            match own.get(key) {
                Some(value) => object::annotate(object, key, value),
                None => object::unannotate(object, key),
            }
        }
    }
}
