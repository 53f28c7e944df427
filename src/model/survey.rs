//! The diff of a whole Application: each resource compared, then checked against Argo CD's own verdict.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::app::{App, ResourceStatus};
use super::diff::{Change, Class, Diff, Doubt, Origin};
use super::error::Result;
use super::fields::{self, Actor};
use super::object::{self, Key, Objects};
use super::{compare, json, normal, preview};

/// What Git declares. Hooks are among the objects.
#[derive(Clone)]
pub struct Manifests {
    pub origin: Origin,
    pub revisions: Vec<String>,
    pub target: Arc<Objects>,
    /// At the last synced revision, where it was needed and could be had.
    pub base: Option<Arc<Objects>>,
    pub notes: Vec<String>,
}

/// What the cluster has. A resource in neither map does not exist.
#[derive(Clone, Default)]
pub struct Live {
    pub objects: BTreeMap<Key, Arc<Value>>,
    pub unreadable: BTreeMap<Key, String>,
    /// Some were read through Argo CD's API, so no watch can follow them.
    pub second_hand: bool,
}

impl Live {
    pub fn note(&mut self, key: Key, read: Result<Option<Value>>) {
        self.objects.remove(&key);
        self.unreadable.remove(&key);
        match read {
            Ok(object) => self.objects.extend(object.map(|object| (key, Arc::new(object)))),
            Err(error) => drop(self.unreadable.insert(key, error.cause)),
        }
    }
}

/// Last-applied, unless a person's `kubectl apply` has replaced it.
pub fn applied_by_argo(live: &Value) -> Option<Value> {
    let writers = fields::at(live, &["metadata", "annotations", object::LAST_APPLIED]);
    object::last_applied(live).filter(|_| fields::author(&writers).is_some_and(|writer| writer.actor == Actor::Argo))
}

/// The resources to compare, each with its API version.
pub fn resources(app: &App, target: &Objects) -> BTreeMap<Key, String> {
    let tracked = app.status.resources.iter().filter(|resource| !resource.hook);
    let declared =
        target.iter().filter(|(_, manifest)| object::hook(manifest).is_none() && !object::is_skipped(manifest));
    let declared = declared.map(|(key, manifest)| (key.clone(), object::api_version(manifest).1.to_owned()));
    tracked.map(|resource| (resource.key(), resource.version.clone())).chain(declared).collect()
}

struct Survey<'a> {
    app: &'a App,
    manifests: &'a Manifests,
    /// Argo CD has compared the same revision, and is still looking.
    current: bool,
    git_moved: bool,
    changes: Vec<Change>,
    doubts: Vec<Doubt>,
}

pub fn diff(app: &App, manifests: &Manifests, live: &Live) -> Diff {
    let frozen = app.metadata.skips_reconcile();
    let error = app.comparison_error().filter(|_| !frozen);
    let mut survey = Survey {
        app,
        manifests,
        current: !frozen && error.is_none() && manifests.revisions == app.revisions(),
        git_moved: manifests.revisions != app.synced_revisions() || app.earlier_sources().is_some(),
        changes: Vec::new(),
        doubts: Vec::new(),
    };
    if let Some(error) = error {
        survey.doubt(error, false);
    } else if frozen && manifests.origin == Origin::LastApplied {
        survey.doubt("Git cannot be read, and under skip-reconcile Argo CD does not compare".into(), false);
    }
    let verdicts: BTreeMap<Key, &ResourceStatus> = app.status.resources.iter().map(|r| (r.key(), r)).collect();
    for key in resources(app, &manifests.target).keys() {
        survey.resource(key, verdicts.get(key).copied(), live);
    }
    Diff {
        revisions: manifests.revisions.clone(),
        manifests: manifests.origin,
        changes: survey.changes,
        doubts: survey.doubts,
        notes: manifests.notes.clone(),
    }
}

impl Survey<'_> {
    fn doubt(&mut self, why: String, safe_to_sync: bool) {
        self.doubts.push(Doubt { why, safe_to_sync, ..Doubt::default() });
    }

    fn whole(&mut self, key: &Key, class: Class, in_git: bool, live: bool) {
        self.changes.push(Change::whole(key, class, in_git, live));
    }

    fn resource(&mut self, key: &Key, verdict: Option<&ResourceStatus>, live: &Live) {
        let says = |status: &str| self.current && verdict.is_some_and(|verdict| verdict.status == status);
        let (synced, out_of_sync) = (says("Synced"), says("OutOfSync"));
        if let Some(why) = live.unreadable.get(key) {
            let argo = if synced {
                "Synced"
            } else if out_of_sync {
                "OutOfSync"
            } else {
                "nothing current"
            };
            let why = format!("{key} cannot be read ({why}); Argo CD says {argo}");
            return self.doubts.push(Doubt { why, safe_to_sync: synced, secret: key.is_secret(), written: None });
        }
        let blind = self.manifests.origin == Origin::LastApplied;
        let declared = self.manifests.target.get(key);
        let in_git = if blind { verdict.is_some_and(|verdict| !verdict.requires_pruning) } else { declared.is_some() };
        let found = self.changes.len();
        match (in_git, live.objects.get(key)) {
            (false, None) => return,
            (false, Some(live)) => {
                let extraneous = object::annotation(live, "argocd.argoproj.io/compare-options");
                if !extraneous.is_some_and(|options| options.contains("IgnoreExtraneous")) {
                    self.whole(key, Class::GitAhead, false, true);
                }
                return;
            }
            // Argo CD lists a resource that is missing. One that it does not list, it has been told to exclude.
            (true, None) if verdict.is_none() && (self.current || self.was_in_git(key)) => return,
            (true, None) => self.missing(key),
            (true, Some(live)) => self.fields(key, declared, live, synced),
        }
        // An HPA's replicas that Argo CD ignores cannot be why it says OutOfSync.
        let is_ignored = |change: &Change| {
            change.class == Class::Controller
                && preview::ignored(self.app, &self.manifests.target, change) != Some(false)
        };
        if out_of_sync && self.changes[found..].iter().all(|change| change.hidden || is_ignored(change)) {
            if self.git_moved && (blind || key.is_secret()) {
                self.whole(key, Class::GitAhead, true, true);
            } else {
                let why = format!("Argo CD reports {key} OutOfSync, but no field was found to differ");
                let writers = live.objects.get(key).into_iter().flat_map(|live| fields::writers(live));
                let synced = self.app.status.operation_state.as_ref().and_then(|last| last.finished_at);
                let written = writers.filter_map(|writer| writer.at).chain(synced).max();
                self.doubts.push(Doubt { why, written, ..Doubt::default() });
            }
        }
    }

    fn was_in_git(&self, key: &Key) -> bool {
        self.manifests.base.as_ref().is_some_and(|base| base.contains_key(key))
    }

    fn missing(&mut self, key: &Key) {
        let never_synced = self.app.status.history.is_empty();
        match self.manifests.base.as_ref().map(|base| base.contains_key(key)) {
            _ if never_synced => self.whole(key, Class::GitAhead, true, false),
            Some(false) => self.whole(key, Class::GitAhead, true, false),
            None if self.git_moved => {
                self.doubt(format!("{key} is missing: either new in Git or deleted by hand"), false)
            }
            _ => self.whole(key, Class::Unattributed, true, false),
        }
    }

    fn fields(&mut self, key: &Key, declared: Option<&Value>, live: &Value, synced: bool) {
        let applied = applied_by_argo(live);
        let rendered_base = self.manifests.base.as_ref().and_then(|base| base.get(key));
        let masked = self.manifests.origin == Origin::Api && key.is_secret();
        let Some(git) = declared.or(applied.as_ref()) else { return self.without_manifest(key, live, synced) };
        let ignored = self.app.spec.ignore_differences.iter().any(|rule| rule.covers(key));
        let base = match (self.git_moved, &applied) {
            // Last-applied copies the live values of ignored fields, so it cannot say what Git had.
            (false, _) if ignored && declared.is_some() => Some(git),
            (_, Some(applied)) => Some(applied),
            (true, None) if !masked => rendered_base.or(self.manifests.base.is_none().then_some(git)),
            _ => Some(git),
        };
        if let Some(person) =
            fields::last_person(&fields::at(live, &["data"])).filter(|_| masked && applied.is_none() && !synced)
        {
            self.doubt(
                format!("{key} was edited by {}, and Argo CD's API hides its values in Git", person.name),
                false,
            );
        }
        let mut changes = if masked {
            let git = unmask(git, applied.as_ref().filter(|_| !synced), live);
            compare::resource(key, Some(applied.as_ref().unwrap_or(&git)), &git, live)
        } else {
            compare::resource(key, base, git, live)
        };
        if synced {
            // Argo CD knows its own normalisers, and that a commit which cannot be read here has the edit.
            let seen_since = |change: &Change| change.at.is_some() && self.app.status.reconciled_at >= change.at;
            let committed = declared.is_none() && self.git_moved && !ignored;
            changes.retain(|c| c.class != Class::GitAhead && !(committed && !c.hidden && seen_since(c)));
            changes.iter_mut().for_each(|change| change.hidden |= ignored);
        }
        self.changes.append(&mut changes);
    }

    /// Server-side apply leaves no last-applied: all that is left to go by is who owns which field.
    fn without_manifest(&mut self, key: &Key, live: &Value, synced: bool) {
        match fields::last_person(&fields::writers(live)) {
            Some(person) => {
                self.doubt(format!("{key} was edited by {}, and its manifest cannot be read", person.name), synced)
            }
            None if !self.current => self.doubt(format!("the manifest of {key} cannot be read"), false),
            None => {}
        }
    }
}

/// Argo CD's API gives a Secret's values as runs of `+`. Puts in the best evidence of what they are.
fn unmask(git: &Value, applied: Option<&Value>, live: &Value) -> Value {
    let mut git = git.clone();
    let known = normal::declared(applied.unwrap_or(live));
    let names = ["/data", "/stringData"].map(|part| json::remove(&mut git, part));
    for name in names.iter().flatten().filter_map(Value::as_object).flat_map(|map| map.keys()) {
        let value = known["data"].get(name).or(live["data"].get(name)).cloned().unwrap_or("+".into());
        *json::member(json::member(&mut git, "data"), name) = value;
    }
    git
}
