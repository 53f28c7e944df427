//! Answers, and keys on a dialog.

use crossterm::event::{Event, KeyCode};

use super::stack::{self, ask_further, back, cover, is_text, put, scroll};
use super::{choose, read, write};
use crate::base::Result;
use crate::tui::action::Action;
use crate::tui::form::TextBox;
use crate::tui::job::{Job, Question};
use crate::tui::message::{Answer, Effect, Errand};
use crate::tui::review::Review;
use crate::tui::source::Edited;
use crate::tui::state::{Dialog, Retry, State};

/// Longer than any name.
const LONGEST_WORD: usize = 512;

pub fn answered(state: &mut State, answer: Result<Answer>) -> Vec<Effect> {
    let Some(question) = state.question.clone() else { return Vec::new() };
    if !matches!(state.dialog, Some(Dialog::Waiting)) {
        state.stale = answer.map(|answer| renew(state, answer)).err();
        return Vec::new();
    }
    state.notice = None;
    let title = state.title(&question.job);
    let titled = |own: &str| if own.is_empty() { title.clone() } else { format!("{title}: {own}") };
    let next = match (answer, state.form.as_mut()) {
        (Err(error), Some(form)) if question.job.is_from_form() => {
            form.refused(error);
            return back(state);
        }
        (Err(error), _) => {
            let retry = error.may_need_prompt.then_some(Retry::Question);
            Dialog::Ended { title, outcome: Err(error), retry }
        }
        (Ok(Answer::Page(mut page)), _) => {
            page.title = titled(&page.title);
            let follows = page.follows;
            state.open(Dialog::Page(page));
            state.scroll = if follows { usize::MAX } else { 0 };
            return Vec::new();
        }
        (Ok(Answer::Pick(mut picker)), _) => {
            picker.title = titled(&picker.title);
            Dialog::Pick(picker)
        }
        (Ok(Answer::Source(fresh)), _) => {
            let kept = state.edits.iter().find(|kept| kept.is_of(&fresh)).cloned();
            let edited = kept.map_or(fresh, Box::new);
            if !edited.may_be_shown() {
                return vec![Effect::Lend(Errand::Editor(edited))];
            }
            source(edited)
        }
        (Ok(Answer::More(_)), _) => return Vec::new(),
        (Ok(Answer::Plan(plan)), _) if plan.is_empty() => Dialog::Needless(*plan),
        (Ok(Answer::Plan(plan)), _) => write::first(state, Review::new(*plan, Some(question))),
    };
    state.open(next);
    Vec::new()
}

fn renew(state: &mut State, answer: Answer) {
    match (&mut state.dialog, answer) {
        (Some(Dialog::Page(page)), Answer::Page(newer)) => page.renew(*newer),
        (Some(Dialog::Page(page)), Answer::More(lines)) => {
            let dropped = page.extend(lines);
            state.scroll = if state.scroll == usize::MAX { usize::MAX } else { state.scroll.saturating_sub(dropped) };
        }
        (Some(Dialog::Pick(picker)), Answer::Pick(newer)) => picker.renew(*newer),
        _ => {}
    }
}

fn source(edited: Box<Edited>) -> Dialog {
    Dialog::Source { editor: Box::new(TextBox::source(edited.lines(), edited.draft.line)), edited }
}

/// The user's own editor has ended.
pub fn edited(state: &mut State, edited: Result<Box<Edited>>) -> Vec<Effect> {
    if matches!(state.dialog, Some(Dialog::Waiting)) {
        state.dialog = None;
    }
    match edited {
        Ok(edited) => {
            state.keep(&edited);
            state.dialog = edited.may_be_shown().then(|| source(edited.clone()));
            ask_further(state, Job::Edit(edited))
        }
        Err(error) => cover(state, Dialog::Ended { title: "Your editor".into(), outcome: Err(error), retry: None }),
    }
}

pub fn edit(state: &mut State, event: Event) {
    match (&mut state.dialog, event) {
        (Some(Dialog::Form), event) => state.form.iter_mut().for_each(|form| form.edit(event.clone())),
        (Some(Dialog::Message { editor, .. } | Dialog::Source { editor, .. }), event) => editor.edit(event),
        (Some(Dialog::Prompt { text, .. }), event) => text.edit(event),
        (Some(Dialog::Page(page)), event) if page.searching => page.search.edit(event),
        (Some(Dialog::Pick(picker)), event) if picker.several.is_none() && picker.narrowing => {
            picker.filter.edit(event);
            picker.refilter();
        }
        // Consent is typed, never pasted.
        (Some(Dialog::Confirm(review)), Event::Key(key)) => match key.code {
            KeyCode::Backspace => drop(review.typed.pop()),
            KeyCode::Char(c) if is_text(key) && review.typed.len() < LONGEST_WORD => review.typed.push(c),
            _ => {}
        },
        _ => {}
    }
}

pub fn act(state: &mut State, action: Action) -> Vec<Effect> {
    let Some(dialog) = &mut state.dialog else { return Vec::new() };
    match (dialog, action) {
        (Dialog::Source { edited, editor }, Action::Back | Action::Review | Action::OwnEditor) => {
            edited.set_lines(editor.area.lines());
            edited.draft.line = editor.area.cursor().0 + 1;
            let edited = edited.clone();
            state.keep(&edited);
            match action {
                Action::Review => ask_further(state, Job::Edit(edited)),
                Action::OwnEditor => vec![Effect::Lend(Errand::Editor(edited))],
                _ => back(state),
            }
        }
        (Dialog::Confirm(_) | Dialog::Ended { outcome: Err(_), .. }, Action::File) => {
            state.job_in_another_file().map(|job| stack::prompt(state, job)).unwrap_or_default()
        }
        (Dialog::Message { .. } | Dialog::Confirm(_) | Dialog::Applying { .. }, _) => write::act(state, action),
        (Dialog::Page(page), Action::Back) if page.searching => read::act(state, action),
        (Dialog::Pick(picker), Action::Back)
            if picker.source.is_some() && (picker.narrowing || !picker.filter.text().is_empty()) =>
        {
            (picker.filter, picker.narrowing) = (TextBox::line(""), false);
            picker.refilter();
            Vec::new()
        }
        (_, Action::Back | Action::Close) => back(state),
        (Dialog::Form, _) => on_form(state, action),
        (Dialog::Pick(_), _) => choose::on_picker(state, action),
        (Dialog::Prompt { .. }, Action::Accept) => choose::on_prompt(state),
        (Dialog::Page(_), _) => read::act(state, action),
        (Dialog::Ended { retry, .. }, Action::Retry) => match (retry.take(), state.question.clone()) {
            (Some(Retry::Plan(review)), _) => {
                state.open(Dialog::Confirm(review));
                Vec::new()
            }
            (Some(Retry::Question), Some(question)) => put(state, Question { prompts: true, ..question }),
            _ => Vec::new(),
        },
        _ => scroll(state, action),
    }
}

fn on_form(state: &mut State, action: Action) -> Vec<Effect> {
    let Some(form) = &mut state.form else { return Vec::new() };
    match action {
        Action::NextField | Action::Down => form.step(1),
        Action::PreviousField | Action::Up => form.step(-1),
        Action::Choose => form.choose(),
        Action::Accept => return form.submit().map(|job| ask_further(state, job)).unwrap_or_default(),
        _ => {}
    }
    Vec::new()
}
