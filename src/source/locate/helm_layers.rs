//! Writing changed values into the layer that owns them.

use serde_json::Value;

use super::helm_values::{Layer, Place, Values, lay, nodes, plain_text};
use super::search::{Search, is_generated};
use crate::base::{Result, is_within, json};
use crate::source::workspace::{Workspace, cite};
use crate::source::{helm, yaml};

/// The pointers at which a merge patch sets something.
pub fn leaves(patch: &Value) -> Vec<String> {
    let is_leaf = |value: &Value| value.as_object().is_none_or(|map| map.is_empty());
    let all: Vec<String> =
        nodes(patch).into_iter().filter(|(_, value)| is_leaf(value)).map(|(pointer, _)| pointer).collect();
    all.iter().filter(|pointer| !all.iter().any(|list| list != *pointer && is_within(pointer, list))).cloned().collect()
}

pub fn dotted(pointer: &str) -> String {
    pointer.trim_start_matches('/').replace('/', ".").replace("~1", "/")
}

impl Values {
    /// The narrowest one that can decide `key`: best is one that holds it or its neighbours, and that nothing else reads.
    pub fn layer_for(&self, search: &Search, key: &str) -> Option<&Layer> {
        let owner = self.layers.iter().rposition(|layer| layer.values.pointer(key).is_some()).unwrap_or(0);
        let rank = |(n, layer): &(usize, &Layer)| {
            let around = key.match_indices('/').skip(1).map(|(at, _)| &key[..at]).chain([key]);
            let depth = around.take_while(|pointer| layer.values.pointer(pointer).is_some()).count();
            let drawback = match &layer.place {
                Place::File(_, file, _) if search.file.is_some() => usize::from(search.file != Some(file)) * 9,
                // A later layer would shadow all that the program writes from then on.
                Place::File(source, file, _)
                    if search.workspace.tree(*source).is_ok_and(|tree| is_generated(tree, file)) =>
                {
                    if *n == owner && layer.values.pointer(key).is_some() { 0 } else { 6 }
                }
                Place::File(_, file, _) if (search.is_shared)(file) => 4,
                Place::File(_, _, pointer) if layer.is_default || !pointer.is_empty() && depth == 0 => {
                    1 + usize::from(layer.is_default)
                }
                Place::File(..) => 0,
                Place::Inline if depth > 0 && search.file.is_none() => 0,
                Place::Inline if json::is_empty(&layer.values) => 5,
                Place::Inline => 3,
            };
            (drawback, std::cmp::Reverse((depth, *n)))
        };
        self.layers.iter().enumerate().skip(owner).min_by_key(rank).map(|(_, layer)| layer)
    }

    /// Where `key` has its value from, for people.
    pub fn origin(&self, search: &Search, key: &str) -> String {
        let place =
            |option: &str| search.workspace.effective(self.index).map(|own| own.place(option)).unwrap_or_default();
        match self.layers.iter().rfind(|layer| layer.values.pointer(key).is_some()).map(|layer| &layer.place) {
            _ if self.parameters.iter().any(|parameter| is_within(parameter, key)) => place("the parameters"),
            Some(Place::Inline) => place("the inline values"),
            Some(Place::File(source, file, pointer)) => search
                .workspace
                .tree(*source)
                .map_or(file.clone(), |tree| cite(tree, file, 0, &format!("{pointer}{key}"))),
            None => "the chart".into(),
        }
    }

    /// Makes `wanted` the values that the templates see. Each that a parameter sets goes there, and the rest to `layer`.
    pub fn write(&self, workspace: &mut Workspace, layer: &Layer, wanted: &Value, keep_nulls: bool) -> Result<()> {
        let mut rest = self.merged.clone();
        for (n, key) in self.parameters.iter().enumerate() {
            if let Some(value) = wanted.pointer(key).filter(|value| *value != self.at(key) && !value.is_object()) {
                workspace.edit_options(self.index, "helm", "parameters", |list| {
                    list[n]["value"] = plain_text(value).into()
                })?;
                *json::slot(&mut rest, key) = value.clone();
            }
        }
        let patch = json::merge_patch(&rest, wanted);
        let options = helm::options(workspace, self.index)?;
        let mut values = layer.values.clone();
        lay(&mut values, &patch, keep_nulls);
        match &layer.place {
            _ if json::is_empty(&patch) => Ok(()),
            Place::File(source, file, pointer) => {
                workspace.rewrite(*source, file, 0, |whole| *json::slot(whole, pointer) = values)
            }
            Place::Inline if options["values"].is_string() && options["valuesObject"].is_null() => {
                let text = yaml::rewrite(json::text(&options, "/values"), 0, &values)?;
                workspace.edit_options(self.index, "helm", "values", |own| *own = text.into())
            }
            Place::Inline => {
                workspace.edit_options(self.index, "helm", "valuesObject", |own| lay(own, &patch, keep_nulls))
            }
        }
    }
}
