//! From the parser's events to the tree, within the limits.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{ErrorKind, Event, Parser, Span, StrInput, StructureStyle, Tag};
use serde_json::Value;

use super::tree::{Body, Document, Item, Node};
use super::{lines, scalar};
use crate::base::{Error, Result};

pub const MAX_FILE_BYTES: usize = 32 << 20;
/// Collections inside each other, counting those that aliases bring in.
pub const MAX_DEPTH: usize = 200;
/// Roughly the memory that all the aliases of one file may expand to.
const MAX_ALIAS_BYTES: usize = 64 << 20;
/// What a node costs against [`MAX_ALIAS_BYTES`], besides its text.
const NODE_BYTES: usize = 32;

pub fn read(text: &str) -> Result<Vec<Document>> {
    if text.len() > MAX_FILE_BYTES {
        return Err(failed!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20));
    }
    let options = granit_parser::options! { emit_comments: false, block_scalar_eof_without_line_feed: true };
    let origin = lines::origin(text);
    let parser = Parser::new_from_str_with_options(&text[origin..], options);
    let mut reader =
        Reader { text, parser, origin, at: origin, anchors: HashMap::new(), used: Vec::new(), expanded: 0 };
    let mut documents = Vec::new();
    loop {
        match reader.event()? {
            (Event::StreamEnd { .. }, _) => return Ok(documents),
            (Event::DocumentStart { explicit, .. }, span) => {
                reader.at = if explicit { span.end } else { span.start };
                let first = reader.event()?;
                let root = reader.node(first, 0)?;
                let used_anchors = std::mem::take(&mut reader.used);
                if !matches!(root.body, Body::Scalar(Value::Null)) {
                    documents.push(Document { marker: explicit.then_some(span.start), root, used_anchors });
                }
            }
            _ => {}
        }
    }
}

type Spanned<'a> = (Event<'a>, Range<usize>);

/// The parser gives no place for indicators or empty values, so `at` follows it through the text.
struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    origin: usize,
    at: usize,
    anchors: HashMap<usize, Rc<Node>>,
    used: Vec<Range<usize>>,
    expanded: usize,
}

impl<'a> Reader<'a> {
    fn error(&self, cause: &str) -> Error {
        lines::error(self.text, self.at, cause)
    }

    fn too_deep(&self) -> Error {
        self.error(&format!("nesting is deeper than the limit of {MAX_DEPTH} levels"))
    }

    fn event(&mut self) -> Result<Spanned<'a>> {
        let next = self.parser.next_event().ok_or_else(|| self.error("the file ends early"))?;
        let (event, span): (_, Span) = next.map_err(|error| {
            let cause = match error.kind() {
                ErrorKind::UnexpectedCharacter { .. } => "unexpected character".to_owned(),
                ErrorKind::RecursionLimitExceeded => return self.too_deep(),
                _ => error.info(),
            };
            failed!("line {}: invalid YAML: {cause}", error.marker().line())
        })?;
        let place = |offset| self.text.floor_char_boundary(offset + self.origin);
        Ok((event, span.byte_range().map_or(self.at..self.at, |range| place(range.start)..place(range.end))))
    }

    /// Steps over `indicator` if it comes next.
    fn pass(&mut self, indicator: char) {
        let next = lines::skip(self.text, self.at);
        if self.text[next..].starts_with(indicator) {
            self.at = next + 1;
        }
    }

    fn node(&mut self, (event, span): Spanned<'a>, depth: usize) -> Result<Rc<Node>> {
        let id = event.anchor_id();
        let (mut anchor, mut tag) = (None, None);
        for _ in 0..usize::from(id.is_some()) + usize::from(event.tag().is_some()) {
            let start = lines::skip(self.text, self.at);
            self.at = lines::token_end(self.text, start);
            *(if self.text[start..].starts_with('&') { &mut anchor } else { &mut tag }) = Some(start..self.at);
        }
        let lead = self.at;
        let mut start = lines::skip(self.text, lead);
        let body = match event {
            Event::MappingStart { style, .. } => self.collection(true, style, depth)?,
            Event::SequenceStart { style, .. } => self.collection(false, style, depth)?,
            Event::Scalar { value, style, tag, .. } => {
                let plain = style.is_plain();
                if style.is_omitted() {
                    start = lead;
                } else if style.is_literal() || style.is_folded() {
                    self.at = block_end(self.text, start..span.end.max(start), &value);
                } else {
                    self.at = span.end.max(start);
                }
                Body::Scalar(self.scalar(&value, plain, tag.as_deref())?)
            }
            Event::Alias { anchor_id, .. } => {
                self.at = span.end.max(start);
                Body::Alias(self.alias(anchor_id)?)
            }
            _ => return Err(self.error("expected a value")),
        };
        let (weight, height) = match &body {
            Body::Scalar(_) => (NODE_BYTES + self.at - start, 0),
            Body::Alias(target) => (target.weight, target.height),
            Body::Collection { items, .. } => items.iter().fold((NODE_BYTES, 1), |(weight, height), item| {
                (weight + item.key.as_ref().map_or(0, String::len) + item.node.weight, height.max(item.node.height + 1))
            }),
        };
        if height > MAX_DEPTH {
            return Err(self.too_deep());
        }
        let node = Rc::new(Node { lead, start: start.min(self.at), end: self.at, anchor, tag, body, weight, height });
        self.anchors.extend(id.map(|id| (id, node.clone())));
        Ok(node)
    }

    fn alias(&mut self, id: usize) -> Result<Rc<Node>> {
        let target = self.anchors.get(&id).ok_or_else(|| self.error("an anchor contains its own alias"))?;
        self.used.extend(target.anchor.clone());
        self.expanded += target.weight;
        if self.expanded > MAX_ALIAS_BYTES {
            return Err(self.error(&format!("aliases expand past the limit of {} MiB", MAX_ALIAS_BYTES >> 20)));
        }
        Ok(target.clone())
    }

    fn scalar(&self, text: &str, plain: bool, tag: Option<&Tag>) -> Result<Value> {
        let name = tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:"));
        match name.as_ref().map(Option::as_deref) {
            Some(Some("binary")) => BASE64_STANDARD
                .decode(text.split_whitespace().collect::<String>())
                .map(|bytes| String::from_utf8_lossy(&bytes).into())
                .map_err(|_| self.error("a !!binary value is not base64")),
            None if !plain => Ok(text.into()),
            None | Some(Some("int" | "float" | "bool" | "null")) => {
                scalar::resolve(text).ok_or_else(|| self.error("Kubernetes accepts no infinite or undefined number"))
            }
            Some(_) => Ok(text.into()),
        }
    }

    fn collection(&mut self, map: bool, style: StructureStyle, depth: usize) -> Result<Body> {
        if depth >= MAX_DEPTH {
            return Err(self.too_deep());
        }
        let flow = style == StructureStyle::Flow;
        let before = self.at;
        if flow {
            self.pass(if map { '{' } else { '[' });
        }
        // The map in `[a: b]` has no brackets of its own.
        let bracketed = self.at > before;
        let mut items = Vec::new();
        loop {
            let mut event = self.event()?;
            let done = matches!(event.0, Event::MappingEnd { .. } | Event::SequenceEnd { .. });
            if bracketed {
                self.pass(',');
            }
            if done {
                if bracketed {
                    self.pass(if map { '}' } else { ']' });
                }
                return Ok(Body::Collection { map, flow, items });
            }
            let head = lines::skip(self.text, self.at);
            let mut key = None;
            if map {
                self.pass('?');
                key = self.key(event, depth)?;
                self.pass(':');
                event = self.event()?;
            } else if !flow {
                self.pass('-');
            }
            let node = self.node(event, depth + 1)?;
            if map && key.is_none() && !node.can_merge() {
                return Err(self.error("`<<` needs a map or a list of maps"));
            }
            items.push(Item { head, key, node });
        }
    }

    fn key(&mut self, event: Spanned<'a>, depth: usize) -> Result<Option<String>> {
        let node = self.node(event, depth + 1)?;
        match &node.target().body {
            _ if &self.text[node.start..node.end] == "<<" => Ok(None),
            Body::Scalar(Value::String(key)) => Ok(Some(key.clone())),
            Body::Scalar(other) => Ok(Some(other.to_string())),
            _ => Err(self.error("a key is a map or a list; quote it, or render the template first")),
        }
    }
}

/// The end of a block scalar's last line. The parser's span also covers blank lines that the value lacks.
fn block_end(text: &str, span: Range<usize>, value: &str) -> usize {
    let blank = [' ', '\t', '\r', '\n'];
    let content = value.trim_end_matches(blank);
    let breaks = value[content.len()..].matches('\n').count();
    let last = span.start + text[span].trim_end_matches(blank).len();
    let line = (usize::from(!content.is_empty())..breaks).fold(last, |at, _| lines::next(text, at));
    text[line..].find(['\r', '\n']).map_or(text.len(), |length| line + length)
}
