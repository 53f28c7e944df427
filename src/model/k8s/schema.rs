//! What a kind's OpenAPI schema says about comparing and applying it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::object::Key;
use crate::base::json;

/// A schema may refer to itself, as that of a CustomResourceDefinition does.
const DEEPEST: usize = 16;

/// Only the places about which there is something to say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schema {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    members: BTreeMap<String, Schema>,
    /// Of a list's items, or of the values of a map whose keys are free.
    #[serde(skip_serializing_if = "Option::is_none")]
    each: Option<Box<Schema>>,
    /// The fields that tell a list's items apart. Without them server-side apply replaces the list whole.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    /// Client-side apply merges the list item by item.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub merges: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_quantity: bool,
    /// Custom resources have all their defaults here, and built-in kinds hardly any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
}

static PLAIN: Schema =
    Schema { members: BTreeMap::new(), each: None, keys: Vec::new(), merges: false, is_quantity: false, default: None };

impl Schema {
    /// From the OpenAPI v3 document of the kind's group and version.
    pub fn of(document: &Value, kind: &Key) -> Option<Self> {
        let all = &document["components"]["schemas"];
        let is_it = |named: &Value| named["kind"] == kind.kind && named["group"] == kind.group;
        let mut schemas = all.as_object()?.values();
        let root = schemas.find(|one| json::items(one, "/x-kubernetes-group-version-kind").iter().any(is_it))?;
        let mut schema = read(root, all, &mut Vec::new());
        schema.members.remove("status");
        Some(schema)
    }

    pub fn member(&self, key: &str) -> &Self {
        self.members.get(key).or(self.each.as_deref()).unwrap_or(&PLAIN)
    }

    pub fn item(&self) -> &Self {
        self.each.as_deref().unwrap_or(&PLAIN)
    }

    /// For a map: whether its entries are separate settings.
    pub fn is_open(&self) -> bool {
        self.each.is_some()
    }
}

fn read<'a>(node: &'a Value, all: &'a Value, within: &mut Vec<&'a str>) -> Schema {
    let name = node["$ref"].as_str().or(node["allOf"][0]["$ref"].as_str()).and_then(|to| to.rsplit('/').next());
    if within.len() > DEEPEST || name.is_some_and(|name| within.contains(&name)) {
        return Schema::default();
    }
    let body = name.map_or(node, |name| &all[name]);
    within.extend(name);
    let members = body["properties"].as_object().into_iter().flatten();
    let schemas = members.map(|(key, member)| (key.clone(), read(member, all, within)));
    let members = schemas.filter(|(_, one)| *one != PLAIN).collect();
    let each = [&body["items"], &body["additionalProperties"]].into_iter().find(|each| each.is_object());
    let each = each.map(|each| Box::new(read(each, all, within)));
    within.truncate(within.len() - usize::from(name.is_some()));
    let mut keys: Vec<String> = Vec::deserialize(&body["x-kubernetes-list-map-keys"]).unwrap_or_default();
    if keys.is_empty() {
        keys.extend(body["x-kubernetes-patch-merge-key"].as_str().map(str::to_owned));
    }
    // Go's generator gives every struct and required text a default, which only says that it is no pointer.
    let default = node.get("default").filter(|default| !json::is_empty(default) && *default != "").cloned();
    Schema {
        members,
        each,
        keys,
        merges: json::text(body, "/x-kubernetes-patch-strategy").contains("merge"),
        is_quantity: name.is_some_and(|name| name.ends_with("resource.Quantity")),
        default,
    }
}
