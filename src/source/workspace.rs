//! An Application's files at one commit for each source, and the tool and options that Argo CD renders them with.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use serde_json::{Value, json};

use super::yaml;
use crate::base::{Result, json};
use crate::git::{Repo, Tree, normalize};
use crate::model::{App, Key, Objects, Source};

/// What rendering needs besides the files.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// Where downloaded charts are kept.
    pub charts: PathBuf,
    /// The destination's, where they are known: a chart may ask.
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
}

/// An Application and the revision of each of its sources. Sources that are not in Git have no repository.
#[derive(Clone, Default)]
pub struct Checkout {
    pub app: App,
    pub revisions: Vec<String>,
    /// The branch that each follows, where the Git server was asked.
    pub branches: Vec<Option<String>>,
    pub repos: Vec<Option<Repo>>,
    pub surroundings: Surroundings,
}

/// A checkout, opened. It stays on one thread, and may carry proposed edits.
#[derive(Clone)]
pub struct Workspace<'a> {
    pub app: &'a App,
    pub revisions: Vec<String>,
    pub branches: &'a [Option<String>],
    pub surroundings: &'a Surroundings,
    pub trees: Vec<Option<Tree>>,
    /// The Application's, with any proposed edits of their options.
    pub sources: Vec<Source>,
    /// It holds marks in place of values, which no schema would take.
    pub is_probe: bool,
    /// What only Argo CD can run is left out: a plugin's files are read as they stand, and so is an overlay without
    /// its ksops.
    pub stands_in: bool,
    /// The template that a chart last made each resource from.
    pub templates: Rc<RefCell<BTreeMap<Key, String>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Plain,
    Kustomize,
    Helm,
    Plugin,
    /// A source that only lends its files to another.
    Reference,
}

/// A source with the overrides that Git lays over it.
pub struct Effective {
    pub source: Source,
    /// The last `.argocd-source` file, if there is one.
    pub overridden_in: Option<String>,
}

impl Effective {
    /// Where a person would change one of its options.
    pub fn place(&self, option: &str) -> String {
        match &self.overridden_in {
            Some(file) => format!("{option} in {file} or the Application"),
            None => format!("{option} in the Application's source"),
        }
    }
}

impl Checkout {
    pub fn open(&self) -> Result<Workspace<'_>> {
        let trees = self
            .repos
            .iter()
            .zip(&self.revisions)
            .map(|(repo, commit)| repo.as_ref().map(|repo| repo.tree(commit)).transpose());
        Ok(Workspace {
            branches: &self.branches,
            ..Workspace::new(&self.app, self.revisions.clone(), &self.surroundings, trees.collect::<Result<_>>()?)
        })
    }
}

impl<'a> Workspace<'a> {
    pub fn new(app: &'a App, revisions: Vec<String>, surroundings: &'a Surroundings, trees: Vec<Option<Tree>>) -> Self {
        let (sources, templates) = (app.sources().to_vec(), Rc::default());
        Self {
            app,
            revisions,
            branches: &[],
            surroundings,
            trees,
            sources,
            is_probe: false,
            stands_in: false,
            templates,
        }
    }

    /// Edits one tool's options where `option` is decided: in the last override file that has it, or in the Application.
    pub fn edit_options(
        &mut self,
        index: usize,
        tool: &str,
        option: &str,
        edit: impl FnOnce(&mut Value),
    ) -> Result<()> {
        for file in self.override_files(index)?.iter().rev() {
            let overrides = self.trees[index].as_ref().map(|tree| document(tree, file)).transpose()?.flatten();
            if overrides.is_some_and(|overrides| !overrides[tool][option].is_null()) {
                return self.rewrite(index, file, 0, |overrides| edit(&mut overrides[tool][option]));
            }
        }
        let source = &mut self.sources[index];
        edit(json::member(
            if tool == "helm" { &mut source.helm } else { &mut source.kustomize }.get_or_insert_default(),
            option,
        ));
        Ok(())
    }

    pub fn tree(&self, index: usize) -> Result<&Tree> {
        self.trees[index]
            .as_ref()
            .ok_or_else(|| refused!("{} is not a Git repository", self.app.sources()[index].repo_url))
    }

    /// The same files under another SHA, which a source may read as a variable.
    pub fn at_another_commit(&self) -> Self {
        let other =
            |(revision, tree): (&String, &Option<Tree>)| if tree.is_some() { "f".repeat(40) } else { revision.clone() };
        Self { revisions: self.revisions.iter().zip(&self.trees).map(other).collect(), ..self.clone() }
    }

    /// The sources that a commit to this one's branch moves.
    pub fn moving_with(&self, index: usize) -> Vec<usize> {
        let (sources, branch) = (self.app.sources(), |n: usize| self.branches.get(n));
        let alike = |other: &usize| {
            sources[*other].same_branch(&sources[index])
                && self.revisions[*other] == self.revisions[index]
                && branch(*other) == branch(index)
        };
        (0..sources.len()).filter(alike).collect()
    }

    pub fn write(&mut self, index: usize, path: &str, content: Option<String>) -> Result<()> {
        let mut alike = self.moving_with(index).into_iter();
        alike.try_for_each(|other| self.trees[other].as_mut().map_or(Ok(()), |tree| tree.write(path, content.clone())))
    }

    /// Expands variables as Argo CD does: `$$` is a `$`, and one that it does not know is nothing.
    pub fn expand(&self, index: usize, text: &str) -> String {
        let (app, revision) = (self.app, self.revisions[index].as_str());
        let (source, instance) = (&app.sources()[index], app.name().replace('/', "_"));
        let value = |name: &str| match name.strip_prefix("ARGOCD_APP_").unwrap_or(if name == "$" { name } else { "" }) {
            "$" => "$",
            "NAME" => &instance,
            "NAMESPACE" => &app.spec.destination.namespace,
            "PROJECT_NAME" => &app.spec.project,
            "REVISION" => revision,
            "REVISION_SHORT" => revision.get(..7).unwrap_or(revision),
            "REVISION_SHORT_8" => revision.get(..8).unwrap_or(revision),
            "SOURCE_PATH" => &source.path,
            "SOURCE_REPO_URL" => &source.repo_url,
            "SOURCE_TARGET_REVISION" => &source.target_revision,
            _ => "",
        };
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            let word = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
            let (name, more) = match after.strip_prefix('{').and_then(|braced| braced.split_once('}')) {
                Some(braced) => braced,
                None if after.starts_with(|c: char| "*#$@!?-".contains(c) || c.is_ascii_digit()) => after.split_at(1),
                None if word == 0 => ("$", after),
                None => after.split_at(word),
            };
            expanded.extend([before, value(name)]);
            rest = more;
        }
        expanded + rest
    }

    /// Changes one document of a file by the fewest bytes. A file that is missing is made.
    pub fn rewrite(&mut self, index: usize, file: &str, document: usize, edit: impl FnOnce(&mut Value)) -> Result<()> {
        let text = self.tree(index)?.text(file)?.unwrap_or_default();
        let mut wanted =
            yaml::documents(&text).map_err(|error| error.about(file))?.get(document).cloned().unwrap_or(json!({}));
        edit(&mut wanted);
        self.write(index, file, Some(yaml::rewrite(&text, document, &wanted).map_err(|error| error.about(file))?))
    }

    /// Where Git may override a source's options, in rising precedence.
    pub fn override_files(&self, index: usize) -> Result<[String; 2]> {
        let (folder, instance) = (&self.app.sources()[index].path, self.app.name().replace('/', "_"));
        Ok([normalize(folder, ".argocd-source.yaml")?, normalize(folder, &format!(".argocd-source-{instance}.yaml"))?])
    }

    pub fn effective(&self, index: usize) -> Result<Effective> {
        let mut source = self.sources[index].clone();
        let mut overridden_in = None;
        for file in self.override_files(index)? {
            let Some(overrides) = self.trees[index].as_ref().map(|tree| document(tree, &file)).transpose()?.flatten()
            else {
                continue;
            };
            for (key, options) in [
                ("directory", &mut source.directory),
                ("kustomize", &mut source.kustomize),
                ("helm", &mut source.helm),
                ("plugin", &mut source.plugin),
            ] {
                overrides.get(key).into_iter().for_each(|patch| json::merge(options.get_or_insert_default(), patch));
            }
            overridden_in = Some(file);
        }
        Ok(Effective { source, overridden_in })
    }

    /// A plugin may claim a source by its files alone.
    pub fn has_plugin(&self, index: usize) -> Result<bool> {
        Ok(self.app.source_type(index) == "Plugin" || self.effective(index)?.source.plugin.is_some())
    }

    pub fn tool(&self, index: usize) -> Result<Tool> {
        let source = self.effective(index)?.source;
        let has = |file: &str| {
            self.trees[index]
                .as_ref()
                .is_some_and(|tree| normalize(&source.path, file).is_ok_and(|path| tree.is_file(&path)))
        };
        Ok(match &source {
            _ if !self.stands_in && self.has_plugin(index)? => Tool::Plugin,
            _ if source.path.is_empty() && source.chart.is_empty() && !source.reference.is_empty() => Tool::Reference,
            Source { directory: Some(_), .. } => Tool::Plain,
            Source { kustomize: Some(_), .. } => Tool::Kustomize,
            _ if source.helm.is_some() || !source.chart.is_empty() => Tool::Helm,
            _ if !source.is_git() && self.app.source_type(index) == "Helm" => Tool::Helm,
            _ if KUSTOMIZATIONS.into_iter().any(has) => Tool::Kustomize,
            _ if has("Chart.yaml") => Tool::Helm,
            _ => Tool::Plain,
        })
    }
}

pub fn reads_target_revision(source: &Source) -> bool {
    let options = [&source.helm, &source.kustomize, &source.directory].into_iter().flatten();
    source.plugin.is_some()
        || options.map(Value::to_string).any(|text| text.contains("ARGOCD_APP_SOURCE_TARGET_REVISION"))
}

/// A file's first document. `None` if there is no such file.
pub fn document(tree: &Tree, file: &str) -> Result<Option<Value>> {
    let documents =
        tree.text(file)?.map(|text| yaml::documents(&text).map_err(|error| error.about(file))).transpose()?;
    Ok(documents.map(|documents| documents.into_iter().next().unwrap_or(json!({}))))
}

/// Keys the manifests, with namespaces as Argo CD fills them in. Of two alike, the later wins.
pub fn place(app: &App, manifests: Vec<Value>) -> Objects {
    let flat =
        manifests.into_iter().flat_map(|mut manifest| match manifest.get_mut("items").and_then(Value::as_array_mut) {
            Some(items) => std::mem::take(items),
            None => vec![manifest],
        });
    flat.filter(|manifest| manifest["kind"].is_string()).map(|manifest| (key_in(app, &manifest), manifest)).collect()
}

pub fn key_in(app: &App, manifest: &Value) -> Key {
    let mut key = Key::of(manifest);
    let known = app.status.resources.iter().find(|known| known.group == key.group && known.kind == key.kind);
    if known.is_some_and(|known| known.namespace.is_empty()) {
        key.namespace.clear();
    } else if key.namespace.is_empty() {
        key.namespace.clone_from(&app.spec.destination.namespace);
    }
    if key.name.is_empty() {
        key.name = json::text(manifest, "/metadata/generateName").into();
    }
    key
}

pub const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn cite(tree: &Tree, file: &str, document: usize, pointer: &str) -> String {
    let line = tree.pristine().text(file).ok().flatten().and_then(|text| yaml::line_of(&text, document, pointer));
    line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}"))
}
