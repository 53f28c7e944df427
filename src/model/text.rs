//! The boundary that outside text crosses before any screen, file or webhook gets it.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

/// Stands in for a password.
const MASK: &str = "***";

/// One line that cannot move the cursor, reorder its neighbours or give away a URL's password.
pub fn clean(text: &str) -> String {
    hide_passwords(&text.chars().map(printable).collect::<String>()).into_owned()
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
    text.contains(MASK) || text.contains('\u{fffd}')
}

pub fn has_password(text: &str) -> bool {
    passwords(text).next().is_some()
}

pub fn hide_passwords(text: &str) -> Cow<'_, str> {
    let mut hidden = Cow::Borrowed(text);
    for range in passwords(text).collect::<Vec<_>>().into_iter().rev() {
        hidden.to_mut().replace_range(range, MASK);
    }
    hidden
}

/// Where URLs carry a credential, in order.
fn passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut covered = 0;
    let all = text.match_indices("://").flat_map(|(at, _)| {
        let url = text[at + 3..].split(|c: char| c == '"' || c.is_whitespace()).next().unwrap_or_default();
        let web = text[..at].ends_with("http") || text[..at].ends_with("https");
        in_user(url, web).into_iter().chain(in_query(url)).map(move |range| at + 3 + range.start..at + 3 + range.end)
    });
    // `$(PASSWORD)` is Kubernetes' reference to a variable, not a value.
    let is_value = |secret: &str| !(secret.is_empty() || secret.starts_with("$(") && secret.ends_with(')'));
    all.filter(move |range| {
        range.start >= covered && is_value(&text[range.clone()]) && {
            covered = range.end;
            true
        }
    })
}

/// The password, or for HTTP a lone user name, which is how tokens are passed. People leave a `/` in it unescaped.
fn in_user(url: &str, web: bool) -> Option<Range<usize>> {
    let first = url.split('/').next()?;
    match (first.rfind('@'), first.split_once(':')) {
        (Some(end), _) => Some(first[..end].find(':').map(|colon| colon + 1).or(web.then_some(0))?..end),
        (None, Some((user, rest))) if !rest.bytes().all(|b| b.is_ascii_digit()) && !user.starts_with('[') => {
            Some(user.len() + 1..url.rfind('@')?)
        }
        _ => None,
    }
}

/// As in `?password=...` and JDBC's `;password=...`.
fn in_query(url: &str) -> impl Iterator<Item = Range<usize>> {
    url.match_indices(['?', '&', ';']).filter_map(|(at, _)| {
        let (name, value) = url[at + 1..].split(['&', ';']).next()?.split_once('=')?;
        let start = at + name.len() + 2;
        ["password", "pwd", "token", "secret"]
            .iter()
            .any(|word| name.to_lowercase().ends_with(word))
            .then_some(start..start + value.len())
    })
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
    revisions.iter().map(|revision| short_sha(revision)).collect::<Vec<_>>().join("+")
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
