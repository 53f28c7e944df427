//! What an unquoted scalar means to Kubernetes, and how to write a string so that it stays one.

use serde_json::Value;

/// `None` for infinity and not-a-number, which JSON cannot hold.
pub fn resolve(plain: &str) -> Option<Value> {
    Some(match plain {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        ".nan" | ".NaN" | ".NAN" => return None,
        _ if matches!(unsigned(plain), ".inf" | ".Inf" | ".INF") => return None,
        _ => number(plain).unwrap_or_else(|| plain.into()),
    })
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn number(plain: &str) -> Option<Value> {
    if !plain.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    let plain = plain.replace('_', "");
    let (radix, digits) = match unsigned(&plain).split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ => (if unsigned(&plain).starts_with('0') { 8 } else { 10 }, unsigned(&plain)),
    };
    let size = if digits.starts_with('+') { None } else { u64::from_str_radix(digits, radix).ok() };
    match size {
        Some(size) if !plain.starts_with('-') => Some(size.into()),
        Some(size) if size <= i64::MIN.unsigned_abs() => Some(0i64.wrapping_sub_unsigned(size).into()),
        _ => plain.parse().ok().filter(|size: &f64| size.is_finite()).map(float),
    }
}

/// Kubernetes passes YAML through Go's JSON, which writes 1.0 as 1.
fn float(size: f64) -> Value {
    if size.fract() == 0.0 && size.abs() < 9e18 { (size as i64).into() } else { size.into() }
}

/// The value as it reads back once written.
pub fn normal(value: &Value) -> Value {
    match value {
        Value::Number(size) if size.is_f64() => size.as_f64().map_or(Value::Null, float),
        Value::Array(items) => items.iter().map(normal).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), normal(value))).collect(),
        other => other.clone(),
    }
}

/// Characters that survive only as escapes. YAML 1.1 takes U+2028 and U+2029 for line breaks.
pub fn needs_escape(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether YAML 1.1 and 1.2 both read the bare text as this string.
pub fn can_be_plain(text: &str, in_flow: bool) -> bool {
    let numeric = |extra: &str| text.chars().all(|c| c.is_ascii_digit() || extra.contains(c));
    let date =
        text.split_once('-').is_some_and(|(year, rest)| year.len() == 4 && rest.contains('-')) && numeric("-:.+TtZ ");
    let base_sixty = text.contains(':') && numeric(":._+-");
    let oversized = text.contains(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok()
        || text.strip_prefix("0x").is_some_and(|digits| digits.chars().all(|c| c.is_ascii_hexdigit()));
    let syntax = text.starts_with(|first| "?:,[]{}#&*!|>'\"%@`".contains(first))
        || ["- ", "---", "..."].iter().any(|marker| text.starts_with(marker))
        || matches!(text, "-" | "=" | "<<")
        || text.ends_with(':')
        || text.contains(": ")
        || text.contains(" #")
        || in_flow && (text.contains([',', '[', ']', '{', '}', '?', ':']) || text.ends_with('-'));
    !(date || base_sixty || oversized || syntax || text.contains(needs_escape))
        && text.trim() == text
        && resolve(text).is_some_and(|value| value.is_string())
}

/// Valid as both JSON and YAML.
pub fn double_quoted(text: &str) -> String {
    let escape = |c| if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { String::from(c) };
    Value::from(text).to_string().chars().map(escape).collect()
}
