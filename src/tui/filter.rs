//! What is typed after `/`: fuzzy words for the name or what a page names, and terms such as `state:` and `key=value`.

use jiff::Timestamp;
use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};

use crate::model::{Clue, Row};

enum Term {
    State(String),
    Project(String),
    Cluster(String),
    Ticket(String),
    Label(String, Option<String>),
}

#[derive(Default)]
pub struct Filter {
    pub name: Pattern,
    /// The same words, as what a page names.
    pub clue: Clue,
    /// Each with whether it must hold, or after a `!` must not.
    terms: Vec<(bool, Term)>,
}

impl Filter {
    pub fn parse(text: &str) -> Self {
        let (mut words, mut terms) = (Vec::new(), Vec::new());
        for word in text.split_whitespace() {
            let bare = word.trim_start_matches('!');
            let label = |text: &str| match text.split_once('=') {
                Some((key, value)) => Term::Label(key.into(), Some(value.into())),
                None => Term::Label(text.into(), None),
            };
            let term = match bare.split_once(':') {
                Some(("state", value)) => Term::State(value.into()),
                Some(("project", value)) => Term::Project(value.into()),
                Some(("cluster", value)) => Term::Cluster(value.into()),
                Some(("ticket", value)) => Term::Ticket(value.to_lowercase()),
                Some(("label", value)) => label(value),
                _ if bare.contains('=') && !bare.contains("://") => label(bare),
                _ => {
                    words.push(word);
                    continue;
                }
            };
            terms.push((bare == word, term));
        }
        Self {
            name: Pattern::parse(&words.join(" "), CaseMatching::Ignore, Normalization::Smart),
            clue: Clue::new(&words.join(" ")),
            terms,
        }
    }

    /// Apart from its name.
    pub fn admits(&self, row: &Row, now: Timestamp) -> bool {
        let holds = |term: &Term| match term {
            Term::State(wanted) => {
                let held = if row.hold.is_some() { "held" } else { "" };
                let fighting = if row.fighting(now).is_some() { "fighting" } else { "" };
                let drifted = if row.is_drifted() { "drifted" } else { "" };
                let begins =
                    |state: &&str| state.get(..wanted.len()).is_some_and(|start| start.eq_ignore_ascii_case(wanted));
                let control = row.control(now).to_string();
                [&*control, row.sync.into(), row.health.into(), held, fighting, drifted].iter().any(begins)
            }
            Term::Project(wanted) => row.project.starts_with(wanted),
            Term::Cluster(wanted) => row.detail.as_ref().is_some_and(|detail| detail.cluster.contains(wanted)),
            Term::Ticket(wanted) => row.ticket().is_some_and(|ticket| ticket.to_lowercase().starts_with(wanted)),
            Term::Label(key, wanted) => {
                row.labels.get(key).is_some_and(|value| wanted.as_ref().is_none_or(|wanted| wanted == value))
            }
        };
        self.terms.iter().all(|(wanted, term)| holds(term) == *wanted)
    }
}
