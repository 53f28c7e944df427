//! What a sync would deploy, in the order that Argo CD would do it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::model::argo::{App, OUT_OF_SYNC_ONLY, PHASES, phases, wave};
use crate::model::diff::{Change, Class, Diff, Live, ignored, replaces, respected};
use crate::model::hold::RESPECT_IGNORES;
use crate::model::k8s::{Key, Objects, object};

const SYNC: usize = 1;

/// Within a wave, what others depend on goes first. Any other kind comes after these.
const KINDS: &str = "Namespace NetworkPolicy ResourceQuota LimitRange PodDisruptionBudget ServiceAccount Secret \
    ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole \
    ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicaSet Deployment HorizontalPodAutoscaler \
    StatefulSet Job CronJob IngressClass Ingress APIService";

#[derive(Debug, Default, PartialEq)]
pub struct Preview {
    pub lines: Vec<String>,
    /// Prunes and replacements.
    pub warnings: Vec<String>,
    pub prunes: bool,
}

/// A sync option's value: the resource's own, else the Application's.
fn option<'a>(app: &'a App, object: &'a Value, name: &str) -> Option<&'a str> {
    let own = object::annotation(object, object::SYNC_OPTIONS).unwrap_or_default().split(',');
    let mut all = own.chain(app.spec.sync_policy.sync_options.iter().map(String::as_str));
    all.find_map(|option| option.trim().strip_prefix(name)?.strip_prefix('='))
}

/// `only` names the resources of a partial sync, which runs no hooks.
pub fn of(app: &App, diff: &Diff, target: &Objects, live: &Live, prune: bool, only: &[Key]) -> Preview {
    let mut steps: BTreeMap<(usize, i64, usize, &Key), Vec<String>> = BTreeMap::new();
    let (mut warnings, mut prunes) = (Vec::new(), Vec::new());
    let running = |key: &Key| live.objects.get(key).map_or(&Value::Null, |live| &**live);
    let order = |key: &Key| KINDS.split(' ').position(|kind| kind == key.kind).unwrap_or(usize::MAX);
    let chosen = |key: &Key| only.is_empty() || only.contains(key);
    let visible = |change: &&Change| !change.hidden && ignored(app, target, change) != Some(true);
    let differing: BTreeSet<&Key> = diff.changes.iter().filter(visible).map(|change| &change.resource).collect();
    let applied = |key: &Key| {
        let skipped = target.get(key).is_some_and(object::is_skipped);
        chosen(key) && !skipped && (!app.has_sync_option(OUT_OF_SYNC_ONLY) || differing.contains(key))
    };
    for change in diff.changes.iter().filter(|change| applied(&change.resource)) {
        let key = &change.resource;
        if change.is_prune() {
            prunes.push((key, running(key)));
            continue;
        }
        let manifest = target.get(key).unwrap_or(running(key));
        let field = format!("{key}  {}", change.path.short());
        let line = match (change.class, respected(app, target, change)) {
            (Class::GitAhead, Some(true)) => format!("{field} keeps its live value ({RESPECT_IGNORES})"),
            (Class::GitAhead, Some(false)) => change.summary(),
            (Class::GitAhead, None) => format!("{}, unless a jq rule ignores it", change.summary()),
            (Class::Controller, Some(false)) => format!("{field} goes back to Git's value"),
            (Class::Controller, None) => format!("{field} goes back to Git's value, unless a jq rule ignores it"),
            _ => continue,
        };
        let server_side = option(app, manifest, "ServerSideApply") == Some("true") && !replaces(app, manifest);
        let (wave, how) = (wave(manifest), if server_side { " (server-side apply)" } else { "" });
        steps.entry((SYNC, wave, order(key), key)).or_default().push(format!("wave {wave}: {line}{how}"));
    }
    for (key, manifest) in target {
        let wave = wave(manifest);
        match object::hook(manifest) {
            Some(hooks) if only.is_empty() => {
                for rank in phases(hooks) {
                    let line = format!("{} hook: runs {key} (wave {wave})", PHASES[rank]);
                    steps.insert((rank, wave, order(key), key), vec![line]);
                }
            }
            None if applied(key) && live.objects.contains_key(key) => {
                let either = |test: &dyn Fn(&Value) -> bool| test(manifest) || test(running(key));
                let how = if either(&|object| object::has_sync_option(object, "Force=true")) {
                    "by deleting it and making it anew"
                } else {
                    "dropping every field that Git does not have"
                };
                warnings.extend(either(&|object| replaces(app, object)).then(|| format!("REPLACES {key}, {how}")));
            }
            _ => {}
        }
    }
    let mut preview = Preview { lines: steps.into_values().flatten().collect(), ..Preview::default() };
    if !only.is_empty() && target.values().any(|manifest| object::hook(manifest).is_some()) {
        preview.lines.push("No hook runs in a sync of chosen resources.".into());
    }
    preview.add_prunes(app, prunes, prune);
    preview.prunes = !preview.warnings.is_empty();
    preview.warnings.extend(warnings);
    preview
}

impl Preview {
    fn add_prunes(&mut self, app: &App, mut prunes: Vec<(&Key, &Value)>, prune: bool) {
        let waves: Vec<i64> = prunes.iter().map(|(_, live)| wave(live)).collect::<BTreeSet<_>>().into_iter().collect();
        // Prunes swap waves among themselves, so that what was made last goes first.
        let when = |live: &Value| {
            let last = app.has_sync_option("PruneLast=true") || object::has_sync_option(live, "PruneLast=true");
            let mirrored = waves.iter().zip(waves.iter().rev()).find(|(own, _)| **own == wave(live));
            if !last { mirrored.map(|(_, swapped)| *swapped) } else { None }
        };
        prunes.sort_by_key(|(_, live)| when(live).unwrap_or(i64::MAX));
        for (key, live) in prunes {
            let when = when(live).map_or("last".into(), |wave| format!("in wave {wave}"));
            match (option(app, live, "Prune"), prune) {
                (Some("false"), _) => self.lines.push(format!("{key} is no longer in Git, and stays (Prune=false)")),
                (_, false) => self.lines.push(format!("{key} is no longer in Git, and stays (no prune)")),
                (Some("confirm"), true) => self.warnings.push(format!(
                    "PRUNES {key} {when}; the sync waits for `argocd app confirm-deletion {}` (Prune=confirm)",
                    app.name()
                )),
                (_, true) => self.warnings.push(format!("PRUNES {key} {when}")),
            }
        }
    }
}
