//! The diff of a whole Application: each resource compared, then checked against Argo CD's own verdict.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::answers::Answers;
use super::change::{Change, Class, Diff, Doubt, Origin};
use super::resource_diff::{self, Context, Sides};
use super::{attribution, compare, made, normalize, sync_effect};
use crate::base::{Path, Result, Segment, json, secrets};
use crate::model::argo::{App, ResourceStatus, SyncState};
use crate::model::hold::{Baseline, Fact, Mark, decision};
use crate::model::k8s::{Actor, Key, Objects, managed_fields, object};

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
    /// What people have lately made in its namespaces, where that was looked for.
    pub made: Objects,
}

impl Live {
    pub fn note(&mut self, key: Key, read: Result<Option<Value>>) {
        self.objects.remove(&key);
        self.unreadable.remove(&key);
        match read {
            Ok(Some(object)) => {
                if key.is_secret() {
                    secrets::learn(&object);
                }
                self.objects.insert(key, Arc::new(object));
            }
            Ok(None) => {}
            Err(error) => drop(self.unreadable.insert(key, error.cause)),
        }
    }
}

/// Last-applied, unless a person's `kubectl apply` has replaced it.
pub fn applied_by_argo(live: &Value) -> Option<Value> {
    if !resource_diff::is_applied_by_hand(live) { object::last_applied(live) } else { None }
}

/// The resources to compare, each with its API version.
pub fn resources(app: &App, target: &Objects) -> BTreeMap<Key, String> {
    // Argo CD lists an object onto which its tracking was copied, but gives it no status and never touches it.
    let listed = app.status.resources.iter().filter(|resource| !resource.hook);
    let tracked = listed.filter(|resource| resource.status != SyncState::None || resource.requires_pruning);
    let declared =
        target.iter().filter(|(_, manifest)| object::hook(manifest).is_none() && !object::is_skipped(manifest));
    let declared = declared.map(|(key, manifest)| (key.clone(), object::api_version(manifest).1.to_owned()));
    tracked.map(|resource| (resource.key(), resource.version.clone())).chain(declared).collect()
}

/// What differs as a hold begins. It rests on last-applied, so that a hold needs no Git.
pub fn baseline(app: &App, live: &Live, at: Timestamp) -> Baseline {
    let (mut baseline, mut undeclared) = (Baseline::new(at), Vec::new());
    for resource in app.status.resources.iter().filter(|resource| !resource.hook) {
        let (key, differs) = (&resource.key(), resource.status == SyncState::OutOfSync);
        let object = live.objects.get(key);
        let applied = object.and_then(|object| applied_by_argo(object));
        if differs {
            baseline.add(Fact::OutOfSync(key));
            if object.is_none() && !live.unreadable.contains_key(key) {
                baseline.add(Fact::Differed(key, &Default::default(), None));
            } else if applied.is_none() {
                baseline.add(Fact::Obscure(key));
            }
        }
        let Some(object) = object else { continue };
        for writer in managed_fields::writers(object).iter().filter(|writer| writer.actor == Actor::Other) {
            baseline.add(Fact::Wrote(writer.name));
        }
        let declared = applied.unwrap_or_else(|| serde_json::json!({"spec": {}}));
        for found in compare::resource(Some(&declared), &declared, object, None) {
            match managed_fields::author(&found.writers).map(|author| author.actor) {
                Some(Actor::Other) if found.is_undeclared() && !found.patched_whole => {
                    undeclared.push((key.clone(), found.path, found.live))
                }
                Some(Actor::Other) | None => baseline.add(Fact::Differed(key, &found.path, found.live.as_ref())),
                _ => {}
            }
        }
    }
    // Last, since they are many and matter least.
    undeclared.iter().for_each(|(key, path, live)| baseline.add(Fact::Differed(key, path, live.as_ref())));
    baseline
}

struct Survey<'a> {
    context: Context<'a>,
    manifests: &'a Manifests,
    answers: &'a mut Answers,
    /// Argo CD has compared the same revision, and is still looking.
    current: bool,
    git_moved: bool,
    changes: Vec<Change>,
    doubts: Vec<Doubt>,
    restless: Vec<Key>,
}

/// It is final once it leaves no question open in `answers`.
pub fn diff(app: &App, manifests: &Manifests, live: &Live, answers: &mut Answers) -> Diff {
    let (frozen, hold) = (app.metadata.skips_reconcile(), app.metadata.held());
    let error = if !frozen { app.comparison_error() } else { None };
    let mut survey = Survey {
        context: Context { app, hold: hold.as_ref(), target: &manifests.target },
        manifests,
        answers,
        current: !frozen && error.is_none() && manifests.revisions == app.revisions(),
        git_moved: manifests.revisions != app.synced_revisions() || app.earlier_sources().is_some(),
        changes: Vec::new(),
        doubts: Vec::new(),
        restless: Vec::new(),
    };
    if let Some(error) = error {
        survey.doubt(error, false);
    } else if frozen && manifests.origin == Origin::LastApplied {
        survey.doubt("Git cannot be read, and under skip-reconcile Argo CD does not compare".into(), false);
    }
    let verdicts: BTreeMap<Key, &ResourceStatus> = app.status.resources.iter().map(|r| (r.key(), r)).collect();
    let compared = resources(app, &manifests.target);
    for key in compared.keys() {
        survey.resource(key, verdicts.get(key).copied(), live);
    }
    survey.changes.retain(|change| !change.stranded || !is_carried_over(change, &manifests.target, live));
    survey.apply_decisions();
    let (mut made, during) = (live.made.clone(), hold.as_ref().map(|hold| hold.began()..=Timestamp::MAX));
    made.retain(|key, _| !compared.contains_key(key));
    let made =
        made::changes(&made, &survey.changes, during.as_slice(), &app.spec.destination.namespace, survey.answers);
    survey.changes.extend(made);
    survey.apply_decisions();
    let Survey { changes, doubts, restless, .. } = survey;
    let unrehearsed = if changes.is_empty() { None } else { answers.unrehearsed.take() };
    let unrehearsed = unrehearsed.map(|why| format!("A default may show as a change, as no dry run was made: {why}"));
    let told = restless.iter().map(|key| format!("Argo CD reports {key} OutOfSync, but no field of it differs"));
    let notes = manifests.notes.iter().cloned().chain(unrehearsed).chain(told).collect();
    Diff { revisions: manifests.revisions.clone(), manifests: manifests.origin, changes, doubts, notes, restless }
}

/// Whether Git has a stranded edit's value under a name that is new: that of the resource, or of an item in it.
fn is_carried_over(edit: &Change, target: &Objects, live: &Live) -> bool {
    let has_it = |(key, manifest): (&Key, &Value)| {
        let in_another_item = edit.path.0.iter().enumerate().flat_map(|(at, segment)| {
            let Segment::Item { by, .. } = segment else { return Vec::new() };
            let items = Path(edit.path.0[..at].to_vec()).get(manifest).and_then(Value::as_array).into_iter().flatten();
            let segments = items.map(|item| Segment::Item { by: by.clone(), is: item[by].clone() });
            segments.map(|segment| Path([&edit.path.0[..at], &[segment]].concat())).collect()
        });
        let is_new = |place: &Path| {
            place.get(manifest).is_some() && live.objects.get(key).is_none_or(|live| place.get(live).is_none())
        };
        let mut places = [Path::default()].into_iter().chain(in_another_item).filter(is_new);
        places.any(|place| {
            let path = Path([&place.0[..], &edit.path.0[place.0.len()..]].concat());
            compare::matches(path.read(manifest).as_ref(), edit.live.as_ref(), false)
        })
    };
    !edit.resource.is_secret() && target.iter().filter(|(key, _)| key.kind == edit.resource.kind).any(has_it)
}

impl Survey<'_> {
    fn doubt(&mut self, why: String, safe_to_sync: bool) {
        self.doubts.push(Doubt { why, safe_to_sync, ..Doubt::default() });
    }

    fn whole(&mut self, key: &Key, class: Class, in_git: bool, live: bool) {
        self.changes.push(Change::whole(key, class, in_git, live));
    }

    fn apply_decisions(&mut self) {
        let Context { app, hold, target } = self.context;
        for change in self.changes.iter_mut().filter(|change| change.class != Class::GitAhead) {
            change.mark = hold.and_then(|hold| decision::mark_of(&hold.decided, &change.resource, &change.path));
            match (change.mark, change.class) {
                (Some(Mark::Ignore), _) => change.class = Class::Controller,
                (Some(_), Class::Unsure | Class::Controller) => change.class = Class::HandEdit,
                (None, Class::Unsure) if !change.is_made() => {
                    change.hidden =
                        !sync_effect::overwrites(app, target, &Change { class: Class::HandEdit, ..change.clone() });
                }
                _ => {}
            }
        }
    }

    fn resource(&mut self, key: &Key, verdict: Option<&ResourceStatus>, live: &Live) {
        let says = |status| self.current && verdict.is_some_and(|verdict| verdict.status == status);
        // Just after a sync to an older commit, Argo CD's verdict is still that on the newer one.
        let status = &self.context.app.status;
        let is_outdated =
            self.git_moved && status.history.last().is_some_and(|last| last.deployed_at >= status.reconciled_at);
        let (synced, out_of_sync) = (says(SyncState::Synced) && !is_outdated, says(SyncState::OutOfSync));
        if let Some(why) = live.unreadable.get(key) {
            let current = if synced || out_of_sync { verdict } else { None };
            let argo = current.map_or("nothing current", |verdict| verdict.status.into());
            let why = format!("{key} cannot be read ({why}); Argo CD says {argo}");
            return self.doubts.push(Doubt { why, safe_to_sync: synced, secret: key.is_secret(), written: None });
        }
        let blind = self.manifests.origin == Origin::LastApplied;
        let declared = self.manifests.target.get(key);
        let is_argos = verdict.is_some_and(|verdict| !verdict.requires_pruning);
        if !blind && declared.is_none() && is_argos && (synced || out_of_sync) {
            self.doubt(format!("Argo CD renders {key}, and the rendering here lacks it"), synced);
            if let Some(live) = live.objects.get(key) {
                self.fields(key, None, live, synced);
            }
            return;
        }
        let found = self.changes.len();
        let is_argos_text = match (if blind { is_argos } else { declared.is_some() }, live.objects.get(key)) {
            (false, None) => return,
            (false, Some(live)) => return self.leaving(key, live),
            // Argo CD lists a resource that is missing. One that it does not list, it has been told to exclude.
            (true, None) if verdict.is_none() && (self.current || self.was_in_git(key)) => return,
            (true, None) => return self.missing(key, declared),
            (true, Some(live)) => self.fields(key, declared, live, synced),
        };
        // An HPA's replicas that Argo CD ignores cannot be why it says OutOfSync.
        let Context { app, hold, target } = self.context;
        let is_ignored = |change: &Change| {
            change.class == Class::Controller && sync_effect::ignored(app, target, change) != Some(false)
        };
        if !out_of_sync || !self.changes[found..].iter().all(|change| change.hidden || is_ignored(change)) {
            return;
        }
        let is_adopted = self.manifests.base.is_some() && !self.was_in_git(key);
        if is_adopted || !is_argos_text && self.git_moved && (blind || key.is_secret()) {
            self.whole(key, Class::GitAhead, true, true);
        } else if is_argos_text || hold.is_some_and(|hold| hold.had(Fact::OutOfSync(key))) {
            self.restless.push(key.clone());
        } else {
            let why = format!("Argo CD reports {key} OutOfSync, but no field was found to differ");
            let writers = live.objects.get(key).into_iter().flat_map(|live| managed_fields::writers(live));
            let synced = app.status.operation_state.as_ref().and_then(|last| last.finished_at);
            let written = writers.filter_map(|writer| writer.at).chain(synced).max();
            self.doubts.push(Doubt { why, written, ..Doubt::default() });
        }
    }

    fn was_in_git(&self, key: &Key) -> bool {
        self.manifests.base.as_ref().is_some_and(|base| base.contains_key(key))
    }

    /// Git has removed or renamed it. A hand edit is found against what was last synced, so it is one still.
    fn leaving(&mut self, key: &Key, live: &Value) {
        let rendered = self.manifests.base.as_ref().and_then(|base| base.get(key));
        let is_masked = key.is_secret() && self.manifests.origin == Origin::Api;
        let base = applied_by_argo(live).or(if is_masked { None } else { rendered.cloned() });
        // Once a sync has left it behind, what was done to it no longer matters.
        if (self.was_in_git(key) || self.git_moved && self.manifests.base.is_none())
            && let Some(base) = base
        {
            let sides = Sides { key, base: Some(&base), git: &base, live, synced: false };
            let edits =
                resource_diff::changes(&sides, &self.context, self.answers).into_iter().filter(Change::is_hand_edit);
            self.changes.extend(edits.map(|edit| Change {
                class: Class::Conflict,
                stranded: true,
                hidden: false,
                ..edit
            }));
        }
        let extraneous = object::annotation(live, "argocd.argoproj.io/compare-options");
        if !extraneous.is_some_and(|options| options.contains("IgnoreExtraneous")) {
            self.whole(key, Class::GitAhead, false, true);
        }
    }

    fn missing(&mut self, key: &Key, declared: Option<&Value>) {
        let never_synced = self.context.app.status.history.is_empty();
        match self.manifests.base.as_ref().map(|base| base.contains_key(key)) {
            _ if never_synced => self.whole(key, Class::GitAhead, true, false),
            Some(false) => self.whole(key, Class::GitAhead, true, false),
            None if self.git_moved => {
                self.doubt(format!("{key} is missing: either new in Git or deleted by hand"), false)
            }
            _ => self.whole(key, attribution::of_missing(key, declared, self.context.hold), true, false),
        }
    }

    /// Says whether the manifest that it compared is known to be the one that Argo CD compares.
    fn fields(&mut self, key: &Key, declared: Option<&Value>, live: &Value, synced: bool) -> bool {
        let (app, applied) = (self.context.app, applied_by_argo(live));
        let rendered_base = self.manifests.base.as_ref().and_then(|base| base.get(key));
        let masked = self.manifests.origin == Origin::Api && key.is_secret();
        let Some(git) = declared.or(applied.as_ref()) else {
            self.without_manifest(key, live, synced);
            return false;
        };
        let ignored = app.spec.ignore_differences.iter().any(|rule| rule.covers(key));
        let base = match (self.git_moved, &applied) {
            // Last-applied copies the live values of ignored fields, so it cannot say what Git had.
            (false, _) if ignored && declared.is_some() => Some(git),
            (_, Some(applied)) => Some(applied),
            (true, None) if !masked => rendered_base.or(self.manifests.base.is_none().then_some(git)),
            _ => Some(git),
        };
        let editor = if masked && applied.is_none() && !synced {
            self.editor(&managed_fields::at(live, &["data"]))
        } else {
            None
        };
        if let Some(editor) = editor {
            self.doubt(format!("{key} was edited by {editor}, and Argo CD's API hides its values in Git"), false);
        }
        let unmasked = masked.then(|| unmask(git, if synced { None } else { applied.as_ref() }, live));
        let (base, git) = unmasked.as_ref().map_or((base, git), |git| (Some(applied.as_ref().unwrap_or(git)), git));
        let mut changes = resource_diff::changes(&Sides { key, base, git, live, synced }, &self.context, self.answers);
        if synced {
            // Argo CD knows that a commit which cannot be read here has the edit.
            let seen_since = |change: &Change| change.at.is_some() && app.status.reconciled_at >= change.at;
            let committed = declared.is_none() && self.git_moved && !ignored;
            changes.retain(|change| !(committed && !change.hidden && seen_since(change)));
            changes.iter_mut().for_each(|change| change.hidden |= ignored);
        }
        self.changes.append(&mut changes);
        match self.manifests.origin {
            _ if declared.is_none() => false,
            Origin::Api => !masked || !self.git_moved && applied.is_some(),
            _ => base.is_some_and(|base| compare::renderings(base, git).is_empty()),
        }
    }

    /// The last of `writers` that may be a person.
    fn editor(&self, writers: &[managed_fields::Writer]) -> Option<String> {
        let is_recent = |writer: &&managed_fields::Writer| {
            self.context.hold.is_some_and(|hold| writer.at >= Some(hold.began()) && !hold.had(Fact::Wrote(writer.name)))
        };
        let script = writers.iter().filter(|writer| writer.actor == Actor::Other).find(is_recent);
        managed_fields::last_person(writers).or(script.copied()).map(|writer| writer.name.into())
    }

    /// Server-side apply leaves no last-applied: all that is left to go by is who owns which field.
    fn without_manifest(&mut self, key: &Key, live: &Value, synced: bool) {
        match self.editor(&managed_fields::writers(live)) {
            Some(editor) => {
                self.doubt(format!("{key} was edited by {editor}, and its manifest cannot be read"), synced)
            }
            None if !self.current => self.doubt(format!("the manifest of {key} cannot be read"), false),
            None => {}
        }
    }
}

/// Argo CD's API gives a Secret's values as runs of `+`. Puts in the best evidence of what they are.
fn unmask(git: &Value, applied: Option<&Value>, live: &Value) -> Value {
    let mut git = git.clone();
    let known = normalize::declared(applied.unwrap_or(live));
    let names = ["/data", "/stringData"].map(|part| json::remove(&mut git, part));
    for name in names.iter().flatten().filter_map(Value::as_object).flat_map(|map| map.keys()) {
        let value = known["data"].get(name).or(live["data"].get(name)).cloned().unwrap_or("+".into());
        *json::member(json::member(&mut git, "data"), name) = value;
    }
    git
}

#[derive(Clone)]
pub struct Rendering {
    pub origin: Origin,
    pub objects: Arc<Objects>,
    /// Why the API was not used, if there is a login.
    pub note: Option<String>,
}
