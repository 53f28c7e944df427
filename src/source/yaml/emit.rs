//! New text, written in a file's own habits.

use serde_json::Value;

use super::tree::{Body, Document, Node};
use super::{lines, scalar};

/// A block-style document with two-space indents and unindented lists, as kubectl writes it.
pub fn to_text(value: &Value) -> String {
    Style::KUBECTL.document(value)
}

/// What a value is the value of.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Root,
    /// A key at this column.
    Key(usize),
    /// A dash at this column.
    Dash(usize),
    Flow,
}

#[derive(Clone, Copy)]
pub struct Style<'a> {
    /// How far a map stands in from its key.
    pub step: usize,
    /// How far a dash stands in from its key.
    list_step: usize,
    /// How far an item stands in from its dash.
    dash_step: usize,
    pub json: bool,
    /// One level of indentation, in JSON that is spread over lines.
    unit: Option<&'a str>,
    /// What follows `:` and `,` in flow style.
    pub gap: &'static str,
    pub block_scalars: bool,
}

impl<'a> Style<'a> {
    pub const KUBECTL: Self =
        Self { step: 2, list_step: 0, dash_step: 2, json: false, unit: None, gap: " ", block_scalars: true };

    /// The habits of one document, completed from the others in its file.
    pub fn of(text: &'a str, documents: &[Document], root: &Node) -> Self {
        let mut seen = [None; 3];
        for node in std::iter::once(root).chain(documents.iter().map(|document| &*document.root)) {
            observe(text, node, &mut seen);
        }
        let [step, list_step, dash_step] = seen;
        let is_json = |text: &str| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        let own = &text[root.start..root.end];
        let json = is_json(&text[lines::origin(text)..]) || own.contains('"') && is_json(own);
        let spread = own.lines().skip(1).map(|line| lines::indent(line, 0)).find(|unit| !unit.is_empty());
        Self {
            step: step.or(list_step.filter(|&step| step > 1)).unwrap_or(2),
            list_step: list_step.unwrap_or(0),
            dash_step: dash_step.unwrap_or(2),
            json,
            unit: if json { spread.or((own == "{}").then_some(" ")) } else { None },
            gap: if json && own.contains("\":") && !own.contains("\": ") { "" } else { " " },
            block_scalars: true,
        }
    }

    pub fn on_one_line(self) -> Self {
        Self { unit: None, ..self }
    }

    pub fn document(&self, value: &Value) -> String {
        if is_filled(value) { self.block(value, 0) } else { self.flow(value, None) + "\n" }
    }

    pub fn string(&self, text: &str, in_flow: bool) -> String {
        if !self.json && scalar::can_be_plain(text, in_flow) { text.to_owned() } else { scalar::double_quoted(text) }
    }

    /// A value in flow style. Given the indent of its line, JSON is spread as the file's is.
    pub fn flow(&self, value: &Value, indent: Option<&str>) -> String {
        let (open, close) = match value {
            Value::String(text) => return self.string(text, true),
            Value::Array(items) if !items.is_empty() => ('[', ']'),
            Value::Object(fields) if !fields.is_empty() => ('{', '}'),
            other => return other.to_string(),
        };
        let inner = indent.zip(self.unit).map(|(indent, unit)| format!("{indent}{unit}"));
        let items: Vec<_> = entries(value).map(|(key, value)| self.flow_item(key, value, inner.as_deref())).collect();
        match inner.zip(indent) {
            Some((inner, indent)) => format!("{open}\n{inner}{}\n{indent}{close}", items.join(&format!(",\n{inner}"))),
            None => format!("{open}{}{close}", items.join(&format!(",{}", self.gap))),
        }
    }

    pub fn flow_item(&self, key: Option<&str>, value: &Value, indent: Option<&str>) -> String {
        let key = key.map(|key| format!("{}:{}", self.string(key, true), self.gap));
        key.unwrap_or_default() + &self.flow(value, indent)
    }

    fn block(&self, value: &Value, column: usize) -> String {
        entries(value).map(|(key, value)| self.block_item(key, value, column)).collect()
    }

    /// The whole lines of one field or list item.
    pub fn block_item(&self, key: Option<&str>, value: &Value, column: usize) -> String {
        let (label, slot) = match key {
            Some(key) => (self.string(key, false) + ":", Slot::Key(column)),
            None => ("-".to_owned(), Slot::Dash(column)),
        };
        let (head, body) = self.parts(value, slot);
        let gap = if head.is_empty() {
            0
        } else if key.is_some() {
            1
        } else {
            self.dash_step - 1
        };
        format!("{:column$}{label}{:gap$}{head}\n{body}", "", "")
    }

    /// What goes on the line of the key or dash, and the lines below it.
    pub fn parts(&self, value: &Value, slot: Slot) -> (String, String) {
        match (value, slot) {
            (Value::String(text), _) => {
                let literal = text.contains('\n').then(|| self.literal(text, slot, self.step)).flatten();
                literal.unwrap_or_else(|| (self.string(text, false), String::new()))
            }
            (_, Slot::Key(column)) if is_filled(value) => {
                (String::new(), self.block(value, column + if value.is_array() { self.list_step } else { self.step }))
            }
            (_, Slot::Dash(column)) if is_filled(value) => {
                let all = self.block(value, column + self.dash_step);
                let (first, rest) = all.split_once('\n').unwrap_or_default();
                (first.trim_start().to_owned(), rest.to_owned())
            }
            _ => (self.flow(value, None), String::new()),
        }
    }

    /// The header and lines of a `|` scalar, if one can hold the text.
    pub fn literal(&self, text: &str, slot: Slot, step: usize) -> Option<(String, String)> {
        let (Slot::Key(column) | Slot::Dash(column)) = slot else { return None };
        let unfit = |c| scalar::needs_escape(c) && c != '\n' && c != '\t';
        if !self.block_scalars || text.trim().is_empty() || text.contains(unfit) {
            return None;
        }
        let starts_blank = text.trim_start_matches('\n').starts_with([' ', '\t']);
        let step = if starts_blank { step.min(9) } else { step };
        let width = if starts_blank { step.to_string() } else { String::new() };
        let chomping = match text.len() - text.trim_end_matches('\n').len() {
            0 => "-",
            1 => "",
            _ => "+",
        };
        let indent = " ".repeat(column + step);
        let body = text.lines().map(|line| if line.is_empty() { "\n".to_owned() } else { format!("{indent}{line}\n") });
        Some((format!("|{width}{chomping}"), body.collect()))
    }
}

pub fn is_filled(value: &Value) -> bool {
    entries(value).next().is_some()
}

fn entries(value: &Value) -> impl Iterator<Item = (Option<&str>, &Value)> {
    let fields = value.as_object().into_iter().flatten().map(|(key, value)| (Some(key.as_str()), value));
    fields.chain(value.as_array().into_iter().flatten().map(|item| (None, item)))
}

/// Notes the first example of each step: a map under a key, a list under a key, a collection after a dash.
fn observe(text: &str, node: &Node, seen: &mut [Option<usize>; 3]) {
    let Body::Collection { map: under_key, flow: false, items } = &node.body else { return };
    for item in items {
        let Body::Collection { map, flow: false, .. } = item.node.body else { continue };
        let step = lines::column(text, item.node.start).saturating_sub(lines::column(text, item.head));
        if *under_key {
            seen[usize::from(!map)].get_or_insert(step);
        } else if item.node.anchor.is_none() {
            seen[2].get_or_insert(step.max(2));
        }
        observe(text, &item.node, seen);
    }
}
