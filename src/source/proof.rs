//! The proof of a capture: rendered again, the source gives the live values and changes nothing else.

use serde_json::Value;

use super::overlay::parts;
use crate::base::Path;
use crate::model::{App, Change, Class, Key, Objects, compare, object, same_quantity, sync_effect};

/// Parts of the names of labels and annotations that a chart works out from other values.
const DERIVED: [&str; 5] = ["checksum", "hash", "sha", "digest", "version"];

pub struct Proof {
    pub before: Objects,
    pub edits: Vec<Change>,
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

impl Proof {
    /// `again` is a second rendering of the same files, where a tool can give two.
    pub fn new(before: Objects, again: Option<&Objects>) -> Self {
        let differences = again.into_iter().flat_map(|again| compare::all_renderings(&before, again));
        Self { unstable: differences.map(|change| (change.resource, change.path)).collect(), before, edits: Vec::new() }
    }

    /// Argo CD renders each commit anew, so any commit changes what is random.
    pub fn warnings(&self, app: &App) -> Vec<String> {
        let is_deployed = |(key, path): &&(Key, Path)| {
            let change = Change { path: path.clone(), ..Change::whole(key, Class::GitAhead, true, true) };
            self.before.get(key).is_some_and(|manifest| object::hook(manifest).is_none())
                && sync_effect::respected(app, &self.before, &change) != Some(true)
        };
        let told = |(key, path): &(Key, Path)| {
            format!("The sync ALSO CHANGES {key} {}: the source renders it anew for every commit.", path.short())
        };
        self.unstable.iter().filter(is_deployed).map(told).collect()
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
                // It may be spelt otherwise there.
                Some(object) if !edit.path.is_whole() => {
                    let rendered = after.get(&edit.resource).and_then(|rendered| edit.path.read(rendered));
                    Change { live: edit.live.as_ref().and(rendered), ..edit.clone() }.apply_to(object);
                }
                _ if edit.is_made() => {
                    wanted.extend(after.get(&edit.resource).map(|made| (edit.resource.clone(), made.clone())))
                }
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
                    || self.edits.iter().any(|edit| shares_image(edit, &change))
                    || is_renaming(&change, &renames));
            if follows { &mut judgement.follows } else { &mut judgement.faults }.push(change.summary());
        }
        judgement
    }

    /// A generator puts a hash of the content into the name.
    fn renames(&self, after: &Objects) -> Vec<(Key, Key)> {
        let heir = |old: &Key| after.keys().find(|new| !self.before.contains_key(new) && is_regenerated(old, new));
        let gone = self.before.keys().filter(|key| !after.contains_key(key));
        gone.filter_map(|old| Some((old.clone(), heir(old)?.clone()))).collect()
    }
}

pub fn is_regenerated(old: &Key, new: &Key) -> bool {
    let stem = |key: &Key| {
        let (stem, _) = key.name.rsplit_once('-').filter(|(_, hash)| hash.len() == 10)?;
        Some(Key { name: stem.into(), ..key.clone() })
    };
    stem(old).is_some() && stem(old) == stem(new)
}

fn is_in(edit: &Change, rendering: &Objects) -> bool {
    match (rendering.get(&edit.resource), edit.path.is_whole()) {
        (None, whole) => whole && !edit.is_made(),
        (Some(object), true) => edit.is_made() && compare::matches(edit.live.as_ref(), Some(object), false),
        (Some(object), false) => {
            let mut edited = object.clone();
            edit.apply_to(&mut edited);
            // A template may leave the quotes off a quantity.
            let is_respelt = |change: &Change| {
                change.path.keys().any(|key| key == "resources")
                    && change.git.as_ref().zip(change.live.as_ref()).is_some_and(|(a, b)| same_quantity(a, b))
            };
            compare::renderings(object, &edited).iter().all(is_respelt)
        }
    }
}

/// A chart often has one tag for the containers of one program.
fn shares_image(edit: &Change, change: &Change) -> bool {
    let text = |value: &Option<Value>| value.as_ref().and_then(Value::as_str).map(str::to_owned);
    let (Some(old), Some(new), Some(before), Some(after)) =
        (text(&edit.git), text(&edit.live), text(&change.live), text(&change.git))
    else {
        return false;
    };
    let version = |image: &str| image[parts(image).0.len()..].to_owned();
    let moved = |old: &str, new: &str| !old.is_empty() && before.replace(old, new) == after;
    edit.path.keys().next_back() == Some("image") && (moved(&old, &new) || moved(&version(&old), &version(&new)))
}

fn is_renaming(change: &Change, renames: &[(Key, Key)]) -> bool {
    let text = |value: &Option<Value>| value.as_ref().map(Value::to_string).unwrap_or_default();
    // A Secret's values are hidden, so its two sides always look alike.
    !renames.is_empty()
        && !change.resource.is_secret()
        && renames.iter().fold(text(&change.live), |text, (old, new)| text.replace(&old.name, &new.name))
            == text(&change.git)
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
        let judgement = Proof::new(rendering("2222222222", "YQ=="), None).judge(&rendering("4444444444", "Yg=="));
        assert!(judgement.faults.iter().any(|fault| fault.starts_with("Secret/")), "{judgement:?}");
    }
}
