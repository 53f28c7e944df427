//! One string of an ApplicationSet's template, read backwards: which part of it gives which part of the result.

use serde_json::Value;

use super::helm_values::plain_text;

#[derive(Debug, PartialEq)]
pub enum Part<'a> {
    Text(&'a str),
    /// A parameter that is copied as it is, and what stands in where the generator lacks it.
    Parameter {
        written: &'a str,
        pointer: String,
        default: Option<&'a str>,
        quoted: bool,
    },
    /// Any other expression. It may give anything.
    Opaque(&'a str),
}

impl<'a> Part<'a> {
    fn action(written: &'a str) -> Self {
        let inner = written[2..written.len() - 2].trim_matches([' ', '-']);
        let words: Vec<&str> =
            inner.split([' ', '|']).filter(|word| !matches!(*word, "" | "toString" | "int" | "quote")).collect();
        let (name, default) = match words[..] {
            [name] if !matches!(name, "end" | "else") => (name, None),
            [name, "default", default] | ["default", default, name] => (name, Some(default.trim_matches('"'))),
            ["dig", name, default, "."] => (name.trim_matches('"'), Some(default.trim_matches('"'))),
            ["index", ".", name] => (name.trim_matches('"'), None),
            ["index", name, n] if name.starts_with('.') && n.parse::<usize>().is_ok() => {
                return Self::Parameter {
                    written,
                    pointer: format!("{}/{n}", name.replace('.', "/")),
                    default: None,
                    quoted: false,
                };
            }
            _ => return Self::Opaque(written),
        };
        let name = name.trim_start_matches(['$', '.']).replace('.', "/").replace('[', "/segments/").replace(']', "");
        Self::Parameter {
            written,
            pointer: format!("/{name}"),
            default,
            quoted: inner.split([' ', '|']).any(|word| word == "quote"),
        }
    }

    pub fn written(&self) -> &'a str {
        match self {
            Self::Text(written) | Self::Opaque(written) | Self::Parameter { written, .. } => written,
        }
    }

    fn dressed(&self, text: String) -> String {
        if matches!(self, Self::Parameter { quoted: true, .. }) { Value::from(text).to_string() } else { text }
    }

    /// What it gives, where these parameters settle that.
    pub fn given(&self, parameters: &Value) -> Option<String> {
        match self {
            Self::Text(text) => Some(text.to_string()),
            Self::Parameter { pointer, .. } => {
                parameters.pointer(&spelt(pointer, parameters)).map(|value| self.dressed(plain_text(value)))
            }
            Self::Opaque(_) => None,
        }
    }
}

/// An element may spell a parameter as one key with dots in it.
pub fn spelt(pointer: &str, parameters: &Value) -> String {
    let flat = format!("/{}", pointer[1..].replace('/', "."));
    if parameters.pointer(&flat).is_some() { flat } else { pointer.into() }
}

pub fn parts(mut template: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    while let Some((start, length)) =
        template.find("{{").and_then(|start| Some((start, template[start + 2..].find("}}")? + 4)))
    {
        parts.extend([Part::Text(&template[..start]), Part::action(&template[start..start + length])]);
        template = &template[start + length..];
    }
    parts.push(Part::Text(template));
    parts
}

/// Whether the parts can give `text`.
pub fn fits(parts: &[Part], parameters: &Value, text: &str) -> bool {
    let mut known = vec![String::new()];
    for part in parts {
        match (part.given(parameters), known.last_mut()) {
            (Some(given), Some(last)) => *last += &given,
            _ => known.push(String::new()),
        }
    }
    let [first, middle @ .., last] = &known[..] else { return known[0] == text };
    let rest = text.strip_prefix(first.as_str()).and_then(|rest| rest.strip_suffix(last.as_str()));
    rest.and_then(|rest| middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece.as_str())?.1))).is_some()
}

/// What part `n` has to give for the whole to give `new` in place of `old`, if that part alone can do it.
pub fn solve<'t>(parts: &[Part], n: usize, parameters: &Value, old: &str, new: &'t str) -> Option<&'t str> {
    let given = match &parts[n] {
        Part::Parameter { default: Some(default), .. } => {
            parts[n].given(parameters).unwrap_or(parts[n].dressed(default.to_string()))
        }
        part => part.given(parameters)?,
    };
    old.match_indices(&given).find_map(|(at, _)| {
        let (before, after) = (&old[..at], &old[at + given.len()..]);
        let is_there = fits(&parts[..n], parameters, before) && fits(&parts[n + 1..], parameters, after);
        is_there.then(|| new.strip_prefix(before)?.strip_suffix(after))?
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_parts_of_any_text_add_up_to_it_and_fit_what_they_give() {
        let mut random = fastrand::Rng::with_seed(14);
        let pieces = ["{{", "}}", "{{.a}}", "{{ b.c }}", "{", "}", "é", "-", " ", "{{ if .a }}", "x"];
        let parameters = json!({"a": "1-x", "b": {"c": 2}});
        for _ in 0..2000 {
            let template: String = (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let parts = parts(&template);
            assert_eq!(parts.iter().map(Part::written).collect::<String>(), template);
            let text: String = parts.iter().map(|part| part.given(&parameters).unwrap_or("?".into())).collect();
            assert!(fits(&parts, &parameters, &text), "{template}");
        }
    }

    #[test]
    fn a_change_is_traced_to_the_part_that_gives_it() {
        let (parts, parameters) = (parts(r#"{{cluster}}/web:{{ .tag | default "1" }}-slim"#), json!({"tag": "1.4"}));
        let solved = |n, new| solve(&parts, n, &parameters, "eu/web:1.4-slim", new);
        assert_eq!((solved(3, "eu/web:1.5-slim"), solved(2, "eu/web:1.5-slim")), (Some("1.5"), None));
        assert_eq!((solved(3, "eu/api:1.4-slim"), solved(2, "eu/api:1.4-slim")), (None, Some("/api:")));
        assert_eq!(solve(&parts, 3, &json!({}), "eu/web:1-slim", "eu/web:2-slim"), Some("2"));
    }
}
