//! What only a wide screen has room for: the timeline, and what a commit would write.

use super::canvas::{Canvas, Piece};
use crate::base::joined;
use crate::ops::{Moment, Plan, What};
use crate::tui::state::State;

/// The newest that fit.
pub fn timeline(canvas: &mut Canvas, state: &State) {
    let theme = &state.theme;
    canvas.rule("Timeline", theme.strong);
    let Some(moments) = state.selected.as_ref().and_then(|selected| selected.timeline.as_ref()) else { return };
    for Moment { at, what, by, text } in &moments[moments.len().saturating_sub(canvas.height())..] {
        let when = at.strftime(if state.now.duration_since(*at).as_hours() < 20 { "%H:%M" } else { "%m-%d" });
        let style = if matches!(what, What::Alert | What::SelfHeal) { theme.bad } else { theme.plain };
        let who = if *what == What::Note { format!("{by}: ") } else { String::new() };
        canvas.bar(style, &format!(" {when} {what:<9} {who}{text}"));
    }
}

pub fn preview(canvas: &mut Canvas, state: &State) {
    let theme = &state.theme;
    let Some(selected) = &state.selected else { return };
    let lines = match &selected.preview {
        _ if state.picture().is_none_or(|picture| picture.diff.hand_edits().next().is_none()) => {
            vec![(theme.faint, " Nothing: there is no hand edit.".into())]
        }
        None => vec![(theme.faint, " Working that out...".into())],
        Some(Err(error)) => canvas.wrapped(&[(theme.bad, format!(" {}", error.summary()))]),
        Some(Ok(plan)) => written(state, plan),
    };
    let mut canvas = canvas.bottom((lines.len() + 1).min(canvas.height() / 2));
    canvas.rule("Will write", theme.strong);
    lines.iter().for_each(|(style, line)| canvas.bar(*style, line));
}

fn written(state: &State, plan: &Plan) -> Vec<Piece> {
    let (theme, others) = (&state.theme, plan.lacks_consent());
    let mut lines = match (plan.commit(), &others[..]) {
        (None, []) => vec![(theme.faint, " No commit.".into())],
        (_, []) => vec![(theme.plain, " Others changed: none".into())],
        _ => vec![(theme.bad, format!(" Others changed: {}", joined(&others, ", ")))],
    };
    for file in plan.commits().flat_map(|commit| &commit.files) {
        lines.push((theme.strong, format!(" {}", file.path)));
        let style = |line: &str| if line.starts_with('+') { theme.added } else { theme.removed };
        lines.extend(file.patch.iter().map(|line| (style(line), format!(" {line}"))));
    }
    lines
}
