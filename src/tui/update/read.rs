//! Keys on a page.

use super::stack::{moved, refuse};
use crate::base::count;
use crate::tui::action::Action;
use crate::tui::form::TextBox;
use crate::tui::message::Effect;
use crate::tui::state::{Dialog, State};

/// Lines kept above a match.
const LEAD: usize = 3;

pub fn act(state: &mut State, action: Action) -> Vec<Effect> {
    let Some(Dialog::Page(page)) = &mut state.dialog else { return Vec::new() };
    let (top, length) = (state.scroll.min(state.extent.last_scroll), page.length());
    match action {
        Action::Search => (page.search, page.searching, page.found) = (TextBox::line(""), true, None),
        Action::Back => (page.search, page.searching) = (TextBox::line(""), false),
        Action::Accept | Action::NextMatch | Action::PreviousMatch => {
            let forward = action != Action::PreviousMatch;
            let start = page.found.map_or(top, |found| if forward { found + 1 } else { found + length.max(1) - 1 });
            (page.searching, page.found) = (false, page.find(start, forward));
            if page.found.is_none() && page.is_diff && page.folded {
                page.folded = false;
                page.lay_out();
                page.found = page.find(0, true);
            }
            match page.found {
                Some(found) => state.scroll = found.saturating_sub(LEAD),
                None => return refuse(state, "No line matches.".into()),
            }
        }
        Action::Fold | Action::SideBySide => {
            page.folded ^= action == Action::Fold;
            page.split ^= action == Action::SideBySide;
            page.found = None;
            page.lay_out();
        }
        Action::Copy => {
            let text = page.text();
            state.notice = Some(format!("Sent {} to the terminal's clipboard.", count(text.lines().count(), "line")));
            return vec![Effect::Copy(text)];
        }
        _ => {
            if let Some(to) = moved(action, top, state.extent.page, state.extent.last_scroll) {
                state.scroll = if page.follows && to == state.extent.last_scroll { usize::MAX } else { to };
            }
        }
    }
    Vec::new()
}
