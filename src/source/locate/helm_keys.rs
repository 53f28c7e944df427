//! Finding the Helm key behind a live field, and writing it into the Application's own values file.

use serde_json::Value;

use super::helm_probe;
use super::helm_values::{Candidate, Values, dotted, nodes};
use super::search::Search;
use crate::base::{Result, is_within, json};
use crate::model::Change;
use crate::source::helm;
use crate::source::workspace::{cite, document};

/// One way of finding candidates. The cheaper ones come first.
type Stage<'a> = &'a dyn Fn(&Search) -> Vec<Candidate>;

/// Lays a merge patch into a values file. Helm, too, replaces lists whole and takes null as removal.
fn lay(file: &mut Value, patch: &Value, keep_nulls: bool) {
    match patch {
        Value::Object(members) if !members.is_empty() => {
            for (key, change) in members {
                match change {
                    Value::Null if !keep_nulls => drop(json::remove(file, &format!("/{}", json::escape(key)))),
                    change => lay(json::member(file, key), change, keep_nulls),
                }
            }
        }
        other => *file = other.clone(),
    }
}

pub fn capture(search: &mut Search, index: usize, edit: &Change) -> Result<()> {
    let values = Values::of(search, index)?;
    let mut files = helm::own_files(&search.workspace, index, search.is_shared)?;
    files.retain(|(_, file)| search.file.is_none_or(|chosen| chosen == file));
    // A shared file is used only if the Application has no other, and then it needs consent.
    let has_own = files.first().is_some_and(|(_, file)| !(search.is_shared)(file));
    let is_default =
        |file: &str| file.ends_with("/values.yaml") && file.starts_with(&search.workspace.app.sources()[index].path);
    let files: Vec<_> = files
        .iter()
        .enumerate()
        .filter(|(n, (_, file))| *n == 0 || has_own && !(search.is_shared)(file) && !is_default(file))
        .map(|(_, file)| file.clone())
        .collect();
    let mut overridden = None;
    let stages: [Stage; 4] = [
        &|_| values.by_value(edit),
        &|search| helm_probe::containers(search, index, &values, edit),
        &|search| helm_probe::blanks(search, index, &values, edit),
        &|_| helm_probe::switches(&values, edit),
    ];
    for stage in stages {
        for candidate in stage(search) {
            let patch = json::merge_patch(&values.merged, &candidate.values);
            let changed = nodes(&patch)
                .into_iter()
                .find(|(_, value)| !value.is_object())
                .map_or(candidate.pointer.clone(), |(pointer, _)| pointer);
            if let Some((_, place)) = values
                .overrides
                .iter()
                .find(|(pointer, _)| is_within(pointer, &changed) || is_within(&changed, pointer))
            {
                overridden.get_or_insert(place.clone());
                continue;
            }
            let from = format!("{} in {}", dotted(&changed), deciding_file(search, index, &changed)?);
            let removes = nodes(&patch).iter().any(|(_, value)| value.is_null());
            for ((source, file), keep_nulls) in
                files.iter().flat_map(|file| [(file, false), (file, true)]).filter(|(_, keep)| removes || !keep)
            {
                if search.attempt(edit, &from, |workspace| {
                    workspace.rewrite(*source, file, 0, |own| lay(own, &patch, keep_nulls))
                })? {
                    return Ok(());
                }
            }
        }
        if let Some(place) = overridden {
            return Err(
                search.refusal(edit, format!("it is set by {place}, which beats every values file: change it there"))
            );
        }
    }
    let source = &search.workspace.app.sources()[index];
    match search.file {
        Some(_) => Ok(()),
        None => {
            Err(search.refusal(edit, values.dead_end(if source.is_git() { &source.path } else { &source.chart }, edit)))
        }
    }
}

/// The last file that has the key.
fn deciding_file(search: &Search, index: usize, pointer: &str) -> Result<String> {
    for (source, file) in helm::files_in_git(&search.workspace, index)? {
        let tree = search.workspace.tree(source)?;
        if document(&tree.pristine(), &file)?.is_some_and(|values| values.pointer(pointer).is_some()) {
            return Ok(cite(tree, &file, 0, pointer));
        }
    }
    Ok("the chart".into())
}
