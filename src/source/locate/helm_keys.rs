//! Finding the Helm keys behind a live field: guesses from reading first, then probes. Each is rendered.

use serde_json::Value;

use super::helm_guess::{Guess, Guesser};
use super::helm_layers::{dotted, leaves};
use super::helm_probe;
use super::helm_values::{Values, nodes, plain_text};
use super::search::Search;
use crate::base::{Result, Segment, joined, json};
use crate::model::Change;

/// How many guesses are rendered before the probes are, and how many of any one stage.
const FIRST: usize = 5;
const MOST: usize = 8;

type Stage<'a> = &'a dyn Fn(&Search) -> Vec<Guess>;

pub fn capture(search: &mut Search, index: usize, edit: &Change) -> Result<()> {
    let values = Values::of_helm(&search.workspace, index, &edit.resource)?;
    if find(search, &values, edit)? || search.take_offer(edit) || search.file.is_some() {
        return Ok(());
    }
    Err(search.refusal(edit, dead_end(&values, edit)))
}

/// Says whether a key gives the edit and nothing else.
pub fn find(search: &mut Search, values: &Values, edit: &Change) -> Result<bool> {
    let guesser =
        Guesser::new(values, edit, search.renderings[values.index].get(&edit.resource).unwrap_or(&Value::Null));
    let (guesses, mut tried) = (guesser.all(), Vec::new());
    let (first, later) = guesses.split_at(guesses.len().min(FIRST));
    let stages: [Stage; 4] = [
        &|_| first.to_vec(),
        &|search| if edit.path.is_whole() { Vec::new() } else { helm_probe::containers(search, &guesser) },
        &|_| later.to_vec(),
        &|search| if search.has_offer() { Vec::new() } else { helm_probe::scalars(search, &guesser) },
    ];
    for stage in stages {
        let mut fresh = stage(search);
        fresh.retain(|guess| !tried.contains(guess));
        for guess in fresh.into_iter().take(MOST) {
            if attempt(search, values, edit, &guess)? {
                return Ok(true);
            }
            tried.push(guess);
        }
    }
    Ok(false)
}

fn attempt(search: &mut Search, values: &Values, edit: &Change, guess: &Guess) -> Result<bool> {
    let mut wanted = values.merged.clone();
    guess.iter().for_each(|(key, value)| *json::slot(&mut wanted, key) = value.clone());
    let patch = json::merge_patch(&values.merged, &wanted);
    let keys = leaves(&patch);
    // The last layer that has one of the keys decides where they all go.
    let depth = |key: &&String| values.layers.iter().rposition(|layer| layer.values.pointer(key).is_some());
    let Some((key, layer)) = keys.iter().max_by_key(depth).and_then(|key| Some((key, values.layer_for(search, key)?)))
    else {
        return Ok(false);
    };
    let named = if keys.len() > 2 { guess.iter().map(|(key, _)| key).collect() } else { Vec::from_iter(&keys) };
    let from =
        format!("{} in {}", joined(named.into_iter().map(|key| dotted(key)), " and "), values.origin(search, key));
    // A null removes what a lower layer has, and is clutter otherwise.
    let removes = nodes(&patch).iter().any(|(_, value)| value.is_null());
    Ok(search.attempt(edit, &from, |workspace| values.write(workspace, layer, &wanted, false))?
        || removes && search.attempt(edit, &from, |workspace| values.write(workspace, layer, &wanted, true))?)
}

/// Why no key can help: the line of the template that has the old value, or that comes nearest to the field.
fn dead_end(values: &Values, edit: &Change) -> String {
    let (Some((path, text)), false) = (values.templates.first(), edit.is_made()) else {
        return "the chart has no key for that: add it to the chart, or to another source".into();
    };
    let (mut lines, mut at): (Vec<&str>, _) = (text.lines().collect(), 0);
    for segment in &edit.path.0 {
        let word = match segment {
            Segment::Key(key) => format!("{key}:"),
            Segment::Item { by, is } => format!("{by}: {}", plain_text(is)),
            _ => continue,
        };
        let find =
            |word: &str| lines[at..].iter().position(|line| line.trim_start_matches([' ', '-']).starts_with(word));
        let Segment::Item { by, .. } = segment else {
            at += find(&word).unwrap_or(0);
            continue;
        };
        // Its name may be worked out. What follows is looked for in this item alone.
        at += find(&word).or(find(&format!("{by}: {{{{"))).unwrap_or(0);
        let next = lines.get(at).and_then(|line| Some(&line[..line.find("- ")? + 2]));
        lines.truncate(
            at + 1
                + lines.iter().skip(at + 1).take_while(|line| next.is_none_or(|next| !line.starts_with(next))).count(),
        );
    }
    let place = format!("{}/{path}:{}", values.folder, at + 1);
    let place = place.trim_start_matches('/');
    if edit.git.as_ref().is_some_and(|old| lines.get(at).is_some_and(|line| line.contains(&plain_text(old)))) {
        format!("it is fixed in the template {place}: change it there, or give the chart a key for it")
    } else {
        format!("no key of the chart gives that value: change the template {place}")
    }
}
