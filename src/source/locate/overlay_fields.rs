//! Hand edits that a kustomization has a field for: `images`, `replicas` and `configMapGenerator`.

use serde_json::{Value, json};

use super::helm_values::plain_text;
use super::search::Search;
use crate::base::{Result, json};
use crate::model::Change;
use crate::source::overlay::{Overlay, image_override, parts, point_at};
use crate::source::plain::{self, Found};
use crate::source::workspace::cite;
use crate::source::{kustomize, yaml};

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

/// The options of the Application beat anything in the overlay. Says whether one of them decides the field.
pub fn try_option(search: &mut Search, overlay: &Overlay, edit: &Change) -> Result<bool> {
    let list = |option: &str| json::items(&overlay.options, &format!("/{option}")).iter();
    let sets_image =
        |entry: &Value| images(edit).is_some_and(|(old, _)| gives_image(&image_override(&plain_text(entry)), old));
    let sets_replicas =
        |entry: &Value| is_replicas(edit) && overlay.is_name_of(json::text(entry, "/name"), &edit.resource);
    let name = edit.path.keys().next_back().unwrap_or_default();
    let (option, pointer, value) = if let Some((at, (old, new))) = list("images").position(sets_image).zip(images(edit))
    {
        let entry = plain_text(&overlay.options["images"][at]);
        let named =
            entry.split_once('=').map(|(name, _)| name).or((parts(old).0 != parts(new).0).then(|| parts(old).0));
        ("images", format!("/{at}"), named.map_or(new.into(), |name| format!("{name}={new}")).into())
    } else if let Some(at) = list("replicas").position(sets_replicas) {
        ("replicas", format!("/{at}/count"), json!(edit.live))
    } else if let Some(option) = ["commonAnnotations", "commonLabels"]
        .into_iter()
        .find(|option| overlay.options[option].get(name) == edit.git.as_ref() && edit.git.is_some())
    {
        (option, format!("/{}", json::escape(name)), json!(edit.live))
    } else if let Some((at, text)) =
        list("patches").enumerate().find_map(|(at, entry)| Some((at, revised(json::text(entry, "/patch"), edit)?)))
    {
        ("patches", format!("/{at}/patch"), text.into())
    } else {
        return Ok(false);
    };
    let from = search.workspace.effective(overlay.index)?.place(&format!("kustomize.{option}"));
    search.attempt(edit, &from, |workspace| {
        workspace.edit_options(overlay.index, "kustomize", option, |own| *json::slot(own, &pointer) = value)
    })?;
    Ok(true)
}

/// The text of a strategic merge patch or of JSON 6902 operations with the edit, if it sets that field.
pub fn revised(text: &str, edit: &Change) -> Option<String> {
    let (mut patch, last) =
        (yaml::documents(text).ok()?.into_iter().next()?, json::escape(edit.path.keys().next_back()?));
    let sets_it = |operation: &&mut Value| {
        operation.get("value") == edit.git.as_ref() && json::text(operation, "/path").ends_with(&last)
    };
    match &mut patch {
        Value::Array(operations) => operations.iter_mut().rfind(sets_it)?["value"] = json!(edit.live),
        patch => edit.path.get(patch).is_some().then(|| edit.apply_to(patch))?,
    }
    yaml::rewrite(text, 0, &patch).ok()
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

impl Overlay {
    /// Tries a change of the kustomization. `pointer` is where the old value is, if it is there.
    pub fn attempt(
        &self,
        search: &mut Search,
        edit: &Change,
        pointer: Option<&str>,
        change: impl FnOnce(&mut Value),
    ) -> Result<()> {
        let from = match pointer {
            Some(pointer) => cite(search.workspace.tree(self.index)?, &self.file, 0, pointer),
            None => self.inherited(search, edit),
        };
        search.attempt(edit, &from, |workspace| workspace.rewrite(self.index, &self.file, 0, change)).map(drop)
    }

    /// Where a base has the value that the overlay now overrides.
    pub fn inherited(&self, search: &Search, edit: &Change) -> String {
        let declared = || {
            let tree = search.workspace.tree(self.index).ok()?;
            let manifests = kustomize::inputs(&search.workspace, self.index)
                .ok()?
                .into_iter()
                .flat_map(|file| plain::read(tree, &file).unwrap_or_default());
            let is_it = |found: &Found| {
                found.object["kind"] == edit.resource.kind
                    && self.may_be(json::text(&found.object, "/metadata/name"), &edit.resource)
            };
            manifests
                .filter(is_it)
                .find(|found| edit.path.get(&found.object).is_some())
                .map(|found| found.cite(tree, edit))
        };
        match (declared(), &edit.git) {
            (Some(place), _) => format!("{place}, a base, so the overlay overrides it"),
            (None, Some(_)) => "a base, so the overlay overrides it".into(),
            (None, None) => "nowhere yet, so the overlay adds it".into(),
        }
    }
}
