//! What an action on Applications begins with: a form, a choice or a question. None of them writes.

use super::stack::{self, refuse};
use crate::model::{Change, Class, Mark};
use crate::ops::Verb;
use crate::ops::plan::{capture, sync};
use crate::tui::action::Action;
use crate::tui::form::Form;
use crate::tui::job::{Job, Look};
use crate::tui::message::Effect;
use crate::tui::picker::{Choice, Item, Picker};
use crate::tui::state::{Dialog, State};

/// For those that are marked, or else for all.
pub fn on_fleet(state: &mut State, look: Look, begin: fn(&mut State, Job) -> Vec<Effect>) -> Vec<Effect> {
    state.subjects = state.marked.iter().cloned().collect();
    begin(state, Job::Look(look))
}

pub fn on_app(state: &mut State, action: Action) -> Vec<Effect> {
    if !state.offers(action) {
        return refuse(state, "This session is read-only: it changes nothing.".into());
    }
    let in_bulk = matches!(
        action,
        Action::Hold
            | Action::Extend
            | Action::Finish
            | Action::Handover
            | Action::Note
            | Action::Release
            | Action::ReleaseDiscard
    );
    state.subjects = match &state.selected {
        _ if in_bulk && !state.marked.is_empty() => state.marked.iter().cloned().collect(),
        Some(selected) if matches!(action, Action::FinishTicket | Action::Handover) => {
            state.with_its_ticket(&selected.id)
        }
        Some(selected) => vec![selected.id.clone()],
        None => return refuse(state, "No Application is selected.".into()),
    };
    let name_of = |held: bool| {
        let mut rows = state.subjects.iter().filter_map(|id| state.fleet.get(id));
        rows.find(|row| row.hold.is_some() == held).map(|row| state.fleet.name(&row.id))
    };
    let (held, free) = (name_of(true), name_of(false));
    let whole = sync::Request::default();
    let job = match action {
        Action::Hold if let Some(name) = held => {
            return refuse(state, format!("{name} is already held. {} adds time.", state.keymap.key(Action::Extend)));
        }
        Action::Extend | Action::Handover | Action::Decide if let Some(name) = free => {
            return refuse(state, format!("{name} is not held. {} holds it.", state.keymap.key(Action::Hold)));
        }
        Action::Reapply => {
            let lost = state.row_in_full().map(|row| row.lost(state.now)).unwrap_or_default();
            if lost.is_empty() {
                return refuse(state, format!("No lost hand edit of {} is known.", state.names(&state.subjects)));
            }
            return open_form(state, if held.is_some() { Verb::Extend } else { Verb::Hold }, lost);
        }
        Action::Hold => return open_form(state, Verb::Hold, Vec::new()),
        Action::Extend => return open_form(state, Verb::Extend, Vec::new()),
        Action::Capture => return choose_edits(state),
        Action::SyncSome => return choose_resources(state),
        Action::Set => return stack::prompt(state, Job::Set(String::new())),
        Action::SyncTo => return stack::prompt(state, Job::Sync(whole)),
        Action::Decide => return choose_mark(state),
        Action::Handover => return stack::prompt(state, Job::Handover(String::new())),
        Action::Note => return stack::prompt(state, Job::Note(String::new())),
        Action::Finish | Action::FinishTicket => Job::Finish(capture::Request::default()),
        Action::Edit => Job::Places(None),
        Action::Revert => Job::Commits,
        Action::Sync => Job::Sync(whole),
        Action::SyncPrune => Job::Sync(sync::Request { prune: true, ..whole }),
        Action::SyncDiscard => Job::Sync(sync::Request { discard: true, ..whole }),
        Action::Release | Action::ReleaseDiscard => Job::Release { discard: action == Action::ReleaseDiscard },
        Action::Terminate => Job::Terminate,
        Action::Verify => Job::Verify,
        Action::Fix => Job::Workloads(None),
        Action::Refresh | Action::HardRefresh => Job::Refresh { hard: action == Action::HardRefresh },
        Action::Explain => Job::Look(Look::About),
        Action::Yaml => Job::Look(Look::Yaml(None)),
        Action::Resources => Job::Look(Look::Resources),
        Action::Operation => Job::Look(Look::Operation),
        Action::History => Job::Look(Look::History),
        Action::Timeline => Job::Look(Look::Timeline),
        Action::Owners => Job::Look(Look::Owners),
        _ => return Vec::new(),
    };
    stack::ask(state, job)
}

fn changes(state: &State) -> &[Change] {
    state.picture().map_or(&[], |picture| &picture.diff.changes)
}

fn choose_edits(state: &mut State) -> Vec<Effect> {
    let item = |edit: &Change| {
        let marked = edit.is_hand_edit() && matches!(edit.mark, None | Some(Mark::Keep));
        Item { marked, ..Item::new(edit.plain(), Choice::Change(Box::new(edit.clone()))) }
    };
    let choices = changes(state).iter().filter(|change| change.is_hand_edit() || change.class == Class::Unsure);
    let items: Vec<_> = choices.map(item).collect();
    let job = Job::Capture(capture::Request::default());
    if items.len() < 2 && items.iter().all(|item| item.marked) {
        stack::ask(state, job)
    } else {
        mark(state, job, "which hand edits?", items)
    }
}

fn choose_mark(state: &mut State) -> Vec<Effect> {
    let edits = changes(state)
        .iter()
        .filter(|change| change.is_hand_edit() || change.class == Class::Unsure || change.mark.is_some());
    let marks = |edit: &Change| {
        let all = [Mark::Temporary, Mark::Keep, Mark::Drop, Mark::Ignore];
        all.map(|mark| {
            Item::new(format!("{mark:<10} {}", edit.plain()), Choice::Job(Job::Mark(Box::new(edit.with_mark(mark)))))
        })
    };
    let items: Vec<_> = edits.flat_map(marks).collect();
    if items.is_empty() {
        return refuse(state, "There is no hand edit to mark.".into());
    }
    state.open(Dialog::Pick(Box::new(Picker::new(
        "keep commits it, temporary keeps it live and the hold on, drop undoes it",
        items,
    ))));
    Vec::new()
}

fn choose_resources(state: &mut State) -> Vec<Effect> {
    let item = |changes: &[Change]| {
        let what = if changes[0].is_prune() {
            format!("{}  would be DELETED", changes[0].resource)
        } else {
            changes[0].summary()
        };
        let more = if changes.len() > 1 { format!("  (and {} more)", changes.len() - 1) } else { String::new() };
        Item::new(what + &more, Choice::Change(Box::new(changes[0].clone())))
    };
    let items: Vec<_> = changes(state).chunk_by(|a, b| a.resource == b.resource).map(item).collect();
    if items.is_empty() {
        refuse(state, "No resource is known to differ from Git.".into())
    } else {
        mark(state, Job::Sync(sync::Request::default()), "which resources?", items)
    }
}

fn mark(state: &mut State, job: Job, question: &str, items: Vec<Item>) -> Vec<Effect> {
    let mut picker = Picker::new(format!("{}: {question}", state.title(&job)), items);
    picker.several = Some(job);
    state.open(Dialog::Pick(Box::new(picker)));
    Vec::new()
}

pub fn open_form(state: &mut State, verb: Verb, lost: Vec<Change>) -> Vec<Effect> {
    let kept = state.form.take().filter(|form| form.verb == verb && form.apps == state.subjects);
    let mut form = kept.map_or_else(|| Form::new(verb, state.subjects.clone()), |form| form.reopened());
    form.lost = lost;
    state.form = Some(form);
    state.open(Dialog::Form);
    Vec::new()
}
