//! The dialogs on top of each other: asking, covering, and finding the way back.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::tui::action::Action;
use crate::tui::form::TextBox;
use crate::tui::job::{Job, Question};
use crate::tui::message::{Effect, Work};
use crate::tui::state::{Dialog, State};

pub fn refuse(state: &mut State, why: String) -> Vec<Effect> {
    state.notice = Some(why);
    Vec::new()
}

pub fn is_text(key: KeyEvent) -> bool {
    matches!(key.code, KeyCode::Char(_) | KeyCode::Home | KeyCode::End)
        && !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)
}

/// Where a move leads from `at`, if the action is one.
pub fn moved(action: Action, at: usize, page: usize, last: usize) -> Option<usize> {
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

pub fn ask(state: &mut State, job: Job) -> Vec<Effect> {
    put(state, Question { apps: state.subjects.clone(), job, prompts: false })
}

/// Going back from the answer returns to the dialog that asked.
pub fn ask_further(state: &mut State, job: Job) -> Vec<Effect> {
    state.trail.extend(state.dialog.take());
    ask(state, job)
}

pub fn put(state: &mut State, question: Question) -> Vec<Effect> {
    state.open(Dialog::Waiting);
    (state.asked, state.question) = (state.asked + 1, Some(question.clone()));
    let prompts = question.prompts;
    Work::Ask { number: state.asked, question }.run(prompts)
}

/// Opens `dialog` over the one that is there.
pub fn cover(state: &mut State, dialog: Dialog) -> Vec<Effect> {
    state.trail.extend(state.dialog.take());
    state.open(dialog);
    state.asked += 1;
    Work::Cancel.into()
}

pub fn back(state: &mut State) -> Vec<Effect> {
    (state.dialog, state.scroll, state.stale, state.asked) = (state.trail.pop(), 0, None, state.asked + 1);
    if let Some(Dialog::Confirm(review) | Dialog::Message { review, .. }) = &state.dialog {
        state.question.clone_from(&review.question);
    }
    match &state.dialog {
        Some(Dialog::Pick(picker)) if let Some(job) = picker.source.clone() => {
            Work::Ask { number: state.asked, question: Question { apps: state.subjects.clone(), job, prompts: false } }
                .into()
        }
        _ => Work::Cancel.into(),
    }
}

pub fn scroll(state: &mut State, action: Action) -> Vec<Effect> {
    state.scroll = moved(action, state.scroll, state.extent.page, state.extent.last_scroll).unwrap_or(state.scroll);
    Vec::new()
}

pub fn prompt(state: &mut State, job: Job) -> Vec<Effect> {
    let text = Box::new(TextBox::line(job.blank().2));
    cover(state, Dialog::Prompt { job, text })
}
