//! Writing a hand edit into the Application's own overlay, and never into a base.

use serde_json::{Value, json};

use super::helm_values::Values;
use super::search::Search;
use super::{helm_keys, overlay_fields};
use crate::base::{Path, Result, Segment, json, json_patch};
use crate::model::Change;
use crate::source::overlay::Overlay;
use crate::source::workspace::Workspace;
use crate::source::{kustomize, plain};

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
    if overlay_fields::try_option(search, &overlay, edit)? {
        return Ok(());
    }
    overlay_fields::try_entry(search, &overlay, edit, false)?;
    overlay_fields::try_generator(search, &overlay, edit)?;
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
    // A chart's own key is better than a patch over what the chart makes.
    for chart in kustomize::charts(&search.workspace, index)? {
        if !search.has(edit) && !(search.is_shared)(&chart.file) {
            helm_keys::find(search, &Values::of_inflated(&search.workspace, index, &chart, &edit.resource)?, edit)?;
        }
    }
    if edit.path.keys().next_back() == Some("image") || own.is_empty() {
        overlay_fields::try_entry(search, &overlay, edit, true)?;
    }
    let from = if search.has(edit) { return Ok(()) } else { overlay.inherited(search, edit) };
    let rendered = search.renderings[index].get(&edit.resource).cloned().unwrap_or_default();
    let forms = [Form::Minimal, Form::Ordered, Form::WholeList];
    let patches = if edit.path.is_whole() { Vec::new() } else { setting.iter().chain(&others).collect() };
    for (found, form) in patches.into_iter().flat_map(|found| forms.map(|form| (found, form))) {
        search.attempt(edit, &from, |workspace| {
            workspace.rewrite(index, &found.file, found.document, |document| {
                form.write(json::slot(document, &found.pointer), &rendered, edit)
            })
        })?;
    }
    for form in forms {
        search.attempt(edit, &from, |workspace| new_patch(workspace, &overlay, &rendered, edit, form))?;
    }
    overlay_fields::try_entry(search, &overlay, edit, true)?;
    search.attempt(edit, &from, |workspace| new_json_patch(workspace, &overlay, &rendered, edit))?;
    if !search.take_offer(edit) && !json::is_empty(&overlay.options) && search.file.is_none() {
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
    for list in ["patchesJson6902", "patches"] {
        for (n, entry) in json::items(&overlay.kustomization, &format!("/{list}")).iter().enumerate().rev() {
            let file = entry["path"].as_str().and_then(|path| overlay.own(path));
            let stored =
                file.as_ref().map(|file| search.workspace.tree(overlay.index)?.text(file)).transpose()?.flatten();
            let Some(text) = overlay_fields::revised(stored.as_deref().unwrap_or(json::text(entry, "/patch")), edit)
            else {
                continue;
            };
            if let Some(file) = &file {
                search.attempt(edit, file, |workspace| workspace.write(overlay.index, file, Some(text)))?;
            } else {
                let pointer = format!("/{list}/{n}/patch");
                overlay.attempt(search, edit, Some(&pointer), |kustomization| {
                    *json::slot(kustomization, &pointer) = text.into()
                })?;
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
    let (kind, name) = (
        &edit.resource.kind,
        if edit.resource.kind == "ConfigMap" { overlay.generated_name(&edit.resource) } else { None },
    );
    let name = name.unwrap_or_else(|| overlay.base_name(&edit.resource));
    let mut patch = json!({"apiVersion": rendered["apiVersion"], "kind": kind, "metadata": {"name": name}});
    if edit.path.is_whole() {
        patch["$patch"] = "delete".into()
    } else {
        form.write(&mut patch, rendered, edit)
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
