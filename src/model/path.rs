//! A field's place in an object, with list items named rather than numbered.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::json;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Segment {
    Key(String),
    /// The list item whose field `by` has the value `is`.
    Item {
        by: String,
        is: Value,
    },
}

/// Empty for the object as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Path(pub Vec<Segment>);

impl Segment {
    fn position(&self, list: &Value) -> Option<usize> {
        let Self::Item { by, is } = self else { return None };
        list.as_array()?.iter().position(|item| item[by] == *is)
    }

    pub fn get<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        match self {
            Self::Key(key) => value.get(key),
            Self::Item { .. } => value.get(self.position(value)?),
        }
    }

    fn get_mut<'a>(&self, value: &'a mut Value) -> Option<&'a mut Value> {
        match self {
            Self::Key(key) => value.get_mut(key),
            Self::Item { .. } => value.get_mut(self.position(value)?),
        }
    }

    /// The place, made if it is missing. A new list item goes at `at`, or last.
    fn slot<'a>(&self, value: &'a mut Value, at: Option<usize>) -> &'a mut Value {
        match self {
            Self::Key(key) => json::member(value, key),
            Self::Item { by, is } => {
                let index = self.position(value).unwrap_or_else(|| {
                    let mut list = value.as_array_mut().map(std::mem::take).unwrap_or_default();
                    let index = at.unwrap_or(usize::MAX).min(list.len());
                    list.insert(index, json!({by: is}));
                    *value = list.into();
                    index
                });
                &mut value[index]
            }
        }
    }
}

impl Path {
    pub fn is_whole(&self) -> bool {
        self.0.is_empty()
    }

    pub fn in_list(&self) -> bool {
        self.0.iter().any(|segment| matches!(segment, Segment::Item { .. }))
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|segment| match segment {
            Segment::Key(key) => Some(key.as_str()),
            Segment::Item { .. } => None,
        })
    }

    pub fn get<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(object, |value, segment| segment.get(value))
    }

    /// Writes the field, or with `None` removes it. A new list item goes at `at`, or last.
    pub fn set(&self, object: &mut Value, value: Option<&Value>, at: Option<usize>) {
        let Some((last, parents)) = self.0.split_last() else { return };
        if let Some(value) = value {
            let parent = parents.iter().fold(object, |value, segment| segment.slot(value, None));
            *last.slot(parent, at) = value.clone();
        } else if let Some(parent) = parents.iter().try_fold(object, |value, segment| segment.get_mut(value)) {
            match (last.position(parent), last, parent) {
                (Some(index), _, Value::Array(list)) => drop(list.remove(index)),
                (_, Segment::Key(key), Value::Object(map)) => drop(map.shift_remove(key)),
                _ => {}
            }
        }
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, parents)| Self(parents.to_vec()))
    }

    /// The JSON pointer, as far as `object` has the list items on the way.
    pub fn pointer(&self, object: &Value) -> String {
        let mut pointer = String::new();
        let mut value = object;
        for segment in &self.0 {
            match (segment, segment.position(value)) {
                (Segment::Key(key), _) => pointer += &format!("/{}", json::escape(key)),
                (_, Some(index)) => pointer += &format!("/{index}"),
                (_, None) => break,
            }
            value = segment.get(value).unwrap_or(&Value::Null);
        }
        pointer
    }

    /// Without the way down to a Pod's template, which every workload shares.
    pub fn short(&self) -> String {
        let full = self.to_string();
        full.split_once("template.spec.").map_or(full.as_str(), |(_, rest)| rest).to_owned()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (n, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Key(key) if key.contains(['.', '/', '[', ' ']) => write!(f, "[\"{key}\"]")?,
                Segment::Key(key) => write!(f, "{}{key}", if n == 0 { "" } else { "." })?,
                Segment::Item { is: Value::String(name), .. } => write!(f, "[{name}]")?,
                Segment::Item { is, .. } => write!(f, "[{is}]")?,
            }
        }
        Ok(())
    }
}
