//! Positions in text, and replacing ranges of it.

use std::ops::Range;

use crate::base::Error;

pub type Edit = (Range<usize>, String);

pub fn number(text: &str, at: usize) -> usize {
    text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1
}

pub fn error(text: &str, at: usize, cause: &str) -> Error {
    failed!("line {}: {cause}", number(text, at))
}

/// Where the text starts, after any byte order mark.
pub fn origin(text: &str) -> usize {
    text.len() - text.trim_start_matches('\u{feff}').len()
}

pub fn start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(origin(&text[..at]), |newline| newline + 1)
}

/// The start of the following line.
pub fn next(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |newline| at + newline + 1)
}

pub fn column(text: &str, at: usize) -> usize {
    at - start(text, at)
}

/// The blanks that open the line.
pub fn indent(text: &str, at: usize) -> &str {
    let line = &text[start(text, at)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

pub fn opens_line(text: &str, at: usize) -> bool {
    indent(text, at).len() == column(text, at)
}

pub fn ending(text: &str) -> &'static str {
    if text[..next(text, 0)].ends_with("\r\n") { "\r\n" } else { "\n" }
}

/// The next byte that is neither blank nor part of a comment.
pub fn skip(text: &str, mut at: usize) -> usize {
    loop {
        match text.as_bytes().get(at) {
            Some(b' ' | b'\t' | b'\r' | b'\n') => at += 1,
            Some(b'#') => at = next(text, at),
            _ => return at,
        }
    }
}

/// The end of an anchor, a tag or a block scalar's header.
pub fn token_end(text: &str, at: usize) -> usize {
    text[at..].find([' ', '\t', '\r', '\n', ',', ']', '}']).map_or(text.len(), |length| at + length)
}

/// Applies edits to `text`, which stands at `offset` in the file. Insertions at one place keep their order.
pub fn splice(text: &str, offset: usize, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut at) = (String::new(), 0);
    for (range, new) in edits {
        result += text.get(at..range.start.saturating_sub(offset)).unwrap_or_default();
        result += &new;
        at = at.max(range.end.saturating_sub(offset));
    }
    result + text.get(at..).unwrap_or_default()
}
