//! Whose a difference is: Git's, a person's, software's, or unsure.

use serde_json::Value;

use super::change::Class;
use super::compare::{self, Difference};
use crate::model::hold::{Fact, Hold};
use crate::model::k8s::{Actor, Key, Writer, managed_fields, same_quantity};

pub struct Evidence<'a> {
    pub key: &'a Key,
    pub live: &'a Value,
    pub hold: Option<&'a Hold>,
    /// The Application's rules, or Argo CD's own, ignore the field.
    pub ignored: bool,
    /// For `replicas`: whether an autoscaler targets the resource. `None` if that is not known.
    pub autoscaled: Option<bool>,
}

pub fn class(found: &Difference, evidence: &Evidence) -> Class {
    let author = managed_fields::author(&found.writers);
    let actor = author.map(|writer| writer.actor);
    let git_moved = found.base != found.git;
    if git_moved && is_live(found, found.base.as_ref(), actor == Some(Actor::Person)) {
        // A rollback by hand, after a server-side sync that did not finish and so left no history.
        let is_taken_back = managed_fields::is_applied_server_side(evidence.live)
            && actor == Some(Actor::Person)
            && found.writers.iter().all(|writer| writer.actor != Actor::Argo);
        return if is_taken_back { Class::Conflict } else { Class::GitAhead };
    }
    let class = match author {
        Some(writer) if writer.actor == Actor::Argo => Class::GitAhead,
        Some(writer) if writer.actor == Actor::Person => of_a_tool(found, writer, evidence),
        Some(writer) => of_another_manager(found, writer, evidence),
        None => of_nobody(found, evidence),
    };
    if class.is_hand_edit() && (git_moved || found.stranded) { Class::Conflict } else { class }
}

fn is_live(found: &Difference, declared: Option<&Value>, exact: bool) -> bool {
    let may_be_quantity = found.schema.is_none_or(|schema| schema.is_quantity);
    let is_respelt = || declared.zip(found.live.as_ref()).is_some_and(|(a, b)| same_quantity(a, b));
    compare::matches(declared, found.live.as_ref(), exact) || may_be_quantity && is_respelt()
}

impl Evidence<'_> {
    fn had(&self, found: &Difference) -> bool {
        self.hold.is_some_and(|hold| hold.had(Fact::Differed(self.key, &found.path, found.live.as_ref())))
    }

    /// Operators and installers fill Secrets that Git declares empty, also with kubectl and through Argo CD's server.
    fn fills_a_secret(&self, found: &Difference) -> bool {
        self.key.is_secret() && found.is_undeclared() && found.path.keys().next() == Some("data")
    }
}

/// The last writer of an atomic list owns all of it, also what software wrote there before.
fn of_a_tool(found: &Difference, writer: Writer, evidence: &Evidence) -> Class {
    if writer.inherited && evidence.had(found) {
        Class::Controller
    } else if writer.inherited && evidence.ignored || evidence.fills_a_secret(found) {
        Class::Unsure
    } else {
        Class::HandEdit
    }
}

fn of_another_manager(found: &Difference, writer: Writer, evidence: &Evidence) -> Class {
    let Some(hold) = evidence.hold else { return Class::Controller };
    // Times are whole seconds.
    let was_so = evidence.had(found) || writer.at.is_some_and(|at| at < hold.began());
    let is_its_controller = managed_fields::reports_status(evidence.live, writer.name) && !writer.inherited;
    if was_so
        || evidence.ignored
        || evidence.autoscaled == Some(true)
        || is_its_controller
        || evidence.fills_a_secret(found)
    {
        return Class::Controller;
    }
    // None of these is proof, so each only keeps a change from being committed unasked.
    let name = writer.name.to_lowercase();
    let may_be_software = writer.inherited
        || evidence.key.is_secret()
        || hold.had(Fact::Wrote(writer.name))
        || ["controller", "operator", "manager"].iter().any(|word| name.contains(word))
        || found.is_undeclared() && matches!(found.path.keys().rev().nth(1), Some("annotations" | "labels"));
    if may_be_software { Class::Unsure } else { Class::HandEdit }
}

/// A deletion and a new order leave no manager, and neither does scaling to zero.
fn of_nobody(found: &Difference, evidence: &Evidence) -> Class {
    let is_obscure = |hold: &Hold| hold.had(Fact::Obscure(evidence.key));
    let is_new = evidence.hold.is_some_and(|hold| !evidence.had(found) && !is_obscure(hold));
    if found.path.is_replicas() {
        // People stop an autoscaled workload that way, and so does KEDA.
        let is_stopped = is_new && found.live.as_ref().is_some_and(|replicas| replicas == 0);
        match (evidence.autoscaled, evidence.ignored) {
            (Some(true), _) | (None, true) if is_stopped => return Class::Unsure,
            (Some(true), _) | (None, true) => return Class::Controller,
            (Some(false), true) if !is_new => return Class::Controller,
            (None, false) if found.is_undeclared() => return Class::Unsure,
            _ => {}
        }
    } else if evidence.ignored {
        return Class::Controller;
    }
    if is_new || evidence.hold.is_none() && !found.is_undeclared() { Class::Unattributed } else { Class::Unsure }
}

/// For a resource that Git declares, that was synced, and that is gone.
pub fn of_missing(key: &Key, manifest: Option<&Value>, hold: Option<&Hold>) -> Class {
    if manifest.is_some_and(|job| job["spec"]["ttlSecondsAfterFinished"].is_number()) {
        Class::Controller
    } else if hold.is_some_and(|hold| hold.had(Fact::Differed(key, &Default::default(), None))) {
        Class::Unsure
    } else {
        Class::Unattributed
    }
}
