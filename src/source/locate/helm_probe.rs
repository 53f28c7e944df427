//! Where a chart puts its maps, lists and blank keys: they are rendered with marks in them, and the marks are looked for.

use serde_json::{Value, json};

use super::helm_values::{Candidate, Values, nodes, plain_text};
use super::search::Search;
use crate::base::{Path, Segment, json};
use crate::model::Change;
use crate::source::helm;
use crate::source::workspace::place;

/// Marks that break the chart are found by halving, up to this many renders.
const MOST_RENDERS: usize = 24;

fn mark(n: usize) -> String {
    format!("shmark{n}x")
}

/// The edited resource, from as many renderings as it takes to have every mark in one of them.
fn rendered_with(
    search: &Search,
    index: usize,
    values: &Values,
    edit: &Change,
    marked: &[(String, Value)],
) -> Vec<Value> {
    let before = search.renderings[index].get(&edit.resource).unwrap_or(&Value::Null);
    let anchor = std::iter::successors(edit.path.parent(), Path::parent)
        .find(|path| path.get(before).is_some())
        .unwrap_or_default();
    let (mut resources, mut groups) = (Vec::new(), std::collections::VecDeque::from([marked]));
    for _ in 0..MOST_RENDERS {
        let Some(group) = groups.pop_front().filter(|group| !group.is_empty()) else { break };
        let mut probed = values.merged.clone();
        for (pointer, value) in group {
            match (json::slot(&mut probed, pointer), value) {
                (map @ Value::Object(_), Value::Object(_)) => json::merge(map, value),
                (Value::Array(list), Value::Array(more)) => list.extend(more.iter().cloned()),
                (other, _) => *other = value.clone(),
            }
        }
        let rendering = helm::render(&search.workspace, index, Some(&json::merge_patch(&values.merged, &probed)));
        let resource =
            rendering.ok().and_then(|manifests| place(search.workspace.app, manifests).remove(&edit.resource));
        match resource.filter(|resource| anchor.get(resource).is_some()) {
            Some(resource) => resources.push(resource),
            None if group.len() > 1 => groups.extend([&group[..group.len() / 2], &group[group.len() / 2..]]),
            None => {}
        }
    }
    resources
}

/// Keys that the templates read and no values file has.
fn undeclared(values: &Values) -> Vec<String> {
    let templates = values.chart.iter().filter(|(path, _)| path.starts_with("templates/"));
    let keys = templates
        .flat_map(|(_, text)| text.split(".Values.").skip(1))
        .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)).next());
    let pointers: std::collections::BTreeSet<String> =
        keys.map(|key| format!("/{}", key.trim_end_matches('.').replace('.', "/"))).collect();
    pointers.into_iter().filter(|pointer| values.merged.pointer(pointer).is_none_or(Value::is_null)).collect()
}

/// Maps and lists that the chart copies into something around the field.
pub fn containers(search: &Search, index: usize, values: &Values, edit: &Change) -> Vec<Candidate> {
    let in_list = edit.path.in_list();
    let blank = if matches!(edit.path.0.last(), Some(Segment::Item { .. })) { json!([]) } else { json!({}) };
    let known = nodes(&values.merged)
        .into_iter()
        .filter(|(pointer, _)| !pointer.split('/').any(|key| key.parse::<usize>().is_ok()));
    let all = known.chain(undeclared(values).into_iter().map(|pointer| (pointer, &blank)));
    let marked: Vec<(String, Value)> = (all.filter(|(_, value)| value.is_object() || value.is_array()).enumerate())
        .map(|(n, (pointer, value))| match value.as_array().map(|list| list.first()) {
            None => (pointer, json!({mark(n): mark(n)})),
            Some(Some(Value::Object(item))) => {
                (pointer, json!([item.clone().into_iter().chain([("name".into(), mark(n).into())]).collect::<Value>()]))
            }
            Some(None) if in_list => (pointer, json!([{"name": mark(n), "value": mark(n)}])),
            Some(_) => (pointer, json!([mark(n)])),
        })
        .collect();
    let resources = rendered_with(search, index, values, edit, &marked);
    let mut candidates = Vec::new();
    for depth in (0..=edit.path.0.len()).rev() {
        let (around, rest) = (Path(edit.path.0[..depth].to_vec()), &edit.path.0[depth..]);
        let has = |holder: &Value, mark: &str| {
            holder.get(mark).is_some()
                || holder.as_array().is_some_and(|list| list.iter().any(|item| item == mark || item["name"] == mark))
        };
        for (n, (pointer, probe)) in marked.iter().enumerate() {
            let Some(holder) =
                resources.iter().filter_map(|resource| around.get(resource)).find(|holder| has(holder, &mark(n)))
            else {
                continue;
            };
            // The chart's list may be only the tail of the rendered one.
            let offset = holder
                .as_array()
                .map_or(0, |list| list.len().saturating_sub(json::items(&values.merged, pointer).len() + 1));
            let relative = |rest: &[Segment], live: Option<Value>| Change {
                path: Path(rest.to_vec()),
                live,
                position: edit.position.map(|at| at.saturating_sub(offset)),
                ..edit.clone()
            };
            let change = match (probe.is_object() && holder.is_array(), rest) {
                // A map of names to values, which the template turns into a list such as `env`.
                (true, [Segment::Item { is, .. }, field @ ..]) => {
                    let value = edit
                        .live
                        .as_ref()
                        .map(|live| if field.is_empty() { live["value"].clone() } else { live.clone() });
                    relative(&[Segment::Key(plain_text(is))], value)
                }
                _ => relative(rest, edit.live.clone()),
            };
            candidates.push(values.with(pointer, |place| match &change.live {
                live if change.path.is_whole() => *place = json!(live),
                live => change.path.set(place, live.as_ref(), change.position),
            }));
        }
    }
    candidates
}

/// Keys that are blank, so that the template falls back on something else: a tag, say, on the chart's appVersion.
pub fn blanks(search: &Search, index: usize, values: &Values, edit: &Change) -> Vec<Candidate> {
    let Some(new) = edit.live.as_ref().filter(|new| !new.is_object() && !new.is_array()) else { return Vec::new() };
    let blank = nodes(&values.merged).into_iter().filter(|(_, value)| *value == "").map(|(pointer, _)| pointer);
    let marked: Vec<(String, Value)> =
        blank.chain(undeclared(values)).enumerate().map(|(n, pointer)| (pointer, mark(n).into())).collect();
    let resources = rendered_with(search, index, values, edit, &marked);
    let candidate = |(pointer, mark): &(String, Value)| {
        let (mark, text) = (plain_text(mark), plain_text(new));
        let shown = resources
            .iter()
            .filter_map(|resource| edit.path.get(resource)?.as_str())
            .find(|shown| shown.contains(&mark))?;
        // Other marks may stand before or after it, so only the nearest separators count.
        let (before, after) = shown.split_once(&mark)?;
        let value = match (before.chars().next_back(), after.chars().next()) {
            (None, None) => new.clone(),
            (Some(left), None) => text.strip_prefix(before).or(text.rsplit(left).next())?.into(),
            (None, Some(right)) => text.strip_suffix(after).or(text.split(right).next())?.into(),
            _ => text.strip_prefix(before)?.strip_suffix(after)?.into(),
        };
        Some(values.with(pointer, |place| *place = value))
    };
    marked.iter().filter_map(candidate).collect()
}

/// For a resource that was deleted: the keys that are on, and that its template reads.
pub fn switches(values: &Values, edit: &Change) -> Vec<Candidate> {
    let kind = format!("kind: {}", edit.resource.kind);
    let is_read = |pointer: &str| {
        values.chart.iter().any(|(_, text)| text.contains(&kind) && text.contains(&pointer.replace('/', ".")))
    };
    let on = nodes(&values.merged)
        .into_iter()
        .filter(|(pointer, value)| **value == true && edit.path.is_whole() && is_read(pointer));
    on.take(MOST_RENDERS).map(|(pointer, _)| values.with(&pointer, |place| *place = false.into())).collect()
}
