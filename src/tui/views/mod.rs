//! Drawing the state. A view changes nothing, and decides nothing but the layout.

mod asides;
mod canvas;
mod detail;
mod dialog;
mod form;
mod header;
mod list;
mod next;
mod page;
mod parts;
mod picker;
mod plan;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use self::canvas::Canvas;
use super::action::Action;
use super::state::{Extent, State, View, WIDE};
use crate::base::count;

/// The columns that the runbook needs.
const DETAIL: usize = 72;
const VIEWS: &[Action] = {
    use Action::{Context, Diff, Explain, History, Mark, Operation, Owners, Resources, Sort, Timeline, Yaml};
    &[Diff, Yaml, Resources, Explain, Operation, Timeline, History, Owners, Sort, Mark, Context]
};

pub fn draw(area: Rect, buffer: &mut Buffer, state: &State) -> Extent {
    let canvas = &mut Canvas { buffer, area, theme: &state.theme };
    header::draw(canvas, state);
    if let Some(dialog) = &state.dialog {
        return dialog::draw(canvas, state, dialog);
    }
    footer(canvas, state);
    let next = canvas.wrapped(&Vec::from_iter(next::next(state)));
    canvas.bottom(next.len().max(1)).lines(next);
    let list = match state.view {
        View::Diff => Extent::default(),
        _ if area.width < WIDE => list::draw(canvas, state, canvas.height() / 4),
        _ => {
            let left = &mut canvas.left((canvas.width() * 9 / 20).min(canvas.width() - DETAIL));
            let list = list::draw(left, state, left.height() / 2);
            asides::timeline(left, state);
            asides::preview(canvas, state);
            list
        }
    };
    Extent {
        list_page: list.list_page,
        list_width: list.list_width,
        list_top: list.list_top,
        ..detail::draw(canvas, state)
    }
}

fn footer(canvas: &mut Canvas, state: &State) {
    if state.view == View::Find {
        let (keep, clear) = (state.keymap.key(Action::Accept), state.keymap.key(Action::Back));
        let label = (state.theme.key, format!(" Find ({keep} keeps, {clear} clears): "));
        canvas.bottom(1).field(label, &state.filter, true);
        let help = " A name, namespace, Pod, image or host; state:held, ticket:, project:, team=pay";
        return canvas.bottom(1).bar(state.theme.faint, help);
    }
    let held = state.row().is_some_and(|row| row.hold.is_some());
    let actions: &[Action] = match (state.read_only, held) {
        (true, _) => &[Action::Verify],
        _ if !state.marked.is_empty() => &[Action::Hold, Action::Finish, Action::Extend, Action::Release],
        (false, true) => &[Action::Finish, Action::Fix, Action::Extend, Action::Release],
        (false, false) => &[Action::Edit, Action::Hold, Action::Fix, Action::Sync],
    };
    let named = |action: &Action| (*action, action.about().name);
    let mut hints: Vec<_> = actions.iter().map(named).collect();
    hints.push(match state.view {
        View::Diff => (Action::Back, "back"),
        _ if !state.marked.is_empty() && state.filter.text().is_empty() => (Action::Back, "unmark"),
        _ => (Action::Find, "find"),
    });
    hints.extend([(Action::Palette, "command"), (Action::Help, "help"), (Action::Quit, "quit")]);
    hints.extend([Action::Decide, Action::Note, Action::Handover].iter().filter(|_| held).map(named));
    canvas.bottom(1).hints(state, &hints);
    canvas.bottom(1).hints(state, &VIEWS.iter().map(named).collect::<Vec<_>>());
}

/// What is left on the terminal once it is given back.
pub fn farewell(state: &State) -> Vec<String> {
    let mut lines = Vec::new();
    let holds: Vec<_> = state.fleet.holds().map(|(id, hold)| (state.fleet.name(id), hold)).collect();
    if let [(first, _), others @ ..] = holds.as_slice() {
        lines.push(format!("{} still in place in context {}:", count(holds.len(), "hold"), state.context));
        lines.extend(holds.iter().map(|(name, hold)| format!("  {name}  {}", hold.summary(state.now))));
        let app = if others.is_empty() { first } else { "APP" };
        lines.push(format!("hint: `synchold status {app}` gives the next step"));
    }
    if state.lost.is_some() || !state.fleet.is_loaded() {
        lines.push("The list was not up to date. `synchold list --held` shows what is held.".into());
    }
    lines
}
