//! How each message changes the state. There is no I/O here: what has to be done is returned as effects.

mod browse;
mod choose;
mod dialog;
mod read;
mod stack;
mod start;
mod write;

use std::collections::BTreeSet;

use crossterm::event::{Event, KeyEvent, MouseEvent, MouseEventKind};
use jiff::Timestamp;

use self::stack::is_text;
use super::action::{Action, Scope};
use super::form::TextBox;
use super::keymap::{self, Found};
use super::message::{Aside, Effect, Errand, Message, News};
use super::state::{Dialog, State, View};
use crate::base::Progress;

pub fn update(state: &mut State, message: Message) -> Vec<Effect> {
    state.changed |= !matches!(
        message,
        Message::Tick(_) | Message::Input(Event::Mouse(MouseEvent { kind: MouseEventKind::Moved, .. }))
    );
    match message {
        Message::Input(Event::Key(pressed)) => return key(state, pressed),
        Message::Input(Event::Mouse(event)) => return mouse(state, event),
        Message::Input(event @ Event::Paste(_)) => return text(state, event),
        Message::Input(_) => {}
        Message::Pane(lines) => state.pane.iter_mut().for_each(|pane| pane.lines.clone_from(&lines)),
        Message::Edited(edited) => return dialog::edited(state, edited),
        Message::NotSwitched(context, error) => {
            let title = format!("Switch to context {context}");
            state.open(Dialog::Ended { title, outcome: Err(error), retry: None });
        }
        Message::Tick(now) => return tick(state, now),
        Message::Open(app) => return browse::select(state, Some(app)),
        Message::Fleet(news) => return fleet(state, news),
        Message::User(user) => state.user = Some(user),
        Message::Followed(app, found) => {
            if let Some(selected) = state.selected.as_mut().filter(|selected| selected.id == app) {
                selected.error = found.map(|picture| selected.picture = Some(picture)).err();
            }
        }
        Message::Noticed(app, aside) => match (state.selected.as_mut().filter(|selected| selected.id == app), aside) {
            (Some(selected), Aside::Trouble(trouble)) => selected.trouble = Some(trouble),
            (Some(selected), Aside::Timeline(moments)) => selected.timeline = Some(moments),
            (Some(selected), Aside::Preview(preview)) => selected.preview = preview,
            (None, _) => {}
        },
        Message::Find(text) => {
            state.fleet.filter(&text, state.now);
            state.filter = TextBox::line(&text);
        }
        Message::Answered(number, answer) if number == state.asked => return dialog::answered(state, answer),
        Message::Answered(..) => {}
        Message::Progress(step) => {
            if let Some(Dialog::Applying(running)) = &mut state.dialog {
                running.progress.push(step);
            } else if let (Some(Dialog::Waiting), Progress::Waiting(what)) = (&state.dialog, step) {
                state.notice = Some(what);
            }
        }
        Message::Applied(outcome) => return write::applied(state, outcome),
    }
    Vec::new()
}

fn key(state: &mut State, key: KeyEvent) -> Vec<Effect> {
    let (mode, key) = (state.mode(), keymap::normal(key));
    if let Some(n) = state.pane.iter().flat_map(|pane| &pane.keys).position(|own| *own == key) {
        return vec![Effect::Pressed(n)];
    }
    state.notice = None;
    let mut pressed = std::mem::take(&mut state.pending);
    let begun = !pressed.is_empty();
    pressed.push(key);
    match state.keymap.find(mode.scopes(), &pressed) {
        _ if mode.is_typing() && is_text(key) && !begun => return text(state, Event::Key(key)),
        Found::Action(action) => return act(state, action),
        Found::Prefix => state.pending = pressed,
        Found::Nothing if begun => {}
        // After a success, the next step's key needs no other before it.
        Found::Nothing
            if matches!(state.dialog, Some(Dialog::Ended { outcome: Ok(_), .. }))
                && let Found::Action(action) = state.keymap.find(&[Scope::Write], &pressed) =>
        {
            state.dialog = None;
            return browse::act(state, action);
        }
        Found::Nothing => return text(state, Event::Key(key)),
    }
    Vec::new()
}

fn act(state: &mut State, action: Action) -> Vec<Effect> {
    match (action, &mut state.dialog) {
        (Action::Quit | Action::Interrupt, Some(Dialog::Applying(running))) => running.quitting = true,
        (Action::Quit, Some(Dialog::Pick(_) | Dialog::Waiting)) => return stack::back(state),
        (Action::Quit | Action::Interrupt, _) => return vec![Effect::Quit(0)],
        // A stopped process would leave a write half done for as long as it is forgotten.
        (Action::Suspend, Some(Dialog::Applying(_))) => {}
        (Action::Suspend, _) => return vec![Effect::Lend(Errand::Suspend)],
        (
            Action::Palette | Action::Help,
            Some(Dialog::Page(_) | Dialog::Pick(_) | Dialog::Needless(_) | Dialog::Ended { .. }),
        ) => {
            state.trail.clear();
            let mut effects = stack::back(state);
            effects.extend(browse::act(state, action));
            return effects;
        }
        (_, Some(_)) => return dialog::act(state, action),
        (_, None) => return browse::act(state, action),
    }
    Vec::new()
}

fn text(state: &mut State, event: Event) -> Vec<Effect> {
    match (&state.dialog, state.view) {
        (Some(_), _) => dialog::edit(state, event),
        (None, View::Find) => return browse::edit_filter(state, event),
        (None, _) => {}
    }
    Vec::new()
}

/// The mouse moves and selects. It starts nothing.
fn mouse(state: &mut State, event: MouseEvent) -> Vec<Effect> {
    let (top, first) = state.extent.list_top;
    let row = usize::from(event.row)
        .checked_sub(top)
        .filter(|row| *row < state.extent.list_page && usize::from(event.column) < state.extent.list_width);
    let on_diff = state.dialog.is_none() && row.is_none();
    match (event.kind, row) {
        (MouseEventKind::ScrollDown, _) => act(state, if on_diff { Action::DiffDown } else { Action::Down }),
        (MouseEventKind::ScrollUp, _) => act(state, if on_diff { Action::DiffUp } else { Action::Up }),
        (MouseEventKind::Down(_), Some(row)) if state.dialog.is_none() => browse::select_at(state, first + row),
        _ => Vec::new(),
    }
}

fn tick(state: &mut State, now: Timestamp) -> Vec<Effect> {
    let shows_seconds = state.lost.is_some()
        || matches!(state.dialog, Some(Dialog::Waiting | Dialog::Applying(_)))
        || state.fleet.holds().next().is_some()
        || state.picture().is_some_and(|picture| picture.row.hold.is_some() || !picture.diff.changes.is_empty());
    state.changed |= shows_seconds || now.as_second() / 60 != state.now.as_second() / 60;
    state.now = now;
    state.fleet.tick(now);
    let overdue = state.fleet.holds().filter(|(_, hold)| hold.is_overdue(now));
    let overdue: BTreeSet<_> = overdue.map(|(_, hold)| (hold.id.clone(), hold.expires)).collect();
    let ring = !overdue.is_subset(&state.rung);
    state.rung.extend(overdue);
    Vec::from_iter(ring.then_some(Effect::Bell))
}

fn fleet(state: &mut State, news: News) -> Vec<Effect> {
    match news {
        News::Outline { rows, home } => {
            state.fleet.replace(rows, home, state.now);
            // A fresh list does not say which Applications went while the watch was down.
            state.marked.retain(|id| state.fleet.get(id).is_some());
        }
        News::Put(row) => {
            let was_pending = state.fleet.pending > 0;
            state.fleet.put(*row, state.now);
            // What a page names is known only from the whole object.
            if was_pending && state.dialog.is_none() && !state.filter.text().is_empty() {
                return browse::select_at(state, 0);
            }
        }
        News::Gone(id) => {
            let position = if state.is_selected(&id) { state.position() } else { None };
            state.fleet.remove(&id);
            state.marked.remove(&id);
            if let Some(position) = position {
                return browse::select_at(state, position);
            }
        }
        News::Lost(error) => state.lost = Some((error, state.lost.as_ref().map_or(state.now, |(_, since)| *since))),
        News::Connected => state.lost = None,
    }
    if state.selected.is_none() { browse::select_at(state, 0) } else { Vec::new() }
}
