//! Kustomize: which files a kustomization reads, and building it with the Application's overrides.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::overlay::{Overlay, find, image_override};
use super::program::{self, Scratch};
use super::workspace::document;
use super::workspace::{Surroundings, Workspace};
use super::{chart, yaml};
use crate::base::{Result, is_within, json};
use crate::git::{Tree, folder_of, normalize};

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
pub fn references(kustomization: &Value) -> Vec<&str> {
    let items =
        LISTS.iter().filter_map(|list| kustomization[list].as_array()).flatten().chain([&kustomization["openapi"]]);
    let paths = items
        .flat_map(|item| item.as_str().into_iter().chain(PATH_KEYS.iter().flat_map(move |key| strings(&item[key]))));
    paths
        .filter(|path| !path.contains('\n') && !path.contains("://"))
        .map(|path| path.split_once('=').map_or(path, |(_, file)| file))
        .collect()
}

/// One entry of a kustomization's `helmCharts`.
pub struct Inflated {
    /// The kustomization, and the entry's place in it.
    pub file: String,
    pub pointer: String,
    pub entry: Value,
    /// Where Kustomize looks for the chart.
    pub folder: String,
}

impl Inflated {
    /// In rising precedence, and `valuesInline` comes after the first.
    pub fn value_files(&self) -> Vec<String> {
        let named = strings(&self.entry["valuesFile"]).into_iter().chain(strings(&self.entry["additionalValuesFiles"]));
        named.filter_map(|file| normalize(folder_of(&self.file), file).ok()).collect()
    }

    /// The chart's own files, from Git or else from its repository.
    pub fn files(&self, workspace: &Workspace, index: usize) -> Result<Vec<(String, Vec<u8>)>> {
        let (tree, text) = (workspace.tree(index)?, |field| json::text(&self.entry, field));
        if !tree.is_folder(&self.folder) {
            return Ok(chart::files_of(&chart::pull(workspace, text("/repo"), text("/name"), text("/version"))?));
        }
        let read = |file: String| Ok((file.clone(), tree.bytes(&normalize(&self.folder, &file)?)?.unwrap_or_default()));
        tree.files(&self.folder, true)?.into_iter().map(read).collect()
    }
}

pub fn charts(workspace: &Workspace, index: usize) -> Result<Vec<Inflated>> {
    Ok(Closure::of(workspace, index)?.charts)
}

pub fn runs_a_program(workspace: &Workspace, index: usize) -> Result<bool> {
    Ok(!Closure::of(workspace, index)?.without_programs.is_empty())
}

/// What a build reads.
#[derive(Default)]
struct Closure {
    files: BTreeSet<String>,
    /// A kustomization loads a file from outside its own folder, so Argo CD must allow that.
    reaches_out: bool,
    /// A plugin's own config may name any path.
    has_plugins: bool,
    charts: Vec<Inflated>,
    /// The kustomizations that have a program generate something, each without that generator.
    without_programs: Vec<(String, Value)>,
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
        let is_program = |entry: &Value| {
            let config = entry.as_str().and_then(|entry| document(tree, &normalize(folder, entry).ok()?).ok()?);
            config.is_some_and(|config| config["apiVersion"] != "builtin")
        };
        if json::items(&kustomization, "/generators").iter().any(is_program) {
            let mut rest = kustomization.clone();
            rest["generators"] =
                json::items(&kustomization, "/generators").iter().filter(|entry| !is_program(entry)).cloned().collect();
            self.without_programs.push((file.clone(), rest));
        }
        for (n, entry) in json::items(&kustomization, "/helmCharts").iter().enumerate() {
            let [name, repo, version] = ["/name", "/repo", "/version"].map(|field| json::text(entry, field));
            let home = kustomization["helmGlobals"]["chartHome"].as_str().unwrap_or("charts");
            let pulled =
                if repo.is_empty() || version.is_empty() { String::new() } else { format!("{name}-{version}") };
            let chart = Inflated {
                file: file.clone(),
                pointer: format!("/helmCharts/{n}"),
                entry: entry.clone(),
                folder: normalize(folder, &format!("{home}/{pulled}/{name}"))?,
            };
            self.reaches_out |= chart
                .value_files()
                .iter()
                .chain([&chart.folder])
                .any(|path| !folder.is_empty() && !is_within(path, folder));
            self.files.extend(chart.value_files().into_iter().chain([chart.folder.clone()]));
            self.charts.push(chart);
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
    let mut top = overlay.kustomization;
    for (file, rest) in if workspace.stands_in { &closure.without_programs[..] } else { &[] } {
        scratch.write(file, rest.to_string().as_bytes())?;
        if *file == overlay.file {
            top = rest.clone();
        }
    }
    if !json::is_empty(&overlay.options) {
        scratch.write(&overlay.file, overridden(top, &overlay.options).to_string().as_bytes())?;
    }
    // Of the `kustomize.buildOptions` that run a program, only that for `helm` is ever passed.
    let mut args = vec!["build".to_owned(), format!("./{}", overlay.folder)];
    args.extend((closure.reaches_out && !closure.has_plugins).then(|| "--load-restrictor=LoadRestrictionsNone".into()));
    for chart in &closure.charts {
        for (file, content) in chart.files(workspace, index)? {
            scratch.write(&format!("{}/{file}", chart.folder), &content)?;
        }
    }
    if !closure.charts.is_empty() {
        let Surroundings { kube_version, api_versions, .. } = workspace.surroundings;
        args.push("--enable-helm".into());
        args.extend(kube_version.iter().map(|version| format!("--helm-kube-version={version}")));
        args.extend(api_versions.iter().map(|api| format!("--helm-api-versions={api}")));
    }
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
