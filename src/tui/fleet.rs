//! The Applications, kept filtered and in order. One change costs one match and one binary search.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};

use crate::model::hold::Hold;
use crate::model::object::AppId;
use crate::model::row::{Control, Row};

/// The best match first, then trouble first.
type Rank = (Reverse<u32>, (Control, u8));

struct Entry {
    row: Row,
    /// `None` if the filter hides it.
    rank: Option<Rank>,
}

#[derive(Default)]
pub struct Fleet {
    entries: HashMap<AppId, Entry>,
    order: Vec<(Rank, AppId)>,
    /// Those that are paused, fighting or drifting: the only ones that time can reorder or raise an alert for.
    paused: BTreeSet<AppId>,
    /// Argo CD's own namespace, once the first list has come.
    home: Option<String>,
    pattern: Pattern,
    matcher: Matcher,
}

impl Fleet {
    pub fn replace(&mut self, rows: Vec<Row>, home: String, now: Timestamp) {
        self.home = Some(home);
        self.rebuild(rows, now);
    }

    pub fn filter(&mut self, text: &str, now: Timestamp) {
        self.pattern = Pattern::parse(text, CaseMatching::Ignore, Normalization::Smart);
        let rows = self.entries.drain().map(|(_, entry)| entry.row).collect();
        self.rebuild(rows, now);
    }

    fn rebuild(&mut self, rows: Vec<Row>, now: Timestamp) {
        self.paused.clear();
        self.entries = rows.into_iter().map(|row| (row.id.clone(), self.admit(row, now))).collect();
        self.order = self.entries.iter().filter_map(|(id, entry)| Some((entry.rank?, id.clone()))).collect();
        self.order.sort_unstable();
    }

    fn admit(&mut self, row: Row, now: Timestamp) -> Entry {
        match row.control(now) {
            Control::Argo if row.drifting_since.is_none() => self.paused.remove(&row.id),
            _ => self.paused.insert(row.id.clone()),
        };
        let name = self.name(&row.id);
        let score = self.pattern.score(Utf32Str::new(&name, &mut Vec::new()), &mut self.matcher);
        Entry { rank: score.map(|score| (Reverse(score), row.rank(now))), row }
    }

    pub fn put(&mut self, row: Row, now: Timestamp) {
        let (id, entry) = (row.id.clone(), self.admit(row, now));
        if self.entries.get(&id).and_then(|old| old.rank) != entry.rank {
            self.unlist(&id);
            if let Some(rank) = entry.rank {
                self.order.insert(self.place(rank, &id), (rank, id.clone()));
            }
        }
        self.entries.insert(id, entry);
    }

    pub fn remove(&mut self, id: &AppId) {
        self.unlist(id);
        self.entries.remove(id);
        self.paused.remove(id);
    }

    fn unlist(&mut self, id: &AppId) {
        if let Some(at) = self.position(id) {
            self.order.remove(at);
        }
    }

    /// Moves the holds that have become overdue.
    pub fn tick(&mut self, now: Timestamp) {
        let moved = |entry: &&Entry| entry.rank.is_some_and(|(_, rank)| rank != entry.row.rank(now));
        let entries = self.paused.iter().map(|id| &self.entries[id]);
        for row in entries.filter(moved).map(|entry| entry.row.clone()).collect::<Vec<_>>() {
            self.put(row, now);
        }
    }

    fn place(&self, rank: Rank, id: &AppId) -> usize {
        self.order.partition_point(|(other_rank, other)| (*other_rank, other) < (rank, id))
    }

    pub fn position(&self, id: &AppId) -> Option<usize> {
        Some(self.place(self.entries.get(id)?.rank?, id))
    }

    pub fn get(&self, id: &AppId) -> Option<&Row> {
        self.entries.get(id).map(|entry| &entry.row)
    }

    pub fn at(&self, position: usize) -> Option<&Row> {
        self.get(&self.order.get(position)?.1)
    }

    /// Whatever the filter is.
    pub fn paused(&self) -> impl Iterator<Item = &Row> {
        self.paused.iter().filter_map(|id| self.get(id))
    }

    pub fn holds(&self) -> impl Iterator<Item = (&AppId, &Hold)> {
        self.paused().filter_map(|row| Some((&row.id, row.hold.as_deref()?)))
    }

    pub fn shown(&self) -> usize {
        self.order.len()
    }

    pub fn total(&self) -> usize {
        self.entries.len()
    }

    pub fn is_loaded(&self) -> bool {
        self.home.is_some()
    }

    pub fn name(&self, id: &AppId) -> String {
        id.typed(self.home.as_deref().unwrap_or_default())
    }
}
