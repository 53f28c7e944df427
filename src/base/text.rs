//! The boundary that outside text crosses before any screen, file or webhook gets it.

use std::borrow::Cow;

use serde_json::Value;

use super::lists::joined;
use super::secrets;

/// Stands in for a password.
pub const MASK: &str = "***";

/// One line that cannot move the cursor, reorder its neighbours or give away a secret.
pub fn clean(text: &str) -> String {
    // Both before and after, since a secret may have line breaks and a URL may be broken by them.
    let hidden = hide_passwords(text);
    if hidden.chars().all(|c| printable(c) == c) {
        return hidden.into_owned();
    }
    hide_passwords(&hidden.chars().map(printable).collect::<String>()).into_owned()
}

/// As [`clean`], for every string of a JSON value. Line breaks and tabs stay, since JSON escapes them.
pub fn clean_json(value: &mut Value) {
    map_strings(value, |text| {
        hide_passwords(text).chars().map(|c| if matches!(c, '\n' | '\t' | '\r') { c } else { printable(c) }).collect()
    });
}

/// String by string: in JSON's own text, a password would take the backslash of a following quote along.
pub fn hide_passwords_in_json(value: &mut Value) {
    map_strings(value, |text| hide_passwords(text).into_owned());
}

fn map_strings(value: &mut Value, change: fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| map_strings(item, change)),
        Value::Object(map) => {
            map.values_mut().for_each(|member| map_strings(member, change));
            *map = std::mem::take(map).into_iter().map(|(key, value)| (change(&key), value)).collect();
        }
        _ => {}
    }
}

pub fn printable(c: char) -> char {
    match c {
        '\t' | '\n' | '\r' => ' ',
        '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        c if c.is_control() => '\u{fffd}',
        c => c,
    }
}

/// Whether cleaned text has a mark where something was taken out.
pub fn has_stand_in(text: &str) -> bool {
    text.contains(MASK) || text.contains("(hidden)") || text.contains('\u{fffd}')
}

pub fn has_password(text: &str) -> bool {
    !secrets::places(text).is_empty()
}

pub fn hide_passwords(text: &str) -> Cow<'_, str> {
    let mut hidden = Cow::Borrowed(text);
    for range in secrets::places(text).into_iter().rev() {
        hidden.to_mut().replace_range(range, MASK);
    }
    hidden
}

/// Whether a path or a JSON pointer is `outer`, or below it.
pub fn is_within(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// At most `limit` characters, with a mark where it was cut.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        Some(_) => text.chars().take(limit.saturating_sub(3)).chain("...".chars()).collect(),
        None => text.to_owned(),
    }
}

/// `1 change`, `2 changes`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

pub fn is_sha(revision: &str) -> bool {
    matches!(revision.len(), 40 | 64) && revision.bytes().all(|b| b.is_ascii_hexdigit())
}

/// Revisions as people quote them.
pub fn short_revisions(revisions: &[String]) -> String {
    joined(revisions.iter().map(|revision| short_sha(revision)), "+")
}

pub fn short_sha(revision: &str) -> &str {
    if is_sha(revision) { &revision[..7] } else { revision }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_credentials_do_not_pass() {
        for (text, expected) in [
            ("a\x1b[2Jb\u{202e}c\nd", "a\u{fffd}[2Jb\u{fffd}c d"),
            ("postgres://app:p@ss@db/x and https://tok@git/y", "postgres://app:***@db/x and https://***@git/y"),
            ("ssh://git@host/repo", "ssh://git@host/repo"),
            ("redis://:pw@cache", "redis://:***@cache"),
            ("amqp://app:$(PASSWORD)@queue", "amqp://app:$(PASSWORD)@queue"),
            ("https://host:8443/a@b", "https://host:8443/a@b"),
            ("mysql://app:ab/cd+e@db/x", "mysql://app:***@db/x"),
            ("jdbc:postgresql://db/x?user=app&password=pw&ssl=1", "jdbc:postgresql://db/x?user=app&password=***&ssl=1"),
        ] {
            assert_eq!(clean(text), expected);
            assert_eq!(has_stand_in(expected), text != expected, "{text}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn clean_text_is_printable_and_stable(text in "(.|://|@|:|\\x1b|https){0,24}") {
            let once = clean(&text);
            proptest::prop_assert!(!once.chars().any(char::is_control));
            proptest::prop_assert_eq!(clean(&once), once);
        }
    }
}
