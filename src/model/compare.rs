//! The three-way comparison of one resource: as last synced, as Git has it now, and live.

use std::collections::HashSet;

use serde_json::Value;

use super::diff::{Change, Class};
use super::fields::{self, Actor, Writer};
use super::normal;
use super::object::{Key, Objects};
use super::path::{Path, Segment};

/// The fields that tell a list's items apart, most specific first.
const ITEM_KEYS: [&str; 7] = ["mountPath", "devicePath", "name", "containerPort", "port", "ip", "topologyKey"];

#[derive(Clone, Copy)]
struct Sides<'a> {
    base: Option<&'a Value>,
    git: Option<&'a Value>,
    live: Option<&'a Value>,
}

struct Walk<'a> {
    key: &'a Key,
    path: Path,
    /// The live object says nothing of its writers, so only the values can be compared.
    anonymous: bool,
    /// Argo CD applies it server-side, and so co-owns every value that it has synced.
    server_side: bool,
    changes: Vec<Change>,
}

/// Every differing field of a resource that is both in Git and live.
pub fn resource(key: &Key, base: Option<&Value>, git: &Value, live: &Value) -> Vec<Change> {
    let writers = fields::writers(live);
    let (base, git, declared) = (base.map(normal::declared), normal::declared(git), normal::declared(live));
    let mut walk = Walk {
        key,
        path: Path::default(),
        anonymous: writers.is_empty(),
        server_side: fields::is_applied_server_side(live),
        changes: Vec::new(),
    };
    walk.field(Sides { base: base.as_ref(), git: Some(&git), live: Some(&declared) }, &writers, None);
    walk.changes
}

/// The paths at which two renderings of one resource differ.
pub fn renderings(before: &Value, after: &Value) -> Vec<Change> {
    let (key, before, after) = (Key::of(after), normal::declared(before), normal::declared(after));
    let mut walk = Walk { key: &key, path: Path::default(), anonymous: true, server_side: false, changes: Vec::new() };
    // With live equal to the base, every difference is Git's.
    walk.field(Sides { base: Some(&before), git: Some(&after), live: Some(&before) }, &[], None);
    walk.changes
}

/// The same for all resources, with those that come or go.
pub fn all_renderings(before: &Objects, after: &Objects) -> Vec<Change> {
    let keys: std::collections::BTreeSet<&Key> = before.keys().chain(after.keys()).collect();
    let changes = keys.into_iter().flat_map(|key| match (before.get(key), after.get(key)) {
        (Some(before), Some(after)) if before == after => Vec::new(),
        (Some(before), Some(after)) => {
            renderings(before, after).into_iter().map(|change| Change { resource: key.clone(), ..change }).collect()
        }
        (before, after) => vec![Change::whole(key, Class::GitAhead, after.is_some(), before.is_some())],
    });
    changes.collect()
}

impl Walk<'_> {
    fn field(&mut self, sides: Sides, writers: &[Writer], position: Option<usize>) {
        let present = |value: Option<_>| value.filter(|value: &&Value| !value.is_null());
        let sides = Sides { base: present(sides.base), git: present(sides.git), live: present(sides.live) };
        if sides.git == sides.live || normal::is_bookkeeping(&self.path) {
            return;
        }
        let Some(segments) = self.members(sides) else { return self.leaf(sides, writers, position) };
        for segment in segments {
            let below = |value: Option<_>| value.and_then(|value| segment.get(value));
            let next = Sides { base: below(sides.base), git: below(sides.git), live: below(sides.live) };
            if let (Segment::Key(key), Some(parent), None, Some(live)) = (&segment, sides.live, next.git, next.live)
                && next.base.is_none()
                && !normal::is_bag(&self.path)
                && normal::is_default_in(parent, key, live)
            {
                continue;
            }
            let items = sides.live.and_then(Value::as_array).into_iter().flatten();
            let position = next.live.and_then(|item| items.into_iter().position(|other| std::ptr::eq(other, item)));
            let writers = fields::below(writers, &segment, next.live);
            self.path.0.push(segment);
            self.field(next, &writers, position);
            self.path.0.pop();
        }
    }

    /// The parts to compare one by one, or nothing if the field counts as one value.
    fn members(&self, sides: Sides) -> Option<Vec<Segment>> {
        let both = || sides.git.into_iter().chain(sides.live);
        let mut seen = HashSet::new();
        if both().all(Value::is_object) {
            let whole = both().count() == 1 && !normal::is_bag(&self.path);
            let keys = both().filter_map(Value::as_object).flat_map(|map| map.keys());
            return (!whole)
                .then(|| keys.filter(|key| seen.insert(key.to_string())).cloned().map(Segment::Key).collect());
        }
        let lists: Vec<&Vec<Value>> = both().map(Value::as_array).collect::<Option<_>>()?;
        let by = ITEM_KEYS.into_iter().find(|by| lists.iter().all(|list| is_keyed_by(list, by)))?;
        // Live first, so that items added by hand come in their live order.
        let names = lists.into_iter().rev().flatten().map(|item| &item[by]).filter(|is| seen.insert(is.to_string()));
        Some(names.map(|is| Segment::Item { by: by.into(), is: is.clone() }).collect())
    }

    fn leaf(&mut self, Sides { base, git, live }: Sides, writers: &[Writer], position: Option<usize>) {
        // Argo CD keeps the parts of a list that a person did not touch.
        let in_part = fields::last_person(writers).filter(|_| live.is_some_and(Value::is_array) && !self.server_side);
        let author = in_part.or(fields::author(writers));
        let actor = author.map(|writer| writer.actor);
        let exact = actor == Some(Actor::Person) || self.anonymous;
        let is_live = |declared: Option<&Value>| matches(&mut self.path.clone(), declared, live, exact);
        if is_live(git) {
            return;
        }
        let git_moved = !matches(&mut self.path.clone(), base, git, true);
        // An added map belongs to whoever made it; a person may still have filled in one of its fields.
        if git.is_none() && base.is_none() && actor != Some(Actor::Person) {
            return self.inside_default(live, writers);
        }
        // Software of every name annotates and labels what it watches.
        let is_metadata = matches!(self.path.keys().rev().nth(1), Some("annotations" | "labels"));
        if git.is_none() && base.is_none() && is_metadata && !author.is_some_and(|writer| writer.is_known_tool()) {
            return;
        }
        let class = match actor {
            // A rollback by hand, after a sync that did not finish and so left no history.
            Some(Actor::Person) if self.server_side && is_live(base) => Class::Conflict,
            _ if is_live(base) => Class::GitAhead,
            Some(Actor::Argo) => Class::GitAhead,
            Some(Actor::Controller) => Class::Controller,
            _ if git_moved => Class::Conflict,
            Some(Actor::Person) => Class::HandEdit,
            None => Class::Unattributed,
        };
        let author = author.filter(|_| class != Class::GitAhead);
        let change = Change {
            resource: self.key.clone(),
            path: self.path.clone(),
            class,
            git: git.cloned(),
            live: live.map(normal::without_defaults),
            manager: author.map(|writer| writer.name.to_owned()),
            at: author.and_then(|writer| writer.at),
            hidden: git.is_none() && base.is_none() && !is_patched_whole(self.key, &self.path, writers),
            position,
        };
        self.changes.push(change.without_secrets());
    }

    fn inside_default(&mut self, live: Option<&Value>, writers: &[Writer]) {
        if live.is_some_and(Value::is_object) && fields::last_person(writers).is_some() {
            let nothing = Value::Object(Default::default());
            self.field(Sides { base: None, git: Some(&nothing), live }, writers, None);
        }
    }
}

/// Whether the field is in a list that a sync replaces as one piece. Only there does Argo CD see an added field.
pub fn is_patched_whole(key: &Key, path: &Path, writers: &[Writer]) -> bool {
    path.in_list() && (key.is_custom() || writers.iter().any(|writer| writer.inherited))
}

fn is_keyed_by(list: &[Value], by: &str) -> bool {
    let mut seen = HashSet::new();
    list.iter().all(|item| (item[by].is_string() || item[by].is_number()) && seen.insert(item[by].to_string()))
}

/// Whether `live` is what applying `declared` gives. Unless `exact`, live may have more fields: defaults.
pub fn matches(path: &mut Path, declared: Option<&Value>, live: Option<&Value>, exact: bool) -> bool {
    match (declared, live) {
        (None, None) => true,
        (Some(declared), None) => normal::is_zero(declared),
        (None, Some(live)) => live.is_null(),
        (Some(Value::Object(declared)), Some(parent @ Value::Object(live))) => {
            let mut extra = live.iter().filter(|(key, _)| !declared.contains_key(*key));
            (!exact || extra.all(|(key, value)| normal::is_default_in(parent, key, value)))
                && declared.iter().filter(|(_, value)| !value.is_null()).all(|(key, value)| {
                    path.0.push(Segment::Key(key.clone()));
                    let same = matches(path, Some(value), live.get(key), exact);
                    path.0.pop();
                    same
                })
        }
        (Some(Value::Array(declared)), Some(Value::Array(live))) => {
            declared.len() == live.len()
                && declared.iter().zip(live).all(|(a, b)| matches(path, Some(a), Some(b), exact))
        }
        (Some(declared), Some(live)) => normal::same_scalar(path, declared, live),
    }
}
