//! What a sync would deploy, in the order that Argo CD would do it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::app::App;
use super::diff::{Change, Class, Diff};
use super::object::{self, Key, Objects};
use super::survey::Live;

#[derive(Debug, Default, PartialEq)]
pub struct Preview {
    pub lines: Vec<String>,
    /// Prunes and replacements.
    pub warnings: Vec<String>,
}

fn wave(object: &Value) -> i64 {
    let wave = object::annotation(object, "argocd.argoproj.io/sync-wave")
        .or(object::annotation(object, "helm.sh/hook-weight"));
    wave.and_then(|wave| wave.trim().parse().ok()).unwrap_or(0)
}

/// The phase's rank and name. Hooks for deletion, failure and tests do not run in a good sync.
fn phase(hook: &str) -> Option<(u8, &'static str)> {
    match hook.trim() {
        "PreSync" | "pre-install" | "pre-upgrade" => Some((0, "PreSync")),
        "Sync" => Some((1, "Sync")),
        "PostSync" | "post-install" | "post-upgrade" => Some((2, "PostSync")),
        _ => None,
    }
}

/// `only` names the resources of a partial sync, which runs no hooks.
pub fn of(app: &App, diff: &Diff, target: &Objects, live: &Live, prune: bool, only: &[Key]) -> Preview {
    let mut steps: BTreeMap<(u8, i64, &Key), Vec<String>> = BTreeMap::new();
    let mut warnings = Vec::new();
    let object = |key: &Key| target.get(key).or(live.objects.get(key).map(|live| &**live)).unwrap_or(&Value::Null);
    let option = |key: &Key, option: &str| app.has_sync_option(option) || object::has_sync_option(object(key), option);
    let chosen = |key: &Key| only.is_empty() || only.contains(key);
    let respected = |change: &Change| {
        app.has_sync_option(super::guard::RESPECT_IGNORES)
            && app.spec.ignore_differences.iter().any(|rule| rule.covers(&change.resource))
    };
    for change in diff.changes.iter().filter(|change| chosen(&change.resource)) {
        let (key, wave) = (&change.resource, wave(object(&change.resource)));
        let mut step = |line: String| steps.entry((1, wave, key)).or_default().push(format!("wave {wave}: {line}"));
        match change.class {
            Class::GitAhead if change.is_prune() && option(key, "Prune=false") => {
                step(format!("{key} is no longer in Git, and stays (Prune=false)"))
            }
            Class::GitAhead if change.is_prune() && !prune => {
                step(format!("{key} is no longer in Git, and stays (no prune)"))
            }
            Class::GitAhead if change.is_prune() => {
                let when = if option(key, "PruneLast=true") { "last".into() } else { format!("in wave {wave}") };
                let wait = if option(key, "Prune=confirm") {
                    "; the sync waits until that is confirmed in Argo CD"
                } else {
                    ""
                };
                warnings.push(format!("PRUNES {key} {when}{wait}"));
            }
            Class::GitAhead => step(change.summary()),
            Class::Controller if !respected(change) => {
                step(format!("{key}  {} goes back to Git's value", change.path.short()))
            }
            _ => {}
        }
    }
    for (key, manifest) in target.iter().filter(|(key, _)| chosen(key)) {
        match object::hook(manifest) {
            Some(hooks) if only.is_empty() => {
                for (rank, name) in hooks.split(',').filter_map(phase) {
                    steps.insert((rank, wave(manifest), key), vec![format!("{name} hook: runs {key}")]);
                }
            }
            None if option(key, "Replace=true") && live.objects.contains_key(key) => {
                let untouched = app.has_sync_option("ApplyOutOfSyncOnly=true")
                    && diff.changes.iter().all(|change| change.resource != *key);
                warnings.extend(
                    (!untouched).then(|| format!("REPLACES {key}, dropping every field that Git does not have")),
                );
            }
            _ => {}
        }
    }
    Preview { lines: steps.into_values().flatten().collect(), warnings }
}

/// Whether a sync would lose this hand edit.
pub fn overwrites(app: &App, target: &Objects, edit: &Change) -> bool {
    let replaced = app.has_sync_option("Replace=true")
        || target.get(&edit.resource).is_some_and(|manifest| object::has_sync_option(manifest, "Replace=true"));
    // Argo CD patches a custom resource's lists whole, so an item added to one goes too.
    let custom = edit.resource.group.contains('.') && !edit.resource.group.ends_with(".k8s.io");
    let in_list = edit.path.keys().count() < edit.path.0.len();
    edit.lost_on_sync() || edit.is_hand_edit() && (replaced || custom && in_list)
}
