//! Kustomize: which files a kustomization reads, and building it with the Application's overrides.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::overlay::{Overlay, find, image_override};
use super::program::{self, Scratch};
use super::workspace::Workspace;
use super::yaml;
use crate::base::{Result, json};
use crate::git::{Tree, normalize};

/// Lists whose items are paths, or have paths under [`PATH_KEYS`].
const LISTS: [&str; 14] = [
    "resources",
    "bases",
    "components",
    "crds",
    "configurations",
    "transformers",
    "generators",
    "validators",
    "patchesStrategicMerge",
    "patches",
    "patchesJson6902",
    "replacements",
    "configMapGenerator",
    "secretGenerator",
];
const PATH_KEYS: [&str; 4] = ["path", "files", "envs", "env"];

fn strings(value: &Value) -> Vec<&str> {
    value
        .as_array()
        .map_or_else(|| Vec::from_iter(value.as_str()), |items| items.iter().filter_map(Value::as_str).collect())
}

/// The paths that a kustomization names. Inline patches and remote bases are among them, and match no file.
fn references(kustomization: &Value) -> Vec<&str> {
    let items =
        LISTS.iter().filter_map(|list| kustomization[list].as_array()).flatten().chain([&kustomization["openapi"]]);
    let paths = items
        .flat_map(|item| item.as_str().into_iter().chain(PATH_KEYS.iter().flat_map(move |key| strings(&item[key]))));
    paths
        .filter(|path| !path.contains('\n') && !path.contains("://"))
        .map(|path| path.split_once('=').map_or(path, |(_, file)| file))
        .collect()
}

/// What a build reads.
#[derive(Default)]
struct Closure {
    files: BTreeSet<String>,
    /// A kustomization loads a file from outside its own folder, so Argo CD must allow that.
    reaches_out: bool,
    /// A plugin's own config may name any path.
    has_plugins: bool,
}

impl Closure {
    fn add(&mut self, tree: &Tree, folder: &str, more: &[&str]) -> Result<()> {
        let Some((file, kustomization)) = find(tree, folder)? else { return Ok(()) };
        if !self.files.insert(file.clone()) {
            return Ok(());
        }
        if ["transformers", "generators", "validators"].iter().any(|key| !json::is_empty(&kustomization[key])) {
            self.has_plugins = true;
            self.files.extend(tree.files(folder, true)?.iter().filter_map(|name| normalize(folder, name).ok()));
        }
        for reference in references(&kustomization).into_iter().chain(more.iter().copied()) {
            if reference.starts_with('/') {
                return Err(failed!("{file} names {reference}, which is outside the repository"));
            }
            let path = normalize(folder, reference).map_err(|error| error.about(&file))?;
            if tree.is_folder(&path) {
                self.add(tree, &tree.real(&path)?, &[])?;
                self.files.extend((tree.real(&path)? != path).then_some(path));
            } else {
                self.reaches_out |= tree.is_file(&path) && reference.contains("..");
                self.files.insert(path);
            }
        }
        Ok(())
    }

    fn of(workspace: &Workspace, index: usize) -> Result<Self> {
        let source = workspace.effective(index)?.source;
        let (mut closure, options) = (Self::default(), source.kustomize.unwrap_or_default());
        closure.add(workspace.tree(index)?, &source.path, &references(&options))?;
        Ok(closure)
    }
}

pub fn inputs(workspace: &Workspace, index: usize) -> Result<BTreeSet<String>> {
    Ok(Closure::of(workspace, index)?.files)
}

pub fn render(workspace: &Workspace, index: usize) -> Result<Vec<Value>> {
    let (overlay, closure, scratch) =
        (Overlay::open(workspace, index)?, Closure::of(workspace, index)?, Scratch::new()?);
    closure.files.iter().try_for_each(|file| scratch.copy(workspace.tree(index)?, file))?;
    if !json::is_empty(&overlay.options) {
        scratch.write(&overlay.file, overridden(overlay.kustomization, &overlay.options).to_string().as_bytes())?;
    }
    // None of `kustomize.buildOptions` that run a program is ever passed.
    let mut args = vec!["build".to_owned(), format!("./{}", overlay.folder)];
    args.extend((closure.reaches_out && !closure.has_plugins).then(|| "--load-restrictor=LoadRestrictionsNone".into()));
    yaml::documents(&program::run("kustomize", &args, scratch.path())?)
}

/// What Argo CD's `kustomize edit` commands make of the kustomization.
fn overridden(mut kustomization: Value, options: &Value) -> Value {
    for key in ["namePrefix", "nameSuffix", "namespace"]
        .into_iter()
        .filter(|key| options[key].as_str().is_some_and(|text| !text.is_empty()))
    {
        *json::member(&mut kustomization, key) = options[key].clone();
    }
    let images = strings(&options["images"]).into_iter().map(|image| ("/images", image_override(image)));
    let count =
        |count: &Value| count.as_str().and_then(|text| text.parse::<u64>().ok()).map_or(count.clone(), Value::from);
    let replicas = json::items(options, "/replicas")
        .iter()
        .map(|entry| ("/replicas", json!({"name": entry["name"], "count": count(&entry["count"])})));
    for (list, entry) in images.chain(replicas) {
        if let Some(Value::Array(entries)) = kustomization.pointer_mut(list) {
            entries.retain(|other| other["name"] != entry["name"]);
        }
        json::append(&mut kustomization, list, entry);
    }
    for list in ["/patches", "/components"] {
        json::items(options, list).iter().for_each(|item| json::append(&mut kustomization, list, item.clone()));
    }
    if options["labelWithoutSelector"] == true && options["commonLabels"].is_object() {
        json::append(
            &mut kustomization,
            "/labels",
            json!({"pairs": options["commonLabels"], "includeTemplates": options["labelIncludeTemplates"] == true}),
        );
    }
    for key in ["commonLabels", "commonAnnotations"].into_iter().filter(|key| options[key].is_object()) {
        if key == "commonAnnotations" || options["labelWithoutSelector"] != true {
            json::merge(json::member(&mut kustomization, key), &options[key]);
        }
    }
    kustomization
}
