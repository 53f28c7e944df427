//! Changes to a chart's values that may give an edit, read off the values and templates. Names only decide the order.

use serde_json::{Value, json};

use super::helm_values::{Values, plain_text};
use crate::base::{Path, Segment, json, unique};
use crate::git::folder_of;
use crate::model::{Change, same_quantity};
use crate::source::overlay::parts;
use crate::source::yaml;

/// Keys, each with its new value.
pub type Guess = Vec<(String, Value)>;

pub struct Guesser<'a> {
    pub values: &'a Values,
    pub edit: &'a Change,
    /// The resource as it is rendered, with the edit.
    wanted: Value,
    /// The likeliest first, each with how likely.
    pub keys: Vec<(String, i32)>,
}

/// A template quotes a number as it needs to, so the key keeps its type.
fn like(old: &Value, new: &Value) -> Value {
    let parsed = new
        .as_str()
        .and_then(|text| serde_json::from_str::<Value>(text).ok().filter(|parsed| plain_text(parsed) == text));
    parsed
        .filter(|parsed| old.is_i64() && parsed.is_i64() || old.is_boolean() && parsed.is_boolean())
        .unwrap_or_else(|| new.clone())
}

/// What `value` has to become for `old` to become `new`, if it is that or a part of it.
pub fn replaced(value: &Value, old: &Value, new: &Value) -> Option<Value> {
    let (text, old_text, new_text) = (plain_text(value), plain_text(old), plain_text(new));
    if text == old_text || same_quantity(value, old) {
        return Some(like(value, new));
    }
    if text.is_empty() || value.is_object() || value.is_array() || value.is_null() {
        return None;
    }
    let part = |(at, _): (usize, _)| new_text.strip_prefix(&old_text[..at])?.strip_suffix(&old_text[at + text.len()..]);
    let part = like(value, &old_text.match_indices(&text).find_map(part)?.into());
    // A small number is a part of almost any text.
    (!value.is_i64() || text.len() > 2 || part.is_i64()).then_some(part)
}

fn last_name(key: &str) -> String {
    key.rsplit('/').next().unwrap_or_default().to_lowercase()
}

/// The items that only `list` has.
fn only<'a>(list: Option<&'a Value>, other: Option<&Value>) -> Vec<&'a Value> {
    let items = list.and_then(Value::as_array).into_iter().flatten();
    items.filter(|item| !other.and_then(Value::as_array).is_some_and(|other| other.contains(item))).collect()
}

impl<'a> Guesser<'a> {
    pub fn new(values: &'a Values, edit: &'a Change, rendered: &Value) -> Self {
        let (mut wanted, mut keys) = (rendered.clone(), values.keys());
        edit.apply_to(&mut wanted);
        let pod = if edit.path.keys().any(|key| key == "template") { "pod" } else { "" };
        let place =
            format!("{} {} {pod}{}", edit.resource, edit.path, edit.path.keys().rev().nth(1).unwrap_or_default())
                .to_lowercase();
        let place = place.replace("podmetadata", "pod");
        let fits = |name: &str| {
            let words = name.split(|c: char| c.is_uppercase()).next().into_iter().chain([name]);
            words.map(|word| if word.len() > 2 && place.contains(&word.to_lowercase()) { 2 } else { -1 }).sum::<i32>()
        };
        keys.iter_mut().for_each(|(key, score)| *score = *score * 8 + key.split('/').skip(1).map(fits).sum::<i32>());
        keys.sort_by_key(|(_, score)| -score);
        Self { values, edit, wanted, keys }
    }

    pub fn all(&self) -> Vec<Guess> {
        let mut all = [self.of_image(), self.by_value(), self.by_name(), self.of_whole_resource()].concat();
        all.sort_by_key(|(score, _)| -score);
        unique(all.into_iter().map(|(_, guess)| guess))
    }

    /// Keys whose value is the field's old value, or the part of it that changed.
    fn by_value(&self) -> Vec<(i32, Guess)> {
        let (git, live) = (self.edit.git.as_ref(), self.edit.live.as_ref());
        let (old, new) = match (&only(git, live)[..], &only(live, git)[..], git.zip(live)) {
            ([old], [new], _) => (*old, *new),
            (.., Some(both)) => both,
            _ => return Vec::new(),
        };
        let guess = |(key, score): &(String, i32)| {
            let value = replaced(self.values.at(key), old, new)?;
            Some((score + if plain_text(&value) == plain_text(new) { 6 } else { 3 }, vec![(key.clone(), value)]))
        };
        self.keys.iter().filter_map(guess).collect()
    }

    /// An image is often put together from several keys, some of them blank.
    fn of_image(&self) -> Vec<(i32, Guess)> {
        let text = |value: &'a Option<Value>| value.as_ref().and_then(Value::as_str);
        let (Some(old), Some(new), Some("image")) =
            (text(&self.edit.git), text(&self.edit.live), self.edit.path.keys().next_back())
        else {
            return Vec::new();
        };
        let ((old_name, old_tag, old_digest), (name, tag, digest)) = (parts(old), parts(new));
        let mut guesses = Vec::new();
        let names_it =
            |key: &str| self.values.at(key).as_str().is_some_and(|part| part.len() > 2 && old_name.ends_with(part));
        let may_name_it = |key: &str| {
            self.values.read.contains(key)
                && last_name(key).starts_with("repo")
                && plain_text(self.values.at(key)).trim_start_matches("null").is_empty()
        };
        // The template may have the name itself.
        let versions_it = |key: &str| {
            name == old_name
                && self.values.at(key).as_str().is_some_and(|part| [old_tag, old_digest].contains(&Some(part)))
        };
        for (named, score) in self.keys.iter().filter(|(key, _)| names_it(key) || versions_it(key) || may_name_it(key))
        {
            let around = folder_of(named);
            let near: Vec<&String> =
                self.keys.iter().map(|(key, _)| key).filter(|key| folder_of(key) == around).collect();
            let is_blank =
                |key: &&String| self.values.at(key).as_str().map_or(self.values.at(key).is_null(), str::is_empty);
            let has = |key: &&String, whole: Option<&str>| {
                !is_blank(key) && whole.is_some_and(|whole| whole.contains(&plain_text(self.values.at(key))))
            };
            let blanks = |words: [&str; 2]| {
                let mut blanks: Vec<&String> = near.iter().copied().filter(is_blank).collect();
                blanks.sort_by_key(|key| !words.iter().any(|word| last_name(key).contains(word)));
                blanks.into_iter().take(2)
            };
            let mut shared = Guess::new();
            if name != old_name {
                let registry = old_name.strip_suffix(&plain_text(self.values.at(named))).unwrap_or_default();
                let holder = near.iter().find(|key| plain_text(self.values.at(key)) + "/" == registry);
                match (name.strip_prefix(registry), holder.zip(name.split_once('/'))) {
                    (Some(rest), _) => shared.push((named.clone(), rest.into())),
                    (None, Some((holder, (host, rest)))) => {
                        shared.extend([(holder.to_string(), host.into()), (named.clone(), rest.into())])
                    }
                    (None, None) => shared.push((named.clone(), name.into())),
                }
            }
            let is_digest = |key: &&String| has(key, old_digest) && plain_text(self.values.at(key)).len() > 32;
            for key in near.iter().copied().filter(is_digest) {
                let algorithm = old_digest
                    .and_then(|digest| digest.strip_suffix(&plain_text(self.values.at(key))))
                    .unwrap_or_default();
                shared.push((key.clone(), digest.unwrap_or_default().trim_start_matches(algorithm).into()));
            }
            if let (None, Some(digest), Some(key)) = (old_digest, digest, blanks(["digest", "sha"]).next()) {
                shared.push((
                    key.clone(),
                    if last_name(key).contains("sha") { digest.trim_start_matches("sha256:") } else { digest }.into(),
                ));
            }
            let Some(tag) = tag.filter(|tag| Some(*tag) != old_tag) else {
                guesses.push((score + 12, shared));
                continue;
            };
            let tags = near
                .iter()
                .copied()
                .filter(|key| has(key, old_tag) || old_tag.is_none() && last_name(key).contains("tag"));
            for (n, key) in (0..).zip(tags.chain(blanks(["tag", "version"]))) {
                let value = replaced(self.values.at(key), &json!(old_tag), &tag.into()).filter(Value::is_string);
                // A template may put a `v` before a blank key's value, or a variant after it.
                for value in unique([value.unwrap_or(tag.into()), tag.trim_start_matches('v').into()]) {
                    guesses.push((score + 12 - n * 8, [shared.clone(), vec![(key.clone(), value)]].concat()));
                }
            }
        }
        guesses
    }

    /// Keys that are named like something around the field.
    fn by_name(&self) -> Vec<(i32, Guess)> {
        let mut guesses = Vec::new();
        for (depth, segment) in (1..).zip(&self.edit.path.0) {
            let Segment::Key(name) = segment else { continue };
            let (name, is_list) = (name.to_lowercase(), self.holder(depth).is_some_and(Value::is_array));
            if matches!(name.as_str(), "spec" | "template" | "metadata" | "containers")
                && depth < self.edit.path.0.len()
            {
                continue;
            }
            let stem = if is_list { name.trim_end_matches('s') } else { name.strip_suffix("as").unwrap_or(&name) };
            for (key, score) in self.keys.iter().filter(|(key, score)| *score >= 8 && !key.contains("/0")) {
                let last = last_name(key);
                let is_under = key.to_lowercase().contains(&format!("/{name}/")) && self.values.read.contains(key);
                let holds_others =
                    ["from", "secret", "configmap", "cm", "preset"].iter().any(|word| last.ends_with(word));
                if !holds_others
                    && (last.contains(stem)
                        || is_under && self.values.at(key).is_object()
                        || name == "args" && last.contains("flag"))
                {
                    let is_exact = i32::from(last.ends_with(&name) || last.starts_with("extra")) * 2;
                    guesses.extend(
                        (0..)
                            .zip(self.shapes(key, depth))
                            .map(|(n, value)| (score + is_exact - n * 2, vec![(key.clone(), value)])),
                    );
                }
            }
        }
        guesses
    }

    pub fn holder(&self, depth: usize) -> Option<&Value> {
        Path(self.edit.path.0[..depth].to_vec()).get(&self.wanted)
    }

    /// What `key` may have to become, if the template puts it into the first `depth` parts of the field's path.
    pub fn shapes(&self, key: &str, depth: usize) -> Vec<Value> {
        let (now, edit, rest) = (self.values.at(key), self.edit, &self.edit.path.0[depth..]);
        let with = |mut value: Value, path: &[Segment], live: Option<Value>| {
            Path(path.to_vec()).set(&mut value, live.as_ref(), None);
            value
        };
        let or = |blank: Value| if now.is_null() || *now == "" { blank } else { now.clone() };
        let (gone, added) = (only(edit.git.as_ref(), edit.live.as_ref()), only(edit.live.as_ref(), edit.git.as_ref()));
        let mut shapes = Vec::new();
        match rest {
            [] if gone.is_empty() && added.is_empty() => shapes.push(like(now, &json!(edit.live))),
            // Flags, or the items of another list that has no names.
            [] => {
                if let Value::Array(items) = or(json!([])) {
                    shapes
                        .push(items.iter().filter(|item| !gone.contains(item)).chain(added.clone()).cloned().collect());
                }
                let flags: Option<Vec<&str>> = added.iter().map(|flag| flag.as_str()).collect();
                if let (Some(flags), true) = (&flags, or(json!({})).is_object()) {
                    let mut map = or(json!({}));
                    gone.iter()
                        .filter_map(|flag| flag.as_str())
                        .for_each(|flag| drop(json::remove(&mut map, &format!("/{}", split(flag).0))));
                    flags.iter().for_each(|flag| map[split(flag).0] = split(flag).1.into());
                    shapes.push(map);
                }
                shapes.extend(
                    flags.zip(now.as_str()).map(|(flags, text)| format!("{text} {}", flags.join(" ")).trim().into()),
                );
            }
            [Segment::Item { is, .. }, field @ ..] => {
                let (item, name) = (self.holder(depth + 1).cloned(), [Segment::Key(plain_text(is))]);
                if or(json!([])).is_array() {
                    let is_there = Path(rest[..1].to_vec()).get(now).is_some();
                    shapes.push(if is_there {
                        with(now.clone(), rest, edit.live.clone())
                    } else {
                        with(or(json!([])), &rest[..1], item.clone())
                    });
                }
                // A map by name, which the template turns into a list. Many a default is `{}` where a list is meant.
                if or(json!({})).is_object() {
                    let unnamed = item.clone().map(|item| with(item, &[Segment::Key("name".into())], None));
                    let value = item.as_ref().map(|item| item.get("value").unwrap_or(&item["valueFrom"]).clone());
                    shapes.extend([with(or(json!({})), &name, value), with(or(json!({})), &name, unnamed)]);
                    shapes.extend((json::is_empty(now) && field.is_empty()).then(|| json!([item])));
                }
            }
            _ if or(json!({})).is_object() || json::is_empty(now) => {
                shapes.push(with(or(json!({})), rest, edit.live.clone()))
            }
            // YAML as text, for the template to indent.
            _ => {
                let text = now.as_str().unwrap_or_default();
                let parsed = yaml::documents(text).unwrap_or_default().pop().filter(Value::is_object);
                shapes.extend(
                    parsed
                        .and_then(|old| yaml::rewrite(text, 0, &with(old, rest, edit.live.clone())).ok())
                        .map(Value::from),
                );
            }
        }
        // A key that replaces a preset or a default when it is set.
        shapes.extend(
            self.holder(depth).filter(|whole| json::is_empty(now) && (whole.is_object() || whole.is_array())).cloned(),
        );
        unique(shapes.into_iter().filter(|shape| shape != now))
    }

    /// A switch for a resource that was deleted, and a list of extra objects for one that was made.
    fn of_whole_resource(&self) -> Vec<(i32, Guess)> {
        let guess = |(key, score): &(String, i32)| {
            let is_for_objects =
                ["object", "manifest", "deploy", "resources"].iter().any(|word| last_name(key).contains(word));
            let value = match (self.values.at(key), self.edit.is_made()) {
                (Value::Bool(true), false) if *score >= 16 => json!(false),
                (Value::Array(items), true) if is_for_objects => items.iter().chain(&self.edit.live).cloned().collect(),
                (Value::Object(map), true) if is_for_objects && last_name(key).starts_with("extra") => {
                    map.clone().into_iter().chain([(self.edit.resource.name.clone(), json!(self.edit.live))]).collect()
                }
                _ => return None,
            };
            Some((if self.edit.is_made() { -(key.len() as i32) } else { *score }, vec![(key.clone(), value)]))
        };
        if self.edit.path.is_whole() { self.keys.iter().filter_map(guess).collect() } else { Vec::new() }
    }
}

/// A flag's name and value.
fn split(flag: &str) -> (&str, &str) {
    let flag = flag.trim_start_matches('-');
    flag.split_once('=').unwrap_or((flag, ""))
}
