//! The phases and waves in which a sync goes through its resources.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::model::k8s::object;

/// The phases of a sync that succeeds. Hooks for deletion, failure and tests do not run in one.
pub const PHASES: [&str; 3] = ["PreSync", "Sync", "PostSync"];

pub const OUT_OF_SYNC_ONLY: &str = "ApplyOutOfSyncOnly=true";

pub fn wave(object: &Value) -> i64 {
    let number = |name| object::annotation(object, name)?.parse().ok();
    number("argocd.argoproj.io/sync-wave").or_else(|| number("helm.sh/hook-weight")).unwrap_or(0)
}

/// The places in [`PHASES`] at which a hook runs.
pub fn phases(hooks: &str) -> BTreeSet<usize> {
    let rank = |hook: &str| match hook.trim() {
        "pre-install" | "pre-upgrade" => Some(0),
        "post-install" | "post-upgrade" => Some(2),
        hook => PHASES.iter().position(|phase| *phase == hook),
    };
    hooks.split(',').filter_map(rank).collect()
}
