//! The top of every screen: where you are, what is held, how fresh it is, and the banners.

use super::canvas::{Canvas, Piece, fit, width};
use crate::base::brief;
use crate::model::{Control, alert};
use crate::tui::action::Action;
use crate::tui::state::State;

pub fn draw(canvas: &mut Canvas, state: &State) {
    let theme = &state.theme;
    let mut right = counts(state);
    right.push(match (&state.lost, state.fleet.is_loaded()) {
        (Some((_, since)), true) => (theme.bad, format!("  data {} old", brief(state.now.duration_since(*since)))),
        (Some(_), false) => (theme.bad, "  no data".into()),
        (None, true) if state.fleet.pending > 0 => (theme.warning, format!("  {} pending", state.fleet.pending)),
        (None, true) => (theme.plain, "  live".into()),
        (None, false) => (theme.plain, "  connecting".into()),
    });
    right.push((theme.plain, state.now.strftime("  %H:%MZ ").to_string()));
    let room = canvas.width().saturating_sub(right.iter().map(|(_, text)| width(text)).sum());
    let user = state.user.as_ref().map(|user| format!("  as {user}")).unwrap_or_default();
    let badge = state.pane.as_ref().map(|pane| format!(" {} ", pane.badge)).unwrap_or_default();
    // The context outlasts the counts: it says where a write goes.
    let room = room.saturating_sub(width(&badge)).max(width(&state.context) + 2);
    let left = (theme.strong, fit(&format!(" {}{user}", state.context), room));
    canvas.line([(theme.held.reversed(), badge), left].into_iter().chain(right));

    if let Some((error, _)) = &state.lost {
        canvas.bar(theme.banner, &format!(" NO CONNECTION, retrying: {}", error.summary()));
    }
    let overdue: Vec<_> = state.fleet.holds().filter(|(_, hold)| hold.is_overdue(state.now)).collect();
    if let Some((id, hold)) = overdue.iter().min_by_key(|(id, hold)| (!state.is_selected(id), hold.expires)) {
        let more = if overdue.len() > 1 { format!(" (and {} more)", overdue.len() - 1) } else { String::new() };
        let keys = if state.is_selected(id) && state.dialog.is_none() && !state.read_only {
            let key = |action| state.keymap.key(action);
            format!(" {} finishes, {} extends.", key(Action::Finish), key(Action::Extend))
        } else {
            String::new()
        };
        let (name, late) = (state.fleet.name(id), brief(hold.left(state.now).abs()));
        canvas.bar(theme.banner, &format!(" OVERDUE by {late}: {name}{more} is still held.{keys}"));
    }
    if let Some(pane) = &state.pane {
        let lines =
            canvas.wrapped(&pane.lines.iter().map(|line| (theme.plain, format!(" {line}"))).collect::<Vec<_>>());
        canvas.lines(lines.into_iter().take(canvas.height() / 3));
        if !pane.hints.is_empty() {
            canvas.keys(pane.hints.iter().map(|(key, hint)| (key.clone(), hint.as_str())));
        }
    }
}

fn counts(state: &State) -> Vec<Piece> {
    use Control::{BadRecord, Broken, Fighting, Foreign, Lost, Overdue, Uncertain};
    let (theme, fleet) = (&state.theme, &state.fleet);
    let mut pieces = Vec::from_iter(state.read_only.then(|| (theme.warning, "  READ-ONLY".to_owned())));
    let paused: Vec<_> = fleet.paused().collect();
    if fleet.is_loaded() {
        let held = paused.iter().filter(|row| row.hold.is_some() && row.awaited.is_empty()).count();
        pieces.push((if held > 0 { theme.held } else { theme.plain }, format!("  {held} held")));
    }
    for control in [Overdue, Broken, Lost, Uncertain, BadRecord, Foreign, Fighting] {
        let n = paused.iter().filter(|row| row.control(state.now) == control).count();
        pieces.extend((n > 0).then(|| (theme.bad, format!(", {n} {}", control))));
    }
    let drifting = paused.iter().filter(|row| alert::drifted_for(row, state.now, &state.config).is_some()).count();
    pieces.extend((drifting > 0).then(|| (theme.warning, format!(", {drifting} drifting"))));
    pieces
}
