//! Changing or removing one document of a file. No result leaves here without being read back.

use serde_json::Value;

use super::edit::Editor;
use super::emit::{Slot, Style};
use super::tree::Document;
use super::{documents, lines, reader, scalar};
use crate::base::{Error, Kind, Result};

/// An edit to an anchored value shows through its aliases, and a further pass restores each of them.
const MAX_PASSES: usize = 8;
const BY_HAND: &str = "make this change in an editor";

/// Makes one document equal `wanted`, keeping every byte that can stay.
pub fn rewrite(text: &str, document: usize, wanted: &Value) -> Result<String> {
    let wanted = scalar::normal(wanted);
    let mut expected = documents(text)?;
    let newline = lines::ending(text);
    let open_ended = text.len() > lines::origin(text) && !text.ends_with('\n');
    let closed = if open_ended { format!("{text}{newline}") } else { text.to_owned() };
    if expected.is_empty() && document == 0 {
        if wanted.is_null() {
            return Ok(text.to_owned());
        }
        return checked(closed + &super::to_text(&wanted).replace('\n', newline), &[wanted]);
    }
    let original = std::mem::replace(expected.get_mut(document).ok_or_else(|| missing(document))?, wanted.clone());
    if original == wanted {
        return Ok(text.to_owned());
    }
    let attempt = |block_scalars| {
        let (mut draft, mut old) = (closed.clone(), Some(&original));
        for _ in 0..MAX_PASSES {
            draft = pass(&draft, document, old.take(), &wanted, block_scalars)?;
            // A block scalar at the very end may need the final line break that the file lacked.
            let reopened = if open_ended { draft.strip_suffix(newline) } else { None };
            if let Some(result) = reopened.into_iter().chain([&*draft]).find(|result| reads_as(result, &expected)) {
                return Ok(result.to_owned());
            }
        }
        Err(unfaithful())
    };
    // A new block scalar can swallow the comments below it; a quoted string cannot.
    attempt(true).or_else(|_| attempt(false))
}

fn pass(text: &str, index: usize, old: Option<&Value>, wanted: &Value, block_scalars: bool) -> Result<String> {
    let all = reader::read(text).map_err(|_| unfaithful())?;
    let Document { root, used_anchors, .. } = all.get(index).ok_or_else(unfaithful)?;
    let mut editor = Editor { text, style: Style::of(text, &all, root), edits: Vec::new() };
    editor.style.block_scalars = block_scalars;
    let now = root.value();
    // Closing the last line alters a block scalar that ends there, so the caller's reading comes first.
    editor.change(root, Slot::Root, old.unwrap_or(&now), wanted);
    let lost = used_anchors.iter().find(|anchor| editor.edits.iter().any(|(range, _)| range.contains(&anchor.start)));
    let result = lines::splice(text, 0, editor.edits);
    match lost {
        Some(anchor) if reader::read(&result).is_err() => {
            let (line, name) = (lines::number(text, anchor.start), &text[anchor.clone()]);
            let cause = format!("line {line}: the change removes the anchor {name}, which an alias still uses");
            Err(Error::refused(cause).hint(BY_HAND))
        }
        _ => Ok(result),
    }
}

/// Removes a document with its comments and one separator. Comments above the first `---` head the file, and stay.
pub fn remove_document(text: &str, document: usize) -> Result<String> {
    let all = reader::read(text)?;
    let Document { marker, root, .. } = all.get(document).ok_or_else(|| missing(document))?;
    let mut end = lines::next(text, root.end);
    while end < text.len() && !text[end..].starts_with("---") {
        let closes = text[end..].starts_with("...");
        end = lines::next(text, end);
        if closes {
            break;
        }
    }
    if marker.is_none() && text[end..lines::next(text, end)].trim_end() == "---" {
        end = lines::next(text, end);
    }
    let start = marker.unwrap_or(if document == 0 { lines::origin(text) } else { lines::start(text, root.start) });
    let others = all.iter().enumerate().filter(|(index, _)| *index != document);
    let expected: Vec<_> = others.map(|(_, other)| other.root.value()).collect();
    checked(format!("{}{}", &text[..start], &text[end..]), &expected)
}

fn reads_as(text: &str, expected: &[Value]) -> bool {
    documents(text).is_ok_and(|found| found == expected)
}

fn checked(text: String, expected: &[Value]) -> Result<String> {
    if reads_as(&text, expected) { Ok(text) } else { Err(unfaithful()) }
}

fn unfaithful() -> Error {
    refused!("the edited file would not read back as intended").hint(BY_HAND)
}

fn missing(document: usize) -> Error {
    Error::new(Kind::NotFound, format!("the file has no document number {}", document.saturating_add(1)))
}
