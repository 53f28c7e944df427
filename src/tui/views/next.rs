//! The line that says what to do next.

use super::canvas::Piece;
use crate::model::status::Stage;
use crate::model::{Mark, Rollout};
use crate::tui::action::Action;
use crate::tui::state::State;

pub fn next(state: &State) -> Option<Piece> {
    let (theme, key) = (&state.theme, |action| state.keymap.key(action));
    if let Some(notice) = &state.notice {
        return Some((theme.warning, format!(" {notice}")));
    }
    if !state.marked.is_empty() {
        let marked = Vec::from_iter(state.marked.iter().take(4).cloned());
        let names =
            if marked.len() < 4 { state.names(&marked) } else { format!("{} Applications", state.marked.len()) };
        return Some((theme.held, format!(" Marked: {names}. Hold, extend, finish and release act on those.")));
    }
    let picture = state.picture()?;
    if state.is_stale() {
        return Some((theme.warning, " Next: unknown until the cluster can be read again. Retrying.".into()));
    }
    let broken = !picture.row.breaches.is_empty();
    let why = if broken { "The hold is broken, so a fix may be reverted." } else { &picture.next.why };
    let (finish, capture) = (key(Action::Finish), key(Action::Capture));
    let rollout = state.trouble().and_then(|trouble| trouble.rollout.as_ref());
    let ready = state.trouble().and_then(|trouble| trouble.readiness()).unwrap_or("under way".into());
    let temporary = picture.diff.hand_edits().any(|edit| edit.mark == Some(Mark::Temporary));
    let together = state.with_its_ticket(&picture.row.id).len();
    let how = match picture.next.stage {
        _ if state.pane.as_ref().is_some_and(|pane| pane.leads) => String::new(),
        _ if state.read_only => "This session is read-only.".into(),
        _ if state.row_in_full().is_some_and(|row| !row.lost(state.now).is_empty()) => {
            format!("Press {} to hold and apply the lost edit again.", key(Action::Reapply))
        }
        _ if broken => format!("Press {} to extend it and put it right.", key(Action::Extend)),
        _ if !picture.row.awaited.is_empty() => format!("Wait, or press {} to ask again.", key(Action::Extend)),
        Stage::Hold => format!("Press {} to hold, or {} to edit in Git.", key(Action::Hold), key(Action::Edit)),
        Stage::Fix => format!("Press {} to fix it here, then {finish} to finish.", key(Action::Fix)),
        Stage::Capture if matches!(rollout, Some(Rollout::Failing { .. })) => {
            format!("The fix does not work yet. Press {} to change it.", key(Action::Fix))
        }
        Stage::Capture if matches!(rollout, Some(Rollout::UnderWay(_))) => {
            format!("The rollout has {ready}. When it works, press {finish} to finish.")
        }
        Stage::Capture if temporary => format!("Press {finish} to commit the rest; what is temporary stays held."),
        Stage::Capture if together > 1 => format!(
            "Press {} to finish the {together} of its ticket, or {finish} for this one.",
            key(Action::FinishTicket)
        ),
        Stage::Sync if picture.running.is_some() => format!(
            "A sync is running: press {} to see it, or {} to stop it.",
            key(Action::Operation),
            key(Action::Terminate)
        ),
        Stage::Release if temporary => format!(
            "Press {} to undo it and release, or {} to hand over.",
            key(Action::ReleaseDiscard),
            key(Action::Handover)
        ),
        Stage::Capture => format!("Press {finish} to finish, or {capture} only to commit."),
        Stage::Sync => format!("Press {} to sync.", key(Action::Sync)),
        Stage::Verify => format!("Press {} to verify.", key(Action::Verify)),
        Stage::Release => format!("Press {} to release.", key(Action::Release)),
    };
    Some((theme.strong, format!(" Next: {why} {how}")))
}
