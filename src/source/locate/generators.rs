//! The sets of parameters that an ApplicationSet's generators give, and which child each makes.

use serde_json::{Value, json};

use super::helm_values::nodes;
use super::pattern::{Part, fits, parts};
use crate::base::{Result, json};
use crate::git::folder_of;
use crate::model::{Affected, App, Commit, HIDDEN, Node, Source};
use crate::source::workspace::{Workspace, document};
use crate::source::yaml;

/// One set of parameters that a generator gives.
#[derive(Clone)]
pub struct Element {
    /// The generator's source and file. Otherwise it is in the set itself.
    pub file: Option<(usize, String)>,
    pub pointer: String,
    pub parameters: Value,
}

pub fn generators(set: &Value) -> Vec<(String, &Value)> {
    nodes(&set["spec"]["generators"])
        .into_iter()
        .map(|(pointer, value)| (format!("/spec/generators{pointer}"), value))
        .collect()
}

/// Then one element overrides another, and a child need not agree with all that it is made from.
pub fn merges(set: &Value) -> bool {
    generators(set).iter().any(|(pointer, _)| pointer.ends_with("/merge/generators"))
}

fn file_generators(set: &Value) -> Vec<&Value> {
    generators(set)
        .into_iter()
        .filter(|(pointer, git)| pointer.ends_with("/git") && git["files"].is_array())
        .map(|(_, git)| git)
        .collect()
}

/// The branches that the set reads files from, as the sources of an Application.
pub fn file_sources(set: &Value) -> Vec<Source> {
    let source = |git| Source {
        repo_url: json::text(git, "/repoURL").into(),
        target_revision: json::text(git, "/revision").into(),
        ..Source::default()
    };
    file_generators(set).into_iter().map(source).collect()
}

pub fn elements(set: &Value, workspace: &Workspace) -> Result<Vec<Element>> {
    let mut found = Vec::new();
    for (pointer, value) in generators(set) {
        let above = folder_of(&pointer);
        if above.ends_with("/list/elements") {
            found.push(Element { file: None, pointer: pointer.clone(), parameters: value.clone() });
        } else if pointer.ends_with("/values")
            && value.is_object()
            && !pointer.contains("/elements/")
            && !pointer.contains("/template/")
        {
            found.push(Element { file: None, pointer: above.into(), parameters: json!({"values": value}) });
        }
    }
    for (index, git) in file_generators(set).into_iter().enumerate() {
        let tree = workspace.tree(index)?;
        for file in tree.files("", true)?.into_iter().filter(reader_of(git)) {
            found.extend(elements_of(git, index, &file, &document(tree, &file).ok().flatten().unwrap_or_default()));
        }
    }
    Ok(found)
}

/// The loosest of Argo CD's ways of matching. A file that it does not read gives no child, and so fits none.
fn reader_of(git: &Value) -> impl Fn(&String) -> bool {
    let glob = |entry: &Value| {
        let pattern: String = parts(json::text(entry, "/path"))
            .iter()
            .map(|part| part.given(&Value::Null).unwrap_or("*".into()))
            .collect();
        globset::Glob::new(&pattern).ok().map(|glob| glob.compile_matcher())
    };
    let globs: Vec<_> =
        json::items(git, "/files").iter().filter(|entry| entry["exclude"] != true).filter_map(glob).collect();
    move |file| globs.iter().any(|glob| glob.is_match(file))
}

fn elements_of(git: &Value, index: usize, file: &str, whole: &Value) -> Vec<Element> {
    let (folder, filename) = (folder_of(file), file.rsplit('/').next().unwrap_or_default());
    let segments: Vec<&str> = folder.split('/').collect();
    let basename = segments[segments.len() - 1];
    let normalized = |name: &str| name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    let place = json!({"path": folder, "segments": segments, "basename": basename, "filename": filename,
        "basenameNormalized": normalized(basename), "filenameNormalized": normalized(filename)});
    let at = git["pathParamPrefix"].as_str().map_or("/path".into(), |prefix| format!("/{prefix}/path"));
    let element = |pointer: String, item: &Value| {
        let mut parameters = item.clone();
        *json::slot(&mut parameters, &at) = place.clone();
        Element { file: Some((index, file.into())), pointer, parameters }
    };
    match whole.as_array() {
        Some(items) => items.iter().enumerate().map(|(n, item)| element(format!("/{n}"), item)).collect(),
        None => vec![element(String::new(), whole)],
    }
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

pub fn children<'a>(set: &Value, all: &'a [App]) -> impl Iterator<Item = &'a App> {
    let node = Node::of(set);
    all.iter().filter(move |app| app.metadata.set() == Some(&node.name) && app.metadata.namespace == node.namespace)
}

/// Whether the element may be one that the child is made from, going by its name and labels alone.
pub fn may_make(set: &Value, element: &Element, child: &Value) -> bool {
    agreement(&json!({"metadata": set["spec"]["template"]["metadata"]}), element, child).is_some()
}

/// The children that a commit may change through the set's generator files.
pub fn affected(set: &Value, commit: &Commit, all: &[App]) -> Vec<Affected> {
    let branch = Source { repo_url: commit.repo.clone(), target_revision: commit.branch.clone(), ..Source::default() };
    let template = format!("{}{}", set["spec"]["template"], set["spec"]["templatePatch"]);
    let used: Vec<&str> = parts(&template)
        .iter()
        .filter(|part| !matches!(part, Part::Text(_)))
        .flat_map(|part| words(part.written()))
        .collect();
    let mut found = Vec::new();
    for (git, _) in
        file_generators(set).into_iter().zip(file_sources(set)).filter(|(_, source)| source.same_branch(&branch))
    {
        let is_read = reader_of(git);
        let matters = |line: &String| line.contains(HIDDEN) || words(line).any(|word| used.contains(&word));
        for file in commit.files.iter().filter(|file| is_read(&file.path) && file.patch.iter().any(matters)) {
            let whole = yaml::documents(file.content.as_deref().unwrap_or_default())
                .unwrap_or_default()
                .pop()
                .unwrap_or_default();
            let elements = elements_of(git, 0, &file.path, &whole);
            let made = children(set, all)
                .filter(|app| elements.iter().any(|element| may_make(set, element, &app.manifest(app.sources()))));
            found.extend(made.map(|app| Affected {
                app: app.name(),
                changes: vec![format!("{} makes it from {}", Node::of(set), file.path)],
            }));
        }
    }
    found
}

/// How many of the template's parameters the element gives, if it agrees with the child in them all.
pub fn agreement(template: &Value, element: &Element, child: &Value) -> Option<usize> {
    let mut given = 0;
    for (pointer, pattern) in
        nodes(template).into_iter().filter_map(|(pointer, value)| Some((pointer, value.as_str()?)))
    {
        let Some(text) = child.pointer(&pointer).and_then(Value::as_str) else { continue };
        // Without Go templates, `path` is both a parameter and the prefix of others.
        let pattern = pattern.replace("{{path}}", "{{path.path}}").replace("{{ path }}", "{{path.path}}");
        let is_known =
            |part: &&Part| matches!(part, Part::Parameter { .. }) && part.given(&element.parameters).is_some();
        for line in pattern.lines().map(parts) {
            let known = line.iter().filter(is_known).count();
            // Text under a condition may be absent, and a parameter may have many lines.
            let is_fixed = !pattern.contains('\n') && !line.iter().any(|part| matches!(part, Part::Opaque(_)));
            let is_in_it =
                |parameters| fits(&line, parameters, text) || text.lines().any(|one| fits(&line, parameters, one));
            if is_in_it(&element.parameters) {
                given += known;
            } else if known > 0 && (is_fixed || is_in_it(&Value::Null)) {
                return None;
            }
        }
    }
    Some(given)
}
