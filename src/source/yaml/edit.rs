//! The edits that give one node a new value.

use std::ops::Range;

use serde_json::Value;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::emit::{Slot, Style, is_filled};
use super::lines::{self, Edit};
use super::scalar;
use super::tree::{Body, Node};

/// Works on text that ends with a line break.
pub struct Editor<'a> {
    pub text: &'a str,
    pub style: Style<'a>,
    pub edits: Vec<Edit>,
}

impl Editor<'_> {
    pub fn put(&mut self, range: Range<usize>, new: &str) {
        self.edits.push((range, new.replace('\n', lines::ending(self.text))));
    }

    pub fn change(&mut self, node: &Node, slot: Slot, old: &Value, wanted: &Value) {
        if old == wanted {
            return;
        }
        if let Body::Collection { map, flow, items } = &node.body
            && (if *map { wanted.is_object() } else { wanted.is_array() })
            && is_filled(wanted)
            && items.first().is_some_and(|first| !flow || first.head > node.start)
        {
            return self.change_items(node, items, *flow, old, wanted);
        }
        if !(old.is_string() && wanted.is_string())
            && let Some(tag) = node.tag.clone()
        {
            self.put(self.text[..tag.start].trim_end_matches(' ').len()..tag.end, "");
        }
        let was_flow = matches!(&node.body, Body::Collection { flow: true, items, .. } if !items.is_empty());
        if let Some(quoted) = self.same_quotes(node, wanted) {
            self.put(node.start..node.end, &quoted);
        } else if slot == Slot::Flow || self.style.json || was_flow && is_filled(wanted) {
            let before = &self.text[..node.lead];
            let bare_key = node.start == node.end && node.anchor.is_none() && !before.ends_with(':');
            let gap = if bare_key {
                ": "
            } else if node.start == node.end {
                " "
            } else {
                ""
            };
            let new = self.style.flow(wanted, Some(lines::indent(self.text, node.start)));
            self.put(node.start..node.end, &format!("{gap}{new}"));
        } else if slot == Slot::Root {
            let gap = if lines::column(self.text, node.start) == 0 { "" } else { "\n" };
            let new = self.style.document(wanted);
            self.put(node.start..node.end, &format!("{gap}{}", new.strip_suffix('\n').unwrap_or(&new)));
        } else {
            self.replace(node, slot, wanted);
        }
    }

    fn same_quotes(&self, node: &Node, wanted: &Value) -> Option<String> {
        let (Body::Scalar(_), Value::String(new)) = (&node.body, wanted) else { return None };
        match self.text[node.start..node.end].chars().next()? {
            '"' => Some(scalar::double_quoted(new)),
            '\'' if !new.contains(scalar::needs_escape) => Some(format!("'{}'", new.replace('\'', "''"))),
            _ => None,
        }
    }

    /// Swaps the part on the key's line and the lines below it separately, so a comment between them stays.
    fn replace(&mut self, node: &Node, slot: Slot, wanted: &Value) {
        let text = self.text;
        let below = lines::next(text, node.end);
        let block_scalar = text[node.start..node.end].starts_with(['|', '>']);
        let own_lines =
            matches!(node.body, Body::Collection { flow: false, .. }) && lines::opens_line(text, node.start);
        let (mut head, body) = if block_scalar {
            (node.start..lines::token_end(text, node.start), lines::next(text, node.start)..below)
        } else if own_lines {
            (node.lead..node.lead, lines::start(text, node.start)..below)
        } else {
            (node.start..node.end, below..below)
        };
        let slot = match slot {
            // After `- &name`, a first key on the same line would take the anchor for itself.
            Slot::Dash(column) if node.anchor.is_some() && is_filled(wanted) => {
                Slot::Key(column + if wanted.is_array() { 2 } else { 0 })
            }
            other => other,
        };
        let kept =
            if block_scalar { wanted.as_str().and_then(|new| self.same_block(node, &body, slot, new)) } else { None };
        let (mut new_head, new_body) = kept.unwrap_or_else(|| self.style.parts(wanted, slot));
        if new_head.is_empty() {
            head.start = node.lead + text[node.lead..head.start].trim_end().len();
        } else if head.is_empty() {
            new_head.insert(0, ' ');
        }
        self.put(head, &new_head);
        self.put_lines(body, &new_body);
    }

    /// A block scalar stays one, at its own indent.
    fn same_block(&self, node: &Node, body: &Range<usize>, slot: Slot, new: &str) -> Option<(String, String)> {
        let (Slot::Key(column) | Slot::Dash(column)) = slot else { return None };
        let margin = |text: &str| {
            let filled = text.lines().filter(|line| !line.trim().is_empty());
            filled.map(|line| line.len() - line.trim_start_matches(' ').len()).min()
        };
        let indent = margin(&self.text[body.clone()])?.checked_sub(margin(node.value().as_str()?)?)?;
        let (header, body) = self.style.literal(new, slot, indent.saturating_sub(column).max(1))?;
        let folded = self.text[node.start..].starts_with('>') && !new.trim_end_matches('\n').contains('\n');
        Some((if folded { header.replace('|', ">") } else { header }, body))
    }

    /// Replaces whole lines, leaving alone those that say the same.
    fn put_lines(&mut self, range: Range<usize>, new: &str) {
        let text = self.text;
        let margin = new.lines().filter(|line| !line.is_empty()).map(|line| lines::indent(line, 0).len()).min();
        let meaning = |line: &str| {
            if line.trim().is_empty() && Some(line.len()) <= margin { String::new() } else { line.to_owned() }
        };
        let before: Vec<_> = text[range.clone()].lines().map(meaning).collect();
        let after: Vec<_> = new.lines().map(str::to_owned).collect();
        let mut at = range.start;
        for (tag, old, new) in capture_diff_slices(Algorithm::Myers, &before, &after).iter().map(|op| op.as_tag_tuple())
        {
            let end = old.fold(at, |at, _| lines::next(text, at));
            if tag != DiffTag::Equal {
                self.put(at..end, &after[new].iter().flat_map(|line| [line, "\n"]).collect::<String>());
            }
            at = end;
        }
    }
}
