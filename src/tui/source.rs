//! A source file in the built-in editor. Every byte that the user does not change stays.

use std::fmt;

use similar::{Algorithm, capture_diff_slices};

use crate::base::{has_password, printable};
use crate::model::AppId;
use crate::ops::plan::fix;
use crate::source::origin::Draft;

const BOM: &str = "\u{feff}";

/// A file of Git, and what the user has made of it so far.
#[derive(Clone, PartialEq)]
pub struct Edited {
    pub app: AppId,
    pub draft: Draft,
    pub text: String,
    /// Set if it is a live resource instead.
    pub live: Option<fix::Draft>,
}

/// The text may hold a Secret.
impl fmt::Debug for Edited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.draft.file)
    }
}

impl Edited {
    pub fn is_of(&self, other: &Self) -> bool {
        (&self.app, &self.draft.file, &self.draft.text) == (&other.app, &other.draft.file, &other.draft.text)
    }

    pub fn place(&self) -> String {
        self.live.as_ref().map_or_else(|| format!("In Git: {}", self.draft.file), |live| format!("LIVE: {}", live.key))
    }

    /// The built-in editor shows text as it is, so it takes none that would have to be hidden or replaced.
    pub fn may_be_shown(&self) -> bool {
        let plain = |line: &str| line.chars().all(|c| c == '\t' || printable(c) == c);
        !self.draft.secret && !has_password(&self.text) && self.lines().all(plain)
    }

    pub fn lines(&self) -> std::str::Lines<'_> {
        self.text.strip_prefix(BOM).unwrap_or(&self.text).lines()
    }

    /// Takes the editor's lines. Each gets the ending of the line whose place it has.
    pub fn set_lines(&mut self, new: &[String]) {
        let (old, new): (Vec<&str>, Vec<&str>) = (self.lines().collect(), new.iter().map(String::as_str).collect());
        let ended = self.text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let endings: Vec<&str> = ended.map(|line| if line.ends_with("\r\n") { "\r\n" } else { "\n" }).collect();
        let mut text = String::from(if self.text.starts_with(BOM) { BOM } else { "" });
        for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
            for (offset, n) in op.new_range().enumerate() {
                let place = op.old_range().start + offset.min(op.old_range().len().saturating_sub(1));
                text += new[n];
                if n + 1 < new.len() || self.text.ends_with('\n') {
                    text += endings.get(place).or(endings.last()).unwrap_or(&"\n");
                }
            }
        }
        self.text = text;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_the_edited_bytes_change(before in "\u{feff}?([ab\té ]{0,3}\r?\n){0,5}", after in "(\r?\n[ab\t]{0,3}){0,5}") {
            let text = format!("{before}limit: 256Mi{after}");
            let draft = Draft { source: 0, revisions: vec![], file: "a".into(), text: text.clone(), line: 1, secret: false };
            let mut edited = Edited { app: AppId::default(), draft, text: text.clone(), live: None };
            edited.set_lines(&edited.lines().map(|line| line.replace("256", "512")).collect::<Vec<_>>());
            proptest::prop_assert_eq!(edited.text, text.replace("256", "512"));
        }
    }
}
