//! A Plan to confirm, and one that is running.

use super::canvas::{Canvas, Piece, error_lines};
use super::parts::{elapsed, page, status, warning};
use crate::base::{Error, Progress, count};
use crate::ops::{Plan, Step, Tone};
use crate::tui::action::Action;
use crate::tui::review::Review;
use crate::tui::state::{Extent, Running, State};
use crate::tui::theme::Theme;

pub fn confirm(canvas: &mut Canvas, state: &State, review: &Review) -> Extent {
    let (theme, plan) = (&state.theme, &review.plan);
    let mut hints = vec![(Action::Back, "back")];
    let other_way = if review.is_by_pull_request() { "push directly" } else { "pull request" };
    hints.extend(plan.commit().map(|_| (Action::PullRequest, other_way)));
    hints.extend(state.job_in_another_file().map(|_| (Action::File, "another file")));
    hints.extend(plan.commit().map(|_| (Action::Message, "message")));
    hints.push((Action::Commands, "as commands"));
    canvas.bottom(1).hints(state, &hints);

    let (word, accept) = (review.word(state.config.rules(&state.context).type_name), state.keymap.key(Action::Accept));
    let other = !plan.lacks_consent().is_empty();
    let ask = format!(" Type {word} and press {accept} to {}: ", if other { "allow that" } else { "go ahead" });
    let typed = [(theme.plain, review.typed.clone()), (theme.selected, " ".into())];
    if ask.len() + word.len() < canvas.width() {
        canvas.bottom(1).line([(theme.key, ask)].into_iter().chain(typed));
    } else {
        canvas.bottom(1).line([(theme.key, " > ".into())].into_iter().chain(typed));
        canvas.footnote((theme.key, ask));
    }
    // A warning comes last in a Plan, where it may be out of sight.
    let unchanged = "Nothing has been changed yet.";
    let usual = match plan.warnings.len() + plan.parts.iter().map(|part| part.warnings.len()).sum::<usize>() {
        _ if other => (theme.bad, format!(" This ALSO CHANGES {word}, another Application.")),
        _ if plan.all_steps().any(|step| matches!(step, Step::Discard { .. })) => {
            (theme.bad, " This UNDOES the hand edits in the cluster. Read the plan to its end.".into())
        }
        _ if plan.prunes => (theme.bad, " This DELETES resources from the cluster. Read the plan to its end.".into()),
        _ if review.prompts => (theme.plain, format!(" {unchanged} Git gets the terminal, and may ask questions.")),
        0 => (theme.plain, format!(" {unchanged}")),
        n => (theme.warning, format!(" {unchanged} The plan ends with {}.", count(n, "warning"))),
    };
    status(canvas, state, Some(usual));
    let mut shown = Vec::new();
    if review.is_by_pull_request()
        && let Some(error) = review.after.as_ref()
    {
        shown.push((theme.bad, " The branch does not take your push. This plan opens a pull request instead.".into()));
        shown.extend(error_lines(theme, &Error { hint: None, ..error.clone() }).into_iter().skip(1).take(2));
    }
    shown.extend(lines(theme, plan));
    page(canvas, state, &plan.title(), &shown, state.scroll)
}

pub fn running(canvas: &mut Canvas, state: &State, running: &Running) -> Extent {
    let theme = &state.theme;
    if running.quitting {
        canvas.bottom(1).hints(state, &[(Action::Back, "keep going"), (Action::Abandon, "quit anyway")]);
        canvas.bottom(1).bar(theme.banner, " A write is running. Quitting undoes or completes its current step.");
    } else {
        let hint = if running.only_waits() { (Action::Back, "stop waiting") } else { (Action::Quit, "quit") };
        canvas.bottom(1).hints(state, &[hint]);
        canvas.bottom(1).bar(theme.strong, &format!(" Working...{}", elapsed(state)));
    }
    let line = |progress: &Progress| match progress {
        Progress::Step(step) => (theme.strong, format!(" > {step}")),
        Progress::Waiting(what) => (theme.plain, format!("     {what}")),
        Progress::Warning(text) => warning(theme, text),
    };
    let lines: Vec<_> = running.progress.iter().map(line).collect();
    page(canvas, state, &running.review.plan.title(), &lines, usize::MAX)
}

pub fn lines(theme: &Theme, plan: &Plan) -> Vec<Piece> {
    let style = |tone| match tone {
        Tone::Step => theme.strong,
        Tone::Detail | Tone::Note => theme.plain,
        Tone::Added => theme.added,
        Tone::Removed => theme.removed,
        Tone::Warning => theme.warning,
    };
    plan.lines().into_iter().map(|(tone, line)| (style(tone), format!(" {line}"))).collect()
}
