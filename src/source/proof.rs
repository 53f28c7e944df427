//! The proof of a capture: rendered again, the source gives the live values and changes nothing else.

use crate::model::compare;
use crate::model::diff::Change;
use crate::model::object::Objects;

/// What is wrong with `after` as the rendering of `before` plus `edits`. Empty if nothing is.
pub fn faults(before: &Objects, after: &Objects, edits: &[Change]) -> Vec<String> {
    let mut wanted = before.clone();
    for edit in edits {
        match wanted.get_mut(&edit.resource) {
            Some(_) if edit.path.is_whole() => drop(wanted.remove(&edit.resource)),
            Some(object) => edit.apply_to(object),
            None => return vec![format!("{} is not rendered from this source", edit.resource)],
        }
    }
    let mut faults: Vec<String> =
        after.keys().filter(|key| !wanted.contains_key(key)).map(|key| format!("{key} would be there")).collect();
    for (key, wanted) in &wanted {
        match after.get(key) {
            Some(after) => faults.extend(compare::renderings(wanted, after).iter().map(Change::summary)),
            None => faults.push(format!("{key} would be gone")),
        }
    }
    faults
}
