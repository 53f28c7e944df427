//! Keys on the list and the diff.

use crossterm::event::Event;

use super::{choose, dialog, moved, refuse, start};
use crate::model::k8s::AppId;
use crate::tui::action::{Action, Scope};
use crate::tui::form::TextBox;
use crate::tui::job::Look;
use crate::tui::message::{Effect, Work};
use crate::tui::pages::general;
use crate::tui::state::{Dialog, Selected, State, View};

pub fn act(state: &mut State, action: Action) -> Vec<Effect> {
    state.question = None;
    match (action, state.view) {
        _ if matches!(action.about().scope, Scope::Write | Scope::App) => return start::on_app(state, action),
        (Action::Gate, _) => return start::on_fleet(state, Look::Gate(None), dialog::ask),
        (Action::GateTicket, _) => return start::on_fleet(state, Look::Gate(None), choose::prompt),
        (Action::Report, _) => return start::on_fleet(state, Look::Report(None), dialog::ask),
        (Action::ReportTicket, _) => return start::on_fleet(state, Look::Report(None), choose::prompt),
        (Action::Doctor, _) => return start::on_fleet(state, Look::Doctor, dialog::ask),
        (Action::Quit, _) => return vec![Effect::Quit(0)],
        (Action::Help, _) => state.open(Dialog::Page(Box::new(general::help(state)))),
        (Action::Palette, _) => state.open(Dialog::Pick(Box::new(choose::palette(state)))),
        (Action::Sort, _) => state.open(Dialog::Pick(Box::new(choose::orders()))),
        (Action::Context, _) if !state.offers(action) => return refuse(state, "There is no other context.".into()),
        (Action::Context, _) => state.open(Dialog::Pick(Box::new(choose::contexts(state)))),
        (Action::Mark, View::List) => {
            if let Some(id) = state.row().map(|row| row.id.clone())
                && !state.marked.remove(&id)
            {
                state.marked.insert(id);
            }
        }
        (Action::MarkAll, View::List) => {
            state.marked.extend((0..).map_while(|n| state.fleet.at(n)).map(|row| row.id.clone()))
        }
        (Action::Find, _) => state.view = View::Find,
        (Action::Diff | Action::Back, View::Diff) | (Action::Accept, _) => state.view = View::List,
        (Action::Diff, _) => state.view = View::Diff,
        (Action::Back, View::List) if state.filter.text().is_empty() => state.marked.clear(),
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
