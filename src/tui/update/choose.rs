//! Keys on a picker or a prompt.

use super::stack::{self, moved, prompt, refuse};
use super::{browse, start};
use crate::ops::Verb;
use crate::tui::action::Action;
use crate::tui::message::{Effect, Errand};
use crate::tui::picker::Choice;
use crate::tui::review::Review;
use crate::tui::state::{Dialog, State};

pub fn on_picker(state: &mut State, action: Action) -> Vec<Effect> {
    let Some(Dialog::Pick(picker)) = &mut state.dialog else { return Vec::new() };
    match (action, picker.several.clone()) {
        (Action::Choose, _) => picker.toggle(),
        (Action::Find, _) => picker.narrowing = true,
        (Action::Accept | Action::File, Some(job)) => {
            let marked = picker.marked();
            return match action {
                _ if marked.is_empty() => refuse(state, "Nothing is marked.".into()),
                Action::Accept => stack::ask_further(state, job.of(marked)),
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
        Choice::Job(job) => return stack::ask_further(state, job),
        Choice::Blank(job) => return prompt(state, job),
        Choice::Plan(plan) => {
            let review = Review::new(*plan, state.question.clone());
            return stack::cover(state, Dialog::Confirm(Box::new(review)));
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
        text => stack::ask_further(state, job.clone().filled(text.into())),
    }
}
