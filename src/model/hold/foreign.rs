//! A pause that someone made without synchold, and taking it over.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::pause;
use crate::base::json;
use crate::model::argo::{App, Automated, Policy};
use crate::model::k8s::{LAST_APPLIED, SKIP_RECONCILE, object};

/// With this annotation, an Application's present policy is what its owners want.
const BY_DESIGN: &str = "synchold.dev/by-design";

pub const SKIPPED: &str = "skip-reconcile was set";

#[derive(Clone, Debug, PartialEq)]
pub struct Foreign {
    pub what: &'static str,
    /// What the policy was, if anything still shows it.
    pub was: Option<Option<Automated>>,
}

/// A hold's taking over of a foreign pause: release restores `restore`, while a failed hold puts `found` back.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Adoption {
    pub found: Option<Automated>,
    pub restore: Option<Automated>,
    pub skip: bool,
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
                self_heal: now.self_heal.filter(|_| !self_heal).or(self_heal.then_some(true)),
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

impl Adoption {
    /// Makes the object as it would be had nobody paused it, so that the hold's own edits are the whole undo log.
    pub fn unpause(&self, object: &mut Value) {
        set_automated(object, self.restore);
        if self.skip {
            object::unannotate(object, SKIP_RECONCILE);
        }
    }

    pub fn give_back(&self, object: &mut Value) {
        set_automated(object, self.found);
        if self.skip {
            object::annotate(object, SKIP_RECONCILE, "true");
        }
    }
}

fn set_automated(object: &mut Value, automated: Option<Automated>) {
    match automated {
        Some(automated) => *json::slot(object, pause::AUTOMATED) = json!(automated),
        None => drop(json::remove(object, pause::AUTOMATED)),
    }
}

pub const POLICIES: &str = "auto+heal+prune, auto+heal, auto+prune, auto or manual";

/// A policy as `list` shows it, such as `auto+heal+prune`.
pub fn parse_policy(text: &str) -> Option<Option<Automated>> {
    let words: Vec<String> = text.split('+').map(|word| word.trim().to_lowercase()).collect();
    let has = |word: &str| words.iter().any(|other| other == word).then_some(true);
    let known = words.iter().all(|word| ["auto", "heal", "prune"].contains(&word.as_str()));
    match words == ["manual"] {
        true => Some(None),
        false => has("auto")
            .filter(|_| known)
            .and(Automated::deserialize(json!({"prune": has("prune"), "selfHeal": has("heal")})).ok())
            .map(Some),
    }
}
