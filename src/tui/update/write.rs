//! The way from a Plan to a write: commit message, confirmation, progress, outcome.

use super::stack::{self, refuse};
use crate::base::{Kind, Result};
use crate::ops::{Outcome, Step, Verb};
use crate::tui::action::Action;
use crate::tui::form::TextBox;
use crate::tui::job::{Job, Look};
use crate::tui::message::{Effect, Work};
use crate::tui::review::Review;
use crate::tui::state::{Dialog, Retry, Running, State};

/// A Plan that commits starts with its message, except a finish, where the hold's reason makes a good one.
pub fn first(state: &State, mut review: Review) -> Dialog {
    let Some(commit) = review.plan.commits().last() else { return Dialog::Confirm(Box::new(review)) };
    // One that was written for the same change comes back.
    if let Some((_, message)) =
        state.draft.as_ref().filter(|(files, message)| *files == commit.files && !message.is_empty())
    {
        review.plan.commits_mut().for_each(|commit| commit.message.clone_from(message));
    }
    if review.plan.verb == Verb::Finish { Dialog::Confirm(Box::new(review)) } else { message(review) }
}

fn message(review: Review) -> Dialog {
    let editor = Box::new(TextBox::lines(review.plan.commits().last().map_or("", |commit| &commit.message)));
    Dialog::Message { review: Box::new(review), editor }
}

pub fn applied(state: &mut State, outcome: Result<Outcome>) -> Vec<Effect> {
    let Some(Dialog::Applying(running)) = state.dialog.take_if(|dialog| matches!(dialog, Dialog::Applying(_))) else {
        return Vec::new();
    };
    let pushing = matches!(running.step(), Some(Step::Push { .. }));
    let mut review = running.review;
    let title = review.plan.title();
    let mut retry = None;
    match &outcome {
        Ok(_) => {
            (state.form, state.draft) = (None, None);
            if let Some(Job::Edit(sent)) = state.question.as_ref().map(|question| &question.job) {
                state.edits.retain(|kept| !kept.is_of(sent));
            }
            state.marked.retain(|id| !state.subjects.contains(id));
            if review.plan.verb == Verb::Handover {
                return stack::ask(state, Job::Look(Look::Handover(review.plan.warnings.clone())));
            }
        }
        Err(error) if error.kind == Kind::Protected && !review.is_by_pull_request() => {
            review.toggle_pull_request();
            review.after = Some(error.clone());
            state.open(Dialog::Confirm(review));
            return Vec::new();
        }
        Err(error) if pushing && !matches!(error.kind, Kind::Refused | Kind::Protected | Kind::Interrupted) => {
            review.prompts = true;
            retry = Some(Retry::Plan(review));
        }
        Err(error) => retry = error.may_need_prompt.then_some(Retry::Question),
    }
    state.open(Dialog::Ended { title, outcome, retry });
    Vec::new()
}

pub fn act(state: &mut State, action: Action) -> Vec<Effect> {
    let by_name = state.config.rules(&state.context).type_name;
    let Some(dialog) = &mut state.dialog else { return Vec::new() };
    match (dialog, action) {
        (Dialog::Message { review, editor }, Action::Back | Action::Review) => {
            let message = editor.text().trim().to_owned();
            for commit in review.plan.commits_mut() {
                commit.message.clone_from(&message);
                state.draft = Some((commit.files.clone(), message.clone()));
            }
            let next = Dialog::Confirm(review.clone());
            match action {
                Action::Back => return stack::back(state),
                _ if message.is_empty() => return refuse(state, "The commit message is empty.".into()),
                _ => return stack::cover(state, next),
            }
        }
        (Dialog::Confirm(review), Action::Accept) => {
            let (word, typed) = (review.word(by_name), std::mem::take(&mut review.typed));
            if !typed.eq_ignore_ascii_case(&word) {
                return refuse(state, format!("Nothing was changed. Type all of it: {word}"));
            }
            if review.plan.lacks_consent().is_empty() {
                let (review, plan) = (review.clone(), review.plan.clone());
                let prompts = review.prompts;
                state.trail.clear();
                state.open(Dialog::Applying(Running { review, progress: Vec::new(), quitting: false }));
                return Work::Apply(plan).run(prompts);
            }
            review.plan.consent.push(word);
        }
        (Dialog::Confirm(review), Action::PullRequest) if review.plan.commit().is_some() => {
            review.toggle_pull_request()
        }
        (Dialog::Confirm(review), Action::Message) if review.plan.commit().is_some() => {
            let editor = message((**review).clone());
            return stack::cover(state, editor);
        }
        (Dialog::Confirm(review), Action::Commands) => {
            let look = Look::Commands(Box::new(review.plan.clone()));
            return stack::ask_further(state, Job::Look(look));
        }
        (Dialog::Confirm(_), Action::Back) => return stack::back(state),
        (Dialog::Confirm(_), _) => return stack::scroll(state, action),
        (Dialog::Applying(_), Action::Abandon) => return vec![Effect::Quit(2)],
        (Dialog::Applying(running), Action::Back) if running.quitting => running.quitting = false,
        (Dialog::Applying(running), Action::Back) if running.only_waits() => return Work::StopWaiting.into(),
        _ => {}
    }
    Vec::new()
}
