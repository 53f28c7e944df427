//! Hand edits that a kustomization has a field for: `images`, `replicas` and `configMapGenerator`.

use serde_json::{Value, json};

use super::Overlay;
use crate::base::{Result, json};
use crate::model::diff::Change;
use crate::source::search::Search;

/// An image's name, tag and digest.
fn parts(image: &str) -> (&str, Option<&str>, Option<&str>) {
    let (rest, digest) = image.split_once('@').map_or((image, None), |(rest, digest)| (rest, Some(digest)));
    match rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
        Some((name, tag)) => (name, Some(tag), digest),
        None => (rest, None, digest),
    }
}

fn point_at(entry: &mut Value, image: &str) {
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

fn images(edit: &Change) -> Option<(&str, &str)> {
    (edit.path.keys().next_back() == Some("image"))
        .then_some((edit.git.as_ref()?.as_str()?, edit.live.as_ref()?.as_str()?))
}

fn is_replicas(edit: &Change) -> bool {
    edit.path.keys().eq(["spec", "replicas"]) && edit.live.is_some()
}

fn gives_image(entry: &Value, image: &str) -> bool {
    entry.get("newName").unwrap_or(&entry["name"]) == parts(image).0
}

/// The option of the Application that beats anything in the overlay.
pub fn overriding_option(overlay: &Overlay, edit: &Change) -> Option<&'static str> {
    let mut overrides = json::items(&overlay.options, "/images").iter().filter_map(Value::as_str).map(image_override);
    if images(edit).is_some_and(|(old, _)| overrides.any(|entry| gives_image(&entry, old))) {
        return Some("kustomize.images");
    }
    let named = |entry: &Value| overlay.is_name_of(json::text(entry, "/name"), &edit.resource);
    (is_replicas(edit) && json::items(&overlay.options, "/replicas").iter().any(named)).then_some("kustomize.replicas")
}

/// Changes the entry that the overlay has for it, or with `add` makes one.
pub fn try_entry(search: &mut Search, overlay: &Overlay, edit: &Change, add: bool) -> Result<()> {
    let (list, fresh, position) = if let Some((old, _)) = images(edit) {
        (
            "/images",
            json!({"name": parts(old).0}),
            json::items(&overlay.kustomization, "/images").iter().position(|entry| gives_image(entry, old)),
        )
    } else if is_replicas(edit) {
        (
            "/replicas",
            json!({"name": overlay.base_name(&edit.resource)}),
            overlay.entry_for(json::items(&overlay.kustomization, "/replicas"), &edit.resource),
        )
    } else {
        return Ok(());
    };
    if position.is_some() == add {
        return Ok(());
    }
    let pointer = format!("{list}/{}", position.unwrap_or(json::items(&overlay.kustomization, list).len()));
    overlay.attempt(search, edit, position.map(|_| pointer.as_str()), |kustomization| {
        if add {
            json::append(kustomization, list, fresh);
        }
        match images(edit) {
            Some((_, new)) => point_at(json::slot(kustomization, &pointer), new),
            None => json::slot(kustomization, &pointer)["count"] = json!(edit.live),
        }
    })
}

/// A generated ConfigMap's entry: in a literal, an env file or a file of the overlay, else in a generator that merges.
pub fn try_generator(search: &mut Search, overlay: &Overlay, edit: &Change) -> Result<()> {
    let (["data", key], "ConfigMap") = (&edit.path.keys().collect::<Vec<_>>()[..], edit.resource.kind.as_str()) else {
        return Ok(());
    };
    let (value, assignment) = (edit.live.as_ref().and_then(Value::as_str), format!("{key}="));
    let generators = json::items(&overlay.kustomization, "/configMapGenerator");
    let position = overlay.entry_for(generators, &edit.resource);
    let (generator, index) = (position.map_or(&Value::Null, |at| &generators[at]), overlay.index);
    for entry in json::items(generator, "/files").iter().filter_map(Value::as_str) {
        let (name, file) = entry.split_once('=').unwrap_or((entry.rsplit('/').next().unwrap_or(entry), entry));
        if let (true, Some(value), Some(file)) = (name == *key, value, overlay.own(file)) {
            search.attempt(edit, &file, |workspace| workspace.write(index, &file, Some(value.into())))?;
        }
    }
    for file in json::items(generator, "/envs").iter().filter_map(|file| overlay.own(file.as_str()?)) {
        let text = search.workspace.tree(index)?.text(&file)?.unwrap_or_default();
        let assign =
            |line: &str| match (line.trim_start_matches('\u{feff}').trim_start().starts_with(&assignment), value) {
                (true, Some(value)) => format!(
                    "{}={value}{}",
                    line.split('=').next().unwrap_or_default(),
                    &line[line.trim_end_matches(['\r', '\n']).len()..]
                ),
                (true, None) => String::new(),
                (false, _) => line.to_owned(),
            };
        let edited: String = text.split_inclusive('\n').map(assign).collect();
        if edited != text {
            search.attempt(edit, &file, |workspace| workspace.write(index, &file, Some(edited)))?;
        }
    }
    let Some(name) = position.map(|_| String::new()).or_else(|| overlay.generated_name(&edit.resource)) else {
        return Ok(());
    };
    let literals = format!("/configMapGenerator/{}/literals", position.unwrap_or(generators.len()));
    let at = json::items(generator, "/literals")
        .iter()
        .position(|literal| literal.as_str().is_some_and(|text| text.starts_with(&assignment)));
    overlay.attempt(search, edit, at.map(|at| format!("{literals}/{at}")).as_deref(), |kustomization| {
        if position.is_none() {
            json::append(kustomization, "/configMapGenerator", json!({"name": name, "behavior": "merge"}));
        }
        match (at, value.map(|value| json!(format!("{assignment}{value}"))), kustomization.pointer_mut(&literals)) {
            (Some(at), Some(literal), Some(Value::Array(list))) => list[at] = literal,
            (Some(at), None, Some(Value::Array(list))) => drop(list.remove(at)),
            (_, Some(literal), _) => json::append(kustomization, &literals, literal),
            _ => {}
        }
    })
}
