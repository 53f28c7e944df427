//! Where a chart puts its keys: they are rendered with marks in them, many at once, and the marks are looked for.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::helm_guess::{Guess, Guesser};
use super::helm_values::plain_text;
use super::search::Search;
use crate::base::{Path, Segment, is_within, json};
use crate::source::workspace::Workspace;

/// Marks that break the chart are found by halving, up to this many renders.
const MOST_RENDERS: usize = 9;
/// A number that no manifest has, and that fits a port.
const NUMBERS: usize = 41_000;

fn mark(n: usize) -> String {
    format!("shmark{n}x")
}

/// The edited resource, from as many renderings as it takes to have every mark in one of them.
fn rendered_with(search: &Search, Guesser { values, edit, .. }: &Guesser, marked: &[(String, Value)]) -> Vec<Value> {
    let (mut resources, mut groups) = (Vec::new(), VecDeque::from([marked]));
    for _ in 0..MOST_RENDERS {
        let Some((group, layer)) = groups.pop_front().filter(|group| !group.is_empty()).zip(values.layers.last())
        else {
            break;
        };
        let (mut probed, mut workspace) = (
            values.merged.clone(),
            Workspace { is_probe: true, templates: Default::default(), ..search.workspace.clone() },
        );
        for (key, value) in group {
            match (json::slot(&mut probed, key), value) {
                (map @ Value::Object(_), Value::Object(_)) => json::merge(map, value),
                (Value::Array(list), Value::Array(more)) => list.extend(more.iter().cloned()),
                (other, _) => *other = value.clone(),
            }
        }
        let rendering =
            values.write(&mut workspace, layer, &probed, true).and_then(|()| workspace.render_source(values.index));
        match rendering.ok().and_then(|mut objects| objects.remove(&edit.resource)) {
            Some(resource) => resources.push(resource),
            // The likelier half first, and to the end.
            None if group.len() > 1 => group.rchunks(group.len().div_ceil(2)).for_each(|half| groups.push_front(half)),
            None => {}
        }
    }
    resources
}

/// The keys that the template may read, and that have no other such key below them.
fn ends<'a>(guesser: &'a Guesser) -> impl Iterator<Item = (usize, &'a String, &'a Value)> {
    let (read, values) = (&guesser.values.read, guesser.values);
    let is_ranged_over = move |key: &str| match values.at(key) {
        Value::Object(map) => map.keys().all(|member| read.contains(&format!("{key}/{}", json::escape(member)))),
        other => other.is_array(),
    };
    let is_end = move |key: &&String| {
        read.is_empty()
            || read.contains(*key)
                && (is_ranged_over(key) || !read.iter().any(|below| below != *key && is_within(below, key)))
    };
    let keys = guesser.keys.iter().map(|(key, _)| key).filter(is_end);
    keys.filter(|key| !key.split('/').any(|part| part.parse::<usize>().is_ok()))
        .enumerate()
        .map(move |(n, key)| (n, key, values.at(key)))
}

/// Maps and lists that the chart copies into something around the field.
pub fn containers(search: &Search, guesser: &Guesser) -> Vec<Guess> {
    let path = &guesser.edit.path;
    let (is_item, is_list) = (
        matches!(path.0.last(), Some(Segment::Item { .. })),
        guesser.holder(path.0.len()).is_some_and(Value::is_array),
    );
    let probe = |(n, key, value): (usize, &String, &Value)| {
        let probe = match value.as_array().map(|list| list.first()) {
            None if !value.is_object() && !value.is_null() => return None,
            None if value.is_object() || !is_item && !is_list => json!({mark(n): mark(n)}),
            Some(Some(Value::Object(item))) => {
                json!([item.clone().into_iter().chain([("name".into(), mark(n).into())]).collect::<Value>()])
            }
            None | Some(None) if !is_list => json!([{"name": mark(n), "value": mark(n)}]),
            _ => json!([mark(n)]),
        };
        Some((n, (key.clone(), probe)))
    };
    let (numbers, marked): (Vec<usize>, Vec<_>) = ends(guesser).filter_map(probe).unzip();
    let (resources, mut guesses) = (rendered_with(search, guesser, &marked), Vec::new());
    for depth in (0..=path.0.len()).rev() {
        let holders: Vec<&Value> =
            resources.iter().filter_map(|resource| Path(path.0[..depth].to_vec()).get(resource)).collect();
        for (mark, (key, _)) in numbers.iter().map(|n| mark(*n)).zip(&marked) {
            let is_it = |item: &Value| item["name"] == mark || item.as_str().is_some_and(|text| text.contains(&mark));
            if holders.iter().any(|holder| {
                holder.get(&mark).is_some() || holder.as_array().is_some_and(|list| list.iter().any(is_it))
            }) {
                guesses.extend(guesser.shapes(key, depth).into_iter().map(|value| vec![(key.clone(), value)]));
            }
        }
    }
    guesses
}

/// Keys that are blank, so that the template falls back on something else, and numbers that it computes with.
pub fn scalars(search: &Search, guesser: &Guesser) -> Vec<Guess> {
    let Some(new) = guesser.edit.live.as_ref().filter(|new| !new.is_object() && !new.is_array()) else {
        return Vec::new();
    };
    let probe = |(n, key, value): (usize, &String, &Value)| {
        let fits = value.is_null() || *value == "" || new.is_number() && value.is_number();
        fits.then(|| (key.clone(), if new.is_number() { json!(NUMBERS + n) } else { json!(mark(n)) }))
    };
    let marked: Vec<(String, Value)> = ends(guesser).filter_map(probe).collect();
    let shown: Vec<String> = rendered_with(search, guesser, &marked)
        .iter()
        .filter_map(|resource| guesser.edit.path.get(resource).map(plain_text))
        .collect();
    let guess = |(key, mark): &(String, Value)| {
        let (mark, text) = (plain_text(mark), plain_text(new));
        // Other marks may stand before or after it, so only the nearest separators count.
        let (before, after) = shown.iter().find_map(|shown| shown.split_once(&mark))?;
        let value = match (before.chars().next_back(), after.chars().next()) {
            (None, None) => new.clone(),
            (Some(left), None) => text.strip_prefix(before).or(text.rsplit(left).next())?.into(),
            (None, Some(right)) => text.strip_suffix(after).or(text.split(right).next())?.into(),
            (Some(left), Some(right)) => text
                .strip_prefix(before)
                .and_then(|rest| rest.strip_suffix(after))
                .or(text.rsplit(left).next()?.split(right).next())?
                .into(),
        };
        Some(vec![(key.clone(), value)])
    };
    marked.iter().filter_map(guess).collect()
}
