//! The proof of a capture: rendered again, the source gives the live values and changes nothing else.

use serde_json::Value;

use crate::model::compare;
use crate::model::diff::Change;
use crate::model::object::{self, Key, Objects};
use crate::model::path::{Path, Segment};

/// Parts of the names of labels and annotations that a chart works out from other values.
const DERIVED: [&str; 5] = ["checksum", "hash", "sha", "digest", "version"];

pub struct Proof<'a> {
    before: Objects,
    edits: &'a [Change],
    /// The fields that differ on every render, such as a chart's random password.
    unstable: Vec<(Key, Path)>,
}

#[derive(Clone, Debug, Default)]
pub struct Judgement {
    /// The edits that the rendering has, by position.
    pub done: Vec<usize>,
    /// What else would change.
    pub faults: Vec<String>,
    /// What changes as a consequence: a checksum, or a generated name.
    pub follows: Vec<String>,
    /// Generated resources whose name changes.
    pub prunes: Vec<Key>,
}

impl<'a> Proof<'a> {
    /// `again` is a second rendering of the same files, where a tool can give two.
    pub fn new(before: Objects, again: Option<&Objects>, edits: &'a [Change]) -> Self {
        let differences = again.into_iter().flat_map(|again| compare::all_renderings(&before, again));
        Self { unstable: differences.map(|change| (change.resource, change.path)).collect(), before, edits }
    }

    pub fn is_unstable(&self, change: &Change) -> bool {
        // A resource with a random name is a different one each time.
        let renamed = |key: &Key, path: &Path| {
            path.is_whole()
                && change.path.is_whole()
                && key.kind == change.resource.kind
                && !self.before.contains_key(&change.resource)
        };
        self.unstable.iter().any(|(key, path)| *key == change.resource && *path == change.path || renamed(key, path))
    }

    pub fn judge(&self, after: &Objects) -> Judgement {
        let mut judgement = Judgement::default();
        let mut after = after.clone();
        let renames = self.renames(&after);
        for (old, new) in &renames {
            after.remove(new).map(|object| after.insert(old.clone(), object));
            judgement.follows.push(format!("{old} becomes {new}, and the old one needs a prune"));
            judgement.prunes.push(old.clone());
        }
        let mut wanted = self.before.clone();
        for (n, edit) in self.edits.iter().enumerate().filter(|(_, edit)| is_in(edit, &after)) {
            judgement.done.push(n);
            match wanted.get_mut(&edit.resource) {
                Some(object) if !edit.path.is_whole() => edit.apply_to(object),
                _ => drop(wanted.remove(&edit.resource)),
            }
        }
        for change in compare::all_renderings(&wanted, &after).into_iter().filter(|change| !self.is_unstable(change)) {
            let is_hook = wanted.get(&change.resource).is_some_and(|manifest| object::hook(manifest).is_some());
            let derived = matches!(change.path.keys().rev().nth(1), Some("annotations" | "labels"))
                && change.git.is_some()
                && change.live.is_some()
                && change
                    .path
                    .keys()
                    .next_back()
                    .is_some_and(|key| DERIVED.iter().any(|word| key.to_lowercase().contains(word)));
            let edited = self.edits.iter().any(|edit| edit.resource == change.resource && edit.path == change.path);
            let follows = !edited
                && !change.path.is_whole()
                && (is_hook && self.edits.iter().any(|edit| edit.live == change.git)
                    || derived
                    || is_renaming(&change, &renames));
            if follows { &mut judgement.follows } else { &mut judgement.faults }.push(change.summary());
        }
        for (key, wanted) in &wanted {
            judgement.faults.extend(
                after
                    .get(key)
                    .and_then(|after| reordered(wanted, after, &mut Path::default()))
                    .map(|path| format!("{key}  {path} would be in another order")),
            );
        }
        judgement
    }

    /// A generator puts a hash of the content into the name.
    fn renames(&self, after: &Objects) -> Vec<(Key, Key)> {
        let stem = |key: &Key| {
            key.name
                .rsplit_once('-')
                .filter(|(_, hash)| hash.len() == 10)
                .map(|(stem, _)| Key { name: stem.into(), ..key.clone() })
        };
        let gone = self.before.keys().filter(|key| !after.contains_key(key) && stem(key).is_some());
        gone.filter_map(|old| {
            Some((
                old.clone(),
                after.keys().find(|new| !self.before.contains_key(new) && stem(new) == stem(old))?.clone(),
            ))
        })
        .collect()
    }
}

fn is_in(edit: &Change, rendering: &Objects) -> bool {
    match (rendering.get(&edit.resource), edit.path.is_whole()) {
        (None, whole) => whole,
        (Some(_), true) => false,
        (Some(object), false) => {
            let mut edited = object.clone();
            edit.apply_to(&mut edited);
            compare::renderings(object, &edited).is_empty() && compare::renderings(&edited, object).is_empty()
        }
    }
}

fn is_renaming(change: &Change, renames: &[(Key, Key)]) -> bool {
    let text = |value: &Option<Value>| value.as_ref().map(Value::to_string).unwrap_or_default();
    // A Secret's values are hidden, so its two sides always look alike.
    !renames.is_empty()
        && !change.resource.is_secret()
        && renames.iter().fold(text(&change.live), |text, (old, new)| text.replace(&old.name, &new.name))
            == text(&change.git)
}

/// Order matters in most lists: init containers run in it, and `$(VAR)` sees only earlier variables.
fn reordered(wanted: &Value, after: &Value, path: &mut Path) -> Option<String> {
    let mut below = |segment: Segment| {
        let (wanted, after) = (segment.get(wanted)?, segment.get(after)?);
        path.0.push(segment);
        let found = reordered(wanted, after, path);
        path.0.pop();
        found
    };
    match (wanted, after) {
        (Value::Object(map), _) => map.keys().find_map(|key| below(Segment::Key(key.clone()))),
        (Value::Array(items), Value::Array(others)) => {
            let names =
                |list: &[Value]| -> Vec<Value> { list.iter().filter_map(|item| item.get("name").cloned()).collect() };
            let (names, others) = (names(items), names(others));
            if names != others && names.len() == others.len() && names.iter().all(|name| others.contains(name)) {
                return Some(path.short());
            }
            names.into_iter().find_map(|is| below(Segment::Item { by: "name".into(), is }))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_changed_secret_does_not_pass_as_the_consequence_of_a_new_name() {
        let rendering = |hash: &str, value: &str| -> Objects {
            let object = |kind: &str| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": format!("env-{hash}")}, "data": {"A": value}});
            ["ConfigMap", "Secret"].map(object).into_iter().map(|object| (Key::of(&object), object)).collect()
        };
        let judgement = Proof::new(rendering("2222222222", "YQ=="), None, &[]).judge(&rendering("4444444444", "Yg=="));
        assert!(judgement.faults.iter().any(|fault| fault.starts_with("Secret/")), "{judgement:?}");
    }
}
