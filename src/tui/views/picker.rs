//! A list to choose from, and a value to type.

use super::canvas::{Canvas, fit, width};
use super::parts::{heading, status};
use crate::base::{clean, shorten};
use crate::tui::action::Action;
use crate::tui::form::TextBox;
use crate::tui::job::Job;
use crate::tui::picker::Picker;
use crate::tui::state::{Extent, State};

pub fn draw(canvas: &mut Canvas, state: &State, picker: &Picker) -> Extent {
    let theme = &state.theme;
    let mut hints = vec![(Action::Down, "next")];
    match &picker.several {
        Some(job) => {
            hints.extend([(Action::Choose, "mark or unmark"), (Action::Accept, "go on")]);
            hints.extend(job.in_another_file().map(|_| (Action::File, "another file")));
        }
        None if !picker.narrowing => {
            hints.extend([(Action::Diff, "logs, events, YAML, fix"), (Action::Find, "narrow")])
        }
        None => hints.push((Action::Accept, "choose")),
    }
    hints.push((Action::Back, "back"));
    canvas.bottom(1).hints(state, &hints);
    let cut = picker.current().filter(|item| width(&item.label) + 6 > canvas.width());
    status(canvas, state, cut.map(|item| (theme.of(item.role), format!(" {}", shorten(&clean(&item.label), 300)))));
    heading(canvas, &picker.title);
    if picker.several.is_none() && (picker.narrowing || !picker.filter.text().is_empty()) {
        canvas.field((theme.key, " Type to narrow: ".into()), &picker.filter, picker.narrowing);
    }
    let (page, length) = (canvas.height().saturating_sub(1), picker.shown().len());
    let first = picker.cursor.saturating_sub(page / 2).min(length.saturating_sub(page));
    let range = if length > page { format!("{}-{} of {length}", first + 1, first + page) } else { String::new() };
    canvas.bottom(1).rule(&range, theme.strong);
    if length == 0 {
        canvas.line([(theme.plain, " There is nothing to choose.".into())]);
    }
    for (n, item) in picker.shown().enumerate().skip(first).take(page) {
        let (style, cursor) = if n == picker.cursor { (theme.selected, '>') } else { (theme.of(item.role), ' ') };
        let mark = picker.several.as_ref().map_or("", |_| if item.marked { "[x] " } else { "[ ] " });
        canvas.line([(style, fit(&format!("{cursor} {mark}{}", item.label), canvas.width()))]);
    }
    Extent { page, ..Extent::default() }
}

pub fn prompt(canvas: &mut Canvas, state: &State, job: &Job, text: &TextBox) {
    let (theme, (label, help, _)) = (&state.theme, job.blank());
    canvas.bottom(1).hints(state, &[(Action::Accept, "go on"), (Action::Back, "back")]);
    status(canvas, state, None);
    canvas.bottom(1).rule("", theme.plain);
    heading(canvas, &state.title(job));
    canvas.field((theme.key, format!(" > {label}: ")), text, true);
    canvas.lines(canvas.wrapped(&[(theme.faint, format!("   {help}"))]));
}
