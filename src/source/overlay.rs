//! The kustomization that an Application points at, with the Application's overrides.

use serde_json::{Value, json};

use super::plain::{self, Found};
use super::workspace::{KUSTOMIZATIONS, Workspace, document};
use crate::base::{Result, json};
use crate::git::{Tree, normalize};
use crate::model::Key;

/// Kustomize's own hex digits, chosen to spell no word: `production` is ten letters long, and no hash.
const HASH_DIGITS: &str = "2456789bcdfghkmt";

pub struct Overlay {
    pub index: usize,
    pub folder: String,
    pub file: String,
    pub kustomization: Value,
    /// The Application's overrides.
    pub options: Value,
}

impl Overlay {
    pub fn open(workspace: &Workspace, index: usize) -> Result<Self> {
        let source = workspace.effective(index)?.source;
        let folder = normalize("", &source.path)?;
        let (file, kustomization) =
            find(workspace.tree(index)?, &folder)?.ok_or_else(|| failed!("{folder} has no kustomization.yaml"))?;
        let mut options = source.kustomize.unwrap_or_default();
        let substitutes = options["commonAnnotationsEnvsubst"] == true;
        for key in ["images", "commonLabels"].into_iter().chain(substitutes.then_some("commonAnnotations")) {
            let texts: Vec<&mut Value> = match options.get_mut(key) {
                Some(Value::Array(items)) => items.iter_mut().collect(),
                Some(Value::Object(map)) => map.values_mut().collect(),
                _ => Vec::new(),
            };
            texts
                .into_iter()
                .for_each(|text| *text = workspace.expand(index, text.as_str().unwrap_or_default()).into());
        }
        if options["ignoreMissingComponents"] == true
            && let Some(Value::Array(components)) = options.get_mut("components")
        {
            let tree = workspace.tree(index)?;
            components.retain(|path| {
                path.as_str().and_then(|path| normalize(&folder, path).ok()).is_some_and(|path| tree.is_folder(&path))
            });
        }
        Ok(Self { index, folder, file, kustomization, options })
    }

    /// The path from the root, if it is inside the overlay's folder.
    pub fn own(&self, path: &str) -> Option<String> {
        if normalize("", path).is_ok() && !path.contains('\n') { normalize(&self.folder, path).ok() } else { None }
    }

    /// The name that the overlay's patches see: before its own prefix and suffix.
    pub fn base_name(&self, key: &Key) -> String {
        let affix = |name: &str| self.options[name].as_str().or(self.kustomization[name].as_str()).unwrap_or_default();
        let name = key.name.strip_prefix(affix("namePrefix")).unwrap_or(&key.name);
        name.strip_suffix(affix("nameSuffix")).unwrap_or(name).to_owned()
    }

    /// The generator's name, if the resource's name ends in a content hash.
    pub fn generated_name(&self, key: &Key) -> Option<String> {
        let is_hash = |text: &str| text.len() == 10 && text.chars().all(|c| HASH_DIGITS.contains(c));
        let (stem, _) = key.name.rsplit_once('-').filter(|(_, last)| is_hash(last))?;
        Some(self.base_name(&Key { name: stem.into(), ..key.clone() }))
    }

    /// Bases add prefixes and suffixes of their own. The proof sorts out a wrong match.
    pub fn may_be(&self, name: &str, key: &Key) -> bool {
        !name.is_empty() && key.name.contains(name)
    }

    /// Whether `name` is the resource's for certain.
    pub fn is_name_of(&self, name: &str, key: &Key) -> bool {
        name == key.name || name == self.generated_name(key).unwrap_or_else(|| self.base_name(key))
    }

    /// The position of the entry whose name fits best: `web` may be `web-worker`, but not if that has an entry too.
    pub fn entry_for(&self, entries: &[Value], key: &Key) -> Option<usize> {
        let names = entries.iter().map(|entry| json::text(entry, "/name")).enumerate();
        let fitting = names.filter(|(_, name)| self.may_be(name, key));
        fitting.max_by_key(|(_, name)| (self.is_name_of(name, key), name.len())).map(|(at, _)| at)
    }

    /// The overlay's own manifests and strategic merge patches for a resource, the last applied first.
    pub fn manifests_for(&self, workspace: &Workspace, key: &Key) -> Result<Vec<Found>> {
        let tree = workspace.tree(self.index)?;
        let lists = ["/resources", "/patchesStrategicMerge", "/patches"]
            .iter()
            .flat_map(|list| json::items(&self.kustomization, list));
        let mut found = Vec::new();
        for entry in lists {
            let Some(file) = entry
                .as_str()
                .or(entry["path"].as_str())
                .and_then(|path| self.own(path))
                .filter(|file| tree.is_file(file))
            else {
                continue;
            };
            let is_for = |object: &Value| {
                let name = entry["target"]["name"].as_str().unwrap_or(json::text(object, "/metadata/name"));
                object["kind"] == key.kind && self.may_be(name, key)
            };
            found.extend(plain::read(tree, &file)?.into_iter().filter(|found| is_for(&found.object)));
        }
        found.reverse();
        Ok(found)
    }
}

/// An image's name, tag and digest.
pub fn parts(image: &str) -> (&str, Option<&str>, Option<&str>) {
    let (rest, digest) = image.split_once('@').map_or((image, None), |(rest, digest)| (rest, Some(digest)));
    match rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
        Some((name, tag)) => (name, Some(tag), digest),
        None => (rest, None, digest),
    }
}

pub fn point_at(entry: &mut Value, image: &str) {
    let (name, tag, digest) = parts(image);
    let renamed = Some(name).filter(|name| entry["name"] != *name || entry["newName"].is_string());
    json::merge(entry, &json!({"newName": renamed, "newTag": tag, "digest": digest}));
}

/// `name=image` or `image`, as the Application gives it.
pub fn image_override(text: &str) -> Value {
    let (name, image) = text.split_once('=').map_or((parts(text).0, text), |(name, image)| (parts(name).0, image));
    let mut entry = json!({"name": name});
    point_at(&mut entry, image);
    entry
}

pub fn find(tree: &Tree, folder: &str) -> Result<Option<(String, Value)>> {
    for name in KUSTOMIZATIONS {
        let file = normalize(folder, name)?;
        if let Some(kustomization) = document(tree, &file)? {
            return Ok(Some((file, kustomization)));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_resource_is_told_from_others_with_a_similar_name() {
        let (kustomization, options) = (json!({"namePrefix": "frontend-"}), Value::Null);
        let overlay = Overlay { index: 0, folder: String::new(), file: String::new(), kustomization, options };
        let key = |name: &str| Key::of(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}));
        let entries = ["web", "web-worker", "frontend"].map(|name| json!({"name": name}));
        for (name, at) in
            [("frontend-web", Some(0)), ("frontend-web-worker", Some(1)), ("eu-web-worker", Some(1)), ("db", None)]
        {
            assert_eq!(overlay.entry_for(&entries, &key(name)), at, "{name}");
        }
        assert_eq!(overlay.generated_name(&key("frontend-settings-9g5k7hbt2m")).as_deref(), Some("settings"));
        assert_eq!(overlay.generated_name(&key("settings-production")), None);
    }
}
