//! Who manages an Application, up to the top, and the guards that each of them needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::foreign::{self, Foreign};
use super::guard::{self, Guard, Guards, RESPECT_IGNORES, Role, STEPS};
use super::pause::{self, Breach, Switch};
use super::record::{Hold, Mode};
use crate::base::{Result, json, unique};
use crate::model::argo::{App, operation, refresh_request};
use crate::model::k8s::{AppId, Key, Node, NodeKind, managed_fields, object};

pub const DEEPEST: usize = 16;
const LONGEST_LABEL: usize = 63;

/// An Application and everything above it.
#[derive(Clone, Debug)]
pub struct Lineage {
    pub app: Node,
    /// Owner and child, bottom first. The top may own itself.
    pub links: Vec<(Node, Node)>,
    /// Hundreds of siblings may share an owner.
    pub objects: BTreeMap<Node, Arc<Value>>,
}

/// The ApplicationSet that generates `object`.
pub fn generator(object: &Value) -> Option<Node> {
    let owner =
        json::items(object, "/metadata/ownerReferences").iter().find(|owner| owner["kind"] == "ApplicationSet")?;
    let namespace = json::text(object, "/metadata/namespace").into();
    Some(Node { kind: NodeKind::ApplicationSet, namespace, name: json::text(owner, "/name").into() })
}

/// The Applications that tracking metadata names as its parent. Only the parent's own list confirms one.
pub fn claimed_parents(object: &Value, home: &str) -> Vec<AppId> {
    let tracked = object::annotation(object, object::TRACKING_ID).and_then(|id| id.split(':').next());
    // The label's key is configurable, but nearly always ends so.
    let labels = object["metadata"]["labels"].as_object().into_iter().flatten();
    let labelled = labels.filter(|(key, _)| key.ends_with("instance")).filter_map(|(_, value)| value.as_str());
    let instances = tracked.into_iter().chain(labelled).filter(|instance| !instance.is_empty());
    let placed = instances.map(|instance| instance.split_once('_').unwrap_or((home, instance)));
    unique(placed.map(|(place, name)| AppId::new(place, name)))
}

pub fn is_synced_by_argo(object: &Value) -> bool {
    managed_fields::at(object, &["spec"]).iter().any(|writer| writer.name == managed_fields::SYNC_MANAGER)
}

pub fn manages(parent: &Value, child: &Node) -> bool {
    json::items(parent, "/status/resources").iter().any(|resource| {
        let text = |pointer| json::text(resource, pointer);
        Key::new(text("/group"), text("/kind"), text("/namespace"), text("/name")) == child.key()
    })
}

fn rolls_out(set: &Value) -> bool {
    set["spec"]["strategy"]["type"] == "RollingSync" && !json::items(set, STEPS).is_empty()
}

impl Lineage {
    pub fn object(&self) -> &Value {
        &self.objects[&self.app]
    }

    /// Whether a set with RollingSync keeps the Application's auto-sync off, and syncs it itself.
    pub fn is_rolled_out(&self) -> bool {
        self.links.first().is_some_and(|(owner, _)| rolls_out(&self.objects[owner]))
    }

    /// A rollout's own turning off of auto-sync is nobody's pause.
    pub fn foreign_pause(&self, app: &App) -> Option<Foreign> {
        if self.is_rolled_out() { None } else { foreign::detect(app) }
    }

    /// Top first.
    pub fn owners(&self) -> Vec<Node> {
        unique(self.links.iter().rev().map(|(owner, _)| owner.clone()))
    }

    /// The guards that `owner` needs so that it leaves alone everything that the hold edits.
    pub fn needs(&self, owner: &Node, mode: Mode, switch: Switch) -> Result<Vec<Guard>> {
        let above = &self.objects[owner];
        let mut needs = Vec::new();
        for (_, child) in self.links.iter().filter(|(parent, _)| parent == owner) {
            let held = *child == self.app;
            let skip = held && mode == Mode::Reconcile;
            for role in self.roles(child, switch) {
                match owner.kind {
                    NodeKind::ApplicationSet => {
                        needs.extend([Guard::IgnoreChild { name: child.name.clone(), role }, Guard::PreserveRecords]);
                        needs.extend(skip.then_some(Guard::PreserveSkip));
                        needs.extend(held.then_some(Guard::PreserveNotice));
                    }
                    NodeKind::Application => {
                        // A pointer to one label keeps a client-side-apply parent OutOfSync, so only Replace gets it.
                        let label = held && replaces(above, &self.objects[child]);
                        needs.extend([
                            Guard::IgnoreBelow { child: child.clone(), role, skip, label, notice: held },
                            Guard::RespectIgnores,
                        ]);
                    }
                }
            }
            if rolls_out(above) {
                // A rollout writes `.operation` itself, with its own copy of the sync options.
                check_label_lengths(owner, above, child)?;
                needs.extend([Guard::LabelChildren, Guard::LeaveOutOfRollout { name: child.name.clone() }]);
            }
        }
        Ok(unique(needs))
    }

    fn roles(&self, child: &Node, switch: Switch) -> Vec<Role> {
        let object = &self.objects[child];
        let mut policy = object.pointer(pause::SYNC_POLICY).and_then(Value::as_object).into_iter().flatten();
        let bare = switch == Switch::Remove && policy.all(|(key, _)| key == "automated");
        let held = (*child == self.app).then_some(if bare { Role::HeldWithoutPolicy } else { Role::Held });
        let guarded = self.links.iter().any(|(owner, _)| owner == child).then(|| match child.kind {
            NodeKind::Application => Role::GuardedApp,
            NodeKind::ApplicationSet if rolls_out(object) => Role::GuardedRollout,
            NodeKind::ApplicationSet => Role::GuardedSet,
        });
        held.into_iter().chain(guarded).collect()
    }

    /// What a hold changes beyond the Application.
    pub fn wider_effects(&self) -> Vec<String> {
        let mut effects = Vec::new();
        for owner in self.owners() {
            let object = &self.objects[&owner];
            let respects = json::items(object, "/spec/syncPolicy/syncOptions").contains(&RESPECT_IGNORES.into());
            if !respects && !json::items(object, "/spec/ignoreDifferences").is_empty() {
                effects.push(format!("Until release, syncs of {owner} also respect its own ignoreDifferences."));
            }
            if rolls_out(object) {
                effects.push(format!("Until release, {owner} labels every child, and its rollout passes this one by."));
            }
            if self.links.iter().any(|(_, child)| *child == owner) {
                effects.push(format!("A commit to the guarded lists of {owner} takes effect only after release."));
            }
        }
        effects
    }

    /// The writers of the Application or its top owner that no guard reaches.
    pub fn unguarded_writers(&self) -> Vec<String> {
        let top = self.owners().into_iter().next().unwrap_or_else(|| self.app.clone());
        let manages_itself = self.links.iter().any(|(_, child)| *child == top);
        let above = outside_manager(&self.objects[&top], manages_itself).map(|tool| {
            format!("{top} belongs to {tool}, which synchold cannot guard: its next run can break the hold")
        });
        let updater = image_updater(self.object()).then(|| {
            let name = &self.app.name;
            format!("an image updater changes the source of {name}: the next sync deploys its image over yours")
        });
        above.into_iter().chain(updater).collect()
    }

    /// The work under way that could still undo a hold that has just been written, top first.
    pub fn unanswered(&self) -> Vec<String> {
        let nodes = unique(self.owners().into_iter().chain([self.app.clone()]));
        let awaited = |node: Node| match &self.objects[&node] {
            object if operation::is_busy(object) => Some(format!("the sync of {node} has not ended")),
            object if refresh_request::is_pending(object) || refresh_request::set_owes_answer(object) => {
                Some(format!("Argo CD has not answered for {node}"))
            }
            _ => None,
        };
        nodes.into_iter().filter_map(awaited).collect()
    }

    pub fn unrecorded_guards(&self) -> impl Iterator<Item = String> {
        let left = self.objects.iter().filter(|(_, object)| guard::is_unrecorded(object));
        left.map(|(node, _)| format!("{node} has the rules of a guard, and no record of them"))
    }

    /// What has undone the pause or a guard.
    pub fn breaches(&self, hold: &Hold) -> Vec<Breach> {
        let object = self.object();
        let policy = pause::policy(object);
        let own = pause::breach(policy, object::skips_reconcile(object), hold);
        let guards = self.owners().into_iter().filter_map(|owner| {
            let above = &self.objects[&owner];
            let guards = match Guards::of(above) {
                Ok(guards) => guards,
                Err(error) => return Some(Breach::Guard(owner, format!("unusable: {}", error.cause))),
            };
            let entry = guards.as_ref().and_then(|guards| guards.entry(&hold.id));
            let intact = entry.is_some_and(|entry| entry.needs.iter().all(|need| need.is_on(above)));
            (!intact).then(|| Breach::Guard(owner, "missing".into()))
        });
        own.into_iter().chain(guards).collect()
    }
}

fn replaces(parent: &Value, child: &Value) -> bool {
    json::items(parent, "/spec/syncPolicy/syncOptions").contains(&"Replace=true".into())
        || object::has_sync_option(child, "Replace=true")
}

fn check_label_lengths(set: &Node, object: &Value, child: &Node) -> Result<()> {
    let siblings = json::items(object, "/status/resources").iter().map(|resource| json::text(resource, "/name"));
    match siblings.chain([child.name.as_str()]).find(|name| name.len() > LONGEST_LABEL) {
        Some(name) => Err(refused!("the rollout of {set} cannot be guarded")
            .details([format!(
                "the guard labels each child with its name, and {name} is over {LONGEST_LABEL} characters"
            )])
            .hint("commit the fix to Git first, or take the Application out of the rollout's steps")),
        None => Ok(()),
    }
}

fn image_updater(app: &Value) -> bool {
    let mut annotations = app["metadata"]["annotations"].as_object().into_iter().flatten();
    annotations.any(|(key, _)| key.starts_with("argocd-image-updater."))
        || managed_fields::writers(app).iter().any(|writer| writer.name.contains("image-updater"))
}

/// For an object with no owner that synchold could find, but perhaps itself.
fn outside_manager(object: &Value, manages_itself: bool) -> Option<String> {
    let labelled = |prefix: &str| {
        object["metadata"]["labels"].as_object().into_iter().flatten().any(|(key, _)| key.contains(prefix))
    };
    let key = Key::of(object);
    let tracker = object::annotation(object, object::TRACKING_ID)
        .and_then(|id| id.strip_suffix(&format!(":{}/{}:{}/{}", key.group, key.kind, key.namespace, key.name)));
    if labelled("toolkit.fluxcd.io/") {
        Some("Flux".into())
    } else if object::annotation(object, "meta.helm.sh/release-name").is_some() {
        Some("Helm".into())
    } else if managed_fields::writers(object).iter().any(|writer| writer.name.to_lowercase().contains("terraform")) {
        Some("Terraform".into())
    } else if (is_synced_by_argo(object) || tracker.is_some()) && !manages_itself {
        let name = tracker.or_else(|| object::INSTANCE_LABELS.iter().find_map(|key| object::label(object, key)));
        Some(format!("Application {} of another Argo CD", name.unwrap_or("(unnamed)")))
    } else {
        None
    }
}
