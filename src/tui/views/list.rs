//! The Applications. Only the rows on the screen are looked at.

use super::canvas::{Canvas, Piece, error_lines, fit, width};
use crate::model::duration::brief;
use crate::model::row::{Control, Row};
use crate::tui::state::State;

const HEADINGS: [&str; 7] = ["APP", "CONTROL", "POLICY", "SYNC", "HEALTH", "HELD BY", "LEFT"];
/// Room for the usual values, so that the columns stay put as they change.
const LEAST: [usize; 7] = [8, 7, 7, 9, 8, 7, 6];
const HOLDER: usize = 5;

/// Gives the number of rows in a page.
pub fn draw(canvas: &mut Canvas, state: &State) -> usize {
    let (theme, fleet) = (&state.theme, &state.fleet);
    let page = (canvas.height() / 3).min(fleet.total()).max(1);
    let first = state.position().unwrap_or(0).saturating_sub(page / 2).min(fleet.shown().saturating_sub(page));
    let rows: Vec<&Row> = (first..first + page).filter_map(|position| fleet.at(position)).collect();
    canvas.rule(&title(state, first, &rows), theme.strong);
    if rows.is_empty() {
        let lines = canvas.wrapped(&match (&state.lost, fleet.is_loaded(), fleet.total()) {
            (Some((error, _)), false, _) => error_lines(theme, error),
            (None, false, _) => vec![(theme.plain, " Loading...".into())],
            (_, true, 0) => vec![(theme.plain, " There is no Application here. Check --context and -n.".into())],
            _ => vec![(theme.plain, " No Application matches.".into())],
        });
        canvas.lines(lines);
        return page;
    }
    let table: Vec<_> = rows.iter().map(|row| cells(state, row)).collect();
    let (widths, gap) = widths(&table, canvas.width());
    let mut line = |mark: &str, cells: [Piece; 7], selected: bool| {
        let cells = cells.into_iter().zip(widths).map(|((style, text), n)| (style, fit(&text, n) + &" ".repeat(gap)));
        let pieces = [(theme.plain, mark.to_owned())].into_iter().chain(cells);
        canvas.line(pieces.map(|(style, text)| (if selected { theme.selected } else { style }, text)));
    };
    line("  ", HEADINGS.map(|heading| (theme.faint, heading.into())), false);
    for (row, cells) in rows.iter().zip(table) {
        let selected = state.is_selected(&row.id);
        line(if selected { "> " } else { "  " }, cells, selected);
    }
    canvas.skip(page - rows.len());
    page
}

fn title(state: &State, first: usize, rows: &[&Row]) -> String {
    let (fleet, filter) = (&state.fleet, state.filter.text());
    let mut parts = Vec::new();
    if fleet.is_loaded() {
        let range = format!("{}-{} of ", first + 1, first + rows.len());
        parts.push(format!("{}{}", if rows.len() < fleet.shown() { &range } else { "" }, fleet.shown()));
    }
    parts.push(match filter.is_empty() {
        true => "trouble first".into(),
        false => format!("filtered from {} by \"{filter}\"", fleet.total()),
    });
    parts.extend(rows.iter().any(|row| is_stale(state, row)).then(|| "? means stale".into()));
    format!("Applications ({})", parts.join(", "))
}

fn is_stale(state: &State, row: &Row) -> bool {
    row.stale || state.lost.is_some()
}

/// The widths and the gap. The holder gives way first, then the name.
fn widths(table: &[[Piece; 7]], room: usize) -> ([usize; 7], usize) {
    let mut widths: [usize; 7] =
        std::array::from_fn(|n| table.iter().map(|cells| width(&cells[n].1)).fold(LEAST[n], usize::max));
    let over = |widths: &[usize; 7], gap: usize| (2 + widths.iter().sum::<usize>() + 6 * gap).saturating_sub(room);
    for n in [HOLDER, 0] {
        widths[n] = widths[n].saturating_sub(over(&widths, 1)).max(LEAST[n]);
    }
    (widths, if over(&widths, 2) == 0 { 2 } else { 1 })
}

fn cells(state: &State, row: &Row) -> [Piece; 7] {
    let (theme, control, hold) = (&state.theme, row.control(state.now), row.hold.as_deref());
    let status = |text: &str| match text {
        _ if is_stale(state, row) => (theme.faint, format!("{text}?")),
        "Synced" | "Healthy" => (theme.good, text.into()),
        "Degraded" | "Missing" => (theme.bad, text.into()),
        _ => (theme.warning, text.into()),
    };
    let policy = match (&row.detail, control) {
        (None, _) => (theme.faint, "pending"),
        (_, Control::Broken) => (theme.bad, "at risk"),
        (_, Control::Held | Control::Overdue) => (theme.plain, "paused"),
        (Some(detail), _) => (theme.plain, detail.policy.label()),
    };
    let alarm = if control == Control::Held { theme.held } else { theme.bad };
    [
        (theme.plain, state.fleet.name(&row.id)),
        (alarm, row.label(state.now)),
        (policy.0, policy.1.into()),
        status(&row.sync),
        status(&row.health),
        (theme.plain, hold.map(|hold| hold.owner.clone()).unwrap_or_default()),
        (alarm, hold.map(|hold| brief(hold.left(state.now))).unwrap_or_default()),
    ]
}
