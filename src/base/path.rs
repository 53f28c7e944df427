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
    /// An item of a list whose items have no key.
    Index(usize),
    /// The order of a list's items, by their field `order`. It ends a path.
    Order {
        order: String,
    },
}

/// Empty for the object as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Path(pub Vec<Segment>);

impl Segment {
    pub fn position(&self, list: &Value) -> Option<usize> {
        match self {
            Self::Item { by, is } => list.as_array()?.iter().position(|item| item[by] == *is),
            Self::Index(index) => list.get(index).map(|_| *index),
            Self::Key(_) | Self::Order { .. } => None,
        }
    }

    pub fn get<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        match self {
            Self::Key(key) => value.get(key),
            _ => value.get(self.position(value)?),
        }
    }

    fn get_mut<'a>(&self, value: &'a mut Value) -> Option<&'a mut Value> {
        match self {
            Self::Key(key) => value.get_mut(key),
            _ => value.get_mut(self.position(value)?),
        }
    }

    /// The place, made if it is missing. A new list item goes at `at`, or last.
    fn slot<'a>(&self, value: &'a mut Value, at: Option<usize>) -> &'a mut Value {
        let fresh = match self {
            Self::Key(key) => return json::member(value, key),
            Self::Order { .. } => return value,
            Self::Item { by, is } => json!({by: is}),
            Self::Index(_) => json!({}),
        };
        let index = self.position(value).unwrap_or_else(|| {
            let mut list = value.as_array_mut().map(std::mem::take).unwrap_or_default();
            let index = at.unwrap_or(usize::MAX).min(list.len());
            list.insert(index, fresh);
            *value = list.into();
            index
        });
        &mut value[index]
    }
}

/// Puts the items that `names` has into that order. The others keep their places.
fn reorder(list: &mut [Value], by: &str, names: &[Value]) {
    let places: Vec<usize> = (0..list.len()).filter(|&at| names.contains(&list[at][by])).collect();
    let mut items: Vec<Value> = places.iter().map(|&at| list[at].take()).collect();
    items.sort_by_key(|item| names.iter().position(|name| *name == item[by]));
    places.into_iter().zip(items).for_each(|(at, item)| list[at] = item);
}

impl Path {
    pub fn is_whole(&self) -> bool {
        self.0.is_empty()
    }

    pub fn in_list(&self) -> bool {
        self.0.iter().any(|segment| !matches!(segment, Segment::Key(_)))
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|segment| match segment {
            Segment::Key(key) => Some(key.as_str()),
            _ => None,
        })
    }

    pub fn of_keys(keys: &[&str]) -> Self {
        Self(keys.iter().map(|&key| Segment::Key(key.into())).collect())
    }

    pub fn is_replicas(&self) -> bool {
        self.0.len() == 2 && self.keys().eq(["spec", "replicas"])
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0) || other.0.starts_with(&self.0)
    }

    /// As [`Self::get`], and for an order the names of all the items.
    pub fn read(&self, object: &Value) -> Option<Value> {
        match self.0.last() {
            Some(Segment::Order { order }) => {
                Some(self.parent()?.get(object)?.as_array()?.iter().map(|item| item[order].clone()).collect())
            }
            _ => self.get(object).cloned(),
        }
    }

    pub fn get<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(object, |value, segment| segment.get(value))
    }

    /// Writes the field, or with `None` removes it. A new list item goes at `at`, or last.
    pub fn set(&self, object: &mut Value, value: Option<&Value>, at: Option<usize>) {
        let Some((last, parents)) = self.0.split_last() else { return };
        if let Some(value) = value {
            let parent = parents.iter().fold(object, |value, segment| segment.slot(value, None));
            match (last, last.slot(parent, at), value) {
                (Segment::Order { order }, Value::Array(list), Value::Array(names)) => reorder(list, order, names),
                (Segment::Order { .. }, ..) => {}
                (_, place, _) => *place = value.clone(),
            }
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

    /// As a person would say it: `limits.memory`, or `env.MODE (proxy)` in a container that is not named `owner`.
    pub fn plain(&self, owner: &str) -> String {
        let is_list =
            |segment: &Segment| matches!(segment, Segment::Key(key) if key == "containers" || key == "initContainers");
        let (container, rest) = match self.0.iter().position(is_list).map(|at| &self.0[at + 1..]) {
            Some([Segment::Item { is: Value::String(name), .. }, rest @ ..]) if !rest.is_empty() => (name, rest),
            _ => return self.short().trim_start_matches("spec.").into(),
        };
        let field = match (rest, Self(rest.into()).to_string()) {
            ([Segment::Key(env), Segment::Item { is: Value::String(name), .. }, value @ ..], _)
                if env == "env" && (value.is_empty() || value == [Segment::Key("value".into())]) =>
            {
                format!("env.{name}")
            }
            (_, field) => field.trim_start_matches("resources.").into(),
        };
        if container == owner { field } else { format!("{field} ({container})") }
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
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Order { .. } => write!(f, " (order)")?,
            }
        }
        Ok(())
    }
}
