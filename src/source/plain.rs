//! A folder of plain YAML and JSON manifests.

use serde_json::Value;

use super::workspace::{Workspace, cite, key_in};
use super::yaml;
use crate::base::{Result, json};
use crate::git::{Tree, normalize};
use crate::model::{Change, Key, glob};

const SKIP_MARK: &str = "+argocd:skip-file-rendering";

/// A manifest and where it is written.
pub struct Found {
    pub file: String,
    pub document: usize,
    /// Its place in a `List`, or empty.
    pub pointer: String,
    pub object: Value,
}

pub fn manifests(workspace: &Workspace, index: usize) -> Result<Vec<Found>> {
    let (tree, source) = (workspace.tree(index)?, workspace.effective(index)?.source);
    let anything =
        workspace.has_plugin(index)?.then(|| serde_json::json!({"recurse": true, "disableExtensionFilter": true}));
    let options = anything.clone().or(source.directory.clone()).unwrap_or_default();
    let (include, exclude) = (json::text(&options, "/include"), json::text(&options, "/exclude"));
    let mut found = Vec::new();
    for name in tree.files(&source.path, options["recurse"] == true)? {
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        let left_out = !exclude.is_empty() && glob(exclude, &name) || !include.is_empty() && !glob(include, &name);
        if left_out
            || !matches!(extension, "yaml" | "yml" | "json" | "jsonnet") && options["disableExtensionFilter"] != true
        {
            continue;
        }
        let file = normalize(&source.path, &name)?;
        if extension == "jsonnet" {
            return Err(refused!("{file} is Jsonnet, a program that synchold neither runs nor edits"));
        }
        match read(tree, &file) {
            Err(_) if anything.is_some() => {}
            read => found.extend(read?),
        }
    }
    Ok(found)
}

/// The manifests of one file. Argo CD passes over documents that are not Kubernetes objects.
pub fn read(tree: &Tree, file: &str) -> Result<Vec<Found>> {
    let text = tree.text(file)?.filter(|text| !text.contains(SKIP_MARK)).unwrap_or_default();
    let documents = match yaml::documents(&text) {
        Err(_) if !["apiVersion", "kind", "metadata"].iter().all(|word| text.contains(word)) => Vec::new(),
        read => read.map_err(|error| error.about(file))?,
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

pub fn locate(workspace: &Workspace, index: usize, key: &Key) -> Result<Found> {
    let found = manifests(workspace, index)?.into_iter().rfind(|found| key_in(workspace.app, &found.object) == *key);
    found.ok_or_else(|| refused!("no manifest in Git declares {key}"))
}

impl Found {
    /// `file:line`, of the field or of the nearest thing around it that is written.
    pub fn cite(&self, tree: &Tree, edit: &Change) -> String {
        cite(tree, &self.file, self.document, &(self.pointer.clone() + &edit.path.pointer(&self.object)))
    }

    /// Writes an edit into this manifest.
    pub fn write(&self, workspace: &mut Workspace, index: usize, edit: &Change) -> Result<()> {
        let item = self.pointer.strip_prefix("/items/").and_then(|n| n.parse::<usize>().ok());
        if edit.path.is_whole() && item.is_none() {
            let text = workspace.tree(index)?.text(&self.file)?.unwrap_or_default();
            let rest = yaml::remove_document(&text, self.document).map_err(|error| error.about(&self.file))?;
            return workspace.write(
                index,
                &self.file,
                Some(rest).filter(|rest| yaml::documents(rest).is_ok_and(|left| !left.is_empty())),
            );
        }
        workspace.rewrite(index, &self.file, self.document, |document| {
            match (edit.path.is_whole(), item, document.get_mut("items")) {
                (true, Some(item), Some(Value::Array(items))) => drop(items.remove(item)),
                _ => edit.apply_to(json::slot(document, &self.pointer)),
            }
        })
    }
}

/// Writes an object that a person made into a file of its own, and gives that file's name.
pub fn add_file(workspace: &mut Workspace, index: usize, folder: &str, made: &Change) -> Result<String> {
    let stem = format!("{}-{}", made.resource.name, made.resource.kind);
    write_new(workspace, index, folder, &stem, made.live.as_ref().unwrap_or(&Value::Null))
}

/// The new file gets the line endings of its neighbours.
pub fn write_new(workspace: &mut Workspace, index: usize, folder: &str, stem: &str, content: &Value) -> Result<String> {
    let stem = stem.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    let (tree, taken) = (workspace.tree(index)?, workspace.tree(index)?.files(folder, false)?);
    let mut names = (1..).map(|n| if n == 1 { format!("{stem}.yaml") } else { format!("{stem}-{n}.yaml") });
    let name = names.find(|name| !taken.contains(name)).unwrap_or_default();
    let neighbour = taken
        .iter()
        .find(|file| file.ends_with("ml"))
        .and_then(|file| tree.text(&normalize(folder, file).ok()?).ok()?);
    let ending = if neighbour.is_some_and(|text| text.contains("\r\n")) { "\r\n" } else { "\n" };
    workspace.write(index, &normalize(folder, &name)?, Some(yaml::to_text(content).replace('\n', ending)))?;
    Ok(name)
}
