//! Everything that a chart is given, and the keys whose value fits a field.

use serde_json::{Value, json};

use super::search::Search;
use crate::base::{Result, json};
use crate::model::{Change, same_quantity};
use crate::source::program::Scratch;
use crate::source::workspace::document;
use crate::source::{chart, helm, yaml};

/// Of the keys whose value fits, this many are rendered before the probes are.
const MOST_BY_VALUE: usize = 8;

/// The values with one thing changed, at or below `pointer`.
pub struct Candidate {
    pub pointer: String,
    pub values: Value,
}

/// Everything that the chart is given.
pub struct Values {
    /// As the templates see them.
    pub merged: Value,
    /// Templates and defaults, by their path in the chart.
    pub chart: Vec<(String, String)>,
    /// What the Application itself sets, which beats every file.
    pub overrides: Vec<(String, String)>,
}

impl Values {
    pub fn of(search: &Search, index: usize) -> Result<Self> {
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
        for (source, file) in helm::value_files(workspace, index)? {
            let stored = workspace.trees[source].as_ref().map(|tree| document(tree, &file)).transpose()?.flatten();
            stored
                .or_else(|| first(&chart.iter().find(|(path, _)| *path == file)?.1))
                .iter()
                .for_each(|layer| json::merge(&mut merged, layer));
        }
        let (options, effective, mut overrides) =
            (helm::options(workspace, index)?, workspace.effective(index)?, Vec::new());
        for inline in helm::inline_values(&options)?.iter() {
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
    pub fn by_value(&self, edit: &Change) -> Vec<Candidate> {
        let (Some(old), Some(new)) = (&edit.git, &edit.live) else { return Vec::new() };
        let (old_text, new_text) = (plain_text(old), plain_text(new));
        let replacement = |value: &Value| {
            let text = plain_text(value);
            if text == old_text || same_quantity(value, old) {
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
    pub fn dead_end(&self, folder: &str, edit: &Change) -> String {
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

pub fn dotted(pointer: &str) -> String {
    pointer.trim_start_matches('/').replace('/', ".").replace("~1", "/")
}
