//! Text to read: it scrolls, folds, and can be searched and copied.

use crate::base::clean;
use crate::ops::MOST_LINES;
use crate::tui::form::TextBox;
use crate::tui::theme::Role;

/// A page scrolls by lines, so a longer one is split until each part fits a small screen.
const LONGEST_LINE: usize = 900;

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub role: Role,
    pub text: String,
    /// A word that differs.
    pub stressed: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    pub spans: Vec<Span>,
    /// The right half.
    pub beside: Option<Vec<Span>>,
    /// If set, it is shown only while the page is folded, or only while it is not.
    pub folded: Option<bool>,
    /// The same for side by side.
    pub split: Option<bool>,
}

impl Line {
    pub fn new(role: Role, text: impl AsRef<str>) -> Self {
        Self { spans: vec![Span { role, text: clean(text.as_ref()), stressed: false }], ..Self::default() }
    }

    /// For text of any length.
    pub fn parts(role: Role, text: impl AsRef<str>) -> Vec<Self> {
        let characters: Vec<char> = clean(text.as_ref()).chars().collect();
        if characters.is_empty() {
            vec![Self::default()]
        } else {
            characters.chunks(LONGEST_LINE).map(|part| Self::new(role, String::from_iter(part))).collect()
        }
    }

    pub fn text(&self) -> String {
        let join = |spans: &Vec<Span>| spans.iter().map(|span| span.text.as_str()).collect::<String>();
        [&self.spans].into_iter().chain(&self.beside).map(join).collect::<Vec<_>>().join("\t")
    }
}

#[derive(Default)]
pub struct Page {
    /// Empty for the title of the question that it answers.
    pub title: String,
    lines: Vec<Line>,
    shown: Vec<usize>,
    pub folded: bool,
    pub split: bool,
    /// It has lines that fold and split.
    pub is_diff: bool,
    /// It stays at the end as lines come.
    pub follows: bool,
    pub search: TextBox,
    pub searching: bool,
    /// The line that the search last stopped at.
    pub found: Option<usize>,
    /// What is copied, where that is not the lines as they are shown.
    original: Option<String>,
}

impl Page {
    pub fn new(lines: Vec<Line>) -> Self {
        let is_diff = lines.iter().any(|line| line.split.is_some());
        let mut page = Self { is_diff, lines, folded: true, ..Self::default() };
        page.lay_out();
        page
    }

    /// Plain lines, which are copied whole however they are split.
    pub fn of_text(lines: &[String]) -> Self {
        let original = Some(lines.iter().map(|line| clean(line) + "\n").collect());
        Self { original, ..Self::new(lines.iter().flat_map(|line| Line::parts(Role::Plain, line)).collect()) }
    }

    pub fn copying(self, text: String) -> Self {
        Self { original: Some(text), ..self }
    }

    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    pub fn lay_out(&mut self) {
        let fits = |line: &Line| line.folded != Some(!self.folded) && line.split != Some(!self.split);
        self.shown = (0..self.lines.len()).filter(|n| fits(&self.lines[*n])).collect();
    }

    pub fn renew(&mut self, newer: Self) {
        (self.lines, self.is_diff, self.original) = (newer.lines, newer.is_diff, newer.original);
        self.lay_out();
    }

    /// Adds lines, and says how many of the oldest made room for them.
    pub fn extend(&mut self, lines: Vec<Line>) -> usize {
        self.lines.extend(lines);
        let dropped = self.lines.drain(..self.lines.len().saturating_sub(MOST_LINES)).count();
        self.found = self.found.and_then(|found| found.checked_sub(dropped));
        self.lay_out();
        dropped
    }

    pub fn length(&self) -> usize {
        self.shown.len()
    }

    pub fn line(&self, n: usize) -> &Line {
        &self.lines[self.shown[n]]
    }

    pub fn text(&self) -> String {
        self.original.clone().unwrap_or_else(|| (0..self.length()).map(|n| self.line(n).text() + "\n").collect())
    }

    /// The first line with the search's text from `start` on, going round.
    pub fn find(&self, start: usize, forward: bool) -> Option<usize> {
        let (wanted, length) = (self.search.text().to_ascii_lowercase(), self.length());
        let mut places = (0..length).map(|n| if forward { start + n } else { start + length - n } % length);
        places.find(|n| !wanted.is_empty() && self.line(*n).text().to_ascii_lowercase().contains(&wanted))
    }
}
