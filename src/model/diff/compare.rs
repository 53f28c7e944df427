//! Where the text of one resource differs: as last synced, as Git has it now, and live.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::change::{Change, Class};
use super::normalize;
use crate::base::{Path, Segment};
use crate::model::k8s::{Actor, Key, Objects, Schema, Writer, managed_fields};

/// One place at which Git and the live object differ. It may yet turn out to be a default, or another spelling.
pub struct Difference<'a> {
    pub path: Path,
    pub base: Option<Value>,
    pub git: Option<Value>,
    pub live: Option<Value>,
    pub position: Option<usize>,
    pub writers: Vec<Writer<'a>>,
    pub schema: Option<&'a Schema>,
    /// It is in a list that a sync replaces as one piece. Only there does Argo CD see an added field.
    pub patched_whole: bool,
    /// Git no longer has the map or the item around it, so `git` is the value that was last synced.
    pub stranded: bool,
}

impl Difference<'_> {
    pub fn is_undeclared(&self) -> bool {
        self.git.is_none() && self.base.is_none()
    }
}

#[derive(Clone, Copy)]
struct Sides<'v> {
    base: Option<&'v Value>,
    git: Option<&'v Value>,
    live: Option<&'v Value>,
}

/// What is known of the place that a walk has reached.
#[derive(Clone)]
struct Place<'a> {
    writers: Vec<Writer<'a>>,
    schema: Option<&'a Schema>,
    position: Option<usize>,
    patched_whole: bool,
    stranded: bool,
}

struct Walk<'a> {
    path: Path,
    /// Both sides are manifests, so neither has defaults or writers.
    renderings: bool,
    server_side: bool,
    is_custom: bool,
    found: Vec<Difference<'a>>,
}

/// Fields that neither manifest has count only if someone other than Argo CD wrote them.
pub fn resource<'a>(
    base: Option<&Value>,
    git: &Value,
    live: &'a Value,
    schema: Option<&'a Schema>,
) -> Vec<Difference<'a>> {
    let (base, git, declared) = (base.map(normalize::declared), normalize::declared(git), normalize::declared(live));
    let (server_side, is_custom) = (managed_fields::is_applied_server_side(live), Key::of(live).is_custom());
    let mut walk = Walk { path: Path::default(), renderings: false, server_side, is_custom, found: Vec::new() };
    let top =
        Place { writers: managed_fields::writers(live), schema, position: None, patched_whole: false, stranded: false };
    walk.field(Sides { base: base.as_ref(), git: Some(&git), live: Some(&declared) }, top);
    walk.found
}

/// The paths at which two renderings of one resource differ.
pub fn renderings(before: &Value, after: &Value) -> Vec<Change> {
    let (key, before, after) = (Key::of(after), normalize::declared(before), normalize::declared(after));
    let mut walk =
        Walk { path: Path::default(), renderings: true, server_side: false, is_custom: false, found: Vec::new() };
    let top = Place { writers: Vec::new(), schema: None, position: None, patched_whole: false, stranded: false };
    walk.field(Sides { base: Some(&before), git: Some(&after), live: Some(&before) }, top);
    let differs = |found: &Difference| {
        !matches(found.git.as_ref(), found.live.as_ref(), true)
            && !matches(found.live.as_ref(), found.git.as_ref(), true)
    };
    let change = |Difference { path, git, live, position, .. }| {
        Change { path, git, live, position, ..Change::whole(&key, Class::GitAhead, false, false) }.without_secrets()
    };
    walk.found.into_iter().filter(differs).map(change).collect()
}

/// The edits that make `wanted` of `manifest`.
pub fn edits(manifest: &Value, wanted: &Value) -> Vec<Change> {
    renderings(manifest, wanted).iter().map(|change| Change { class: Class::HandEdit, ..change.reversed() }).collect()
}

/// The differences in all resources, with those that come or go.
pub fn all_renderings(before: &Objects, after: &Objects) -> Vec<Change> {
    let keys: BTreeSet<&Key> = before.keys().chain(after.keys()).collect();
    let changes = keys.into_iter().flat_map(|key| match (before.get(key), after.get(key)) {
        (Some(before), Some(after)) if before == after => Vec::new(),
        (Some(before), Some(after)) => {
            renderings(before, after).into_iter().map(|change| Change { resource: key.clone(), ..change }).collect()
        }
        (before, after) => vec![Change::whole(key, Class::GitAhead, after.is_some(), before.is_some())],
    });
    changes.collect()
}

impl<'a> Walk<'a> {
    fn field(&mut self, sides: Sides, mut place: Place<'a>) {
        let present = |value: Option<_>| value.filter(|value: &&Value| !value.is_null());
        let sides = Sides { base: present(sides.base), git: present(sides.git), live: present(sides.live) };
        if sides.git == sides.live || normalize::is_bookkeeping(&self.path) || self.is_the_servers(sides, &place) {
            return;
        }
        if are_the_same_flags(&self.path, sides.git, sides.live) {
            return;
        }
        let Some(segments) = self.members(sides, &place) else {
            if !self.renderings
                && sides.git.is_none()
                && sides.base.zip(sides.live).is_some_and(|(base, live)| base.is_object() && live.is_object())
            {
                self.field(Sides { git: sides.base, ..sides }, Place { stranded: true, ..place.clone() });
                // What is left is Git's removal.
                return self.leaf(Sides { base: sides.live, ..sides }, Place { writers: Vec::new(), ..place });
            }
            return self.leaf(sides, place);
        };
        if sides.git.or(sides.live).is_some_and(Value::is_array) {
            place.patched_whole |= match place.schema {
                Some(schema) if self.server_side => schema.keys.is_empty(),
                Some(schema) => !schema.merges,
                None => self.is_custom && !self.server_side,
            };
        }
        for segment in segments {
            self.path.0.push(segment.clone());
            if let Segment::Order { order } = &segment {
                self.order(sides, order, &place);
            } else {
                let below = |value: Option<_>| value.and_then(|value| segment.get(value));
                let next = Sides { base: below(sides.base), git: below(sides.git), live: below(sides.live) };
                let writers = managed_fields::below(&place.writers, &segment, next.live);
                let schema = place.schema.map(|schema| match &segment {
                    Segment::Key(key) => schema.member(key),
                    _ => schema.item(),
                });
                let position = sides.live.and_then(|list| segment.position(list));
                let patched_whole = place.patched_whole || self.path.in_list() && writers.iter().any(|by| by.inherited);
                self.field(next, Place { writers, schema, position, patched_whole, stranded: place.stranded });
            }
            self.path.0.pop();
        }
    }

    /// A field that is in no manifest, and that only Argo CD or nobody owns, is the API server's doing.
    /// The exception is `replicas`: scaling leaves no manager where server-side apply never declared it.
    fn is_the_servers(&self, sides: Sides, place: &Place) -> bool {
        let is_scaled = || self.path.is_replicas() && place.writers.is_empty() && sides.live.is_some_and(|n| n != 1);
        !self.renderings
            && sides.git.is_none()
            && sides.base.is_none()
            && place.writers.iter().all(|writer| writer.actor == Actor::Argo)
            && !is_scaled()
    }

    /// The parts to compare one by one, or nothing if the field counts as one value.
    fn members(&self, sides: Sides, place: &Place) -> Option<Vec<Segment>> {
        let both = || sides.git.into_iter().chain(sides.live);
        let mut seen = HashSet::new();
        if both().all(Value::is_object) {
            let is_member = matches!(self.path.0.last(), Some(Segment::Key(_)));
            // Someone has filled in a part of a map that the API server made.
            let is_shared = || {
                let is_added = sides.git.is_none() && sides.base.is_none() && !self.renderings;
                is_added && is_member && !matches!(&place.writers[..], [only] if only.made_it())
            };
            let is_bag = || normalize::is_bag(&self.path) || is_member && place.schema.is_some_and(Schema::is_open);
            let keys = both().filter_map(Value::as_object).flat_map(|map| map.keys());
            let keys = keys.filter(|key| seen.insert(key.to_string())).cloned().map(Segment::Key);
            return (both().count() == 2 || is_bag() || is_shared()).then(|| keys.collect());
        }
        let lists: Vec<&Vec<Value>> = both().map(Value::as_array).collect::<Option<_>>()?;
        let Some(by) = item_key(&lists, place) else {
            let [git, live] = lists[..] else { return None };
            let is_aligned = |base: &Value| base.as_array().is_some_and(|base| base.len() == git.len());
            let pairs = git.len() == live.len()
                && sides.base.is_none_or(is_aligned)
                && git.iter().chain(live).all(Value::is_object);
            return pairs.then(|| (0..git.len()).map(Segment::Index).collect());
        };
        // Live first, so that items added by hand come in their live order.
        let names =
            lists.iter().rev().copied().flatten().map(|item| &item[&by]).filter(|is| seen.insert(is.to_string()));
        let items = names.map(|is| Segment::Item { by: by.clone(), is: is.clone() });
        Some(items.chain([Segment::Order { order: by.clone() }]).collect())
    }

    /// Init containers run in order, `$(VAR)` sees only earlier variables, and the first route that matches wins.
    fn order(&mut self, sides: Sides, by: &str, place: &Place<'a>) {
        let (Some(git), Some(live)) = (sides.git, sides.live) else { return };
        let has =
            |list: &Value, name: &Value| list.as_array().is_some_and(|list| list.iter().any(|item| item[by] == *name));
        let names = |list: &Value| -> Value {
            let all = list.as_array().into_iter().flatten().map(|item| &item[by]);
            all.filter(|name| has(git, name) && has(live, name)).cloned().collect()
        };
        let (base, git, live) = (sides.base.map(names), names(git), names(live));
        let refers = |list: Option<&Value>| list.is_some_and(|list| list.to_string().contains("$("));
        let matters = self.path.keys().next_back() != Some("env") || refers(sides.git) || refers(sides.live);
        if git != live && matters {
            let writers = managed_fields::below(&place.writers, &Segment::Order { order: by.into() }, None);
            let sides = Sides { base: base.as_ref(), git: Some(&git), live: Some(&live) };
            self.leaf(sides, Place { writers, schema: None, position: None, ..place.clone() });
        }
    }

    fn leaf(&mut self, Sides { base, git, live }: Sides, place: Place<'a>) {
        if git.and_then(Value::as_f64).is_some_and(|number| Some(number) == live.and_then(Value::as_f64)) {
            return;
        }
        let Place { writers, schema, position, patched_whole, stranded } = place;
        let (path, base, git, live) = (self.path.clone(), base.cloned(), git.cloned(), live.cloned());
        self.found.push(Difference { path, base, git, live, position, writers, schema, patched_whole, stranded });
    }
}

/// A chart decides where an added flag goes. Flags that are each whole in themselves mean the same in any order.
pub fn are_the_same_flags(path: &Path, a: Option<&Value>, b: Option<&Value>) -> bool {
    let in_order = |list: &Value| {
        let mut words: Vec<String> =
            list.as_array()?.iter().map(|word| word.as_str().map(str::to_owned)).collect::<Option<_>>()?;
        let takes_next = |pair: &&[String]| !pair[0].contains('=') && !pair[1].starts_with('-');
        let takers: Vec<String> = words.windows(2).filter(takes_next).map(|pair| pair[0].clone()).collect();
        let is_whole = |word: &String| word.len() > 2 && word.starts_with('-') && !takers.contains(word);
        // The sort is stable, so a flag that is repeated keeps the order of its values.
        for flags in words.chunk_by_mut(|a, b| is_whole(a) && is_whole(b)) {
            flags.sort_by_key(|flag| flag.split('=').next().map(str::to_owned));
        }
        Some(words)
    };
    matches!(path.keys().next_back(), Some("args" | "command"))
        && a.and_then(in_order).is_some_and(|a| Some(a) == b.and_then(in_order))
}

/// The field that names the items of these lists. The API server says which fields may. Of those and `name`, the one
/// wins that leaves the fewest items unpaired: a port whose number was changed is still the same port to a person.
fn item_key(lists: &[&Vec<Value>], place: &Place) -> Option<String> {
    let mut keys = match place.schema {
        Some(schema) if !schema.keys.is_empty() => schema.keys.clone(),
        _ => place.writers.iter().map(Writer::item_keys).find(|keys| !keys.is_empty()).unwrap_or_default(),
    };
    keys.push("name".into());
    let items = || lists.iter().copied().flatten();
    let is_unique = |by: &String| {
        lists.iter().all(|list| {
            let mut seen = HashSet::new();
            list.iter().all(|item| (item[by].is_string() || item[by].is_number()) && seen.insert(item[by].to_string()))
        })
    };
    let distinct = |by: &String| items().map(|item| item[by].to_string()).collect::<HashSet<_>>().len();
    // A later key, such as a port's protocol, only tells items apart together with the first.
    let first = keys[0].clone();
    let candidates = keys.into_iter().filter(|by| (*by == first || by == "name") && is_unique(by));
    candidates.min_by_key(|by| (distinct(by), items().any(|item| item[by].is_number())))
}

/// Whether `live` is what applying `declared` may give. Unless `exact`, it may have more fields.
pub fn matches(declared: Option<&Value>, live: Option<&Value>, exact: bool) -> bool {
    match (declared, live) {
        (None, None) => true,
        (Some(declared), None) if exact => normalize::is_blank(declared),
        (Some(declared), None) => normalize::is_zero(declared),
        (None, Some(live)) => live.is_null(),
        (Some(Value::Object(declared)), Some(Value::Object(live))) => {
            (!exact || live.iter().all(|(key, value)| declared.contains_key(key) || value.is_null()))
                && declared.iter().all(|(key, value)| value.is_null() || matches(Some(value), live.get(key), exact))
        }
        (Some(Value::Array(declared)), Some(Value::Array(live))) => {
            declared.len() == live.len() && declared.iter().zip(live).all(|(a, b)| matches(Some(a), Some(b), exact))
        }
        (Some(a), Some(b)) => a == b || a.as_f64().is_some_and(|a| Some(a) == b.as_f64()),
    }
}
