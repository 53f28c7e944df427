//! YAML and JSON files: read as Kubernetes reads them, and changed by the fewest bytes.
//!
//! Errors give a cause and a line but no file content, because a file may hold a Secret.

mod collection;
mod edit;
mod emit;
mod lines;
#[cfg(test)]
mod properties;
mod reader;
mod rewrite;
mod scalar;
#[cfg(test)]
mod tests;
mod tree;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::error::{Error, Result};
pub use emit::to_text;
pub use rewrite::{remove_document, rewrite};

pub const MAX_FILE_BYTES: usize = 32 << 20;
/// Collections inside each other, counting those that aliases bring in.
const MAX_DEPTH: usize = 200;
/// Roughly the memory that all the aliases of one file may expand to.
const MAX_ALIAS_BYTES: usize = 64 << 20;

/// Every document that is not empty or null.
pub fn documents(text: &str) -> Result<Vec<Value>> {
    Ok(reader::read(text)?.iter().map(|document| document.root.value()).collect())
}

/// A file of one document. An empty file is an empty map.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    let text = match reader::read(text)?.as_slice() {
        [] => "{}".to_owned(),
        // Empty documents around it are cut away, and its lines keep their numbers.
        [only] => {
            let start = only.marker.unwrap_or(lines::start(text, only.root.lead));
            "\n".repeat(lines::number(text, start) - 1) + &text[start..lines::next(text, only.root.end)]
        }
        [_, second, ..] => return Err(lines::error(text, second.root.start, "expected one document, found a second")),
    };
    // No budget: reading the tree has applied this module's limits.
    let options = serde_saphyr::options! {
        budget: None,
        legacy_octal_numbers: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(&text, options).map_err(|error| {
        // The library's own messages quote the offending value.
        let cause = match &error {
            serde_saphyr::Error::SerdeMissingField { field, .. } => format!("the field `{field}` is missing"),
            _ => "unexpected field or type of value".to_owned(),
        };
        Error::failed(format!("line {}: {cause}", error.location().map_or(1, |place| place.line())))
    })
}

/// The line of the value at a JSON pointer, or of its nearest ancestor. A field's line is that of its key.
pub fn line_of(text: &str, document: usize, pointer: &str) -> Option<usize> {
    let documents = reader::read(text).ok()?;
    let mut node = &*documents.get(document)?.root;
    let mut at = node.start;
    for step in pointer.split('/').skip(1) {
        let Some(item) = node.child(&step.replace("~1", "/").replace("~0", "~")) else { break };
        (node, at) = (&item.node, item.head);
    }
    Some(lines::number(text, at))
}
