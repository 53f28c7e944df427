//! A pause that someone made without synchold, and taking it over.

use serde_json::Value;

use super::pause;
use crate::model::argo::{App, Automated, Policy};
use crate::model::k8s::{LAST_APPLIED, object};

/// With this annotation, an Application's present policy is what its owners want.
const BY_DESIGN: &str = "synchold.dev/by-design";

pub const SKIPPED: &str = "skip-reconcile was set";

#[derive(Clone, Debug, PartialEq)]
pub struct Foreign {
    pub what: &'static str,
    /// What the policy was, if anything still shows it.
    pub was: Option<Option<Automated>>,
}

/// An Application is manual by design unless its declaration or its last sync says that it used to be automated.
pub fn detect(app: &App) -> Option<Foreign> {
    let (meta, policy, automated) = (&app.metadata, app.policy(), app.spec.sync_policy.automated);
    let excused = meta.annotation(object::HOLD).is_some() || meta.annotation(BY_DESIGN).is_some_and(object::is_true);
    if excused || policy.self_heal && !meta.skips_reconcile() {
        return None;
    }
    let declared: Option<Value> = meta.annotation(LAST_APPLIED).and_then(|text| serde_json::from_str(text).ok());
    let last = app.status.operation_state.as_ref().map(|last| &last.operation);
    let (wanted, was) = match declared.as_ref().map(pause::automated) {
        Some(declared) => (Policy::of(declared), Some(declared)),
        None => {
            let auto_sync = last.is_some_and(|last| last.initiated_by.is_auto_sync());
            let self_heal = auto_sync && last.is_some_and(|last| last.is_self_heal());
            let before = |now: Automated| Automated {
                enabled: None,
                self_heal: if self_heal { Some(true) } else { now.self_heal },
                ..now
            };
            (Policy { auto_sync, self_heal, prune: false }, automated.map(|now| Some(before(now))))
        }
    };
    if wanted.auto_sync && !policy.auto_sync {
        Some(Foreign { what: "auto-sync was turned off", was })
    } else if wanted.self_heal && !policy.self_heal {
        Some(Foreign { what: "self-heal was turned off", was })
    } else {
        meta.skips_reconcile().then_some(Foreign { what: SKIPPED, was: Some(automated) })
    }
}

pub const POLICIES: &str = "auto+heal+prune, auto+heal, auto+prune, auto or manual";

/// A policy as `list` shows it, such as `auto+heal+prune`.
pub fn parse_policy(text: &str) -> Option<Option<Automated>> {
    let words: Vec<String> = text.split('+').map(|word| word.trim().to_lowercase()).collect();
    let has = |word: &str| words.iter().any(|other| other == word).then_some(true);
    let known = words.iter().all(|word| ["auto", "heal", "prune"].contains(&word.as_str()));
    if words == ["manual"] {
        return Some(None);
    }
    (known && has("auto").is_some())
        .then(|| Some(Automated { prune: has("prune"), self_heal: has("heal"), ..Automated::default() }))
}
