//! A folder of plain YAML and JSON manifests: reading it, and writing hand edits into it.

use serde_json::Value;

use super::render::key_in;
use super::yaml;
use crate::git::{Tree, normalize};
use crate::model::app::{App, Source};
use crate::model::diff::Change;
use crate::model::error::{Error, Result};
use crate::model::window::glob;
use crate::model::{json, object};

const SKIP_MARK: &str = "+argocd:skip-file-rendering";

/// A manifest and where it is written.
pub struct Found {
    pub file: String,
    pub document: usize,
    /// Its place in a `List`, or empty.
    pub pointer: String,
    pub object: Value,
}

pub fn in_file(file: &str) -> impl Fn(Error) -> Error {
    move |error| error.about(file)
}

pub fn manifests(tree: &Tree, source: &Source) -> Result<Vec<Found>> {
    let options = source.directory.clone().unwrap_or_default();
    let (include, exclude) = (json::text(&options, "/include"), json::text(&options, "/exclude"));
    let mut found = Vec::new();
    for name in tree.files(&source.path, options["recurse"] == true)? {
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        let left_out = !exclude.is_empty() && glob(exclude, &name) || !include.is_empty() && !glob(include, &name);
        if left_out || !matches!(extension, "yaml" | "yml" | "json" | "jsonnet") {
            continue;
        }
        let file = normalize(&source.path, &name)?;
        if extension == "jsonnet" {
            return Err(Error::failed(format!("{file} is Jsonnet, which is not rendered locally")));
        }
        found.extend(read(tree, &file)?);
    }
    Ok(found)
}

/// The manifests of one file. Argo CD passes over documents that are not Kubernetes objects.
pub fn read(tree: &Tree, file: &str) -> Result<Vec<Found>> {
    let text = tree.text(file)?.filter(|text| !text.contains(SKIP_MARK)).unwrap_or_default();
    let documents = match yaml::documents(&text) {
        Err(_) if !["apiVersion", "kind", "metadata"].iter().all(|word| text.contains(word)) => Vec::new(),
        read => read.map_err(in_file(file))?,
    };
    let mut found = Vec::new();
    for (document, mut value) in documents.into_iter().enumerate() {
        let objects = match value.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take) {
            Some(items) => items.into_iter().enumerate().map(|(n, item)| (format!("/items/{n}"), item)).collect(),
            None => vec![(String::new(), value)],
        };
        let objects =
            objects.into_iter().filter(|(_, object)| object["kind"].is_string() && object["apiVersion"].is_string());
        found.extend(objects.map(|(pointer, object)| Found { file: file.into(), document, pointer, object }));
    }
    Ok(found)
}

/// Where `key` is declared among `manifests`.
pub fn locate<'a>(app: &App, manifests: &'a [Found], key: &object::Key) -> Option<&'a Found> {
    manifests.iter().rfind(|found| key_in(app, &found.object) == *key)
}

/// Writes one resource's edits into its manifest.
pub fn write(tree: &mut Tree, found: &Found, edits: &[&Change]) -> Result<()> {
    let text = tree.text(&found.file)?.unwrap_or_default();
    let documents = yaml::documents(&text).map_err(in_file(&found.file))?;
    let deleted = edits.iter().any(|edit| edit.path.is_whole());
    let mut wanted = documents.get(found.document).cloned().unwrap_or_default();
    let edited = match found.pointer.strip_prefix("/items/").and_then(|n| n.parse::<usize>().ok()) {
        None if deleted && documents.len() == 1 => return tree.write(&found.file, None),
        None if deleted => yaml::remove_document(&text, found.document),
        Some(item) if deleted => {
            wanted["items"].as_array_mut().map(|items| items.remove(item));
            yaml::rewrite(&text, found.document, &wanted)
        }
        _ => {
            edits.iter().for_each(|edit| edit.apply_to(json::slot(&mut wanted, &found.pointer)));
            yaml::rewrite(&text, found.document, &wanted)
        }
    };
    tree.write(&found.file, Some(edited.map_err(in_file(&found.file))?))
}
