//! Everything that a chart is given, layer by layer, and which of it one resource's template reads.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::base::{Result, is_within, json};
use crate::git::normalize;
use crate::model::Key;
use crate::source::kustomize::Inflated;
use crate::source::program::Scratch;
use crate::source::templates::Helpers;
use crate::source::workspace::{Workspace, document};
use crate::source::{chart, helm, yaml};

#[derive(Clone, PartialEq)]
pub enum Place {
    /// The values are at this pointer in that source's file.
    File(usize, String, String),
    /// The Application's `valuesObject` or `values`.
    Inline,
}

pub struct Layer {
    pub place: Place,
    pub values: Value,
    /// It is the chart's own `values.yaml`.
    pub is_default: bool,
}

pub struct Values {
    pub index: usize,
    /// As the templates see them.
    pub merged: Value,
    /// Where a commit or the Application can set them, in rising precedence.
    pub layers: Vec<Layer>,
    /// The pointers that the Application's parameters set, in their order. They beat every layer.
    pub parameters: Vec<String>,
    /// Where the chart is, for people.
    pub folder: String,
    /// The templates that may make the resource, by their path in the chart.
    pub templates: Vec<(String, String)>,
    /// The keys that those read.
    pub read: BTreeSet<String>,
}

fn first_document(text: &str) -> Value {
    yaml::documents(text).unwrap_or_default().into_iter().next().unwrap_or(json!({}))
}

fn layer(workspace: &Workspace, source: usize, file: String, pointer: &str) -> Result<Layer> {
    let values =
        document(workspace.tree(source)?, &file)?.unwrap_or_default().pointer(pointer).cloned().unwrap_or(json!({}));
    Ok(Layer { place: Place::File(source, file, pointer.into()), values, is_default: false })
}

impl Values {
    pub fn of_helm(workspace: &Workspace, index: usize, resource: &Key) -> Result<Self> {
        let (source, options) = (&workspace.sources[index], helm::options(workspace, index)?);
        let scratch = Scratch::new()?;
        let files = chart::texts(chart::files_of(&chart::lay_out(workspace, index, &scratch)?));
        let folder = if source.is_git() { normalize("", &source.path)? } else { source.chart.clone() };
        let mut values = Self::of_chart(index, folder, &files);
        if source.is_git() {
            values.layers.push(Layer {
                is_default: true,
                ..layer(workspace, index, normalize(&source.path, "values.yaml")?, "")?
            });
        }
        for (source, file) in helm::value_files(workspace, index)? {
            match files.iter().find(|(path, _)| *path == file) {
                _ if workspace.trees[source].is_some() && !file.contains(['*', '?', '[']) => {
                    values.add(layer(workspace, source, file, "")?)
                }
                packed => packed.iter().for_each(|(_, text)| json::merge(&mut values.merged, &first_document(text))),
            }
        }
        values.add(Layer {
            place: Place::Inline,
            values: helm::inline_values(&options)?.unwrap_or(json!({})),
            is_default: false,
        });
        for parameter in json::items(&options, "/parameters") {
            let name = json::escape(json::text(parameter, "/name")).replace("\\.", "\0");
            let pointer = format!("/{}", name.replace(['.', '['], "/").replace(']', "").replace('\0', "."));
            *json::slot(&mut values.merged, &pointer) = parameter["value"].clone();
            values.parameters.push(pointer);
        }
        values.read_templates(&files, resource, workspace.templates.borrow().get(resource));
        Ok(values)
    }

    pub fn of_inflated(workspace: &Workspace, index: usize, chart: &Inflated, resource: &Key) -> Result<Self> {
        let files = chart::texts(chart.files(workspace, index)?);
        let mut values = Self::of_chart(index, chart.folder.clone(), &files);
        let mut layers = chart
            .value_files()
            .into_iter()
            .map(|file| layer(workspace, index, file, ""))
            .collect::<Result<Vec<_>>>()?;
        let inline = layer(workspace, index, chart.file.clone(), &format!("{}/valuesInline", chart.pointer))?;
        layers.insert(usize::from(chart.entry["valuesFile"].is_string()).min(layers.len()), inline);
        layers.into_iter().for_each(|layer| values.add(layer));
        values.read_templates(&files, resource, None);
        Ok(values)
    }

    fn of_chart(index: usize, folder: String, files: &[(String, String)]) -> Self {
        let mut defaults: Vec<_> =
            files.iter().filter_map(|(path, text)| Some((path.strip_suffix("values.yaml")?, text))).collect();
        defaults.retain(|(folder, _)| files.iter().any(|(path, _)| *path == format!("{folder}Chart.yaml")));
        defaults.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
        let mut merged = json!({});
        for (folder, text) in defaults {
            for prefix in prefixes(files, folder) {
                lay(json::slot(&mut merged, &prefix), &first_document(text), true);
            }
        }
        let (layers, parameters, templates, read) = Default::default();
        Self { index, merged, layers, parameters, folder, templates, read }
    }

    fn add(&mut self, layer: Layer) {
        json::merge(&mut self.merged, &layer.values);
        self.layers.push(layer);
    }

    /// `known` is the template that Helm has named. Otherwise it is any that makes that kind.
    fn read_templates(&mut self, files: &[(String, String)], resource: &Key, known: Option<&String>) {
        let all = || files.iter().filter(|(path, _)| path.contains("templates/"));
        let helpers = Helpers::of(all().map(|(_, text)| text.as_str()));
        for (path, text) in all() {
            let (folder, name) = path.rsplit_once("templates/").unwrap_or_default();
            for prefix in prefixes(files, folder) {
                // Helm names a subchart by its alias.
                let named = format!("{}/templates/{name}", prefix.replace('/', "/charts/"));
                if known
                    .map_or_else(|| text.contains(&format!("kind: {}", resource.kind)), |known| named[1..] == *known)
                {
                    self.read
                        .extend(helpers.keys_read(text, &prefix).iter().flat_map(|key| spelt_out(&self.merged, key)));
                    self.templates.push((path.clone(), text.clone()));
                }
            }
        }
        for (path, text) in files.iter().filter(|(path, _)| path.ends_with("values.schema.json")) {
            for prefix in prefixes(files, path.trim_end_matches("values.schema.json")) {
                self.read_schema(&serde_json::from_str(text).unwrap_or_default(), &prefix);
            }
        }
    }

    /// A key that no values file has gets the shape that the schema gives it.
    fn read_schema(&mut self, schema: &Value, pointer: &str) {
        for (name, member) in schema["properties"].as_object().into_iter().flatten() {
            let (pointer, types) = (format!("{pointer}/{}", json::escape(name)), member["type"].to_string());
            let blank =
                [("array", json!([])), ("object", json!({}))].into_iter().find(|(name, _)| types.contains(name));
            if let (Some((_, blank)), true) = (blank, self.read.contains(&pointer) && self.at(&pointer).is_null()) {
                *json::slot(&mut self.merged, &pointer) = blank;
            }
            self.read_schema(member, &pointer);
        }
    }

    pub fn at(&self, pointer: &str) -> &Value {
        self.merged.pointer(pointer).unwrap_or(&Value::Null)
    }

    /// Every key that has a value or is read, and how surely the template reads it: from 0 to 3.
    pub fn keys(&self) -> Vec<(String, i32)> {
        let all: BTreeSet<String> =
            nodes(&self.merged).into_iter().map(|(pointer, _)| pointer).chain(self.read.clone()).collect();
        let is_copied =
            |key: &str| !self.read.range(format!("{key}/")..).next().is_some_and(|below| is_within(below, key));
        let relevance = |key: &str| {
            let above = key.rmatch_indices('/').map(|(at, _)| &key[..at]).find(|above| self.read.contains(*above));
            if self.read.contains(key) { 3 } else { above.map_or(0, |above| 1 + i32::from(is_copied(above))) }
        };
        all.into_iter().map(|key| (key.clone(), relevance(&key))).collect()
    }
}

/// Where the values of the chart in `folder` are: under its name, or under each alias.
fn prefixes(files: &[(String, String)], folder: &str) -> Vec<String> {
    let Some((outer, _)) = folder.rsplit_once("charts/") else { return vec![String::new()] };
    let chart = |folder: &str| {
        files.iter().find(|(path, _)| *path == format!("{folder}Chart.yaml")).map(|(_, text)| first_document(text))
    };
    let (own, around) = (chart(folder).unwrap_or_default(), chart(outer).unwrap_or_default());
    let uses = json::items(&around, "/dependencies").iter().filter(|dependency| dependency["name"] == own["name"]);
    let mut names: Vec<&str> =
        uses.map(|dependency| dependency["alias"].as_str().unwrap_or(json::text(&own, "/name"))).collect();
    names.extend(names.is_empty().then(|| json::text(&own, "/name")));
    prefixes(files, outer).iter().flat_map(|outer| names.iter().map(move |name| format!("{outer}/{name}"))).collect()
}

/// With each `*` replaced by the members that are there.
fn spelt_out(values: &Value, key: &str) -> Vec<String> {
    let Some((above, below)) = key.split_once("/*") else { return vec![key.into()] };
    let members = children(values.pointer(above).unwrap_or(&Value::Null));
    members
        .iter()
        .flat_map(|(member, _)| spelt_out(values, &format!("{above}{}{below}", member.replace('*', ""))))
        .collect()
}

fn children(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Object(map) => map.iter().map(|(key, child)| (format!("/{}", json::escape(key)), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(n, child)| (format!("/{n}"), child)).collect(),
        _ => Vec::new(),
    }
}

/// Every value below the top, with its pointer.
pub fn nodes(value: &Value) -> Vec<(String, &Value)> {
    let with_own = |(pointer, child): (String, _)| {
        let below: Vec<_> = nodes(child).into_iter().map(|(rest, value)| (format!("{pointer}{rest}"), value)).collect();
        [(pointer, child)].into_iter().chain(below)
    };
    children(value).into_iter().flat_map(with_own).collect()
}

pub fn plain_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Lays a merge patch over values. Helm, too, replaces lists whole and takes null as removal.
pub fn lay(values: &mut Value, patch: &Value, keep_nulls: bool) {
    match patch {
        Value::Object(members) if !members.is_empty() || values.is_object() => {
            for (key, change) in members {
                match change {
                    Value::Null if !keep_nulls => drop(json::remove(values, &format!("/{}", json::escape(key)))),
                    change => lay(json::member(values, key), change, keep_nulls),
                }
            }
        }
        other => *values = other.clone(),
    }
}
