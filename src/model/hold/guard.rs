//! Guards: the narrow edits that make an owner leave a hold alone, shared between holds.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::notice;
use super::pause::{AUTOMATED, SYNC_POLICY};
use super::record::{VERSION, read_record};
use crate::base::{Result, json};
use crate::model::argo::{operation, refresh_request};
use crate::model::k8s::{ARGO_GROUP, AppId, EXPIRES, GUARDS, HELD, HOLD, Node, SKIP_RECONCILE, object};

pub const RESPECT_IGNORES: &str = "RespectIgnoreDifferences=true";
/// Lets a rollout's steps tell the set's children apart.
const NAME_LABEL: &str = "synchold.dev/name";
pub const STEPS: &str = "/spec/strategy/rollingSync/steps";
const TEMPLATE_LABELS: &str = "/spec/template/metadata/labels";
const IGNORES: &str = "/spec/ignoreDifferences";
const SET_IGNORES: &str = "/spec/ignoreApplicationDifferences";
const OPTIONS: &str = "/spec/syncPolicy/syncOptions";
const RUNNING_SYNC: [&str; 2] = ["/operation/sync", "/status/operationState/operation/sync"];
const PRESERVED: &str = "/spec/preservedFields";
const PRESERVED_ANNOTATIONS: &str = "/spec/preservedFields/annotations";
const PRESERVED_LABELS: &str = "/spec/preservedFields/labels";
/// What a guard may have to create, inner before outer.
const CONTAINERS: [&str; 8] =
    [IGNORES, SET_IGNORES, OPTIONS, SYNC_POLICY, PRESERVED_ANNOTATIONS, PRESERVED_LABELS, PRESERVED, TEMPLATE_LABELS];

/// What synchold has edited in the object below an owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    Held,
    /// Removing `automated` leaves the policy empty, and the controller then deletes it whole.
    HeldWithoutPolicy,
    GuardedApp,
    GuardedSet,
    GuardedRollout,
}

impl Role {
    fn pointers(self) -> &'static [&'static str] {
        match self {
            Self::Held => &[AUTOMATED],
            Self::HeldWithoutPolicy => &[SYNC_POLICY],
            Self::GuardedApp => &[IGNORES, OPTIONS],
            Self::GuardedSet => &[SET_IGNORES, PRESERVED],
            Self::GuardedRollout => &[SET_IGNORES, PRESERVED, STEPS, TEMPLATE_LABELS],
        }
    }
}

/// A kind of edit, never a free patch: the record that lists these is untrusted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "edit", rename_all = "camelCase")]
pub enum Guard {
    // On an ApplicationSet.
    IgnoreChild {
        name: String,
        role: Role,
    },
    PreserveRecords,
    PreserveSkip,
    PreserveNotice,
    LabelChildren,
    LeaveOutOfRollout {
        name: String,
    },
    // On a parent Application.
    RespectIgnores,
    IgnoreBelow {
        child: Node,
        role: Role,
        skip: bool,
        label: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        notice: bool,
    },
}

/// One hold's share of an owner's guards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub app: AppId,
    pub expires: Timestamp,
    pub needs: Vec<Guard>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Guards {
    pub version: u64,
    pub uid: String,
    pub holds: Vec<Entry>,
    /// The undo log: the needs that the owner did not already meet.
    pub added: Vec<Guard>,
    /// Containers that were there, empty, before any guard.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub were_empty: Vec<String>,
    /// No generator had the blank `template` that the controller adds when it answers a refresh.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bare_generators: bool,
}

impl Guard {
    /// The list items that this guard consists of.
    fn items(&self, owner: &Value) -> Vec<(String, Value)> {
        let one = |list: &str, item: Value| (list.to_owned(), item);
        match self {
            Self::IgnoreChild { name, role } => {
                vec![one(SET_IGNORES, json!({"name": name, "jsonPointers": role.pointers()}))]
            }
            Self::PreserveRecords => {
                let annotations = [HOLD, EXPIRES, GUARDS].map(|key| one(PRESERVED_ANNOTATIONS, key.into()));
                annotations.into_iter().chain([one(PRESERVED_LABELS, HELD.into())]).collect()
            }
            Self::PreserveSkip => vec![one(PRESERVED_ANNOTATIONS, SKIP_RECONCILE.into())],
            Self::PreserveNotice => notice::KEYS.map(|key| one(PRESERVED_ANNOTATIONS, key.into())).into(),
            Self::LabelChildren => Vec::new(),
            Self::LeaveOutOfRollout { name } => (0..json::items(owner, STEPS).len())
                .map(|step| format!("{STEPS}/{step}/matchExpressions"))
                .map(|list| (list, json!({"key": NAME_LABEL, "operator": "NotIn", "values": [name]})))
                .collect(),
            Self::RespectIgnores => vec![one(OPTIONS, RESPECT_IGNORES.into())],
            Self::IgnoreBelow { child, role, skip, label, notice } => {
                let keys = [HOLD, EXPIRES, GUARDS].into_iter().chain(skip.then_some(SKIP_RECONCILE));
                let keys = keys.chain(notice.then_some(notice::KEYS).into_iter().flatten());
                let pointers: Vec<String> = (role.pointers().iter().map(|&pointer| pointer.to_owned()))
                    .chain(keys.map(object::annotation_pointer))
                    .chain(label.then(|| object::label_pointer(HELD)))
                    .collect();
                let rule = json!({"group": ARGO_GROUP, "kind": child.kind, "namespace": child.namespace,
                    "name": child.name, "jsonPointers": pointers});
                vec![one(IGNORES, rule)]
            }
        }
    }

    pub fn is_on(&self, owner: &Value) -> bool {
        match self {
            Self::LabelChildren => owner.pointer(&name_label()).is_some(),
            _ => self.items(owner).iter().all(|(list, item)| json::items(owner, list).contains(item)),
        }
    }

    fn put(&self, owner: &mut Value) {
        if *self == Self::LabelChildren {
            *json::slot(owner, &name_label()) = json::text(owner, "/spec/template/metadata/name").into();
        }
        for (list, item) in self.items(owner) {
            if !json::items(owner, &list).contains(&item) {
                json::append(owner, &list, item);
            }
        }
    }

    fn take(&self, owner: &mut Value) {
        if *self == Self::LabelChildren {
            json::remove(owner, &name_label());
        }
        for (pointer, item) in self.items(owner) {
            if let Some(Value::Array(list)) = owner.pointer_mut(&pointer)
                && let Some(at) = list.iter().rposition(|other| *other == item)
            {
                list.remove(at);
                if pointer.starts_with(STEPS) {
                    json::remove_if_empty(owner, &pointer);
                }
            }
        }
    }
}

fn name_label() -> String {
    format!("{TEMPLATE_LABELS}/{}", json::escape(NAME_LABEL))
}

impl Guards {
    pub fn of(owner: &Value) -> Result<Option<Self>> {
        read_record(object::annotation(owner, GUARDS), object::uid(owner), GUARDS)
    }

    pub fn entry(&self, id: &str) -> Option<&Entry> {
        self.holds.iter().find(|entry| entry.id == id)
    }

    fn write(&self, owner: &mut Value) {
        if self.holds.is_empty() {
            object::unannotate(owner, GUARDS)
        } else {
            object::annotate(owner, GUARDS, &json!(Self { version: VERSION, ..self.clone() }).to_string())
        }
    }

    fn take(&self, guards: &[Guard], owner: &mut Value) {
        guards.iter().for_each(|guard| guard.take(owner));
        for container in CONTAINERS.iter().filter(|&&container| !self.were_empty.iter().any(|was| was == container)) {
            json::remove_if_empty(owner, container);
        }
        self.write(owner);
    }
}

/// Puts the entries' guards on `owner`, with the record that undoes them. Doing it again changes nothing.
pub fn add(owner: &mut Value, entries: &[Entry]) -> Result<()> {
    let mut guards = Guards::of(owner)?.unwrap_or_else(|| Guards {
        version: VERSION,
        uid: object::uid(owner).into(),
        holds: Vec::new(),
        added: Vec::new(),
        were_empty: CONTAINERS
            .iter()
            .filter(|c| owner.pointer(c).is_some_and(json::is_empty))
            .map(|&c| c.into())
            .collect(),
        bare_generators: owner["spec"]["generators"].is_array() && !strip_blank_templates(&mut owner["spec"].clone()),
    });
    for entry in entries {
        for need in &entry.needs {
            if !need.is_on(owner) {
                need.put(owner);
                if !guards.added.contains(need) {
                    guards.added.push(need.clone());
                }
            }
        }
        match guards.holds.iter_mut().find(|known| known.id == entry.id) {
            Some(known) => *known = Entry { expires: known.expires.max(entry.expires), ..entry.clone() },
            None => guards.holds.push(entry.clone()),
        }
    }
    guards.write(owner);
    Ok(())
}

/// Drops the holds' entries, and the guards that no other hold needs.
pub fn remove(owner: &mut Value, leaves: impl Fn(&Entry) -> bool) -> Result<()> {
    let Some(mut guards) = Guards::of(owner)? else { return Ok(()) };
    tidy(owner)?;
    guards.holds.retain(|entry| !leaves(entry));
    let needed = |guard: &Guard| guards.holds.iter().any(|entry| entry.needs.contains(guard));
    let (kept, unneeded): (Vec<_>, Vec<_>) = guards.added.iter().cloned().partition(needed);
    guards.added = kept;
    guards.take(&unneeded, owner);
    if guards.holds.is_empty() {
        // A set's late answer would add blank templates, with no record left to take them out.
        refresh_request::withdraw_from_set(owner);
    }
    if unneeded.contains(&Guard::RespectIgnores) {
        unprotect_operation(owner);
    }
    // A parent that synced meanwhile copied the guards into last-applied.
    object::edit_last_applied(owner, |applied| {
        if object::annotation(applied, GUARDS).is_some() {
            guards.take(&unneeded, applied);
        }
    });
    Ok(())
}

/// Whether `owner` has a guard's rules and no record of them, as when someone has removed the annotation.
pub fn is_unrecorded(owner: &Value) -> bool {
    let record = Value::from(object::annotation_pointer(HOLD));
    let ignores = json::items(owner, IGNORES).iter().any(|rule| json::items(rule, "/jsonPointers").contains(&record));
    object::annotation(owner, GUARDS).is_none()
        && (ignores || json::items(owner, PRESERVED_ANNOTATIONS).contains(&HOLD.into()))
}

/// Takes out what the ApplicationSet controller added when it answered our refresh.
pub fn tidy(owner: &mut Value) -> Result<()> {
    if Guards::of(owner)?.is_some_and(|guards| guards.bare_generators) {
        strip_blank_templates(&mut owner["spec"]);
    }
    Ok(())
}

/// Whether there were any. A matrix or a merge has generators of its own.
fn strip_blank_templates(spec: &mut Value) -> bool {
    let blank = json!({"metadata": {}, "spec": {"destination": {}, "project": ""}});
    let generators = spec.get_mut("generators").and_then(Value::as_array_mut).into_iter().flatten();
    let mut found = false;
    for settings in generators.filter_map(Value::as_object_mut).flat_map(|generator| generator.values_mut()) {
        if settings["template"] == blank {
            json::remove(settings, "/template");
            found = true;
        }
        found |= strip_blank_templates(settings);
    }
    found
}

/// An operation keeps the options that it started with, and without ours it would strip the guards below.
/// These are the lists of options that lack it.
pub fn unprotected_syncs(parent: &Value) -> impl Iterator<Item = String> {
    let running = RUNNING_SYNC.into_iter().filter(|sync| operation::is_busy(parent) && parent.pointer(sync).is_some());
    let lists = running.map(|sync| format!("{sync}/syncOptions"));
    lists.filter(|options| !json::items(parent, options).contains(&RESPECT_IGNORES.into()))
}

pub fn protect_operation(parent: &mut Value) {
    for options in unprotected_syncs(parent).collect::<Vec<_>>() {
        json::append(parent, &options, RESPECT_IGNORES.into());
    }
}

/// A sync that outlasts the release would copy the children's status when nobody is left to take it out again.
fn unprotect_operation(parent: &mut Value) {
    if operation::is_busy(parent) {
        for sync in RUNNING_SYNC {
            if let Some(Value::Array(options)) = parent.pointer_mut(&format!("{sync}/syncOptions")) {
                options.retain(|option| option != RESPECT_IGNORES);
            }
        }
    }
}

/// A sync under our RespectIgnoreDifferences copies each child's status into its last-applied. The first sync without
/// that option would then delete the status, history and all. These are the children at risk as the option goes.
pub fn children_with_copied_status(before: &Value, after: &Value) -> Vec<Node> {
    let last_sync = json::items(before, "/status/operationState/operation/sync/syncOptions");
    let goes = Guard::RespectIgnores.is_on(before) && !Guard::RespectIgnores.is_on(after);
    let at_risk = if goes && last_sync.contains(&RESPECT_IGNORES.into()) {
        json::items(before, "/status/resources")
    } else {
        &[]
    };
    let children = at_risk.iter().filter(|child| child["group"] == ARGO_GROUP);
    children.filter_map(|child| Node::deserialize(child).ok()).collect()
}

pub fn forget_copied_status(child: &mut Value) -> Result<()> {
    object::edit_last_applied(child, |applied| drop(json::remove(applied, "/status")));
    operation::clear_phantom(child);
    Ok(())
}
