//! The Applications. Only the rows on the screen are looked at.

use super::canvas::{Canvas, Piece, error_lines, fit, width};
use crate::base::brief;
use crate::model::k8s::health;
use crate::model::{Control, Row};
use crate::tui::fleet::Order;
use crate::tui::state::{Extent, State};

const COLUMNS: usize = 12;
const HEADINGS: [&str; COLUMNS] = [
    "APP",
    "NAMESPACE",
    "CONTROL",
    "POLICY",
    "SYNC",
    "HEALTH",
    "HELD BY",
    "LEFT",
    "TICKET",
    "PROJECT",
    "CLUSTER",
    "APPSET",
];
/// Room for the usual values, so that the columns stay put as they change.
const LEAST: [usize; COLUMNS] = [8, 9, 7, 7, 9, 8, 7, 6, 6, 7, 7, 6];
const TICKET: usize = 8;
/// In the order in which they give way, unless the list is sorted by them.
const DISPENSABLE: [usize; 7] = [11, 10, 9, 6, 3, 4, TICKET];

pub fn draw(canvas: &mut Canvas, state: &State, most: usize) -> Extent {
    let (theme, fleet) = (&state.theme, &state.fleet);
    let page = most.min(fleet.total()).max(1);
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
        return Extent::default();
    }
    let table: Vec<_> = rows.iter().map(|row| cells(state, row)).collect();
    let (widths, gap) = widths(&table, canvas.width(), fleet.sorted());
    let list_top = (usize::from(canvas.area.y) + 1, first);
    let mut line = |mark: String, cells: [Piece; COLUMNS], selected: bool| {
        let cells = cells.into_iter().zip(widths).filter(|(_, n)| *n > 0);
        let padded = cells.map(|((style, text), n)| (style, fit(&text, n) + &" ".repeat(gap)));
        let pieces = [(theme.held, mark)].into_iter().chain(padded);
        canvas.line(pieces.map(|(style, text)| (if selected { theme.selected } else { style }, text)));
    };
    line("  ".into(), HEADINGS.map(|heading| (theme.faint, heading.into())), false);
    for (row, cells) in rows.iter().zip(table) {
        let (selected, marked) = (state.is_selected(&row.id), state.marked.contains(&row.id));
        line(String::from_iter([if selected { '>' } else { ' ' }, if marked { '*' } else { ' ' }]), cells, selected);
    }
    canvas.skip(page - rows.len());
    Extent { list_page: page, list_width: canvas.width(), list_top, ..Extent::default() }
}

fn title(state: &State, first: usize, rows: &[&Row]) -> String {
    let (fleet, filter) = (&state.fleet, state.filter.text());
    let mut parts = Vec::new();
    if fleet.is_loaded() {
        let range = format!("{}-{} of ", first + 1, first + rows.len());
        parts.push(format!("{}{}", if rows.len() < fleet.shown() { &range } else { "" }, fleet.shown()));
    }
    parts.extend((!filter.is_empty()).then(|| format!("filtered from {} by \"{filter}\"", fleet.total())));
    parts.extend((filter.is_empty() || fleet.sorted() != Order::Trouble).then(|| fleet.sorted().label().into()));
    parts.extend((!state.marked.is_empty()).then(|| format!("{} marked *", state.marked.len())));
    parts.extend(rows.iter().any(|row| is_stale(state, row)).then(|| "? means stale".into()));
    format!("Applications ({})", parts.join(", "))
}

fn is_stale(state: &State, row: &Row) -> bool {
    row.stale || state.lost.is_some()
}

/// The widths and the gap.
fn widths(table: &[[Piece; COLUMNS]], room: usize, order: Order) -> ([usize; COLUMNS], usize) {
    let mut widths: [usize; COLUMNS] =
        std::array::from_fn(|n| table.iter().map(|cells| width(&cells[n].1)).fold(LEAST[n], usize::max));
    let over = |widths: &[usize; COLUMNS], gap: usize| {
        (2 + widths.iter().filter(|n| **n > 0).map(|n| n + gap).sum::<usize>() - gap).saturating_sub(room)
    };
    let sorted = [Order::Ticket, Order::Project, Order::Cluster, Order::Set]
        .iter()
        .position(|by| *by == order)
        .map(|n| TICKET + n);
    widths[TICKET] *= usize::from(sorted == Some(TICKET) || table.iter().any(|cells| !cells[TICKET].1.is_empty()));
    for n in DISPENSABLE.into_iter().filter(|n| Some(*n) != sorted) {
        widths[n] *= usize::from(over(&widths, if n > TICKET { 2 } else { 1 }) == 0);
    }
    for n in [1].into_iter().chain(sorted).chain([0]) {
        widths[n] = widths[n].saturating_sub(over(&widths, 1)).max(LEAST[n]);
    }
    (widths, if over(&widths, 2) == 0 { 2 } else { 1 })
}

fn cells(state: &State, row: &Row) -> [Piece; COLUMNS] {
    let (theme, control, hold) = (&state.theme, row.control(state.now), row.hold.as_deref());
    let status =
        |text: &str, style| if is_stale(state, row) { (theme.faint, format!("{text}?")) } else { (style, text.into()) };
    let health = match row.health {
        health::State::Healthy => theme.good,
        health::State::Degraded | health::State::Missing => theme.bad,
        _ => theme.warning,
    };
    let policy = match (&row.detail, control) {
        (None, _) => (theme.faint, "pending"),
        (_, Control::Broken | Control::Uncertain) => (theme.bad, "at risk"),
        (_, Control::Held | Control::Overdue) => (theme.plain, "paused"),
        (Some(detail), _) => (theme.plain, detail.policy.label()),
    };
    let cluster = row.detail.as_ref().map_or("pending", |detail| detail.cluster.trim_start_matches("https://"));
    let alarm = if control == Control::Held { theme.held } else { theme.bad };
    [
        (theme.plain, state.fleet.name(&row.id)),
        (theme.plain, row.namespace().unwrap_or("pending").into()),
        (alarm, row.label(state.now)),
        (policy.0, policy.1.into()),
        status(row.sync.into(), if row.is_drifted() { theme.warning } else { theme.good }),
        status(row.health.into(), health),
        (theme.plain, hold.map(|hold| hold.owner.clone()).unwrap_or_default()),
        (alarm, hold.map(|hold| brief(hold.left(state.now))).unwrap_or_default()),
        (theme.plain, row.ticket().unwrap_or_default().into()),
        (theme.plain, row.project.clone()),
        (theme.plain, cluster.into()),
        (theme.plain, row.set.clone().unwrap_or_default()),
    ]
}
