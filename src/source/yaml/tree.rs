//! A file as a tree of nodes that know their bytes.

use std::ops::Range;
use std::rc::Rc;

use serde_json::{Map, Value};

pub struct Document {
    /// Where its `---` is, if it has one.
    pub marker: Option<usize>,
    pub root: Rc<Node>,
    /// The `&name` of each anchor that an alias uses.
    pub used_anchors: Vec<Range<usize>>,
}

pub struct Node {
    /// Just after the `:` or `-`, anchor and tag that precede the content.
    pub lead: usize,
    pub start: usize,
    pub end: usize,
    pub anchor: Option<Range<usize>>,
    pub tag: Option<Range<usize>>,
    pub body: Body,
    /// Roughly its bytes in memory, and its levels of collections, once aliases are expanded.
    pub weight: usize,
    pub height: usize,
}

pub enum Body {
    Scalar(Value),
    Alias(Rc<Node>),
    Collection { map: bool, flow: bool, items: Vec<Item> },
}

pub struct Item {
    /// Where the key, the dash or the flow item starts.
    pub head: usize,
    /// `None` in a list, and for the `<<` of a map.
    pub key: Option<String>,
    pub node: Rc<Node>,
}

impl Node {
    pub fn target(&self) -> &Node {
        if let Body::Alias(target) = &self.body { target } else { self }
    }

    pub fn value(&self) -> Value {
        match &self.body {
            Body::Scalar(value) => value.clone(),
            Body::Alias(target) => target.value(),
            Body::Collection { map: false, items, .. } => items.iter().map(|item| item.node.value()).collect(),
            Body::Collection { .. } => {
                let winners: Map<_, _> = self.fields().map(|(key, item)| (key.to_owned(), item.node.value())).collect();
                winners.into()
            }
        }
    }

    /// A map's fields with merges followed. Of equal keys the last wins, even when a merge brings it, as in go-yaml 2.
    /// A list gives the fields that merging it would.
    pub fn fields(&self) -> Box<dyn Iterator<Item = (&str, &Item)> + '_> {
        match &self.target().body {
            Body::Collection { map: true, items, .. } => Box::new(items.iter().flat_map(Item::fields)),
            Body::Collection { items, .. } => Box::new(items.iter().rev().flat_map(Item::fields)),
            _ => Box::new(std::iter::empty()),
        }
    }

    pub fn child(&self, step: &str) -> Option<&Item> {
        match &self.target().body {
            Body::Collection { map: false, items, .. } => items.get(step.parse::<usize>().ok()?),
            _ => self.fields().filter(|(key, _)| *key == step).last().map(|(_, item)| item),
        }
    }

    fn is_map(&self) -> bool {
        matches!(self.target().body, Body::Collection { map: true, .. })
    }

    pub fn can_merge(&self) -> bool {
        self.is_map()
            || matches!(&self.body, Body::Collection { items, .. } if items.iter().all(|item| item.node.is_map()))
    }
}

impl Item {
    pub fn fields(&self) -> Box<dyn Iterator<Item = (&str, &Item)> + '_> {
        match &self.key {
            Some(key) => Box::new(std::iter::once((key.as_str(), self))),
            None => self.node.fields(),
        }
    }
}
