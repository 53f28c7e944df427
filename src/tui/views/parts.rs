//! What all dialogs share.

use super::canvas::{Canvas, Piece, width};
use crate::base::brief;
use crate::tui::action::Action;
use crate::tui::state::{Extent, State};
use crate::tui::theme::Theme;

pub fn page(canvas: &mut Canvas, state: &State, title: &str, lines: &[Piece], scroll: usize) -> Extent {
    heading(canvas, title);
    canvas.pager(lines, scroll, &state.keymap.key(Action::Down))
}

/// A title names the Application and the context, so it is wrapped rather than cut.
pub fn heading(canvas: &mut Canvas, title: &str) {
    let strong = canvas.theme.strong;
    if width(title) + 6 <= canvas.width() {
        return canvas.rule(title, strong);
    }
    canvas.rule("", strong);
    let lines = canvas.wrapped(&[(strong, format!(" {title}"))]);
    canvas.lines(lines);
}

/// The line above the keys: what the last key did, or that the dialog is stale, or else `usual`.
pub fn status(canvas: &mut Canvas, state: &State, usual: Option<Piece>) {
    let notice = state.notice.as_ref().map(|notice| (state.theme.warning, format!(" {notice}")));
    let stale = state.stale.as_ref().map(|error| (state.theme.bad, format!(" STALE: {}", error.summary())));
    if let Some(line) = notice.or(stale).or(usual) {
        canvas.footnote(line);
    }
}

pub fn elapsed(state: &State) -> String {
    let time = state.now.duration_since(state.opened);
    if time.as_secs() < 2 { String::new() } else { format!(" {}", brief(time)) }
}

pub fn warning(theme: &Theme, text: &str) -> Piece {
    (theme.warning, format!(" warning: {text}"))
}
