//! Two YAML texts as a diff: unified and side by side, with the changed words marked and the rest folded.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices, capture_diff_slices_deadline};

use super::{Line, Span};
use crate::base::{clean, count, shorten};
use crate::ops::LONGEST_LINE;
use crate::tui::theme::Role;

/// Unchanged lines kept around a change.
const CONTEXT: usize = 3;
/// After this, a diff is still true but may be longer than it need be.
const PATIENCE: Duration = Duration::from_millis(200);

fn span(role: Role, text: &str) -> Span {
    Span { role, text: text.into(), stressed: false }
}

/// Keys are told from values.
fn unchanged(line: &str) -> Vec<Span> {
    let key = line.find(": ").map(|at| at + 1).or(line.ends_with(':').then_some(line.len())).unwrap_or(0);
    vec![span(Role::Plain, "  "), span(Role::Name, &line[..key]), span(Role::Plain, &line[key..])]
}

fn words(line: &str) -> Vec<&str> {
    line.split_inclusive([' ', ':', '/', ',', '=']).collect()
}

/// `line`, with the words stressed that `other` lacks.
fn changed(role: Role, line: &str, other: Option<&String>) -> Vec<Span> {
    let mut spans = vec![span(role, if role == Role::Added { "+ " } else { "- " })];
    let (own, other) = (words(line), words(other.map_or(line, String::as_str)));
    for op in capture_diff_slices(Algorithm::Myers, &own, &other) {
        spans.push(Span { role, text: own[op.old_range()].concat(), stressed: op.tag() != DiffTag::Equal });
    }
    spans
}

/// Two texts that are the same are not folded.
pub fn lines(git: &str, live: &str) -> Vec<Line> {
    let [old, new] = [git, live].map(|text| text.lines().map(clean).collect::<Vec<_>>());
    let ops = capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(Instant::now() + PATIENCE));
    let [old, new] = [old, new].map(|lines| lines.iter().map(|line| shorten(line, LONGEST_LINE)).collect::<Vec<_>>());
    let unified = |spans, folded| Line { spans, folded, split: Some(false), beside: None };
    let split = |spans, beside, folded| Line { spans, folded, split: Some(true), beside: Some(beside) };
    let mut lines = Vec::new();
    for (n, op) in ops.iter().enumerate() {
        let (old, new) = (&old[op.old_range()], &new[op.new_range()]);
        if op.tag() == DiffTag::Equal {
            let (head, tail) = (if n == 0 { 0 } else { CONTEXT }, if n + 1 == ops.len() { 0 } else { CONTEXT });
            let hidden = if ops.len() > 1 && old.len() > head + tail + 1 { head..old.len() - tail } else { 0..0 };
            for (at, line) in old.iter().enumerate() {
                let folded = hidden.contains(&at).then_some(false);
                if folded.is_some() && at == hidden.start {
                    let note = format!("  ... {}", count(hidden.len(), "unchanged line"));
                    lines.push(Line { folded: Some(true), ..Line::new(Role::Faint, note) });
                }
                lines.extend([unified(unchanged(line), folded), split(unchanged(line), unchanged(line), folded)]);
            }
            continue;
        }
        let removed = |at: usize| old.get(at).map(|line| changed(Role::Removed, line, new.get(at)));
        let added = |at: usize| new.get(at).map(|line| changed(Role::Added, line, old.get(at)));
        lines.extend((0..).map_while(removed).chain((0..).map_while(added)).map(|spans| unified(spans, None)));
        let pair = |at| split(removed(at).unwrap_or_default(), added(at).unwrap_or_default(), None);
        lines.extend((0..old.len().max(new.len())).map(pair));
    }
    lines
}

/// Says which side is which.
pub fn legend(basis: &str) -> [Line; 2] {
    let (git, live) =
        (span(Role::Removed, &clean(&format!("- {basis}   "))), span(Role::Added, "+ live in the cluster"));
    [
        Line { spans: vec![git.clone(), live.clone()], split: Some(false), ..Line::default() },
        Line { spans: vec![git], beside: Some(vec![live]), split: Some(true), folded: None },
    ]
}
