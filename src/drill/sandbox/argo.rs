//! The application controller: comparing, auto-sync, self-heal, waves, prunes and termination.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::store::{HOME, Store, place_of};
use super::{apply, workloads};
use crate::base::{json, stamp};
use crate::model::argo::operation;
use crate::model::{Key, Policy, REFRESH, RESPECT_IGNORES, object, pause, sync_order};
use crate::source::yaml;

const MANAGER: &str = "argocd-controller";
const POLL_MILLISECONDS: i64 = 180_000;
const SELF_HEAL_MILLISECONDS: i64 = 600;

#[derive(Default)]
pub struct Controller {
    /// By revision and path.
    rendered: HashMap<(String, String), Vec<Value>>,
    /// When each Application's operation started.
    started: HashMap<String, Timestamp>,
}

fn head(app: &Value) -> Option<String> {
    let repository = git2::Repository::open_bare(json::text(app, "/spec/source/repoURL")).ok()?;
    Some(repository.revparse_single(json::text(app, "/spec/source/targetRevision")).ok()?.id().to_string())
}

fn render(app: &Value, revision: &str) -> Option<Vec<Value>> {
    let repository = git2::Repository::open_bare(json::text(app, "/spec/source/repoURL")).ok()?;
    let path = json::text(app, "/spec/source/path");
    let folder = repository.revparse_single(&format!("{revision}:{path}")).ok()?.peel_to_tree().ok()?;
    let mut manifests = Vec::new();
    for blob in folder.iter().filter_map(|entry| repository.find_blob(entry.id()).ok()) {
        manifests.extend(yaml::documents(&String::from_utf8_lossy(blob.content())).ok()?);
    }
    for manifest in manifests.iter_mut().filter(|manifest| manifest["metadata"]["namespace"].is_null()) {
        *json::slot(manifest, "/metadata/namespace") = app["spec"]["destination"]["namespace"].clone();
    }
    Some(manifests)
}

fn entry(object: &Value, status: &str) -> Value {
    let Key { group, kind, namespace, name } = Key::of(object);
    json!({"group": group, "version": object::api_version(object).1, "kind": kind, "namespace": namespace, "name": name, "status": status})
}

/// Live objects that the Application tracked, and that `manifests` no longer has.
fn extraneous(store: &Store, app: &Value, manifests: &[Value]) -> Vec<Value> {
    let place = |resource: &Value| place_of(&json!({"kind": resource["kind"], "metadata": resource}));
    let live = json::items(app, "/status/resources").iter().filter_map(|resource| store.get(&place(resource)));
    live.filter(|live| manifests.iter().all(|manifest| Key::of(manifest) != Key::of(live))).cloned().collect()
}

impl Controller {
    pub fn reconcile(&mut self, store: &mut Store) {
        for place in store.all("applications").iter().map(place_of) {
            let Some(mut app) = store.get(&place).cloned().filter(|app| !object::skips_reconcile(app)) else {
                continue;
            };
            if operation::is_busy(&app) {
                self.operate(store, &mut app);
                // It may manage itself.
                let Some(applied) = store.get(&place) else { continue };
                (app["spec"], app["metadata"]) = (applied["spec"].clone(), applied["metadata"].clone());
            }
            self.compare(store, &mut app);
            auto_sync(&mut app);
            store.put(app, "argocd-application-controller");
        }
    }

    fn manifests(&mut self, app: &Value, revision: &str) -> Option<Vec<Value>> {
        let key = (revision.to_owned(), json::text(app, "/spec/source/path").to_owned());
        if !self.rendered.contains_key(&key) {
            self.rendered.insert(key.clone(), render(app, revision)?);
        }
        self.rendered.get(&key).cloned()
    }

    /// Git is read on a refresh, and every three minutes.
    fn compare(&mut self, store: &Store, app: &mut Value) {
        let due = json::text(app, "/status/reconciledAt")
            .parse()
            .map_or(true, |at| store.takes_time && store.has_passed(at, POLL_MILLISECONDS));
        if due || object::annotation(app, REFRESH).is_some() {
            object::unannotate(app, REFRESH);
            let (sync, now) = (json!({"revision": head(app)}), stamp(store.now()));
            json::merge(&mut app["status"], &json!({"sync": sync, "reconciledAt": now, "controllerNamespace": HOME}));
        }
        let Some(manifests) = self.manifests(app, json::text(app, "/status/sync/revision")) else {
            let conditions = json!([{"type": "ComparisonError", "message": "the manifests in Git cannot be read"}]);
            return json::merge(app, &json!({"status": {"sync": {"status": "Unknown"}, "conditions": conditions}}));
        };
        let live = |manifest: &Value| store.get(&place_of(manifest));
        let verdict = |manifest: &Value| {
            entry(manifest, if apply::is_synced(app, manifest, live(manifest)) { "Synced" } else { "OutOfSync" })
        };
        let mut resources: Vec<Value> = manifests.iter().map(verdict).collect();
        for gone in extraneous(store, app, &manifests) {
            resources.push(entry(&gone, "OutOfSync"));
            resources.last_mut().into_iter().for_each(|resource| resource["requiresPruning"] = true.into());
        }
        let healths: Vec<&str> =
            manifests.iter().map(|manifest| live(manifest).map_or("Missing", workloads::health)).collect();
        let health =
            ["Degraded", "Missing", "Progressing"].into_iter().find(|bad| healths.contains(bad)).unwrap_or("Healthy");
        let sync = if resources.iter().all(|resource| resource["status"] == "Synced") { "Synced" } else { "OutOfSync" };
        let status =
            json!({"sync": {"status": sync}, "health": {"status": health}, "resources": resources, "conditions": null});
        json::merge(&mut app["status"], &status);
    }

    fn operate(&mut self, store: &mut Store, app: &mut Value) {
        let (asked, now) = (app["operation"].clone(), stamp(store.now()));
        if !operation::is_running(app) && !operation::is_terminating(app) {
            app["status"]["operationState"] = json!({"operation": asked, "phase": "Running", "startedAt": now});
            self.started.insert(object::uid(app).into(), store.now());
        }
        let (sync, only) = (&asked["sync"], json::items(&asked, "/sync/resources"));
        let is_due = only.is_empty()
            || self.started.get(object::uid(app)).is_none_or(|since| store.has_passed(*since, SELF_HEAL_MILLISECONDS));
        let (phase, message) = match self.manifests(app, json::text(sync, "/revision")) {
            _ if operation::is_terminating(app) => ("Failed", "Operation terminated".into()),
            None => ("Error", "the manifests in Git cannot be read".into()),
            Some(_) if !is_due => return,
            Some(manifests) => run_waves(store, app, &manifests)
                .map_or(("Succeeded", "successfully synced (all tasks run)".into()), |wait| ("Running", wait)),
        };
        let state = json!({"phase": phase, "message": message, "syncResult": {"revision": sync["revision"]}});
        json::merge(&mut app["status"]["operationState"], &state);
        if phase != "Running" {
            json::merge(app, &json!({"operation": null, "status": {"operationState": {"finishedAt": now}}}));
        }
        if phase == "Succeeded" && only.is_empty() {
            let id = json::items(app, "/status/history").len();
            let synced =
                json!({"id": id, "revision": sync["revision"], "deployedAt": now, "initiatedBy": asked["initiatedBy"]});
            json::append(app, "/status/history", synced);
        }
    }
}

/// Applies wave after wave. Gives what it has to wait for, if it does.
fn run_waves(store: &mut Store, app: &mut Value, manifests: &[Value]) -> Option<String> {
    let sync = app["operation"]["sync"].clone();
    let only = json::items(&sync, "/resources");
    let chosen = |object: &&Value| {
        only.is_empty()
            || only.iter().any(|key| key["kind"] == object["kind"] && key["name"] == object["metadata"]["name"])
    };
    let prunes = if sync["prune"] == true { extraneous(store, app, manifests) } else { Vec::new() };
    let waves: std::collections::BTreeSet<i64> =
        manifests.iter().chain(&prunes).filter(chosen).map(sync_order::wave).collect();
    for &wave in &waves {
        let in_wave = |object: &&Value| sync_order::wave(object) == wave;
        for manifest in manifests.iter().filter(chosen).filter(in_wave) {
            let result = entry(manifest, "Synced");
            if !json::items(app, "/status/operationState/syncResult/resources").contains(&result) {
                let ignoring = json::items(&sync, "/syncOptions").contains(&RESPECT_IGNORES.into());
                store.put(apply::applied(app, manifest, store.get(&place_of(manifest)), ignoring), MANAGER);
                json::append(app, "/status/operationState/syncResult/resources", result);
            }
        }
        prunes.iter().filter(chosen).filter(in_wave).for_each(|gone| drop(store.delete(&place_of(gone))));
        let is_unhealthy = |manifest: &&Value| store.get(&place_of(manifest)).map(workloads::health) != Some("Healthy");
        let unhealthy = manifests.iter().filter(chosen).filter(in_wave).find(is_unhealthy);
        if waves.last() != Some(&wave)
            && let Some(Key { group, kind, name, .. }) = unhealthy.map(Key::of)
        {
            return Some(format!("waiting for healthy state of {group}/{kind}/{name}"));
        }
    }
    None
}

fn auto_sync(app: &mut Value) {
    let policy = Policy::of(pause::automated(app));
    let differs =
        |resource: &&Value| resource["status"] == "OutOfSync" && (policy.prune || resource["requiresPruning"] != true);
    let key =
        |resource: &Value| json!({"group": resource["group"], "kind": resource["kind"], "name": resource["name"]});
    let differing: Vec<Value> = json::items(app, "/status/resources").iter().filter(differs).map(key).collect();
    let (revision, last) = (&app["status"]["sync"]["revision"], &app["status"]["operationState"]);
    let attempted = last["syncResult"]["revision"] == *revision;
    let may = policy.auto_sync && (!attempted || policy.self_heal && last["phase"] == "Succeeded");
    if may && !operation::is_busy(app) && !differing.is_empty() && app["status"]["sync"]["status"] == "OutOfSync" {
        let mut operation = json!({"initiatedBy": {"automated": true}});
        let options = &app["spec"]["syncPolicy"]["syncOptions"];
        let only = attempted.then_some(differing);
        let sync = json!({"revision": revision, "prune": policy.prune, "syncOptions": options, "resources": only});
        json::merge(&mut operation["sync"], &sync);
        app["operation"] = operation;
    }
}
