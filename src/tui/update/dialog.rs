//! The way from a request to a write: form, Plan, commit message, confirmation, progress, outcome.

use crossterm::event::{Event, KeyCode};

use super::{is_text, moved};
use crate::model::error::Result;
use crate::model::object::AppId;
use crate::model::plan::{Plan, Verb};
use crate::ops::apply::Outcome;
use crate::tui::action::Action;
use crate::tui::form::TextBox;
use crate::tui::message::{Answer, Effect, Job, Work};
use crate::tui::state::{CONSENT, Dialog, State};

pub fn ask(state: &mut State, app: AppId, job: Job) -> Vec<Effect> {
    let verb = match job {
        Job::Hold(_) => "Hold",
        Job::Extend { .. } => "Extend",
        Job::Reapply(..) => "Apply again to",
        Job::Capture => "Capture",
        Job::Finish => "Finish",
        Job::Sync { .. } => "Sync",
        Job::Release { .. } => "Release",
        Job::Terminate => "Terminate",
        Job::Verify => "Verify",
    };
    let title = format!("{verb} {} in context {}", state.fleet.name(&app), state.context);
    state.open(Dialog::Waiting {
        title,
        from_form: matches!(job, Job::Hold(_) | Job::Extend { .. } | Job::Reapply(..)),
    });
    state.asked += 1;
    Work::Ask { number: state.asked, app, job }.into()
}

pub fn answered(state: &mut State, answer: Result<Answer>) {
    let waiting = state.dialog.take_if(|dialog| matches!(dialog, Dialog::Waiting { .. }));
    let Some(Dialog::Waiting { title, from_form }) = waiting else { return };
    let next = match (answer, state.form.as_mut().filter(|_| from_form)) {
        (Err(error), Some(form)) => {
            form.error = Some(error);
            Dialog::Form
        }
        (Err(error), None) => Dialog::Ended { title, outcome: Err(error) },
        (Ok(Answer::Checks(checks)), _) => Dialog::Checks { title, checks },
        (Ok(Answer::Plan(plan)), _) if plan.steps.is_empty() => Dialog::Needless(plan),
        (Ok(Answer::Plan(mut plan)), _) => match editor(state, &mut plan) {
            Some(editor) => Dialog::Message { plan, editor },
            None => Dialog::Confirm { plan, typed: String::new() },
        },
    };
    state.open(next);
}

/// For a Plan that commits. A message that was written for the same edits comes back.
fn editor(state: &State, plan: &mut Plan) -> Option<Box<TextBox>> {
    let commit = plan.commit_mut()?;
    let draft = state.draft.as_ref().filter(|(edits, message)| *edits == commit.edits && !message.is_empty());
    Some(Box::new(TextBox::lines(draft.map_or(&commit.message, |(_, message)| message))))
}

pub fn applied(state: &mut State, outcome: Result<Outcome>) {
    let Some(Dialog::Applying { plan, .. }) = &state.dialog else { return };
    if outcome.is_ok() {
        (state.form, state.draft) = (None, None);
    }
    state.open(Dialog::Ended { title: plan.title(), outcome });
}

pub fn edit(state: &mut State, event: Event) {
    match (&mut state.dialog, event) {
        (Some(Dialog::Form), event) => state.form.iter_mut().for_each(|form| form.edit(event.clone())),
        (Some(Dialog::Message { editor, .. }), event) => editor.edit(event),
        // Consent is typed, never pasted.
        (Some(Dialog::Confirm { typed, .. }), Event::Key(key)) => match key.code {
            KeyCode::Backspace => drop(typed.pop()),
            KeyCode::Char(c) if is_text(key) && typed.len() < 4 * CONSENT.len() => typed.push(c),
            _ => {}
        },
        _ => {}
    }
}

pub fn act(state: &mut State, action: Action) -> Vec<Effect> {
    let Some(dialog) = state.dialog.take() else { return Vec::new() };
    match (dialog, action) {
        (Dialog::Form, Action::Back) => {}
        (Dialog::Form, _) => return on_form(state, action),
        (Dialog::Waiting { from_form, .. }, Action::Back) => {
            state.dialog = from_form.then_some(Dialog::Form);
            return Work::Cancel.into();
        }
        (Dialog::Message { mut plan, editor }, Action::Back | Action::Review) => {
            let message = editor.text().trim().to_owned();
            if let Some(commit) = plan.commit_mut() {
                commit.message.clone_from(&message);
                state.draft = Some((commit.edits.clone(), message.clone()));
            }
            if action == Action::Review && message.is_empty() {
                state.notice = Some("The commit message is empty.".into());
                state.open(Dialog::Message { plan, editor });
            } else if action == Action::Review {
                state.open(Dialog::Confirm { plan, typed: String::new() });
            }
        }
        (Dialog::Confirm { plan, typed }, Action::Accept) if typed.eq_ignore_ascii_case(CONSENT) => {
            state.open(Dialog::Applying { plan: plan.clone(), progress: Vec::new(), quitting: false });
            return Work::Apply(plan).into();
        }
        (Dialog::Confirm { plan, .. }, Action::Accept) => {
            state.notice = Some(format!("Nothing was changed. Type the whole word: {CONSENT}"));
            state.dialog = Some(Dialog::Confirm { plan, typed: String::new() });
        }
        (Dialog::Confirm { mut plan, .. }, Action::Back) => {
            state.dialog = match editor(state, &mut plan) {
                Some(editor) => Some(Dialog::Message { plan, editor }),
                None => matches!(plan.verb, Verb::Hold | Verb::Extend).then_some(Dialog::Form),
            };
        }
        (dialog @ Dialog::Applying { .. }, Action::Abandon) => {
            state.dialog = Some(dialog);
            return vec![Effect::Quit(2)];
        }
        (Dialog::Applying { plan, progress, .. }, Action::Back) => {
            state.dialog = Some(Dialog::Applying { plan, progress, quitting: false });
        }
        (_, Action::Back | Action::Close) => {}
        (dialog, _) => {
            state.dialog = Some(dialog);
            let extent = state.extent;
            state.scroll = moved(action, state.scroll, extent.page, extent.last_scroll).unwrap_or(state.scroll);
        }
    }
    Vec::new()
}

fn on_form(state: &mut State, action: Action) -> Vec<Effect> {
    state.open(Dialog::Form);
    let Some(form) = &mut state.form else { return Vec::new() };
    match action {
        Action::NextField | Action::Down => form.step(1),
        Action::PreviousField | Action::Up => form.step(-1),
        Action::Choose => form.choose(),
        Action::Accept => {
            if let Some(job) = form.submit() {
                let app = form.app.clone();
                return ask(state, app, job);
            }
        }
        _ => {}
    }
    Vec::new()
}
