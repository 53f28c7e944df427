//! What a diff has to ask the destination's API server. Deciding stays pure: it notes its questions, and is run again
//! once they are answered.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde_json::Value;

use super::normalize;
use crate::base::json;
use crate::model::k8s::{Key, Schema, object};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Question {
    /// The key has only a group and a kind.
    Schema {
        kind: Key,
        version: String,
    },
    /// What a merge patch would make of an object. `state` stands for the object as it is.
    Rehearsal {
        key: Key,
        version: String,
        patch: String,
        state: u64,
    },
    IsAutoscaled {
        key: Key,
        state: u64,
    },
    /// Its values are learnt, so that they are known wherever else they turn up.
    Secret(Key),
}

/// It has no `Debug`: an object may be a Secret.
#[derive(Clone)]
pub enum Answer {
    Schema(Arc<Schema>),
    Becomes(Arc<Value>),
    Invalid,
    Is(bool),
    /// Why it could not be asked.
    Unknown(String),
}

#[derive(Default)]
pub struct Answers {
    pub known: HashMap<Question, Answer>,
    pub open: Vec<Question>,
    /// Why a dry run that was wanted could not be had.
    pub unrehearsed: Option<String>,
}

pub enum Rehearsed {
    Becomes(Arc<Value>),
    Invalid,
    Unknown,
}

fn state(live: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    (object::uid(live), normalize::declared(live).to_string()).hash(&mut hasher);
    hasher.finish()
}

impl Answers {
    pub fn ask(&mut self, question: Question) -> Option<Answer> {
        let answer = self.known.get(&question).cloned();
        if answer.is_none() && !self.open.contains(&question) {
            self.open.push(question);
        }
        answer
    }

    pub fn schema(&mut self, key: &Key, live: &Value) -> Option<Arc<Schema>> {
        let (kind, version) = (Key::new(&key.group, &key.kind, "", ""), object::api_version(live).1.into());
        match self.ask(Question::Schema { kind, version })? {
            Answer::Schema(schema) => Some(schema),
            _ => None,
        }
    }

    pub fn is_autoscaled(&mut self, key: &Key, live: &Value) -> Option<bool> {
        match self.ask(Question::IsAutoscaled { key: key.clone(), state: state(live) })? {
            Answer::Is(it) => Some(it),
            _ => None,
        }
    }

    /// What the API server would store, if `live` were changed by `edit`.
    pub fn rehearse(&mut self, key: &Key, live: &Value, edit: impl FnOnce(&mut Value)) -> Rehearsed {
        let mut edited = live.clone();
        edit(&mut edited);
        let (version, patch) = (object::api_version(live).1.into(), json::merge_patch(live, &edited).to_string());
        match self.ask(Question::Rehearsal { key: key.clone(), version, patch, state: state(live) }) {
            Some(Answer::Becomes(object)) => Rehearsed::Becomes(object),
            Some(Answer::Invalid) => Rehearsed::Invalid,
            Some(Answer::Unknown(why)) => {
                self.unrehearsed = Some(why);
                Rehearsed::Unknown
            }
            _ => Rehearsed::Unknown,
        }
    }
}
