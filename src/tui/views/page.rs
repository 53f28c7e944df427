//! A page. Only the lines on the screen are looked at.

use ratatui::style::Style;

use super::canvas::{Canvas, Piece, fit, width, wrap};
use super::parts::{heading, status};
use crate::tui::action::Action;
use crate::tui::pages::{Line, Page, Span};
use crate::tui::state::{Extent, State};

pub fn draw(canvas: &mut Canvas, state: &State, page: &Page) -> Extent {
    let theme = &state.theme;
    if page.searching {
        canvas.bottom(1).field((theme.key, " Search: ".into()), &page.search, true);
    } else {
        let mut hints = vec![(Action::Back, "back"), (Action::Search, "search")];
        hints.extend(page.found.map(|_| (Action::NextMatch, "next")));
        if page.is_diff {
            hints.push((Action::Fold, if page.folded { "unfold" } else { "fold" }));
            hints.push((Action::SideBySide, if page.split { "unified" } else { "side by side" }));
        }
        hints.push((Action::Copy, "copy"));
        canvas.bottom(1).hints(state, &hints);
    }
    status(canvas, state, None);
    heading(canvas, &page.title);
    let (room, columns, wanted) = (canvas.height().saturating_sub(1), canvas.width(), page.search.text());
    let rows = |n| rows(state, page.line(n), columns, &wanted);
    let mut used = 0;
    let at_end = (0..page.length()).rev().take_while(|n| {
        used += rows(*n).len();
        used <= room
    });
    let last_scroll = page.length().saturating_sub(at_end.count().max(1));
    let top = state.scroll.min(last_scroll);
    let shown: Vec<_> =
        (top..page.length()).flat_map(|n| rows(n).into_iter().map(move |row| (n, row))).take(room).collect();
    let end = shown.last().map_or(top, |(n, _)| n + 1);
    let place = match (top, top == last_scroll) {
        (_, true) if page.follows => "following".into(),
        (0, true) => String::new(),
        (_, true) => format!("the end of {} lines", page.length()),
        _ => format!("lines {}-{end} of {}: press {}", top + 1, page.length(), state.keymap.key(Action::Down)),
    };
    canvas.bottom(1).rule(&place, theme.strong);
    for (_, row) in shown {
        canvas.line(row);
    }
    Extent { page: (end - top).saturating_sub(1).max(1), last_scroll, ..Extent::default() }
}

fn rows(state: &State, line: &Line, columns: usize, wanted: &str) -> Vec<Vec<Piece>> {
    let margin = (state.theme.plain, " ".to_owned());
    let side = |spans: &[Span], columns: usize| styled(state, spans, columns.max(1), wanted);
    let Some(beside) = &line.beside else {
        let rows = side(&line.spans, columns.saturating_sub(1));
        return rows.into_iter().map(|row| [vec![margin.clone()], row].concat()).collect();
    };
    let half = columns.saturating_sub(3) / 2;
    let (left, right) = (side(&line.spans, half), side(beside, half));
    let row = |n: usize| {
        let [left, right] = [&left, &right].map(|rows: &Vec<Vec<Piece>>| rows.get(n).cloned().unwrap_or_default());
        let gap = fit("", half.saturating_sub(left.iter().map(|(_, text)| width(text)).sum()));
        [vec![margin.clone()], left, vec![(state.theme.faint, gap + " │")], right].concat()
    };
    (0..left.len().max(right.len())).map(row).collect()
}

/// Wrapping moves only spaces, so each other character finds its style by counting.
fn styled(state: &State, spans: &[Span], columns: usize, wanted: &str) -> Vec<Vec<Piece>> {
    let text: String = spans.iter().map(|span| span.text.as_str()).collect();
    let style =
        |span: &Span| if span.stressed { state.theme.of(span.role).reversed() } else { state.theme.of(span.role) };
    let mut styles: Vec<Style> =
        spans.iter().flat_map(|span| std::iter::repeat_n(style(span), span.text.len())).collect();
    for (at, found) in text.to_ascii_lowercase().match_indices(&wanted.to_ascii_lowercase()) {
        styles[at..at + found.len()].fill(state.theme.selected.underlined());
    }
    let mut styles = text.char_indices().filter(|(_, c)| !c.is_whitespace()).map(|(at, _)| styles[at]);
    let row = |row: String| {
        let mut pieces: Vec<Piece> = Vec::new();
        for c in row.chars() {
            let style = if c.is_whitespace() { None } else { styles.next() }.unwrap_or(state.theme.plain);
            match pieces.last_mut() {
                Some((last, text)) if *last == style => text.push(c),
                _ => pieces.push((style, c.into())),
            }
        }
        pieces
    };
    wrap(&text, columns).into_iter().map(row).collect()
}
