//! Where an ApplicationSet decides a field of one child: in a list element, a generator's file or the template.

use serde_json::Value;
use similar::{Algorithm, DiffTag};

use super::generators::{Element, agreement, elements, may_make, merges, words};
use super::helm_layers::dotted;
use super::helm_values::{nodes, plain_text};
use super::pattern::{Part, fits, parts, solve, spelt};
use crate::base::Result;
use crate::base::json;
use crate::model::{Affected, App};
use crate::source::impact::Readers;
use crate::source::others::Others;
use crate::source::proposal::Proposal;
use crate::source::workspace::Checkout;

const TEMPLATE: &str = "/spec/template";

struct Tracing<'a> {
    set: &'a Value,
    /// Those that the child comes from, the narrowest first.
    elements: Vec<Element>,
    /// Each parameter that has to change: its element, its pointer there and its value.
    changed: Vec<(usize, String, Value)>,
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
        // The change may as well be in a part that is not known.
        if fits(&parts, &Value::Null, new) {
            return None;
        }
        let literal = |n: &usize| matches!(parts[*n], Part::Text(text) if !text.is_empty());
        let (at, text) =
            (0..parts.len()).filter(literal).find_map(|n| Some((n, solve(&parts, n, &Value::Null, old, new)?)))?;
        Some(parts.iter().enumerate().map(|(n, part)| if n == at { text } else { part.written() }).collect())
    }

    fn parameter(&mut self, parts: &[Part], old: &str, new: &str) -> Option<()> {
        let solution = |(n, part): (usize, &Part)| {
            let Part::Parameter { pointer, quoted, .. } = part else { return None };
            let having: Vec<usize> =
                (0..self.elements.len()).filter(|at| part.given(&self.elements[*at].parameters).is_some()).collect();
            if having.len() > 1 && !merges(self.set) || pointer.contains("/path/") {
                return None;
            }
            // Where none has it, the narrowest gets it in place of the default.
            let at = having.first().copied().unwrap_or(0);
            let parameters = &self.elements.get(at)?.parameters;
            let (text, pointer) = (solve(parts, n, parameters, old, new)?, spelt(pointer, parameters));
            let text: String = if *quoted { serde_json::from_str(text).ok()? } else { text.into() };
            let typed =
                parameters.pointer(&pointer).filter(|was| !was.is_string()).and(serde_json::from_str(&text).ok());
            (pointer != "/path").then(|| (at, pointer, typed.unwrap_or(text.into())))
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
    siblings: &[App],
    others: &Others,
) -> Result<(Value, Proposal)> {
    let (name, mut workspace) = (json::text(set, "/metadata/name"), checkout.open()?);
    let (old, template) = (child.manifest(child.sources()), &set["spec"]["template"]);
    let siblings: Vec<_> = siblings.iter().map(|app| (app.name(), app.manifest(app.sources()))).collect();
    let is_overridable = merges(set);
    let sharing = |element: &Element| {
        let shares = |sibling: &Value| {
            agreement(template, element, sibling).is_some() || is_overridable && may_make(set, element, sibling)
        };
        siblings.iter().filter(|(_, sibling)| shares(sibling)).map(|(name, _)| name.clone()).collect::<Vec<_>>()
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
    if edited.to_string().matches("{{").count() != set.to_string().matches("{{").count() {
        return Err(refusal("the value has `{{`, which its template would take for an expression".into()));
    } else if edited != *set {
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
                .any(|part| matches!(part, Part::Opaque(text) if words(text).any(|word| words(pointer).last() == Some(word))))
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// What capturing `old -> new` in the inline values of `eu` does to a set whose template has `values`.
    fn traced(generators: Value, values: &str, [old, new, siblings]: [&str; 3]) -> String {
        let spec = |values: &str| json!({"source": {"helm": {"values": values}}});
        let template = json!({"metadata": {"name": "{{name}}"}, "spec": spec(values)});
        let set = json!({"kind": "ApplicationSet", "metadata": {"name": "set"}, "spec": {"generators": generators, "template": template}});
        let owners = json!([{"kind": "ApplicationSet", "name": "set"}]);
        let app = |name, values| {
            App::read(&json!({"metadata": {"name": name, "ownerReferences": owners}, "spec": spec(values)})).unwrap()
        };
        let wanted = app("eu", new);
        match propose(
            &Checkout::default(),
            &set,
            &app("eu", old),
            &wanted.manifest(wanted.sources()),
            &[app("us", siblings)],
            &Others::default(),
        ) {
            Ok((edited, proposal)) => {
                let changes = crate::model::compare::edits(&set, &edited);
                let told = changes
                    .iter()
                    .map(|change| format!("{} = {}", change.path.keys().next_back().unwrap(), json!(change.live)));
                told.chain(proposal.others.into_iter().map(|other| other.app)).collect::<Vec<_>>().join(", ")
            }
            Err(_) => "refused".into(),
        }
    }

    #[test]
    fn a_value_is_traced_to_its_element_or_its_template_or_refused() {
        let list = |key: &str| json!([{"list": {"elements": [{"name": "eu", key: "2"}, {"name": "us", key: "2"}]}}]);
        let base = json!({"clusters": {"values": {"n": "2", "tag": "a"}}});
        let merged =
            json!([{"merge": {"generators": [base, {"list": {"elements": [{"name": "us", "values.tag": "b"}]}}]}}]);
        for (generators, values, sides, expected) in [
            (list("n"), "n: {{ .n }}", ["n: 2", "n: 12", "n: 2"], r#"n = "12""#),
            (list("n"), "n: {{ .n | quote }}", [r#"n: "2""#, r#"n: "3""#, r#"n: "2""#], r#"n = "3""#),
            (list("values.n"), "n: {{values.n}}", ["n: 2", "n: 3", "n: 2"], r#"values.n = "3""#),
            (
                list("n"),
                "n: {{n}}\nm: 1",
                ["n: 2\nm: 1", "n: 2\nm: 5", "n: 2\nm: 1"],
                r#"values = "n: {{n}}\nm: 5", us"#,
            ),
            (list("n"), "n: {{n}}", ["n: 2", "n: 2\nm: 5", "n: 2"], r#"values = "n: {{n}}\nm: 5", us"#),
            (list("n"), "n: {{n}}\nm: {{n}}", ["n: 2\nm: 2", "n: 3\nm: 2", "n: 2\nm: 2"], "refused"),
            (list("n"), "n: {{metadata.labels.n}}", ["n: 2", "n: 12", "n: 3"], "refused"),
            (list("n"), "n: {{n}}", ["n: 2", "n: 2\nm: '{{ $labels }}'", "n: 2"], "refused"),
            (json!([base, base]), "n: {{values.n}}", ["n: 2", "n: 3", "n: 2"], "refused"),
            (
                merged,
                "n: {{values.n}}\nt: {{values.tag}}",
                ["n: 2\nt: a", "n: 3\nt: a", "n: 2\nt: b"],
                r#"n = "3", us"#,
            ),
        ] {
            assert_eq!(traced(generators, values, sides), expected, "{values}");
        }
    }
}
