//! What an Application's owners show of its hold. Unlike the owners themselves, it can be told to anyone who sees it.

use serde::{Deserialize, Serialize};

use super::{Breach, Guards, Hold, Lineage};
use crate::model::k8s::Node;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ancestry {
    /// Top first.
    pub owners: Vec<Node>,
    pub is_rolled_out: bool,
    /// Each owner whose guard does not hold, and how.
    pub broken: Vec<(Node, String)>,
    pub unanswered: Vec<String>,
    /// The guards that name the Application, or that may.
    pub guards: Vec<String>,
    pub unrecorded_guards: Vec<String>,
    /// From the warden: the record, without the names that the user may not see.
    pub hold: Option<Hold>,
}

impl Ancestry {
    pub fn of(lineage: &Lineage) -> Self {
        let breaches = Hold::of(lineage.object()).into_iter().flatten().flat_map(|hold| lineage.breaches(&hold));
        let broken = breaches.filter_map(|breach| match breach {
            Breach::Guard(owner, how) => Some((owner, how)),
            _ => None,
        });
        let guards = lineage.objects.iter().filter_map(|(node, object)| match Guards::of(object) {
            Ok(guards) => (guards?.holds.iter().any(|entry| entry.app == lineage.app.id()))
                .then(|| format!("{node} still has a guard for it")),
            Err(error) => Some(error.about(node).cause),
        });
        Self {
            owners: lineage.owners(),
            is_rolled_out: lineage.is_rolled_out(),
            broken: broken.collect(),
            unanswered: lineage.unanswered(),
            guards: guards.collect(),
            unrecorded_guards: lineage.unrecorded_guards().collect(),
            hold: None,
        }
    }
}
