//! Keys on the list and the diff, and the menus that they open.

use crossterm::event::Event;

use super::stack::{self, moved, refuse};
use super::start;
use crate::model::AppId;
use crate::tui::action::{Action, Scope};
use crate::tui::fleet::Order;
use crate::tui::form::TextBox;
use crate::tui::job::Look;
use crate::tui::message::{Effect, Work};
use crate::tui::pages::general;
use crate::tui::picker::{Choice, Item, Picker};
use crate::tui::state::{Dialog, Selected, State, View};

pub fn act(state: &mut State, action: Action) -> Vec<Effect> {
    state.question = None;
    match (action, state.view) {
        _ if matches!(action.about().scope, Scope::Write | Scope::App) => return start::on_app(state, action),
        (Action::Gate, _) => return start::on_fleet(state, Look::Gate(None), stack::ask),
        (Action::GateTicket, _) => return start::on_fleet(state, Look::Gate(None), stack::prompt),
        (Action::Report, _) => return start::on_fleet(state, Look::Report(None), stack::ask),
        (Action::ReportTicket, _) => return start::on_fleet(state, Look::Report(None), stack::prompt),
        (Action::Doctor, _) => return start::on_fleet(state, Look::Doctor, stack::ask),
        (Action::Quit, _) => return vec![Effect::Quit(0)],
        (Action::Help, _) => state.open(Dialog::Page(Box::new(general::help(&state.keymap, &state.offered())))),
        (Action::Palette, _) => state.open(Dialog::Pick(Box::new(palette(state)))),
        (Action::Sort, _) => state.open(Dialog::Pick(Box::new(orders()))),
        (Action::Context, _) if !state.offers(action) => return refuse(state, "There is no other context.".into()),
        (Action::Context, _) => state.open(Dialog::Pick(Box::new(contexts(state)))),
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
    state.selected = app.clone().map(|id| Selected { id, ..Selected::default() });
    Work::Follow { app, debounce }.into()
}

pub fn palette(state: &State) -> Picker {
    let is_command = |scope| matches!(scope, Scope::Write | Scope::App | Scope::Browse | Scope::Command);
    let commands =
        state.offered().into_iter().filter(|about| is_command(about.scope) && about.action != Action::Palette);
    let items = commands.map(|about| {
        let key = state.keymap.keys(about.action).next().unwrap_or_default();
        Item::new(format!("{:<16}{key:<6}{}", about.name, about.description), Choice::Action(about.action))
    });
    Picker::new("Commands", items.collect())
}

pub fn contexts(state: &State) -> Picker {
    let item = |name: &String| {
        let rules = state.config.rules(name);
        let notes = [
            (*name == state.context, "  (this one)"),
            (rules.read_only, "  read-only"),
            (rules.type_name, "  names are typed"),
        ];
        let notes: String = notes.iter().filter(|(holds, _)| *holds).map(|(_, note)| *note).collect();
        Item::new(format!("{name}{notes}"), Choice::Context(name.clone()))
    };
    Picker::new("Switch context. Holds stay where they are", state.contexts.iter().map(item).collect())
}

pub fn orders() -> Picker {
    Picker::new("Sort the Applications", Order::ALL.map(|order| Item::new(order.label(), Choice::Order(order))).into())
}
