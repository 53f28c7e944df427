//! Finding the Helm key behind a live field, and writing it into the Application's own values file.

use serde_json::{Value, json};

use super::{chart, probe};
use crate::base::{Result, is_within, json};
use crate::model::diff::{Change, normalize};
use crate::source::program::Scratch;
use crate::source::render::document;
use crate::source::search::Search;
use crate::source::{origin, yaml};

/// Of the keys whose value fits, this many are rendered before the probes are.
const MOST_BY_VALUE: usize = 8;

/// The values with one thing changed, at or below `pointer`.
pub struct Candidate {
    pub pointer: String,
    pub values: Value,
}

/// One way of finding candidates. The cheaper ones come first.
type Stage<'a> = &'a dyn Fn(&Search) -> Vec<Candidate>;

/// Everything that the chart is given.
pub struct Values {
    /// As the templates see them.
    pub merged: Value,
    /// Templates and defaults, by their path in the chart.
    pub chart: Vec<(String, String)>,
    /// What the Application itself sets, which beats every file.
    overrides: Vec<(String, String)>,
}

impl Values {
    fn of(search: &Search, index: usize) -> Result<Self> {
        let (workspace, scratch) = (&search.workspace, Scratch::new()?);
        let files = chart::files_of(&chart::lay_out(workspace, index, &scratch)?);
        let chart: Vec<_> =
            files.into_iter().filter_map(|(path, content)| Some((path, String::from_utf8(content).ok()?))).collect();
        let first = |text: &str| yaml::documents(text).ok().and_then(|documents| documents.into_iter().next());
        let mut defaults: Vec<_> =
            chart.iter().filter_map(|(path, text)| Some((path.strip_suffix("values.yaml")?, first(text)?))).collect();
        defaults.retain(|(folder, _)| folder.is_empty() || folder.starts_with("charts/") && folder.ends_with('/'));
        defaults.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
        let mut merged = json!({});
        for (folder, values) in defaults {
            // A subchart's values go under its name. Nulls stay, as keys to try.
            let place = json::slot(&mut merged, format!("/{}", folder.replace("charts/", "")).trim_end_matches('/'));
            let earlier = std::mem::replace(place, values.clone());
            if earlier.is_object() {
                json::merge(place, &earlier);
                json::merge(place, &values);
            }
        }
        for (source, file) in super::value_files(workspace, index)? {
            let stored = workspace.trees[source].as_ref().map(|tree| document(tree, &file)).transpose()?.flatten();
            stored
                .or_else(|| first(&chart.iter().find(|(path, _)| *path == file)?.1))
                .iter()
                .for_each(|layer| json::merge(&mut merged, layer));
        }
        let (options, effective, mut overrides) =
            (super::options(workspace, index)?, workspace.effective(index)?, Vec::new());
        for inline in super::inline_values(&options)?.iter() {
            json::merge(&mut merged, inline);
            let leaves = nodes(inline).into_iter().filter(|(_, value)| !value.is_object());
            overrides.extend(leaves.map(|(pointer, _)| {
                (pointer.clone(), effective.place(&format!("{} of helm.valuesObject or helm.values", dotted(&pointer))))
            }));
        }
        for parameter in json::items(&options, "/parameters") {
            let name = json::text(parameter, "/name");
            let pointer = format!(
                "/{}",
                json::escape(name).replace("\\.", "\0").replace(['.', '['], "/").replace(']', "").replace('\0', ".")
            );
            *json::slot(&mut merged, &pointer) = parameter["value"].clone();
            overrides.push((pointer, effective.place(&format!("the parameter {name}"))));
        }
        Ok(Self { merged, chart, overrides })
    }

    /// Keys whose value is the field's old value, or the part of it that changed. Names only decide the order.
    fn by_value(&self, edit: &Change) -> Vec<Candidate> {
        let (Some(old), Some(new)) = (&edit.git, &edit.live) else { return Vec::new() };
        let (old_text, new_text) = (plain_text(old), plain_text(new));
        let replacement = |value: &Value| {
            let text = plain_text(value);
            if text == old_text || normalize::same_quantity(value, old) {
                return Some(like(value, new));
            }
            let mut around = old_text.match_indices(&text).filter(|_| !text.is_empty() && !json::is_empty(value));
            let part = around.find_map(|(at, _)| {
                new_text.strip_prefix(&old_text[..at])?.strip_suffix(&old_text[at + text.len()..])
            })?;
            Some(like(value, &part.into()))
        };
        let mut found: Vec<_> = nodes(&self.merged)
            .into_iter()
            .filter_map(|(pointer, value)| Some((pointer, replacement(value)?)))
            .collect();
        let place = format!("{} {}", edit.resource.name, edit.path).to_lowercase();
        found.sort_by_key(|(pointer, _)| {
            std::cmp::Reverse(pointer.to_lowercase().split('/').filter(|key| place.contains(key)).count())
        });
        found
            .into_iter()
            .take(MOST_BY_VALUE)
            .map(|(pointer, value)| self.with(&pointer, |place| *place = value))
            .collect()
    }

    pub fn with(&self, pointer: &str, change: impl FnOnce(&mut Value)) -> Candidate {
        let mut values = self.merged.clone();
        change(json::slot(&mut values, pointer));
        Candidate { pointer: pointer.into(), values }
    }

    /// Why no values file can help.
    fn dead_end(&self, folder: &str, edit: &Change) -> String {
        let old = edit.git.as_ref().map(plain_text).filter(|old| !old.is_empty() && !edit.path.is_whole());
        let kind = format!("kind: {}", edit.resource.kind);
        let mut templates =
            self.chart.iter().filter(|(path, text)| path.contains("templates/") && text.contains(&kind));
        let fixed = templates.clone().find_map(|(path, text)| {
            Some((path, 1 + text.lines().position(|line| old.as_ref().is_some_and(|old| line.contains(old)))?))
        });
        match (fixed, templates.next()) {
            (Some((path, line)), _) => format!(
                "it is fixed in the template {folder}/{path}:{line}: change it there, or give the chart a key for it"
            ),
            (None, Some((path, _))) => {
                format!("no key of the chart gives that value: change the template {folder}/{path}")
            }
            _ => "no key of the chart gives that value: change the chart".into(),
        }
    }
}

/// Every value below the top, with its pointer.
pub fn nodes(value: &Value) -> Vec<(String, &Value)> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(map) => map.iter().map(|(key, child)| (format!("/{}", json::escape(key)), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(n, child)| (format!("/{n}"), child)).collect(),
        _ => Vec::new(),
    };
    let with_own = |(pointer, child): (String, _)| {
        let below: Vec<_> = nodes(child).into_iter().map(|(rest, value)| (format!("{pointer}{rest}"), value)).collect();
        [(pointer, child)].into_iter().chain(below)
    };
    children.into_iter().flat_map(with_own).collect()
}

pub fn plain_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A template quotes a number as it needs to, so the key keeps its type.
fn like(old: &Value, new: &Value) -> Value {
    let parsed = new
        .as_str()
        .and_then(|text| serde_json::from_str::<Value>(text).ok().filter(|parsed| plain_text(parsed) == text));
    parsed
        .filter(|parsed| old.is_i64() && parsed.is_i64() || old.is_boolean() && parsed.is_boolean())
        .unwrap_or_else(|| new.clone())
}

fn dotted(pointer: &str) -> String {
    pointer.trim_start_matches('/').replace('/', ".").replace("~1", "/")
}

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
    let mut files = super::own_files(&search.workspace, index, search.is_shared)?;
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
        &|search| probe::containers(search, index, &values, edit),
        &|search| probe::blanks(search, index, &values, edit),
        &|_| probe::switches(&values, edit),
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
    for (source, file) in super::files_in_git(&search.workspace, index)? {
        let tree = search.workspace.tree(source)?;
        if document(&tree.pristine(), &file)?.is_some_and(|values| values.pointer(pointer).is_some()) {
            return Ok(origin::cite(tree, &file, 0, pointer));
        }
    }
    Ok("the chart".into())
}
