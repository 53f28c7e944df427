//! Pickers, the palette and typed values.

use super::{browse, dialog, moved, refuse, start};
use crate::ops::apply::Verb;
use crate::tui::action::{ACTIONS, Action, Scope};
use crate::tui::fleet::Order;
use crate::tui::form::TextBox;
use crate::tui::job::Job;
use crate::tui::message::{Effect, Errand};
use crate::tui::picker::{Choice, Item, Picker};
use crate::tui::review::Review;
use crate::tui::state::{Dialog, State};

pub fn palette(state: &State) -> Picker {
    let commands = ACTIONS.iter().filter(|about| {
        matches!(about.scope, Scope::Write | Scope::App | Scope::Browse | Scope::Command)
            && about.action != Action::Palette
    });
    let items = commands.filter(|about| state.offers(about.action)).map(|about| {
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

pub fn prompt(state: &mut State, job: Job) -> Vec<Effect> {
    let text = Box::new(TextBox::line(job.blank().2));
    dialog::cover(state, Dialog::Prompt { job, text })
}

pub fn on_picker(state: &mut State, action: Action) -> Vec<Effect> {
    let Some(Dialog::Pick(picker)) = &mut state.dialog else { return Vec::new() };
    match (action, picker.several.clone()) {
        (Action::Choose, _) => picker.toggle(),
        (Action::Find, _) => picker.narrowing = true,
        (Action::Accept | Action::File, Some(job)) => {
            let marked = picker.marked();
            return match action {
                _ if marked.is_empty() => refuse(state, "Nothing is marked.".into()),
                Action::Accept => dialog::ask_further(state, job.of(marked)),
                _ => job.of(marked).in_another_file().map(|job| prompt(state, job)).unwrap_or_default(),
            };
        }
        (Action::Accept | Action::Diff, None) => {
            picker.narrowing &= picker.source.is_none();
            if let Some(choice) = picker.current().map(|item| item.choice.clone()) {
                return take(state, choice);
            }
        }
        _ => {
            let last = picker.shown().len().saturating_sub(1);
            picker.cursor = moved(action, picker.cursor, state.extent.page, last).unwrap_or(picker.cursor);
        }
    }
    Vec::new()
}

fn take(state: &mut State, choice: Choice) -> Vec<Effect> {
    match choice {
        Choice::Job(job) => return dialog::ask_further(state, job),
        Choice::Blank(job) => return prompt(state, job),
        Choice::Plan(plan) => {
            let review = Review::new(*plan, state.question.clone());
            return dialog::cover(state, Dialog::Confirm(Box::new(review)));
        }
        Choice::Hold(edits) => {
            state.trail.extend(state.dialog.take());
            return start::open_form(state, Verb::Hold, edits);
        }
        Choice::Nothing => return Vec::new(),
        _ => state.dialog = None,
    }
    match choice {
        Choice::Action(action) => return browse::act(state, action),
        Choice::Context(name) if name != state.context => return vec![Effect::Lend(Errand::Switch(name))],
        Choice::Order(order) => state.fleet.sort(order, state.now),
        _ => {}
    }
    Vec::new()
}

pub fn on_prompt(state: &mut State) -> Vec<Effect> {
    let Some(Dialog::Prompt { job, text }) = &state.dialog else { return Vec::new() };
    match text.text().trim() {
        "" => refuse(state, "Type a value first.".into()),
        text => dialog::ask_further(state, job.clone().filled(text.into())),
    }
}
