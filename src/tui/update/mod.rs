//! How each message changes the state. There is no I/O here: what has to be done is returned as effects.

mod browse;
mod dialog;

use std::collections::BTreeSet;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use jiff::Timestamp;

use super::action::Action;
use super::message::{Effect, Message, News};
use super::state::{Dialog, State};

pub fn update(state: &mut State, message: Message) -> Vec<Effect> {
    state.changed |= !matches!(message, Message::Tick(_));
    match message {
        Message::Input(event) => return input(state, event),
        Message::Tick(now) => return tick(state, now),
        Message::Open(app) => return browse::select(state, Some(app)),
        Message::Fleet(news) => return fleet(state, news),
        Message::User(user) => state.user = Some(user),
        Message::Followed(app, found) => {
            if let Some(selected) = state.selected.as_mut().filter(|selected| selected.id == app) {
                selected.error = found.map(|picture| selected.picture = Some(picture)).err();
            }
        }
        Message::Answered(number, answer) if number == state.asked => dialog::answered(state, answer),
        Message::Answered(..) => {}
        Message::Progress(step) => {
            if let Some(Dialog::Applying { progress, .. }) = &mut state.dialog {
                progress.push(step);
            }
        }
        Message::Applied(outcome) => dialog::applied(state, outcome),
    }
    Vec::new()
}

fn input(state: &mut State, event: Event) -> Vec<Effect> {
    let (scopes, typing) = state.scopes();
    let action = match event {
        Event::Key(key) if typing && is_text(key) => None,
        Event::Key(key) => state.keymap.action(scopes, key),
        Event::Paste(_) => None,
        _ => return Vec::new(),
    };
    state.notice = None;
    match (action, state.dialog.is_some()) {
        (Some(Action::Quit | Action::Interrupt), _) => match &mut state.dialog {
            Some(Dialog::Applying { quitting, .. }) => *quitting = true,
            _ => return vec![Effect::Quit(0)],
        },
        (Some(action), true) => return dialog::act(state, action),
        (Some(action), false) => return browse::act(state, action),
        (None, true) => dialog::edit(state, event),
        (None, false) if typing => return browse::edit_filter(state, event),
        (None, false) => {}
    }
    Vec::new()
}

fn is_text(key: KeyEvent) -> bool {
    matches!(key.code, KeyCode::Char(_) | KeyCode::Home | KeyCode::End)
        && !key.modifiers.contains(KeyModifiers::CONTROL)
}

/// Where a move leads from `at`, if the action is one.
fn moved(action: Action, at: usize, page: usize, last: usize) -> Option<usize> {
    let at = at.min(last);
    let to = match action {
        Action::Up | Action::DiffUp => at.saturating_sub(1),
        Action::Down | Action::DiffDown => at + 1,
        Action::PageUp => at.saturating_sub(page),
        Action::PageDown => at + page,
        Action::Top => 0,
        Action::Bottom => last,
        _ => return None,
    };
    Some(to.min(last))
}

fn tick(state: &mut State, now: Timestamp) -> Vec<Effect> {
    let shows_seconds = state.lost.is_some()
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
        News::Outline { rows, home } => state.fleet.replace(rows, home, state.now),
        News::Put(row) => state.fleet.put(*row, state.now),
        News::Gone(id) => {
            let position = state.position().filter(|_| state.is_selected(&id));
            state.fleet.remove(&id);
            if let Some(position) = position {
                return browse::select_at(state, position);
            }
        }
        News::Lost(error) => state.lost = Some((error, state.lost.as_ref().map_or(state.now, |(_, since)| *since))),
        News::Connected => state.lost = None,
    }
    match state.selected {
        None => browse::select_at(state, 0),
        Some(_) => Vec::new(),
    }
}
