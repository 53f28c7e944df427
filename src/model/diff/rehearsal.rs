//! Telling real differences from defaults and spellings, by what the API server makes of the object in a dry run.

use serde_json::Value;

use super::answers::{Answers, Rehearsed};
use super::compare::{self, Difference};
use crate::base::{Path, Segment};
use crate::model::k8s::{Key, same_quantity};

/// Of one kind, for one resource. Past that a field is taken to be real, which at worst commits a default.
const MOST_PROBES: usize = 48;

pub struct Stage<'a> {
    pub key: &'a Key,
    pub live: &'a Value,
    pub answers: &'a mut Answers,
}

/// A field, and what it is to be set to. `None` removes it.
pub type Probe<'a> = (&'a Path, Option<&'a Value>);

impl Stage<'_> {
    fn set(&mut self, probes: &[Probe]) -> Rehearsed {
        self.answers.rehearse(self.key, self.live, |object| {
            probes.iter().for_each(|(path, value)| path.set(object, *value, None));
        })
    }

    fn stays(&self, after: &Value, path: &Path) -> bool {
        path.read(after) == path.read(self.live)
    }

    /// For each probe, whether it would leave the field as it is. `None` where there is no answer.
    pub fn changes_nothing(&mut self, probes: &[Probe]) -> Vec<Option<bool>> {
        if probes.is_empty() {
            return Vec::new();
        }
        match self.set(probes) {
            Rehearsed::Becomes(after) => probes.iter().map(|(path, _)| Some(self.stays(&after, path))).collect(),
            Rehearsed::Unknown => vec![None; probes.len()],
            Rehearsed::Invalid if probes.len() == 1 => vec![Some(false)],
            Rehearsed::Invalid => {
                let alone = |(n, probe): (usize, &Probe)| {
                    if n < MOST_PROBES { self.changes_nothing(&[*probe])[0] } else { Some(false) }
                };
                probes.iter().enumerate().map(alone).collect()
            }
        }
    }

    /// For each field, whether the API server would fill it in if all that it fills in were left out.
    pub fn defaults(&mut self, fields: &[&Path]) -> Vec<Option<bool>> {
        let without = |chosen: &[usize]| -> Vec<Probe> { chosen.iter().map(|&n| (fields[n], None)).collect() };
        let mut is_default = self.changes_nothing(&without(&(0..fields.len()).collect::<Vec<_>>()));
        // One default can hang on a real field, as a probe's period does on the probe.
        let rest: Vec<usize> = (0..fields.len()).filter(|&n| is_default[n] == Some(false)).take(MOST_PROBES).collect();
        for &n in &rest {
            is_default[n] = Some(self.changes_nothing(&without(&[n]))[0] == Some(true));
        }
        // Two fields can each be filled in from the other, as `serviceAccount` and `serviceAccountName` are.
        let mut chosen: Vec<usize> = (0..fields.len()).filter(|&n| is_default[n] == Some(true)).collect();
        while rest.iter().any(|n| chosen.contains(n)) {
            let together = self.changes_nothing(&without(&chosen));
            let Some(needed) = together.iter().position(|stays| *stays == Some(false)) else { break };
            is_default[chosen.remove(needed)] = Some(false);
        }
        is_default
    }

    /// The maps and lists that were added at `paths`, as a person would write them.
    pub fn trimmed(&mut self, paths: &[&Path]) -> Value {
        let mut inner = Vec::new();
        paths.iter().for_each(|path| leaves(path, path.get(self.live).unwrap_or(&Value::Null), &mut inner));
        let mut object = self.live.clone();
        for (path, is_default) in inner.iter().zip(self.defaults(&inner.iter().collect::<Vec<_>>())) {
            if is_default == Some(true) {
                path.set(&mut object, None, None);
            }
        }
        object
    }
}

/// The members of maps at and below `path` that have no parts, and that have a neighbour other than a name.
fn leaves(path: &Path, value: &Value, found: &mut Vec<Path>) {
    let below = |segment| Path([&path.0[..], &[segment]].concat());
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(n, item)| leaves(&below(Segment::Index(n)), item, found))
        }
        Value::Object(map) => {
            let is_key =
                |key: &str| key == "name" || matches!(path.0.last(), Some(Segment::Item { by, .. }) if by == key);
            let members: Vec<_> = map.iter().filter(|(key, _)| !is_key(key)).collect();
            for (key, member) in &members {
                if member.as_object().is_some_and(|map| !map.is_empty()) || member[0].is_object() {
                    leaves(&below(Segment::Key((*key).clone())), member, found);
                } else if members.len() > 1 {
                    found.push(below(Segment::Key((*key).clone())));
                }
            }
        }
        _ => {}
    }
}

/// The best that can be said with no dry run.
pub fn looks_the_same(found: &Difference, by_hand: bool) -> bool {
    let is_respelt =
        |(git, live)| found.schema.map_or(!by_hand, |schema| schema.is_quantity) && same_quantity(git, live);
    match (&found.git, &found.live) {
        (None, live) => found.schema.is_some_and(|schema| schema.default == *live),
        (git, live) => {
            compare::matches(git.as_ref(), live.as_ref(), by_hand && live.is_some())
                || git.as_ref().zip(live.as_ref()).is_some_and(is_respelt)
        }
    }
}
