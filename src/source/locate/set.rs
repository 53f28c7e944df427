//! Where an ApplicationSet decides a field of one child: in a list element, a generator's file or the template.

use serde_json::{Value, json};
use similar::{Algorithm, DiffTag};

use super::helm_layers::dotted;
use super::helm_values::{nodes, plain_text};
use super::pattern::{Part, fits, parts, solve};
use crate::base::{Result, json};
use crate::git::folder_of;
use crate::model::{Affected, App, Source};
use crate::source::impact::Readers;
use crate::source::proposal::Proposal;
use crate::source::workspace::{Checkout, Workspace, document};

const TEMPLATE: &str = "/spec/template";

/// One set of parameters that a generator gives.
#[derive(Clone)]
struct Element {
    /// The generator's source and file. Otherwise it is in the set itself.
    file: Option<(usize, String)>,
    pointer: String,
    parameters: Value,
}

struct Tracing<'a> {
    set: &'a Value,
    /// Those that the child comes from, the narrowest first.
    elements: Vec<Element>,
    /// Each parameter that has to change: its element, its pointer there and its value.
    changed: Vec<(usize, String, Value)>,
}

fn generators(set: &Value) -> Vec<(String, &Value)> {
    nodes(&set["spec"]["generators"])
        .into_iter()
        .map(|(pointer, value)| (format!("/spec/generators{pointer}"), value))
        .collect()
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

fn elements(set: &Value, workspace: &Workspace) -> Result<Vec<Element>> {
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
        // The loosest of Argo CD's ways of matching. A file that it does not read gives no child, and so fits none.
        let globs = json::items(git, "/files").iter().filter(|entry| entry["exclude"] != true);
        let globs: Vec<_> = globs
            .filter_map(|entry| {
                globset::Glob::new(
                    &parts(json::text(entry, "/path"))
                        .iter()
                        .map(|part| part.given(&Value::Null).unwrap_or("*".into()))
                        .collect::<String>(),
                )
                .ok()
            })
            .map(|glob| glob.compile_matcher())
            .collect();
        for file in tree.files("", true)?.into_iter().filter(|file| globs.iter().any(|glob| glob.is_match(file))) {
            let (whole, folder) = (document(tree, &file).ok().flatten().unwrap_or_default(), folder_of(&file));
            let items = whole.as_array().map_or(vec![(String::new(), &whole)], |items| {
                items.iter().enumerate().map(|(n, item)| (format!("/{n}"), item)).collect()
            });
            for (pointer, item) in items {
                let mut parameters = item.clone();
                if git["pathParamPrefix"].is_null() {
                    let place = json!({"path": folder, "basename": folder.rsplit('/').next(), "filename": file.rsplit('/').next()});
                    *json::member(&mut parameters, "path") = place;
                }
                found.push(Element { file: Some((index, file.clone())), pointer, parameters });
            }
        }
    }
    Ok(found)
}

/// How many of the template's parameters the element gives, if it agrees with the child in them all.
fn agreement(template: &Value, element: &Element, child: &Value) -> Option<usize> {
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

impl Tracing<'_> {
    /// Edits `template`, or notes a parameter, so that `old` becomes `new`. On failure it gives the field.
    fn value(&mut self, template: &mut Value, old: &Value, new: &Value, field: &str) -> Result<(), String> {
        match (&mut *template, old, new) {
            _ if old == new => {}
            (Value::String(pattern), Value::String(old), Value::String(new)) if pattern.contains("{{") => {
                *pattern = self.text(pattern, old, new).ok_or(field)?;
            }
            (_, Value::Object(before), Value::Object(after)) => {
                for key in before
                    .keys()
                    .chain(after.keys().filter(|key| !before.contains_key(*key)))
                    .filter(|key| old[key] != new[key])
                {
                    let mut member = template[key].clone();
                    self.value(&mut member, &old[key], &new[key], &format!("{field}.{key}"))?;
                    match member {
                        Value::Null => drop(json::remove(template, &format!("/{}", json::escape(key)))),
                        member if json::is_empty(&member) && template[key].is_null() => {}
                        member => *json::member(template, key) = member,
                    }
                }
            }
            (Value::Array(patterns), Value::Array(old), Value::Array(new))
                if patterns.len() == old.len() && old.len() <= new.len() =>
            {
                for ((pattern, old), new) in patterns.iter_mut().zip(old).zip(new) {
                    self.value(pattern, old, new, field)?;
                }
                patterns.extend(new[old.len()..].iter().cloned());
            }
            (literal, ..) if literal == old => *literal = new.clone(),
            _ => self.in_patch(field, &plain_text(old), &plain_text(new)).ok_or(field)?,
        }
        Ok(())
    }

    /// A `templatePatch` is text, in which the field has a line.
    fn in_patch(&mut self, field: &str, old: &str, new: &str) -> Option<()> {
        let key = format!("{}:", field.rsplit('.').next()?);
        let lines =
            json::text(self.set, "/spec/templatePatch").lines().filter_map(|line| line.trim().strip_prefix(&key));
        let mut patterns = lines.map(|pattern| pattern.trim().trim_matches(['"', '\'']).replace("| quote", ""));
        patterns.find_map(|pattern| self.parameter(&parts(&pattern), old, new))
    }

    fn text(&mut self, pattern: &str, old: &str, new: &str) -> Option<String> {
        let [lines, old, new] = [pattern, old, new].map(|text| text.split('\n').collect::<Vec<_>>());
        let source_of = |n: usize| {
            let gives_it = |at: &usize| {
                fits(&parts(lines[*at]), &Value::Null, old[n])
                    && (lines.len() == old.len() || !lines[*at].trim_start().starts_with("{{"))
            };
            let found: Vec<usize> = (0..lines.len()).filter(gives_it).collect();
            if lines.len() == old.len() && found.contains(&n) { Some(n) } else { (found.len() == 1).then(|| found[0]) }
        };
        let mut edited: Vec<Vec<String>> = lines.iter().map(|line| vec![line.to_string()]).collect();
        for (tag, gone, come) in
            similar::capture_diff_slices(Algorithm::Myers, &old, &new).iter().map(|op| op.as_tag_tuple())
        {
            if tag == DiffTag::Equal {
                continue;
            }
            let mut come = new[come].iter();
            for n in gone.clone() {
                let at = source_of(n)?;
                edited[at] = match come.next() {
                    Some(new) => vec![self.line(lines[at], old[n], new)?],
                    None => (lines[at] == old[n]).then(Vec::new)?,
                };
            }
            if come.len() > 0 {
                edited[source_of(gone.end.checked_sub(1)?)?].extend(come.map(|line| line.to_string()));
            }
        }
        Some(edited.concat().join("\n"))
    }

    fn line(&mut self, pattern: &str, old: &str, new: &str) -> Option<String> {
        let parts = parts(pattern);
        if self.parameter(&parts, old, new).is_some() {
            return Some(pattern.into());
        }
        let literal = |n: &usize| matches!(parts[*n], Part::Text(text) if !text.is_empty());
        let (at, text) =
            (0..parts.len()).filter(literal).find_map(|n| Some((n, solve(&parts, n, &Value::Null, old, new)?)))?;
        Some(parts.iter().enumerate().map(|(n, part)| if n == at { text } else { part.written() }).collect())
    }

    fn parameter(&mut self, parts: &[Part], old: &str, new: &str) -> Option<()> {
        let solution = |(n, part): (usize, &Part)| {
            let Part::Parameter { pointer, .. } = part else { return None };
            // Where none has it, the narrowest gets it in place of the default.
            let at =
                self.elements.iter().position(|element| element.parameters.pointer(pointer).is_some()).unwrap_or(0);
            let parameters = &self.elements.get(at)?.parameters;
            let text = solve(parts, n, parameters, old, new)?;
            let typed = parameters.pointer(pointer).filter(|was| !was.is_string()).and(serde_json::from_str(text).ok());
            (!pointer.starts_with("/path")).then(|| (at, pointer.clone(), typed.unwrap_or(text.into())))
        };
        self.changed.push(parts.iter().enumerate().find_map(solution)?);
        Some(())
    }
}

/// The set as it has to be for `child` to become `wanted`, and the edits of its generators' files, which are in
/// `checkout`.
pub fn propose(
    checkout: &Checkout,
    set: &Value,
    child: &App,
    wanted: &Value,
    others: &[App],
) -> Result<(Value, Proposal)> {
    let (name, mut workspace) = (json::text(set, "/metadata/name"), checkout.open()?);
    let (old, template) = (child.manifest(child.sources()), &set["spec"]["template"]);
    let is_sibling = |app: &&App| {
        app.metadata.set() == Some(name) && app.metadata.namespace == child.metadata.namespace && app.id() != child.id()
    };
    let siblings: Vec<_> =
        others.iter().filter(is_sibling).map(|app| (app.name(), app.manifest(app.sources()))).collect();
    let sharing = |element: &Element| {
        let shares = siblings.iter().filter(|(_, sibling)| agreement(template, element, sibling).is_some());
        shares.map(|(name, _)| name.clone()).collect::<Vec<_>>()
    };
    let mut elements = elements(set, &workspace)?;
    elements.retain(|element| agreement(template, element, &old).is_some_and(|given| given > 0));
    // Of two that a merge generator joins, the later decides.
    elements.reverse();
    elements.sort_by_cached_key(|element| sharing(element).len());

    let (mut tracing, mut edited) = (Tracing { set, elements, changed: Vec::new() }, set.clone());
    let refusal = |why: String| refused!("cannot change {} through ApplicationSet/{name}", child.name()).details([why]);
    tracing.value(&mut json::slot(&mut edited, TEMPLATE)["spec"], &old["spec"], &wanted["spec"], "spec").map_err(
        |field| {
            refusal(format!(
                "its template works out {field} from something other than a list element or a generator's file"
            ))
        },
    )?;
    let (mut notes, mut changing) = (Vec::new(), Vec::new());
    if edited != *set {
        notes.push(format!("That is in the template of ApplicationSet/{name}"));
        changing.extend(
            siblings.iter().map(|(sibling, _)| (sibling.clone(), "it is made from the same template".to_owned())),
        );
    }
    let Tracing { mut elements, changed, .. } = tracing;
    for (at, pointer, value) in &changed {
        let (element, parameter) = (&mut elements[*at], dotted(pointer));
        changing.extend(
            sharing(element).into_iter().map(|sibling| (sibling, format!("it has the same parameter {parameter}"))),
        );
        *json::slot(&mut element.parameters, pointer) = value.clone();
        let write = |whole: &mut Value| *json::slot(whole, &format!("{}{pointer}", element.pointer)) = value.clone();
        match &element.file {
            Some((index, file)) => workspace.rewrite(*index, file, 0, write)?,
            None => write(&mut edited),
        }
        let place = element.file.as_ref().map_or_else(|| dotted(&element.pointer), |(_, file)| file.clone());
        notes.push(format!("That is the parameter {parameter} of ApplicationSet/{name}, in {place}"));
    }
    for (at, pointer, _) in &changed {
        let is_worked_on = |(_, text): (String, &Value)| {
            parts(text.as_str().unwrap_or_default())
                .iter()
                .any(|part| matches!(part, Part::Opaque(text) if text.contains(&format!(".{}", dotted(pointer)))))
        };
        if agreement(&edited["spec"]["template"], &elements[*at], wanted).is_none()
            || nodes(template).into_iter().any(is_worked_on)
        {
            return Err(refusal(format!(
                "the value is its parameter {}, which its template uses for something else too",
                dotted(pointer)
            )));
        }
    }
    let mut proposal = Proposal::of(&workspace, &Readers::of(&workspace.clone(), others), &|_| false)?;
    proposal.others.extend(changing.into_iter().map(|(app, why)| Affected { app, changes: vec![why] }));
    Ok((edited, Proposal { notes, ..proposal }))
}
