//! Writing a hand edit into the Application's own overlay, and never into a base.

use serde_json::{Value, json};

use super::builtin;
use crate::base::{Error, Path, Result, Segment, json, json_patch};
use crate::git::normalize;
use crate::model::diff::Change;
use crate::model::k8s::Key;
use crate::source::plain::{self, Found};
use crate::source::render::Workspace;
use crate::source::search::Search;
use crate::source::{origin, yaml};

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
        let (file, kustomization) = super::find(workspace.tree(index)?, &folder)?
            .ok_or_else(|| Error::failed(format!("{folder} has no kustomization.yaml")))?;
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
    pub(super) fn own(&self, path: &str) -> Option<String> {
        normalize(&self.folder, path).ok().filter(|_| normalize("", path).is_ok() && !path.contains('\n'))
    }

    /// The name that the overlay's patches see: before its own prefix and suffix.
    pub(super) fn base_name(&self, key: &Key) -> String {
        let affix = |name: &str| self.options[name].as_str().or(self.kustomization[name].as_str()).unwrap_or_default();
        let name = key.name.strip_prefix(affix("namePrefix")).unwrap_or(&key.name);
        name.strip_suffix(affix("nameSuffix")).unwrap_or(name).to_owned()
    }

    /// The generator's name, if the resource's name ends in a content hash.
    pub(super) fn generated_name(&self, key: &Key) -> Option<String> {
        let is_hash = |text: &str| text.len() == 10 && text.chars().all(|c| HASH_DIGITS.contains(c));
        let (stem, _) = key.name.rsplit_once('-').filter(|(_, last)| is_hash(last))?;
        Some(self.base_name(&Key { name: stem.into(), ..key.clone() }))
    }

    /// Bases add prefixes and suffixes of their own. The proof sorts out a wrong match.
    fn may_be(&self, name: &str, key: &Key) -> bool {
        !name.is_empty() && key.name.contains(name)
    }

    /// Whether `name` is the resource's for certain.
    pub(super) fn is_name_of(&self, name: &str, key: &Key) -> bool {
        name == key.name || name == self.generated_name(key).unwrap_or_else(|| self.base_name(key))
    }

    /// The position of the entry whose name fits best: `web` may be `web-worker`, but not if that has an entry too.
    pub(super) fn entry_for(&self, entries: &[Value], key: &Key) -> Option<usize> {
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

    /// Tries a change of the kustomization. `pointer` is where the old value is, if it is there.
    pub(super) fn attempt(
        &self,
        search: &mut Search,
        edit: &Change,
        pointer: Option<&str>,
        change: impl FnOnce(&mut Value),
    ) -> Result<()> {
        let from = match pointer {
            Some(pointer) => origin::cite(search.workspace.tree(self.index)?, &self.file, 0, pointer),
            None => self.inherited(search, edit),
        };
        search.attempt(edit, &from, |workspace| workspace.rewrite(self.index, &self.file, 0, change)).map(drop)
    }

    /// Where a base has the value that the overlay now overrides.
    fn inherited(&self, search: &Search, edit: &Change) -> String {
        let declared = || {
            let tree = search.workspace.tree(self.index).ok()?;
            let manifests = super::inputs(&search.workspace, self.index)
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

/// The smallest change first: where the overlay already decides the value, then what it already has for that resource.
pub fn capture(search: &mut Search, index: usize, edit: &Change) -> Result<()> {
    let overlay = Overlay::open(&search.workspace, index)?;
    if edit.is_made() {
        let add = |workspace: &mut Workspace| {
            let file = plain::add_file(workspace, index, &overlay.folder, edit)?;
            workspace.rewrite(index, &overlay.file, 0, |kustomization| {
                json::append(kustomization, "/resources", file.into())
            })
        };
        return search.attempt(edit, "nowhere yet", add).map(drop);
    }
    if let Some(option) = builtin::overriding_option(&overlay, edit) {
        let place = search.workspace.effective(index)?.place(option);
        return Err(search.refusal(edit, format!("it is set by {place}, which beats the overlay: change it there")));
    }
    builtin::try_entry(search, &overlay, edit, false)?;
    builtin::try_generator(search, &overlay, edit)?;
    let mut own = overlay.manifests_for(&search.workspace, &edit.resource)?;
    if let Some(file) = search.file {
        own = plain::read(search.workspace.tree(index)?, file)?
            .into_iter()
            .filter(|found| found.object["kind"] == edit.resource.kind)
            .collect();
    }
    let (setting, others): (Vec<_>, Vec<_>) = own.iter().partition(|found| edit.path.get(&found.object).is_some());
    for found in &setting {
        let from = found.cite(search.workspace.tree(index)?, edit);
        search.attempt(edit, &from, |workspace| {
            found.write(workspace, index, edit)?;
            unlist_if_deleted(workspace, &overlay, &found.file)
        })?;
    }
    try_inline_and_json_patches(search, &overlay, edit)?;
    if edit.path.keys().next_back() == Some("image") || own.is_empty() {
        builtin::try_entry(search, &overlay, edit, true)?;
    }
    let from = if search.has(edit) { return Ok(()) } else { overlay.inherited(search, edit) };
    let rendered = search.renderings[index].get(&edit.resource).cloned().unwrap_or_default();
    let forms = [Form::Minimal, Form::Ordered, Form::WholeList];
    for (found, form) in setting
        .iter()
        .chain(&others)
        .filter(|_| !edit.path.is_whole())
        .flat_map(|found| forms.map(|form| (found, form)))
    {
        search.attempt(edit, &from, |workspace| {
            workspace.rewrite(index, &found.file, found.document, |document| {
                form.write(json::slot(document, &found.pointer), &rendered, edit)
            })
        })?;
    }
    for form in forms {
        search.attempt(edit, &from, |workspace| new_patch(workspace, &overlay, &rendered, edit, form))?;
    }
    builtin::try_entry(search, &overlay, edit, true)?;
    search.attempt(edit, &from, |workspace| new_json_patch(workspace, &overlay, &rendered, edit))?;
    if !search.has(edit) && !json::is_empty(&overlay.options) && search.file.is_none() {
        let place = search.workspace.effective(index)?.place("the kustomize options");
        return Err(search.refusal(edit, format!("no patch in {} gives that value; look at {place}", overlay.folder)));
    }
    Ok(())
}

fn unlist_if_deleted(workspace: &mut Workspace, overlay: &Overlay, file: &str) -> Result<()> {
    if workspace.tree(overlay.index)?.is_file(file) {
        return Ok(());
    }
    workspace.rewrite(overlay.index, &overlay.file, 0, |kustomization| {
        if let Some(Value::Array(resources)) = kustomization.get_mut("resources") {
            resources.retain(|path| path.as_str().and_then(|path| overlay.own(path)).is_none_or(|path| path != file));
        }
    })
}

/// Patches that already set the field, written in the kustomization itself or as JSON 6902 operations.
fn try_inline_and_json_patches(search: &mut Search, overlay: &Overlay, edit: &Change) -> Result<()> {
    let (index, last) = (overlay.index, edit.path.keys().next_back().unwrap_or_default());
    let revise = |patch: &mut Value| match patch {
        Value::Array(operations) => {
            let sets_it = |operation: &&mut Value| {
                operation.get("value") == edit.git.as_ref()
                    && json::text(operation, "/path").ends_with(&json::escape(last))
            };
            operations
                .iter_mut()
                .rfind(sets_it)
                .into_iter()
                .for_each(|operation| operation["value"] = json!(edit.live));
        }
        patch if !edit.path.is_whole() && edit.path.get(patch).is_some() => edit.apply_to(patch),
        _ => {}
    };
    for list in ["patchesJson6902", "patches"] {
        for (n, entry) in json::items(&overlay.kustomization, &format!("/{list}")).iter().enumerate().rev() {
            let file = entry["path"].as_str().and_then(|path| overlay.own(path));
            let stored = file.as_ref().map(|file| search.workspace.tree(index)?.text(file)).transpose()?.flatten();
            let text = stored.as_deref().or(entry["patch"].as_str()).unwrap_or_default();
            let Some(before) = yaml::documents(text).ok().and_then(|documents| documents.into_iter().next()) else {
                continue;
            };
            let mut after = before.clone();
            revise(&mut after);
            match (&file, format!("/{list}/{n}/patch")) {
                _ if after == before => {}
                (Some(file), _) => {
                    search.attempt(edit, file, |workspace| workspace.rewrite(index, file, 0, revise)).map(drop)?
                }
                (None, pointer) => {
                    let text = yaml::rewrite(text, 0, &after)?;
                    overlay.attempt(search, edit, Some(&pointer), |kustomization| {
                        *json::slot(kustomization, &pointer) = text.into()
                    })?;
                }
            }
        }
    }
    Ok(())
}

/// Ways to say one edit in a strategic merge patch.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Minimal,
    /// Kustomize moves the items that a patch names to the front, so the earlier ones are named too.
    Ordered,
    /// It knows no merge keys for a custom resource, and replaces its lists.
    WholeList,
}

impl Form {
    fn write(self, patch: &mut Value, rendered: &Value, edit: &Change) {
        let mut wanted = rendered.clone();
        edit.apply_to(&mut wanted);
        let items = edit.path.0.iter().enumerate().filter(|(_, segment)| !matches!(segment, Segment::Key(_)));
        for (depth, item) in items.filter(|(_, item)| self != Self::Minimal || !matches!(item, Segment::Item { .. })) {
            let list = Path(edit.path.0[..depth].to_vec());
            if self == Self::WholeList || !matches!(item, Segment::Item { .. }) {
                return list.set(patch, list.get(&wanted), None);
            }
            let Segment::Item { by, is } = item else { continue };
            let names: Vec<&Value> =
                list.get(&wanted).and_then(Value::as_array).into_iter().flatten().map(|item| &item[by]).collect();
            for (at, name) in
                names.iter().enumerate().take(names.iter().position(|name| *name == is).map_or(0, |own| own + 1))
            {
                let stub = Path([&list.0[..], &[Segment::Item { by: by.clone(), is: (*name).clone() }]].concat());
                if stub.get(patch).is_none() {
                    stub.set(patch, Some(&json!({by: name})), Some(at));
                }
            }
        }
        edit.add_to_patch(patch);
    }
}

fn new_patch(workspace: &mut Workspace, overlay: &Overlay, rendered: &Value, edit: &Change, form: Form) -> Result<()> {
    let (kind, name) =
        (&edit.resource.kind, overlay.generated_name(&edit.resource).filter(|_| edit.resource.kind == "ConfigMap"));
    let name = name.unwrap_or_else(|| overlay.base_name(&edit.resource));
    let mut patch = json!({"apiVersion": rendered["apiVersion"], "kind": kind, "metadata": {"name": name}});
    match edit.path.is_whole() {
        true => patch["$patch"] = "delete".into(),
        false => form.write(&mut patch, rendered, edit),
    }
    let file = plain::write_new(workspace, overlay.index, &overlay.folder, &format!("{name}-{kind}-patch"), &patch)?;
    let entry = json!({"path": file, "target": {"kind": kind, "name": name}});
    workspace.rewrite(overlay.index, &overlay.file, 0, |kustomization| json::append(kustomization, "/patches", entry))
}

/// For what no strategic merge can say, such as another number for a port, or another order.
fn new_json_patch(workspace: &mut Workspace, overlay: &Overlay, rendered: &Value, edit: &Change) -> Result<()> {
    let mut wanted = rendered.clone();
    edit.apply_to(&mut wanted);
    let (kind, name) = (&edit.resource.kind, overlay.base_name(&edit.resource));
    let mut operations = json_patch::operations(rendered, &wanted);
    // A later change of the base must not break the build.
    operations.retain(|operation| operation["op"] != "test");
    let file = plain::write_new(
        workspace,
        overlay.index,
        &overlay.folder,
        &format!("{name}-{kind}-patch"),
        &operations.into(),
    )?;
    let entry = json!({"path": file, "target": {"kind": kind, "name": name}});
    workspace.rewrite(overlay.index, &overlay.file, 0, |kustomization| json::append(kustomization, "/patches", entry))
}

#[cfg(test)]
mod tests {
    use super::*;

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
