//! What covers the list.

use super::canvas::{Canvas, Piece, error_lines};
use super::parts::{elapsed, heading, page, status, warning};
use super::{form, picker, plan};
use crate::base::{Kind, Result};
use crate::ops::Outcome;
use crate::tui::action::{ACTIONS, Action};
use crate::tui::pages::general;
use crate::tui::state::{Dialog, Extent, State};
use crate::tui::theme::Theme;

pub fn draw(canvas: &mut Canvas, state: &State, dialog: &Dialog) -> Extent {
    let theme = &state.theme;
    let read = |canvas: &mut Canvas, title: &str, lines: &[Piece], hints: &[(Action, &str)]| {
        canvas.bottom(1).hints(state, hints);
        page(canvas, state, title, lines, state.scroll)
    };
    let write = |canvas: &mut Canvas, title: String, editor, hints: &[(Action, &str)]| {
        canvas.bottom(1).hints(state, hints);
        status(canvas, state, Some((theme.plain, " Nothing is changed until you confirm the plan.".into())));
        canvas.bottom(1).rule("", theme.plain);
        heading(canvas, &title);
        canvas.editor(editor);
    };
    match dialog {
        Dialog::Form => state.form.iter().for_each(|shown| form::draw(canvas, state, shown)),
        Dialog::Prompt { job, text } => picker::prompt(canvas, state, job, text),
        Dialog::Message { review, editor } => {
            let hints = [(Action::Review, "show the plan"), (Action::Back, "back")];
            write(canvas, format!("Commit message: {}", review.plan.title()), editor, &hints);
        }
        Dialog::Source { edited, editor } => {
            let hints = [
                (Action::Review, "go on"),
                (Action::OwnEditor, "your own editor"),
                (Action::Back, "back (the edit is kept)"),
            ];
            let title =
                format!("{}, for {} in context {}", edited.place(), state.fleet.name(&edited.app), state.context);
            write(canvas, title, editor, &hints);
        }
        Dialog::Pick(shown) => return picker::draw(canvas, state, shown),
        Dialog::Page(shown) => return super::page::draw(canvas, state, shown),
        Dialog::Confirm(review) => return plan::confirm(canvas, state, review),
        Dialog::Applying(running) => return plan::running(canvas, state, running),
        Dialog::Waiting => {
            let title = state.question.as_ref().map(|question| state.title(&question.job)).unwrap_or_default();
            let reading = format!(" Reading the latest state. Nothing is being changed...{}", elapsed(state));
            let mut lines = vec![(theme.plain, reading)];
            lines.extend(state.notice.iter().map(|what| (theme.warning, format!(" {what}"))));
            return read(canvas, &title, &lines, &[(Action::Back, "cancel")]);
        }
        Dialog::Needless(shown) => {
            let title = format!("Nothing to do: {}", shown.title());
            return read(canvas, &title, &plan::lines(theme, shown), &[(Action::Close, "close")]);
        }
        Dialog::Ended { title, outcome, retry } => {
            let mut hints = vec![(Action::Close, "close")];
            hints.extend(retry.as_ref().map(|_| (Action::Retry, "try again, and let Git prompt")));
            if outcome.is_err() && retry.is_none() && state.job_in_another_file().is_some() {
                hints.push((Action::File, "another file"));
            }
            let (word, mut lines) = ending(theme, outcome);
            lines.extend(outcome.as_ref().err().and_then(|error| keys_for(state, error.hint.as_deref()?)));
            return read(canvas, &format!("{word}: {title}"), &lines, &hints);
        }
    }
    Extent::default()
}

/// A hint names commands. These are the keys that do the same.
fn keys_for(state: &State, hint: &str) -> Option<Piece> {
    let key = |command: &str| {
        let verb = command.strip_prefix("synchold ")?.split(' ').next()?;
        let name = if command.contains("--discard") { format!("{verb}-discard") } else { verb.into() };
        let about = ACTIONS.iter().find(|about| about.name == name)?;
        Some(format!("{} for {name}", state.keymap.key(about.action)))
    };
    let keys: Vec<String> = hint.split('`').filter_map(key).collect();
    (!keys.is_empty()).then(|| (state.theme.strong, format!(" Here: close this, then press {}.", keys.join(", or "))))
}

fn failure(kind: Kind) -> &'static str {
    match kind {
        Kind::Interrupted => "STOPPED",
        Kind::Unanswered | Kind::Uncertain => "NO ANSWER YET",
        Kind::Refused | Kind::NoWarden => "REFUSED",
        _ => "FAILED",
    }
}

fn ending(theme: &Theme, outcome: &Result<Outcome>) -> (&'static str, Vec<Piece>) {
    match outcome {
        Ok(outcome) => {
            let mut lines: Vec<_> = outcome.results.iter().map(|result| (theme.good, format!(" {result}"))).collect();
            lines.extend(outcome.warnings.iter().map(|text| warning(theme, text)));
            let checks = outcome.checks.iter().map(general::check);
            lines.extend(checks.map(|(role, text)| (theme.of(role), format!(" {text}"))));
            lines.extend(outcome.stopped.iter().flat_map(|(app, error)| error_lines(theme, &error.clone().about(app))));
            (if outcome.stopped.is_empty() { "Done" } else { "PARTLY DONE" }, lines)
        }
        Err(error) => (failure(error.kind), error_lines(theme, error)),
    }
}
