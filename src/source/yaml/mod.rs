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

use serde_json::Value;

use crate::base::{Result, json};
pub use emit::to_text;
pub use reader::MAX_FILE_BYTES;
pub use rewrite::{remove_document, rewrite};

/// Every document that is not empty or null.
pub fn documents(text: &str) -> Result<Vec<Value>> {
    Ok(reader::read(text)?.iter().map(|document| document.root.value()).collect())
}

/// The line of the value at a JSON pointer, or of its nearest ancestor. A field's line is that of its key.
pub fn line_of(text: &str, document: usize, pointer: &str) -> Option<usize> {
    let documents = reader::read(text).ok()?;
    let mut node = &*documents.get(document)?.root;
    let mut at = node.start;
    for step in pointer.split('/').skip(1) {
        let Some(item) = node.child(&json::unescape(step)) else { break };
        (node, at) = (&item.node, item.head);
    }
    Some(lines::number(text, at))
}
