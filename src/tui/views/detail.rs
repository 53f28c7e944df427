//! The selected Application: its hold, its runbook, its live diff and the next step.

use super::canvas::{Canvas, Piece, error_lines};
use crate::model::status::Stage;
use crate::model::{Change, Class, Diff, Event, Verdict, alert};
use crate::tui::action::Action;
use crate::tui::message::Picture;
use crate::tui::state::{Extent, Selected, State, View};

pub fn draw(canvas: &mut Canvas, state: &State) -> Extent {
    let theme = &state.theme;
    let next = canvas.wrapped(&Vec::from_iter(next(state)));
    canvas.bottom(next.len().max(1)).lines(next);
    let Some(selected) = &state.selected else { return Extent::default() };
    let name = state.fleet.name(&selected.id);
    let hold = state.row().and_then(|row| row.hold.as_ref());
    canvas.rule(&hold.map_or(name.clone(), |hold| format!("{name}, {}", hold.summary(state.now))), theme.strong);

    let mut lines = selected.error.as_ref().map(|error| error_lines(theme, error)).unwrap_or_default();
    match &selected.picture {
        Some(picture) => {
            canvas.line(runbook(state, picture));
            let basis = format!("{} -> live", picture.diff.basis());
            if is_stale(state, selected) {
                canvas.rule(&format!("STALE, as last seen: {basis}"), theme.bad)
            } else {
                canvas.rule(&basis, theme.strong)
            }
            lines.extend(alerts(state, picture));
            lines.extend(diff(state, &picture.diff, is_stale(state, selected)));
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

fn is_stale(state: &State, selected: &Selected) -> bool {
    selected.error.is_some() || state.lost.is_some() && state.fleet.is_loaded()
}

fn runbook(state: &State, picture: &Picture) -> impl Iterator<Item = Piece> {
    let (theme, now, held) = (&state.theme, picture.next.stage, picture.row.hold.is_some());
    let step = move |stage: Stage| {
        let (style, mark) = match stage {
            _ if stage == now => (theme.key, '>'),
            _ if stage > now => (theme.plain, ' '),
            _ if held => (theme.good, 'x'),
            // Without a hold, nothing shows that the earlier steps were taken.
            _ => (theme.faint, '-'),
        };
        (style, format!(" [{mark}] {} ", stage))
    };
    Stage::ALL.into_iter().map(step)
}

fn next(state: &State) -> Option<Piece> {
    let (theme, key) = (&state.theme, |action| state.keymap.key(action));
    if let Some(notice) = &state.notice {
        return Some((theme.warning, format!(" {notice}")));
    }
    if !state.marked.is_empty() {
        let marked = Vec::from_iter(state.marked.iter().take(4).cloned());
        let names =
            if marked.len() < 4 { state.names(&marked) } else { format!("{} Applications", state.marked.len()) };
        return Some((theme.held, format!(" Marked: {names}. Hold, extend and release act on those.")));
    }
    let picture = state.picture()?;
    if is_stale(state, state.selected.as_ref()?) {
        return Some((theme.warning, " Next: unknown until the cluster can be read again. Retrying.".into()));
    }
    let broken = !picture.row.breaches.is_empty();
    let why = if broken { "The hold is broken, so a fix may be reverted." } else { &picture.next.why };
    let (finish, capture) = (key(Action::Finish), key(Action::Capture));
    let how = match picture.next.stage {
        _ if state.read_only => "This session is read-only.".into(),
        _ if state.row_in_full().is_some_and(|row| !row.lost(state.now).is_empty()) => {
            format!("Press {} to hold and apply the lost edit again.", key(Action::Reapply))
        }
        _ if broken => format!("Press {} to extend it and put it right.", key(Action::Extend)),
        _ if !picture.row.awaited.is_empty() => format!("Wait, or press {} to ask again.", key(Action::Extend)),
        Stage::Hold => format!("Press {} to hold, or {} to edit in Git.", key(Action::Hold), key(Action::Edit)),
        Stage::Fix => format!("Press {} to fix it here, then {finish} to finish.", key(Action::Fix)),
        Stage::Capture => format!("Press {finish} to finish, or {capture} only to commit."),
        Stage::Sync => format!("Press {} to sync.", key(Action::Sync)),
        Stage::Verify => format!("Press {} to verify.", key(Action::Verify)),
        Stage::Release => format!("Press {} to release.", key(Action::Release)),
    };
    Some((theme.strong, format!(" Next: {why} {how}")))
}

fn alerts(state: &State, picture: &Picture) -> Vec<Piece> {
    let (theme, row) = (&state.theme, &state.row_in_full().unwrap_or_default());
    let mut lines = Vec::new();
    for alert in alert::standing(row, &state.fleet.name(&row.id), state.now, &state.config) {
        let style = if alert.event == Event::Expiring { theme.warning } else { theme.bad };
        lines.push((style, format!(" {}", alert.summary)));
    }
    lines.extend(row.lost(state.now).iter().map(|edit| (theme.warning, format!("   lost: {}", edit.summary()))));
    lines.extend(picture.running.is_none().then(|| (theme.plain, format!(" {}", picture.state))));
    lines.extend(picture.running.iter().map(|running| (theme.warning, format!(" Running: {running}"))));
    lines
}

fn diff(state: &State, diff: &Diff, stale: bool) -> Vec<Piece> {
    let theme = &state.theme;
    let mut lines: Vec<_> =
        diff.doubts.iter().map(|doubt| (theme.warning, format!(" Unknown: {}", doubt.why))).collect();
    for changes in diff.changes.chunk_by(|a, b| a.resource == b.resource) {
        lines.push((theme.strong, format!(" {}", changes[0].resource)));
        lines.extend(changes.iter().flat_map(|one| change(state, one)));
    }
    if diff.changes.is_empty() && diff.verdict() == Verdict::Clean && !stale {
        lines.push((theme.good, " No differences.".into()));
    }
    lines.extend(diff.notes.iter().map(|note| (theme.faint, format!(" Note: {note}"))));
    lines
}

fn change(state: &State, change: &Change) -> [Piece; 2] {
    let theme = &state.theme;
    let style = match change.class {
        Class::Conflict => theme.bad,
        Class::HandEdit | Class::Unattributed | Class::Unsure => theme.warning,
        Class::GitAhead | Class::Controller => theme.plain,
    };
    let what = format!("{}  {}", change.path.short(), change.values());
    // The heading reads from Git to live, and these values run the other way.
    let class = if change.class == Class::GitAhead { "Git ahead (live -> Git)" } else { change.class.label() };
    let by = change.attribution(state.now).map(|by| format!(": {by}")).unwrap_or_default();
    let hidden = if change.hidden { ". Argo CD does not show this" } else { "" };
    let remarks: String = change.remarks().map(|remark| format!("; {remark}")).collect();
    [(style, format!("   {}", what.trim_start())), (theme.plain, format!("     {class}{by}{remarks}{hidden}"))]
}
