//! The edits that keep, drop and add the items of a map or a list.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::{Map, Value};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::edit::Editor;
use super::emit::Slot;
use super::lines;
use super::tree::{Item, Node};

enum Step<'a> {
    /// With the old and the wanted value, if the item decides one.
    Keep(&'a Item, Option<(&'a Value, &'a Value)>),
    Drop(&'a Item),
    Add(Option<&'a str>, &'a Value),
}

fn plan_map<'a>(items: &'a [Item], old: &'a Value, wanted: &'a Map<String, Value>) -> Vec<Step<'a>> {
    let needed = |item: &Item| item.fields().all(|(key, _)| wanted.contains_key(key));
    // A merged key cannot be unset, so a merge that brings an unwanted one gives way to local keys.
    let fields =
        items.iter().filter(|item| needed(item)).flat_map(|item| item.fields().map(move |(key, _)| (key, item)));
    let deciders: HashMap<&str, &Item> = fields.collect();
    let overridden = |key: &str| match deciders.get(key) {
        Some(item) => item.key.is_none() && old[key] != wanted[key],
        None => true,
    };
    let existing = items.iter().map(|item| match item.key.as_deref() {
        _ if !needed(item) => Step::Drop(item),
        Some(key) if overridden(key) => Step::Drop(item),
        Some(key) if std::ptr::eq(deciders[key], item) => Step::Keep(item, Some((&old[key], &wanted[key]))),
        _ => Step::Keep(item, None),
    });
    let added = wanted.iter().filter(|(key, _)| overridden(key)).map(|(key, value)| Step::Add(Some(key), value));
    existing.chain(added).collect()
}

/// Pairs old items with wanted ones: those that are equal, between them those of one name, and the rest by position.
fn align(old: &[Value], wanted: &[Value], by_name: bool) -> Vec<(Option<usize>, Option<usize>)> {
    let keys = |items: &[Value]| -> Vec<String> {
        let key = |item: &Value| {
            let mut key = if by_name { item.get("name").unwrap_or(item) } else { item }.clone();
            key.sort_all_objects();
            key.to_string()
        };
        items.iter().map(key).collect()
    };
    let (mut pairs, mut from, mut to) = (Vec::new(), 0, 0);
    for op in capture_diff_slices(Algorithm::Myers, &keys(old), &keys(wanted)) {
        let (gone, come) = (op.old_range().len(), op.new_range().len());
        let run = if op.tag() == DiffTag::Replace && !by_name {
            align(&old[from..from + gone], &wanted[to..to + come], true)
        } else {
            (0..gone.max(come)).map(|i| ((i < gone).then_some(i), (i < come).then_some(i))).collect()
        };
        pairs.extend(run.into_iter().map(|(old, new)| (old.map(|i| i + from), new.map(|i| i + to))));
        (from, to) = (from + gone, to + come);
    }
    pairs
}

fn plan_list<'a>(items: &'a [Item], old: &'a [Value], wanted: &'a [Value]) -> Vec<Step<'a>> {
    let step = |pair| match pair {
        (Some(from), Some(to)) => Some(Step::Keep(&items[from], Some((&old[from], &wanted[to])))),
        (Some(from), None) => Some(Step::Drop(&items[from])),
        (None, to) => to.map(|to: usize| Step::Add(None, &wanted[to])),
    };
    align(old, wanted, false).into_iter().filter_map(step).collect()
}

impl Editor<'_> {
    /// Neither `items` nor `wanted` is empty.
    pub fn change_items(&mut self, node: &Node, items: &[Item], flow: bool, old: &Value, wanted: &Value) {
        let steps = match (old, wanted) {
            (_, Value::Object(fields)) => plan_map(items, old, fields),
            (Value::Array(old), Value::Array(wanted)) => plan_list(items, old, wanted),
            _ => return,
        };
        let (text, first, last) = (self.text, &items[0], &items[items.len() - 1]);
        let mark = self.edits.len();
        let column = if flow { 0 } else { lines::column(text, first.head) };
        let slot = if flow {
            Slot::Flow
        } else if old.is_object() {
            Slot::Key(column)
        } else {
            Slot::Dash(column)
        };
        let own_line = |item: &Item| {
            let rest = self.comma(item).map_or(item.node.end, |comma| comma.end);
            lines::opens_line(text, item.head) && lines::skip(text, rest) >= lines::next(text, item.node.end)
        };
        let by_line = !flow || items.iter().all(own_line);
        let style = self.style;
        if !by_line {
            self.style = style.on_one_line();
        }
        for step in &steps {
            if let Step::Keep(item, Some((old, wanted))) = step {
                self.change(&item.node, slot, old, wanted);
            }
        }
        if by_line {
            self.arrange_lines(node, first, flow.then(|| self.comma(last).is_some()), &steps);
        } else {
            self.arrange_inline(items, &steps);
        }
        self.style = style;
        if !flow && !matches!(steps[0], Step::Keep(..)) && !lines::opens_line(text, first.head) {
            // The first item shares its line with a dash: edit as if it did not, then join what is now first.
            let end = self.after(last, column);
            let alone = " ".repeat(column) + &text[first.head..end];
            let edited = lines::splice(&alone, first.head - column, self.edits.split_off(mark));
            self.edits.push((first.head..end, edited.trim_start().to_owned()));
        }
    }

    fn comma(&self, item: &Item) -> Option<Range<usize>> {
        let at = lines::skip(self.text, item.node.end);
        self.text[at..].starts_with(',').then_some(at..at + 1)
    }

    fn comment_column(&self, line: usize) -> Option<usize> {
        let column = lines::indent(self.text, line).len();
        self.text[line + column..].starts_with('#').then_some(column)
    }

    /// The line after an item and the comments indented under it.
    fn after(&self, item: &Item, column: usize) -> usize {
        let mut at = lines::next(self.text, item.node.end);
        while self.comment_column(at) > Some(column) {
            at = lines::next(self.text, at);
        }
        at
    }

    /// Items on lines of their own. In flow style, `final_comma` says whether the last one has a comma.
    fn arrange_lines(&mut self, node: &Node, first: &Item, final_comma: Option<bool>, steps: &[Step]) {
        let text = self.text;
        let (column, indent) = (lines::column(text, first.head), lines::indent(text, first.head));
        let mut at = lines::start(text, first.head);
        // A comment just above the first item is about that item.
        while at > lines::next(text, node.lead) && self.comment_column(lines::start(text, at - 1)) == Some(column) {
            at = lines::start(text, at - 1);
        }
        let last = steps.iter().rposition(|step| !matches!(step, Step::Drop(_)));
        for (index, step) in steps.iter().enumerate() {
            let comma = final_comma.map(|always| if always || Some(index) != last { "," } else { "" });
            match *step {
                Step::Keep(item, _) => {
                    if let Some(comma) = comma {
                        self.put(self.comma(item).unwrap_or(item.node.end..item.node.end), comma);
                    }
                    at = self.after(item, column);
                }
                Step::Drop(item) => {
                    self.put(lines::start(text, item.head)..lines::next(text, item.node.end), "");
                    at = self.after(item, column);
                }
                Step::Add(key, value) => {
                    let new = match comma {
                        Some(comma) => format!("{indent}{}{comma}\n", self.style.flow_item(key, value, Some(indent))),
                        None => self.style.block_item(key, value, column),
                    };
                    self.put(at..at, &new);
                }
            }
        }
    }

    /// Flow items that share lines. A separator comes and goes with its item, on the side where another item is.
    fn arrange_inline(&mut self, items: &[Item], steps: &[Step]) {
        let text = self.text;
        let gap = |index: usize| items[index - 1].node.end..items[index].head;
        let tight = items.len() > 1 && &text[gap(1)] == ",";
        let separator = format!(",{}", if tight { "" } else { self.style.gap });
        let last_kept = steps.iter().rposition(|step| matches!(step, Step::Keep(..)));
        let (mut index, mut any) = (0, last_kept.is_some());
        for (position, step) in steps.iter().enumerate() {
            let leads = Some(position) < last_kept;
            match *step {
                Step::Keep(..) => index += 1,
                Step::Drop(item) => {
                    self.put(item.head..item.node.end, "");
                    let side = index + usize::from(leads);
                    if side > 0 {
                        let comma = if text[gap(side)].contains('#') { self.comma(&items[side - 1]) } else { None };
                        self.put(comma.unwrap_or(gap(side)), "");
                    }
                    index += 1;
                }
                Step::Add(key, value) => {
                    let new = self.style.flow_item(key, value, None);
                    let (at, new) = if leads {
                        (items[index].head, new + &separator)
                    } else {
                        let separator = if std::mem::replace(&mut any, true) { &separator } else { "" };
                        (items[items.len() - 1].node.end, format!("{separator}{new}"))
                    };
                    self.put(at..at, &new);
                }
            }
        }
    }
}
