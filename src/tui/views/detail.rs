//! The selected Application: its hold, its runbook, why it is unwell, and its live diff.

use ratatui::style::Style;

use super::canvas::{Canvas, Piece, error_lines};
use crate::model::status::Stage;
use crate::model::{Change, Class, Diff, Event, Mark, Rollout, Trouble, Verdict, alert};
use crate::tui::action::Action;
use crate::tui::message::Picture;
use crate::tui::state::{Extent, State, View};
use crate::tui::theme::Theme;

pub fn draw(canvas: &mut Canvas, state: &State) -> Extent {
    let theme = &state.theme;

    let Some(selected) = &state.selected else { return Extent::default() };
    let name = state.fleet.name(&selected.id);
    let hold = state.row().and_then(|row| row.hold.as_ref());
    let policy = state
        .row()
        .and_then(|row| row.detail.as_ref())
        .map_or(String::new(), |detail| format!(", {}", detail.policy.label()));
    canvas.rule(
        &hold.map_or(format!("{name}{policy}"), |hold| format!("{name}, {}", hold.summary(state.now))),
        theme.strong,
    );

    let mut lines = selected.error.as_ref().map(|error| error_lines(theme, error)).unwrap_or_default();
    match &selected.picture {
        Some(picture) => {
            canvas.line(runbook(state, picture));
            let why = state.trouble().filter(|_| state.view != View::Diff).map(Trouble::lines).unwrap_or_default();
            let told = |(n, line): (usize, &String)| {
                let style = if n + 1 < why.len() || n == 0 { theme.bad } else { theme.plain };
                (style, format!(" {} {line}", if n == 0 { "Why:" } else { "    " }))
            };
            let why = canvas.wrapped(&Vec::from_iter(why.iter().enumerate().map(told)));
            canvas.lines(why.into_iter().take(canvas.height().saturating_sub(3)));
            let basis = format!("{} -> live", picture.diff.basis());
            if state.is_stale() {
                canvas.rule(&format!("STALE, as last seen: {basis}"), theme.bad)
            } else {
                canvas.rule(&basis, theme.strong)
            }
            lines.extend(alerts(state, picture));
            lines.extend(diff(state, &picture.diff, state.is_stale()));
        }
        None if lines.is_empty() => lines.push((theme.plain, " Reading the cluster and Git...".into())),
        None => {}
    }
    let key = |action| state.keymap.key(action);
    let keys = match state.view {
        View::Diff => key(Action::Down),
        _ => format!("{}, or {} for the whole screen", key(Action::DiffDown), key(Action::Diff)),
    };
    canvas.pager(&lines, selected.scroll, &keys)
}

fn runbook(state: &State, picture: &Picture) -> impl Iterator<Item = Piece> {
    let (theme, now, held) = (&state.theme, picture.next.stage, picture.row.hold.is_some());
    let rollout = state.trouble().and_then(|trouble| trouble.rollout.as_ref());
    let is_rolling = now == Stage::Capture && matches!(rollout, Some(Rollout::UnderWay(_) | Rollout::Failing { .. }));
    let (current, later) = ((theme.key, '>'), (theme.plain, ' '));
    // Without a hold, nothing shows that the earlier steps were taken.
    let past = if held { (theme.good, 'x') } else { (theme.faint, '-') };
    let works = match rollout {
        _ if now < Stage::Capture => later,
        Some(Rollout::Failing { .. }) => (theme.bad, '!'),
        Some(Rollout::UnderWay(_)) => current,
        Some(Rollout::Done) => past,
        None => (theme.faint, '?'),
    };
    // A finish neither syncs nor verifies what stays held for a temporary edit.
    let is_temporary = picture.diff.hand_edits().any(|edit| edit.mark == Some(Mark::Temporary));
    let mark = |stage| {
        if stage < now && stage > Stage::Capture && is_temporary {
            (theme.faint, '-')
        } else if stage < now {
            past
        } else if stage == now && !is_rolling {
            current
        } else {
            later
        }
    };
    let mut steps: Vec<_> = Stage::ALL.map(|stage| (stage.to_string(), mark(stage))).into();
    steps.insert(Stage::Capture as usize, ("works".into(), works));
    steps.into_iter().map(|(name, (style, mark))| (style, format!(" [{mark}] {name}")))
}

fn alerts(state: &State, picture: &Picture) -> Vec<Piece> {
    let (theme, row) = (&state.theme, &state.row_in_full().unwrap_or_default());
    let mut lines = Vec::new();
    for alert in alert::standing(row, &state.fleet.name(&row.id), state.now, &state.config) {
        let style = if alert.event == Event::Expiring { theme.warning } else { theme.bad };
        lines.push((style, format!(" {}", alert.summary)));
    }
    lines.extend(row.lost(state.now).iter().map(|edit| (theme.warning, format!("   lost: {}", edit.plain()))));
    let says_why = state.trouble().is_some_and(|trouble| !trouble.causes.is_empty())
        && picture.diff.changes.is_empty()
        && !picture.row.stale;
    lines.extend((picture.running.is_none() && !says_why).then(|| (theme.plain, format!(" {}", picture.state))));
    lines.extend(picture.running.iter().map(|running| (theme.warning, format!(" Running: {running}"))));
    lines
}

fn diff(state: &State, diff: &Diff, stale: bool) -> Vec<Piece> {
    let theme = &state.theme;
    let mut lines: Vec<_> =
        diff.doubts.iter().map(|doubt| (theme.warning, format!(" Unknown: {}", doubt.why))).collect();
    for changes in diff.changes.chunk_by(|a, b| a.resource == b.resource) {
        if state.view != View::Diff {
            lines.extend(changes.iter().map(|one| glance(state, one)));
            continue;
        }
        lines.push((theme.strong, format!(" {}", changes[0].resource)));
        lines.extend(changes.iter().flat_map(|one| change(state, one)));
    }
    if diff.changes.is_empty() && diff.verdict() == Verdict::Clean && !stale {
        lines.push((theme.good, " No differences.".into()));
    }
    lines.extend(diff.notes.iter().map(|note| (theme.faint, format!(" Note: {note}"))));
    lines
}

fn style(theme: &Theme, change: &Change) -> Style {
    match change.class {
        Class::Conflict => theme.bad,
        Class::HandEdit | Class::Unattributed | Class::Unsure => theme.warning,
        Class::GitAhead | Class::Controller => theme.plain,
    }
}

/// It starts with what a finish does with it.
fn glance(state: &State, change: &Change) -> Piece {
    let fate = match (change.mark, change.class) {
        (Some(Mark::Temporary), _) => "temp".into(),
        (Some(mark), _) => mark.to_string(),
        (None, Class::HandEdit | Class::Unattributed) if !change.is_made() => "keep".into(),
        (None, class) => class.label().into(),
    };
    let by = change.attribution(state.now).map_or(String::new(), |by| format!("  ({by})"));
    (style(&state.theme, change), format!(" {fate:<4}  {}{by}", change.plain()))
}

fn change(state: &State, change: &Change) -> [Piece; 2] {
    let (theme, style) = (&state.theme, style(&state.theme, change));
    let what = format!("{}  {}", change.path, change.values());
    // The heading reads from Git to live, and these values run the other way.
    let class = if change.class == Class::GitAhead { "Git ahead (live -> Git)" } else { change.class.label() };
    let by = change.attribution(state.now).map(|by| format!(": {by}")).unwrap_or_default();
    let hidden = if change.hidden { ". Argo CD does not show this" } else { "" };
    let remarks: String = change.remarks().map(|remark| format!("; {remark}")).collect();
    [(style, format!("   {}", what.trim_start())), (theme.plain, format!("     {class}{by}{remarks}{hidden}"))]
}
