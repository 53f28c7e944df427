//! Putting text on the screen. All of it is cleaned here, before it is measured, cut or wrapped.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::Widget;
use ratatui_textarea::CursorMove;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::base::{Error, clean, count};
use crate::tui::action::Action;
use crate::tui::form::TextBox;
use crate::tui::state::{Extent, State};
use crate::tui::theme::Theme;

/// Text in one style, as it came.
pub type Piece = (Style, String);

/// The room that is left. Drawing takes lines from its top, and draws nothing once they run out.
pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub area: Rect,
    pub theme: &'a Theme,
}

impl Canvas<'_> {
    pub fn width(&self) -> usize {
        self.area.width.into()
    }

    pub fn height(&self) -> usize {
        self.area.height.into()
    }

    fn take(&mut self, lines: usize) -> Rect {
        let taken = Rect { height: lines.min(self.height()) as u16, ..self.area };
        self.area = Rect { y: taken.bottom(), height: self.area.height - taken.height, ..self.area };
        taken
    }

    /// Sets the last lines apart.
    pub fn bottom(&mut self, lines: usize) -> Canvas<'_> {
        let height = lines.min(self.height()) as u16;
        self.area.height -= height;
        Canvas { area: Rect { y: self.area.bottom(), height, ..self.area }, buffer: self.buffer, theme: self.theme }
    }

    /// Sets the first columns apart, with a line after them.
    pub fn left(&mut self, columns: usize) -> Canvas<'_> {
        let width = (columns as u16).min(self.area.width.saturating_sub(1));
        let left = Rect { width, ..self.area };
        (left.y..left.bottom()).for_each(|y| self.buffer.set_string(left.right(), y, "│", self.theme.faint));
        self.area = Rect { x: left.right() + 1, width: self.area.width - width - 1, ..self.area };
        Canvas { area: left, buffer: self.buffer, theme: self.theme }
    }

    pub fn skip(&mut self, lines: usize) {
        self.take(lines);
    }

    /// Gives what is left of the line.
    pub fn line(&mut self, pieces: impl IntoIterator<Item = Piece>) -> Rect {
        let mut rest = self.take(1);
        for (style, text) in pieces {
            if !rest.is_empty() {
                let (x, _) = self.buffer.set_stringn(rest.x, rest.y, clean(&text), rest.width.into(), style);
                rest = Rect { x, width: rest.right() - x, ..rest };
            }
        }
        rest
    }

    /// One line that is filled to the edge, and marked if it had to be cut.
    pub fn bar(&mut self, style: Style, text: &str) {
        self.line([(style, fit(text, self.width()))]);
    }

    pub fn rule(&mut self, title: &str, style: Style) {
        let title = fit(title, width(title).min(self.width().saturating_sub(6)));
        let title = if title.is_empty() { title } else { format!(" {title} ") };
        let dashes = |n| (self.theme.faint, "─".repeat(n));
        self.line([dashes(2), (style, title), dashes(self.width())]);
    }

    pub fn wrapped(&self, paragraphs: &[Piece]) -> Vec<Piece> {
        let lines = |(style, text): &Piece| {
            let style = *style;
            wrap(text, self.width()).into_iter().map(move |line| (style, line))
        };
        paragraphs.iter().flat_map(lines).collect()
    }

    pub fn lines(&mut self, lines: impl IntoIterator<Item = Piece>) {
        for line in lines.into_iter().take(self.height()) {
            self.line([line]);
        }
    }

    /// Fills the room with wrapped text, and ends with a rule that says how much is out of sight.
    pub fn pager(&mut self, paragraphs: &[Piece], scroll: usize, key: &str) -> Extent {
        // Most lines plainly fit, and only those on the screen are wrapped for drawing.
        let (columns, page) = (self.width(), self.height().saturating_sub(1));
        let height = |(_, text): &Piece| {
            if text.len() <= columns && !text.contains('@') { 1 } else { wrap(text, columns).len() }
        };
        let heights: Vec<usize> = paragraphs.iter().map(height).collect();
        let last_scroll = heights.iter().sum::<usize>().saturating_sub(page);
        let scroll = scroll.min(last_scroll);
        let more = match (scroll, last_scroll - scroll) {
            (0, 0) => String::new(),
            (above, 0) => format!("the end; {} above", count(above, "line")),
            (_, below) => format!("{} below: press {key}", count(below, "more line")),
        };
        let style = self.theme.strong;
        self.bottom(1).rule(&more, style);
        let (mut first, mut skipped) = (0, 0);
        while heights.get(first).is_some_and(|height| skipped + height <= scroll) {
            (first, skipped) = (first + 1, skipped + heights[first]);
        }
        let lines = self.wrapped(&paragraphs[first..paragraphs.len().min(first + page)]);
        self.lines(lines.into_iter().skip(scroll - skipped));
        Extent { page, last_scroll, ..Extent::default() }
    }

    /// Wrapped, at the bottom of the room.
    pub fn footnote(&mut self, text: Piece) {
        let lines = self.wrapped(&[text]);
        self.bottom(lines.len()).lines(lines);
    }

    pub fn field(&mut self, label: Piece, text: &TextBox, focused: bool) {
        let rest = self.line([label]);
        self.text_box(rest, text, focused);
    }

    pub fn editor(&mut self, text: &TextBox) {
        let rest = self.take(self.height());
        self.text_box(rest, text, true);
    }

    fn text_box(&mut self, area: Rect, text: &TextBox, focused: bool) {
        let mut shown = text.area.clone();
        shown.set_cursor_line_style(self.theme.plain);
        shown.set_cursor_style(if focused { self.theme.selected } else { self.theme.plain });
        if !area.is_empty() {
            // What follows the cursor's line matters as much as what comes before it.
            let cursor = shown.cursor();
            if let (true, Ok(row), Ok(column)) = (area.height > 1, u16::try_from(cursor.0), u16::try_from(cursor.1)) {
                shown.move_cursor(CursorMove::Jump(row.saturating_add(area.height / 3), 0));
                shown.render(area, &mut Buffer::empty(area));
                shown.move_cursor(CursorMove::Jump(row, column));
            }
            shown.render(area, self.buffer);
        }
    }

    pub fn hints(&mut self, state: &State, hints: &[(Action, &str)]) {
        let offered = hints.iter().filter(|(action, _)| state.offers(*action));
        self.keys(offered.map(|(action, label)| (state.keymap.key(*action), *label)));
    }

    /// As many as fit whole.
    pub fn keys<'k>(&mut self, hints: impl Iterator<Item = (String, &'k str)>) {
        let (theme, room, mut used) = (self.theme, self.width(), 0);
        let fitting = hints.take_while(|(key, label)| {
            used += width(key) + width(label) + 3;
            used <= room + 1
        });
        let pieces = |(key, label)| [(theme.key, format!(" {key}")), (theme.plain, format!(" {label} "))];
        self.line(fitting.flat_map(pieces));
    }
}

pub fn error_lines(theme: &Theme, error: &Error) -> Vec<Piece> {
    let style = |n| if n == 0 { theme.bad } else { theme.plain };
    error.lines().into_iter().enumerate().map(|(n, line)| (style(n), format!(" {line}"))).collect()
}

pub fn width(text: &str) -> usize {
    clean(text).width()
}

/// How many bytes of `text` fit in `columns`.
fn fitting(text: &str, columns: usize) -> usize {
    let mut used = 0;
    let overflows = |(_, c): &(usize, char)| {
        used += c.width().unwrap_or(0);
        used > columns
    };
    text.char_indices().find(overflows).map_or(text.len(), |(at, _)| at)
}

/// Exactly `columns` wide.
pub fn fit(text: &str, columns: usize) -> String {
    let mut text = clean(text);
    if text.width() > columns {
        text.truncate(fitting(&text, columns.saturating_sub(1)));
        text.extend((columns > 0).then_some('…'));
    }
    let padding = " ".repeat(columns.saturating_sub(text.width()));
    text + &padding
}

/// Breaks at spaces where it can. Later lines hang under the first.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let text = clean(text);
    let hang = (text.len() - text.trim_start_matches(' ').len() + 2).min(columns / 2);
    let (mut lines, mut rest, mut indent) = (Vec::new(), text.trim_end(), 0);
    loop {
        let end = fitting(rest, columns - indent).max(rest.chars().next().map_or(0, char::len_utf8));
        let whole_words = end == rest.len() || rest[end..].starts_with(' ');
        let space = rest[..end].rfind(' ').filter(|at| !whole_words && !rest[..*at].trim().is_empty());
        let (line, after) = rest.split_at(space.unwrap_or(end));
        lines.push(" ".repeat(indent) + line);
        (rest, indent) = (after.trim_start(), hang);
        if rest.is_empty() {
            return lines;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn wrapping_and_fitting_keep_to_the_width(text in "[a-c 日é]{0,60}", columns in 4usize..30) {
            let lines = wrap(&text, columns);
            proptest::prop_assert!(lines.iter().all(|line| line.width() <= columns));
            proptest::prop_assert_eq!(lines.concat().replace(' ', ""), text.replace(' ', ""));
            proptest::prop_assert_eq!(fit(&text, columns).width(), columns);
        }
    }
}
