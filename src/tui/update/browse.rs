//! Keys on the list and the diff.

use crossterm::event::Event;

use super::{dialog, moved};
use crate::model::diff::Change;
use crate::model::object::AppId;
use crate::model::plan::Verb;
use crate::tui::action::{Action, Scope};
use crate::tui::form::{Form, TextBox};
use crate::tui::message::{Effect, Job, Work};
use crate::tui::state::{Dialog, Selected, State, View};

pub fn act(state: &mut State, action: Action) -> Vec<Effect> {
    match (action, state.view) {
        _ if action.about().scope == Scope::App => return start(state, action),
        (Action::Help, _) => state.open(Dialog::Help),
        (Action::Find, _) => state.view = View::Find,
        (Action::Diff | Action::Back, View::Diff) | (Action::Accept, _) => state.view = View::List,
        (Action::Diff, _) => state.view = View::Diff,
        (Action::Back, _) => {
            (state.filter, state.view) = (TextBox::line(""), View::List);
            state.fleet.filter("", state.now);
            return select_at(state, state.position().unwrap_or(0));
        }
        (Action::DiffUp | Action::DiffDown, _) | (_, View::Diff) => {
            if let Some(Selected { scroll, .. }) = &mut state.selected {
                *scroll = moved(action, *scroll, state.extent.page, state.extent.last_scroll).unwrap_or(*scroll);
            }
        }
        _ => {
            let (at, last) = (state.position().unwrap_or(0), state.fleet.shown().saturating_sub(1));
            if let Some(to) = moved(action, at, state.extent.list_page, last) {
                return select_at(state, to);
            }
        }
    }
    Vec::new()
}

pub fn edit_filter(state: &mut State, event: Event) -> Vec<Effect> {
    let before = state.filter.text();
    state.filter.edit(event);
    if state.filter.text() == before {
        return Vec::new();
    }
    state.fleet.filter(&state.filter.text(), state.now);
    select_at(state, 0)
}

pub fn select_at(state: &mut State, position: usize) -> Vec<Effect> {
    let row = state.fleet.at(position.min(state.fleet.shown().saturating_sub(1)));
    select(state, row.map(|row| row.id.clone()))
}

pub fn select(state: &mut State, app: Option<AppId>) -> Vec<Effect> {
    if state.selected.as_ref().map(|selected| &selected.id) == app.as_ref() {
        return Vec::new();
    }
    let debounce = state.selected.is_some();
    state.selected = app.clone().map(|id| Selected { id, picture: None, error: None, scroll: 0 });
    Work::Follow { app, debounce }.into()
}

/// Opens a form or asks for a Plan. Neither writes.
fn start(state: &mut State, action: Action) -> Vec<Effect> {
    let Some(app) = state.selected.as_ref().map(|selected| selected.id.clone()) else {
        return refuse(state, "No Application is selected.".into());
    };
    let (name, held) = (state.fleet.name(&app), state.row().map(|row| row.hold.is_some()));
    let job = match action {
        _ if !state.offers(action) => return refuse(state, "This session is read-only: it changes nothing.".into()),
        Action::Hold if held == Some(true) => {
            return refuse(state, format!("{name} is already held. {} adds time.", state.keymap.key(Action::Extend)));
        }
        Action::Extend if held == Some(false) => {
            return refuse(state, format!("{name} is not held. {} holds it.", state.keymap.key(Action::Hold)));
        }
        Action::Reapply => {
            let lost = state.row().map(|row| row.lost(state.now)).unwrap_or_default();
            if lost.is_empty() {
                return refuse(state, format!("No lost hand edit of {name} is known."));
            }
            return open_form(state, if held == Some(true) { Verb::Extend } else { Verb::Hold }, app, lost);
        }
        Action::Hold => return open_form(state, Verb::Hold, app, Vec::new()),
        Action::Extend => return open_form(state, Verb::Extend, app, Vec::new()),
        Action::Capture => Job::Capture,
        Action::Finish => Job::Finish,
        Action::Sync | Action::SyncDiscard => Job::Sync { discard: action == Action::SyncDiscard },
        Action::Release | Action::ReleaseDiscard => Job::Release { discard: action == Action::ReleaseDiscard },
        Action::Terminate => Job::Terminate,
        Action::Verify => Job::Verify,
        _ => return Vec::new(),
    };
    dialog::ask(state, app, job)
}

fn refuse(state: &mut State, why: String) -> Vec<Effect> {
    state.notice = Some(why);
    Vec::new()
}

fn open_form(state: &mut State, verb: Verb, app: AppId, lost: Vec<Change>) -> Vec<Effect> {
    let kept = state.form.take().filter(|form| form.verb == verb && form.app == app);
    let mut form = kept.map_or_else(|| Form::new(verb, app), |form| form.reopened());
    let foreign = state.row().and_then(|row| row.detail.as_ref()?.foreign.as_ref());
    (form.lost, form.asks_policy) = (lost, foreign.is_some_and(|foreign| foreign.was.is_none()));
    state.form = Some(form);
    state.open(Dialog::Form);
    Vec::new()
}
