//! The Applications, kept filtered and in order. One change costs one match and one binary search.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use nucleo_matcher::{Matcher, Utf32String};

use super::filter::Filter;
use crate::model::{AppId, Control, Hold, Row};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Trouble,
    Name,
    Expiry,
    Ticket,
    Project,
    Cluster,
    Set,
}

impl Order {
    pub const ALL: [Self; 7] =
        [Self::Trouble, Self::Name, Self::Expiry, Self::Ticket, Self::Project, Self::Cluster, Self::Set];

    pub fn label(self) -> &'static str {
        match self {
            Self::Trouble => "trouble first",
            Self::Name => "by name",
            Self::Expiry => "by time left",
            Self::Ticket => "by ticket",
            Self::Project => "by project",
            Self::Cluster => "by cluster",
            Self::Set => "by ApplicationSet",
        }
    }
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    score: Reverse<u32>,
    /// Those that lack what the list is sorted by come last.
    lacks: bool,
    group: Option<Box<str>>,
    expires: Option<Timestamp>,
    /// A ticket's holds stand together.
    trouble: Option<(Control, Option<Box<str>>, u8)>,
}

struct Entry {
    row: Row,
    id: Arc<AppId>,
    name: Utf32String,
    /// `None` if the filter hides it.
    rank: Option<Rank>,
}

#[derive(Default)]
struct Ranking {
    filter: Filter,
    order: Order,
    matcher: Matcher,
}

impl Ranking {
    fn of(&mut self, row: &Row, name: &Utf32String, now: Timestamp) -> Option<Rank> {
        let (clue, fuzzy) = (&self.filter.clue, self.filter.name.score(name.slice(..), &mut self.matcher));
        let score = match &row.detail {
            _ if clue.text().is_empty() => fuzzy?,
            _ if row.id.name == clue.text() => u32::MAX,
            Some(detail) if clue.names(&detail.footprint).is_some() => u32::MAX - 1,
            _ => fuzzy?,
        };
        if !self.filter.admits(row, now) {
            return None;
        }
        let group = match self.order {
            Order::Project => Some(row.project.as_str()),
            Order::Cluster => row.detail.as_ref().map(|detail| detail.cluster.as_str()),
            Order::Set => row.set.as_deref(),
            Order::Ticket => row.ticket(),
            _ => None,
        };
        let expires = if self.order == Order::Expiry { row.hold.as_ref().map(|hold| hold.expires) } else { None };
        let (lacks, trouble) =
            (group.is_none() && expires.is_none(), (self.order != Order::Name).then(|| row.rank(now)));
        let trouble = trouble.map(|(control, health)| (control, row.ticket().map(Box::from), health));
        Some(Rank { score: Reverse(score), lacks, group: group.map(Box::from), expires, trouble })
    }
}

#[derive(Default)]
pub struct Fleet {
    entries: HashMap<AppId, Entry>,
    order: Vec<(Rank, Arc<AppId>)>,
    /// Those that are paused, fighting or drifting: the only ones that time can reorder or raise an alert for.
    paused: BTreeSet<AppId>,
    /// Argo CD's own namespace, once the first list has come.
    home: Option<String>,
    ranking: Ranking,
    /// How many rows are still only an outline.
    pub pending: usize,
}

impl Fleet {
    pub fn replace(&mut self, rows: Vec<Row>, home: String, now: Timestamp) {
        self.home = Some(home);
        self.paused.clear();
        self.pending = rows.iter().filter(|row| row.detail.is_none()).count();
        self.entries = rows.into_iter().map(|row| (row.id.clone(), self.admit(row, now))).collect();
        self.relist();
    }

    pub fn filter(&mut self, text: &str, now: Timestamp) {
        self.ranking.filter = Filter::parse(text);
        self.sort(self.ranking.order, now);
    }

    pub fn sort(&mut self, order: Order, now: Timestamp) {
        self.ranking.order = order;
        self.entries.values_mut().for_each(|entry| entry.rank = self.ranking.of(&entry.row, &entry.name, now));
        self.relist();
    }

    pub fn sorted(&self) -> Order {
        self.ranking.order
    }

    fn relist(&mut self) {
        self.order = self.entries.values().filter_map(|entry| Some((entry.rank.clone()?, entry.id.clone()))).collect();
        self.order.sort_unstable();
    }

    fn admit(&mut self, row: Row, now: Timestamp) -> Entry {
        match row.control(now) {
            Control::Argo if row.drifting_since.is_none() => self.paused.remove(&row.id),
            _ => self.paused.insert(row.id.clone()),
        };
        let name = self.name(&row.id).into();
        Entry { rank: self.ranking.of(&row, &name, now), id: Arc::new(row.id.clone()), name, row }
    }

    pub fn put(&mut self, row: Row, now: Timestamp) {
        let (id, entry) = (row.id.clone(), self.admit(row, now));
        if self.entries.get(&id).and_then(|old| old.rank.as_ref()) != entry.rank.as_ref() {
            self.unlist(&id);
            if let Some(rank) = &entry.rank {
                self.order.insert(self.place(rank, &id), (rank.clone(), entry.id.clone()));
            }
        }
        self.pending += usize::from(entry.row.detail.is_none());
        self.pending -= usize::from(self.entries.insert(id, entry).is_some_and(|old| old.row.detail.is_none()));
    }

    pub fn remove(&mut self, id: &AppId) {
        self.unlist(id);
        self.pending -= usize::from(self.entries.remove(id).is_some_and(|old| old.row.detail.is_none()));
        self.paused.remove(id);
    }

    fn unlist(&mut self, id: &AppId) {
        if let Some(at) = self.position(id) {
            self.order.remove(at);
        }
    }

    /// Moves the holds that have become overdue.
    pub fn tick(&mut self, now: Timestamp) {
        let moved = |entry: &&Entry| self.ranking.of(&entry.row, &entry.name, now) != entry.rank;
        let entries = self.paused.iter().map(|id| &self.entries[id]);
        for row in entries.filter(moved).map(|entry| entry.row.clone()).collect::<Vec<_>>() {
            self.put(row, now);
        }
    }

    fn place(&self, rank: &Rank, id: &AppId) -> usize {
        self.order.partition_point(|(other_rank, other)| (other_rank, &**other) < (rank, id))
    }

    pub fn position(&self, id: &AppId) -> Option<usize> {
        Some(self.place(self.entries.get(id)?.rank.as_ref()?, id))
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
