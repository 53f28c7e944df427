//! Which values a Go template reads, through `with`, `range`, variables and the helpers that it includes.
//!
//! It only orders and narrows a search, whose result is rendered. So it may miss a key, or name one too many.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::iter::Peekable;
use std::slice::Iter;

use crate::base::{json, unique};

const DEEPEST: usize = 10;

/// What an expression may stand for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Thing {
    Root,
    /// A pointer into the values. `*` is any member.
    Key(String),
    Dict(Vec<(String, Vec<Thing>)>),
    Text(String),
}

type Things = Vec<Thing>;
/// The words between one pair of double braces.
type Action = Vec<String>;

fn words(mut text: &str) -> Action {
    let mut words = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        text = text.trim_start();
        let word_ends =
            |from: usize| text[from..].find(|c: char| c.is_whitespace() || "()|,".contains(c)).map(|at| from + at);
        let end = match first {
            '"' | '`' => {
                text[1..].match_indices(first).map(|(at, _)| at + 2).find(|end| !text[..end - 1].ends_with('\\'))
            }
            '(' | '|' | ',' => Some(1),
            // With the fields that follow a parenthesis.
            _ => word_ends(first.len_utf8()),
        };
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        words.push(word.to_owned());
        text = rest;
    }
    words
}

fn actions(text: &str) -> impl Iterator<Item = Action> {
    let inner = text.split("{{").skip(1).map(|rest| rest.split("}}").next().unwrap_or(rest).trim_matches(['-', ' ']));
    inner.filter(|inner| !inner.trim_start().starts_with("/*")).map(words).filter(|words| !words.is_empty())
}

#[derive(Default)]
pub struct Helpers(HashMap<String, Vec<Action>>);

impl Helpers {
    pub fn of<'a>(files: impl Iterator<Item = &'a str>) -> Self {
        let mut helpers = Self::default();
        for text in files.filter(|text| text.contains("define")) {
            let mut name = String::new();
            // What follows a helper's end, up to the next one, is taken for a part of it.
            for action in actions(text) {
                match &action[..] {
                    [define, quoted] if define == "define" => name = quoted.trim_matches(['"', '`']).into(),
                    _ => helpers.0.entry(name.clone()).or_default().push(action),
                }
            }
        }
        helpers
    }

    /// As pointers. `prefix` is where a subchart's values are.
    pub fn keys_read(&self, template: &str, prefix: &str) -> BTreeSet<String> {
        let mut reader = Reader { helpers: self, prefix, read: BTreeSet::new(), included: HashSet::new(), depth: 0 };
        reader.run(&actions(template).collect::<Vec<_>>(), vec![Thing::Root]);
        reader.read
    }
}

struct Reader<'a> {
    helpers: &'a Helpers,
    prefix: &'a str,
    read: BTreeSet<String>,
    included: HashSet<(String, Things)>,
    depth: usize,
}

/// `.` and the variables, with `$` among them.
type Scope = HashMap<String, Things>;

impl Reader<'_> {
    fn run(&mut self, actions: &[Action], dot: Things) {
        let (mut scope, mut outer) = (Scope::from([(String::new(), dot.clone()), ("$".into(), dot)]), Vec::new());
        for action in actions {
            let (keyword, rest) = match action[0].as_str() {
                "if" | "with" | "range" | "else" | "end" | "define" | "block" => (action[0].as_str(), &action[1..]),
                _ => ("", &action[..]),
            };
            match keyword {
                "else" => scope.extend(outer.last().cloned().map(|dot| (String::new(), dot))),
                "end" => scope.extend(outer.pop().map(|dot| (String::new(), dot))),
                "" => {}
                _ => outer.push(scope[""].clone()),
            }
            let assigns = rest.iter().position(|word| word == ":=" || word == "=").filter(|at| *at > 0);
            let mut value = self.pipeline(&mut rest[assigns.map_or(0, |at| at + 1)..].iter().peekable(), &scope);
            if keyword == "range" {
                value = self.fields(value, ["*"]);
            }
            if let Some(at) = assigns {
                let earlier = if rest[at] == "=" { scope.remove(&rest[at - 1]) } else { None };
                scope.insert(rest[at - 1].clone(), unique(earlier.into_iter().flatten().chain(value.clone())));
            }
            if matches!(keyword, "with" | "range") {
                scope.insert(String::new(), value);
            }
        }
    }

    /// Up to the closing parenthesis, or the end.
    fn pipeline(&mut self, words: &mut Peekable<Iter<String>>, scope: &Scope) -> Things {
        let (mut function, mut arguments, mut piped) = ("", Vec::new(), None);
        while let Some(word) = words.next_if(|word| !word.starts_with(')')) {
            match word.chars().next() {
                Some('|') => {
                    piped = Some(self.call(std::mem::take(&mut function), arguments.drain(..).chain(piped).collect()))
                }
                Some('(') if self.depth < DEEPEST * 4 => {
                    self.depth += 1;
                    let inner = self.pipeline(words, scope);
                    self.depth -= 1;
                    arguments.push(self.fields(inner, words.next().into_iter().flat_map(|end| end.split('.').skip(1))));
                }
                Some('"' | '`') => arguments.push(vec![Thing::Text(word.trim_matches(['"', '`']).into())]),
                Some('.' | '$') => {
                    let mut parts = word.split('.');
                    let start = scope.get(parts.next().unwrap_or_default()).cloned().unwrap_or_default();
                    arguments.push(self.fields(start, parts.filter(|part| !part.is_empty())));
                }
                _ if function.is_empty() && arguments.is_empty() => function = word,
                _ => arguments.push(Vec::new()),
            }
        }
        self.call(function, arguments.into_iter().chain(piped).collect())
    }

    fn call(&mut self, function: &str, arguments: Vec<Things>) -> Things {
        let text = |argument: &Things| if let [Thing::Text(text)] = &argument[..] { text.clone() } else { "*".into() };
        match (function, &arguments[..]) {
            ("dict", pairs) => {
                vec![Thing::Dict(pairs.as_chunks().0.iter().map(|[key, value]| (text(key), value.clone())).collect())]
            }
            ("index" | "get" | "hasKey", [map, keys @ ..]) => self.fields(map.clone(), keys.iter().map(text)),
            ("dig", [keys @ .., _, map]) => self.fields(map.clone(), keys.iter().map(text)),
            ("include" | "template", [name, dot]) => {
                if self.depth < DEEPEST && self.included.insert((text(name), dot.clone())) {
                    self.depth += 1;
                    self.run(self.helpers.0.get(&text(name)).map_or(&[], Vec::as_slice), dot.clone());
                    self.depth -= 1;
                }
                dot.iter().filter(|thing| matches!(thing, Thing::Key(_))).cloned().collect()
            }
            _ => unique(arguments.into_iter().flatten().filter(|thing| !matches!(thing, Thing::Text(_)))),
        }
    }

    fn fields(&mut self, mut things: Things, names: impl IntoIterator<Item = impl AsRef<str>>) -> Things {
        for name in names {
            let name = name.as_ref();
            let field = |thing: Thing| match thing {
                Thing::Root if name == "Values" => vec![Thing::Key(self.prefix.into())],
                Thing::Key(key) if name == "global" && key == self.prefix => vec![Thing::Key("/global".into())],
                Thing::Key(key) => vec![Thing::Key(format!("{key}/{}", json::escape(name)))],
                Thing::Dict(pairs) => {
                    pairs.into_iter().filter(|(key, _)| key == name).flat_map(|(_, value)| value).collect()
                }
                Thing::Root | Thing::Text(_) => Vec::new(),
            };
            things = things.into_iter().flat_map(field).collect();
        }
        let keys = things.iter().filter_map(|thing| if let Thing::Key(key) = thing { Some(key.clone()) } else { None });
        self.read.extend(keys.filter(|key| key != self.prefix));
        things
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_followed_through_scopes_variables_and_helpers() {
        let helpers = r#"{{- define "image" -}}{{ .root.tag | default .top.Values.fallback }}{{ end }}
            {{ define "plain" }}{{ .digest }}{{ include "plain" . }}{{ end }}"#;
        for (template, expected) in [
            ("{{ .Values.a.b }} {{/* .Values.no */}}", "/a/b"),
            ("{{ with .Values.a }}{{ .b }}{{ else }}{{ .Values.c }}{{ end }}{{ $.Values.d }}", "/a /a/b /c /d"),
            ("{{- $x := merge .Values.a (deepCopy .Values.b) -}}{{ $x.c }}", "/a /a/c /b /b/c"),
            (r#"{{ include "image" (dict "root" .Values.i "top" $) }}"#, "/fallback /i /i/tag"),
            (r#"{{ .Values.i | include "plain" }}"#, "/i /i/digest"),
            (r#"{{ index .Values "a-b" "c" }}{{ ((.Values.d).e).f }}"#, "/a-b/c /d /d/e /d/e/f"),
            ("{{ range $name, $app := .Values.apps }}{{ $app.x }}{{ end }}", "/apps /apps/* /apps/*/x"),
        ] {
            assert_eq!(crate::base::joined(Helpers::of([helpers].into_iter()).keys_read(template, ""), " "), expected);
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_is_read_to_its_end(text in r#"(\{\{|\}\}|[ .$()|,"`é\\]|:=|with|range|end|else|define|include|dict|\.Values){0,40}"#) {
            let read = Helpers::of([text.as_str()].into_iter()).keys_read(&text, "/sub");
            proptest::prop_assert!(read.iter().all(|key| key.starts_with('/')));
        }
    }
}
