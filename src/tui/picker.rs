//! Choosing from a list: one thing by typing a part of it, or several by marking them.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};

use super::action::Action;
use super::fleet::Order;
use super::form::TextBox;
use super::job::Job;
use super::theme::Role;
use crate::model::Change;
use crate::ops::Plan;

#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    Action(Action),
    Job(Job),
    /// A job that needs a typed value first.
    Blank(Job),
    Context(String),
    Order(Order),
    /// A hold, and then these edits.
    Hold(Vec<Change>),
    Plan(Box<Plan>),
    /// The line only informs.
    Nothing,
    /// One of several, for the picker's own job.
    Change(Box<Change>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub role: Role,
    pub label: String,
    pub choice: Choice,
    pub marked: bool,
}

impl Item {
    pub fn new(label: impl Into<String>, choice: Choice) -> Self {
        Self { role: Role::Plain, label: label.into(), choice, marked: false }
    }
}

pub struct Picker {
    pub title: String,
    items: Vec<Item>,
    /// The items that the filter lets through, the best first.
    shown: Vec<usize>,
    pub cursor: usize,
    pub filter: TextBox,
    /// Whether characters go to the filter.
    pub narrowing: bool,
    /// What the marked items are for. Without it, one item is chosen.
    pub several: Option<Job>,
    /// What keeps the items current.
    pub source: Option<Job>,
}

impl Picker {
    pub fn new(title: impl Into<String>, items: Vec<Item>) -> Self {
        let (shown, filter) = ((0..items.len()).collect(), TextBox::line(""));
        Self { title: title.into(), items, shown, cursor: 0, filter, narrowing: true, several: None, source: None }
    }

    pub fn refilter(&mut self) {
        // `:q!` is a habit, and `!` would mean "not" to the matcher.
        let text = self.filter.text();
        let text = text.trim().trim_end_matches('!');
        let (pattern, mut matcher) =
            (Pattern::parse(text, CaseMatching::Ignore, Normalization::Smart), Matcher::default());
        let rank = |(n, item): (usize, &Item)| {
            let score = pattern.score(Utf32Str::new(&item.label, &mut Vec::new()), &mut matcher)?;
            let is_named = text.is_empty() || item.label.split(' ').next() == Some(text);
            Some((!is_named, !item.label.starts_with(text), Reverse(score), n))
        };
        let mut ranked: Vec<_> = self.items.iter().enumerate().filter_map(rank).collect();
        ranked.sort_unstable();
        (self.shown, self.cursor) = (ranked.into_iter().map(|(.., n)| n).collect(), 0);
    }

    /// Takes newer items. The cursor stays on its own.
    pub fn renew(&mut self, newer: Self) {
        let chosen = self.current().map(|item| item.choice.clone());
        self.items = newer.items;
        self.refilter();
        let cursor = self.shown().position(|item| Some(&item.choice) == chosen.as_ref());
        self.cursor = cursor.unwrap_or(0);
    }

    pub fn shown(&self) -> impl ExactSizeIterator<Item = &Item> {
        self.shown.iter().map(|n| &self.items[*n])
    }

    pub fn current(&self) -> Option<&Item> {
        self.shown.get(self.cursor).map(|n| &self.items[*n])
    }

    pub fn toggle(&mut self) {
        if let Some(n) = self.shown.get(self.cursor) {
            self.items[*n].marked ^= true;
        }
    }

    pub fn marked(&self) -> Vec<Change> {
        let change = |item: &Item| match &item.choice {
            Choice::Change(change) if item.marked => Some((**change).clone()),
            _ => None,
        };
        self.items.iter().filter_map(change).collect()
    }
}
