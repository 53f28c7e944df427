//! What covers the list: help, the commit message, a Plan, its progress and its outcome.

use super::canvas::{Canvas, Piece, error_lines};
use super::form;
use crate::model::error::{Kind, Result};
use crate::model::plan::{Plan, Step, Tone};
use crate::model::text::count;
use crate::model::verify::{self, Check};
use crate::ops::apply::{Outcome, Progress};
use crate::tui::action::{ACTIONS, About, Action};
use crate::tui::state::{CONSENT, Dialog, Extent, State};
use crate::tui::theme::Theme;

const CLOSE: &[(Action, &str)] = &[(Action::Close, "close")];

pub fn draw(canvas: &mut Canvas, state: &State, dialog: &Dialog) -> Extent {
    let theme = &state.theme;
    let page = |canvas: &mut Canvas, title: &str, lines: &[Piece], scroll| {
        heading(canvas, title);
        canvas.pager(lines, scroll, state.keymap.key(Action::Down))
    };
    let read = |canvas: &mut Canvas, title: &str, lines: &[Piece], hints: &[(Action, &str)]| {
        canvas.bottom(1).hints(state, hints);
        page(canvas, title, lines, state.scroll)
    };
    match dialog {
        Dialog::Form => state.form.iter().for_each(|shown| form::draw(canvas, state, shown)),
        Dialog::Message { plan, editor } => {
            canvas.bottom(1).hints(state, &[(Action::Review, "show the plan"), (Action::Back, "cancel")]);
            prompt(canvas, state, (theme.plain, " Nothing is pushed until you confirm the plan.".into()));
            canvas.bottom(1).rule("", theme.plain);
            heading(canvas, &format!("Commit message: {}", plan.title()));
            canvas.editor(editor);
        }
        Dialog::Help => return read(canvas, "Keys", &help(state), CLOSE),
        Dialog::Waiting { title, .. } => {
            let lines = [(theme.plain, " Reading the latest state. Nothing is being changed...".into())];
            return read(canvas, title, &lines, &[(Action::Back, "cancel")]);
        }
        Dialog::Confirm { plan, typed } => {
            let (accept, back) = (state.keymap.key(Action::Accept), state.keymap.key(Action::Back));
            let ask = format!(" Type {CONSENT} and press {accept} to go ahead, or {back} to go back: ");
            canvas.bottom(1).line([(theme.key, ask), (theme.plain, typed.clone()), (theme.selected, " ".into())]);
            // A warning comes last in a Plan, where it may be out of sight.
            let status = match plan.warnings.len() {
                _ if plan.steps.iter().any(|step| matches!(step, Step::Discard { .. })) => {
                    (theme.bad, " This UNDOES the hand edits in the cluster. Read the plan to its end.".into())
                }
                0 => (theme.plain, " Nothing has been changed yet.".into()),
                n => (
                    theme.warning,
                    format!(" Nothing has been changed yet. The plan ends with {}.", count(n, "warning")),
                ),
            };
            prompt(canvas, state, status);
            return page(canvas, &plan.title(), &plan_lines(theme, plan), state.scroll);
        }
        Dialog::Applying { plan, progress, quitting } => {
            if *quitting {
                canvas.bottom(1).hints(state, &[(Action::Back, "keep going"), (Action::Abandon, "quit anyway")]);
                canvas
                    .bottom(1)
                    .bar(theme.banner, " A write is running. Quitting now leaves it part of the way through.");
            } else {
                canvas.bottom(1).bar(theme.strong, " Working...");
            }
            let lines: Vec<_> = progress.iter().map(|step| progress_line(theme, step)).collect();
            return page(canvas, &plan.title(), &lines, usize::MAX);
        }
        Dialog::Needless(plan) => {
            return read(canvas, &format!("Nothing to do: {}", plan.title()), &plan_lines(theme, plan), CLOSE);
        }
        Dialog::Checks { title, checks } => {
            let verdict = match verify::passed(checks) {
                true => (theme.good, " Verified.".into()),
                false => (theme.bad, " NOT verified.".into()),
            };
            let lines: Vec<_> = [verdict].into_iter().chain(checks.iter().map(|one| check(theme, one))).collect();
            return read(canvas, title, &lines, CLOSE);
        }
        Dialog::Ended { title, outcome } => {
            let (word, lines) = ending(theme, outcome);
            return read(canvas, &format!("{word}: {title}"), &lines, CLOSE);
        }
    }
    Extent::default()
}

/// A title names the Application and the context, so it is wrapped rather than cut.
fn heading(canvas: &mut Canvas, title: &str) {
    let strong = canvas.theme.strong;
    if super::canvas::width(title) + 6 <= canvas.width() {
        return canvas.rule(title, strong);
    }
    canvas.rule("", strong);
    let lines = canvas.wrapped(&[(strong, format!(" {title}"))]);
    canvas.lines(lines);
}

fn prompt(canvas: &mut Canvas, state: &State, usual: Piece) {
    canvas.bottom(1).line([state.notice.as_ref().map_or(usual, |notice| (state.theme.bad, format!(" {notice}")))]);
}

fn plan_lines(theme: &Theme, plan: &Plan) -> Vec<Piece> {
    let style = |tone| match tone {
        Tone::Step => theme.strong,
        Tone::Detail | Tone::Note => theme.plain,
        Tone::Added => theme.good,
        Tone::Removed => theme.bad,
        Tone::Warning => theme.warning,
    };
    plan.lines().into_iter().map(|(tone, line)| (style(tone), format!(" {line}"))).collect()
}

fn progress_line(theme: &Theme, progress: &Progress) -> Piece {
    match progress {
        Progress::Step(step) => (theme.strong, format!(" > {step}")),
        Progress::Waiting(what) => (theme.plain, format!("     {what}")),
        Progress::Warning(text) => warning(theme, text),
    }
}

fn warning(theme: &Theme, text: &str) -> Piece {
    (theme.warning, format!(" warning: {text}"))
}

fn check(theme: &Theme, check: &Check) -> Piece {
    let style = match check.outcome {
        verify::Outcome::Pass => theme.plain,
        verify::Outcome::Warn => theme.warning,
        verify::Outcome::Fail | verify::Outcome::Unknown => theme.bad,
    };
    (style, format!(" {}", check.line()))
}

fn ending(theme: &Theme, outcome: &Result<Outcome>) -> (&'static str, Vec<Piece>) {
    match outcome {
        Ok(outcome) => {
            let mut lines: Vec<_> = outcome.results.iter().map(|result| (theme.good, format!(" {result}"))).collect();
            lines.extend(outcome.warnings.iter().map(|text| warning(theme, text)));
            lines.extend(outcome.checks.iter().map(|one| check(theme, one)));
            ("Done", lines)
        }
        Err(error) => (if error.kind == Kind::Refused { "REFUSED" } else { "FAILED" }, error_lines(theme, error)),
    }
}

fn help(state: &State) -> Vec<Piece> {
    let offered: Vec<&About> = ACTIONS.iter().filter(|about| state.offers(about.action)).collect();
    let mut lines = Vec::new();
    for group in offered.chunk_by(|a, b| a.scope.heading() == b.scope.heading()) {
        lines.push((state.theme.strong, format!(" {}", group[0].scope.heading())));
        lines.extend(group.iter().map(|about| {
            let keys = state.keymap.keys(about.action).collect::<Vec<_>>().join(" ");
            (state.theme.plain, format!("   {keys:<18}{}", about.description))
        }));
    }
    lines
}
