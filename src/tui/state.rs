//! Everything that the screen shows, as plain data.

use std::collections::BTreeSet;
use std::sync::Arc;

use crossterm::event::KeyEvent;
use jiff::Timestamp;

use super::action::{ACTIONS, About, Action, Mode, Scope};
use super::companion::Pane;
use super::fleet::Fleet;
use super::form::{Form, TextBox};
use super::job::{Job, Question};
use super::keymap::Keymap;
use super::message::Picture;
use super::pages::Page;
use super::picker::Picker;
use super::review::Review;
use super::source::Edited;
use super::theme::Theme;
use crate::base::{Error, Progress, Result, count, joined};
use crate::model::{AppId, Config, FileEdit, Row, Trouble};
use crate::ops::{Moment, Outcome, Plan, Step};

/// From this many columns, the list and the timeline stand beside the selected Application.
pub const WIDE: u16 = 120;

#[derive(Default)]
pub struct State {
    pub keymap: Keymap,
    pub theme: Theme,
    pub config: Arc<Config>,
    pub context: String,
    /// All that the kubeconfig has.
    pub contexts: Vec<String>,
    pub pane: Option<Pane>,
    pub user: Option<String>,
    pub read_only: bool,
    pub now: Timestamp,
    /// Why the list is stale, and since when.
    pub lost: Option<(Error, Timestamp)>,
    pub fleet: Fleet,
    pub filter: TextBox,
    pub selected: Option<Selected>,
    pub marked: BTreeSet<AppId>,
    pub view: View,
    /// The start of a sequence of keys.
    pub pending: Vec<KeyEvent>,
    /// It covers the view, and takes the keys.
    pub dialog: Option<Dialog>,
    /// The dialogs under it, which going back returns to.
    pub trail: Vec<Dialog>,
    /// The Applications that the dialogs are about, however the selection moves meanwhile.
    pub subjects: Vec<AppId>,
    pub question: Option<Question>,
    pub opened: Timestamp,
    /// Why the dialog is no longer current.
    pub stale: Option<Error>,
    /// The first line of the dialog that is shown.
    pub scroll: usize,
    /// The form, the commit message and edited files outlive their dialogs, so that an error or a slip loses no typing.
    pub form: Option<Form>,
    pub draft: Option<(Vec<FileEdit>, String)>,
    pub edits: Vec<Edited>,
    /// What the last key did, or why it did nothing.
    pub notice: Option<String>,
    /// The number of the newest question. An answer to any other is dropped.
    pub asked: u64,
    /// The holds that the bell has rung for, by id and expiry.
    pub rung: BTreeSet<(String, Timestamp)>,
    pub extent: Extent,
    /// Whether the screen needs drawing.
    pub changed: bool,
}

#[derive(Default)]
pub struct Selected {
    pub id: AppId,
    pub trouble: Option<Trouble>,
    pub timeline: Option<Vec<Moment>>,
    pub preview: Option<Result<Box<Plan>>>,
    pub picture: Option<Box<Picture>>,
    /// While there is one, the picture is stale.
    pub error: Option<Error>,
    /// The first line of the diff that is shown.
    pub scroll: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    List,
    /// The list, while the filter is being typed.
    Find,
    Diff,
}

pub enum Dialog {
    Form,
    Pick(Box<Picker>),
    Prompt { job: Job, text: Box<TextBox> },
    Waiting,
    Page(Box<Page>),
    Source { edited: Box<Edited>, editor: Box<TextBox> },
    Message { review: Box<Review>, editor: Box<TextBox> },
    Confirm(Box<Review>),
    Applying(Running),
    Needless(Plan),
    Ended { title: String, outcome: Result<Outcome>, retry: Option<Retry> },
}

pub struct Running {
    pub review: Box<Review>,
    pub progress: Vec<Progress>,
    pub quitting: bool,
}

impl Running {
    pub fn step(&self) -> Option<&Step> {
        let said = self.progress.iter().rfind(|progress| matches!(progress, Progress::Step(_)))?;
        self.review.plan.all_steps().find(|step| Progress::Step(step.describe()) == *said)
    }

    /// Whether it waits for someone else, so that leaving it cuts no write short.
    pub fn only_waits(&self) -> bool {
        let may_wait = |step: &Step| {
            matches!(step, Step::AwaitMerge { .. } | Step::Sync(_) | Step::Verify { .. } | Step::ConfirmHeld { .. })
        };
        matches!(self.progress.last(), Some(Progress::Waiting(_))) && self.step().is_some_and(may_wait)
    }
}

/// What can be done again with Git's prompts on.
pub enum Retry {
    Question,
    Plan(Box<Review>),
}

/// What the last frame measured, for paging and for stopping at the end.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub list_page: usize,
    pub list_width: usize,
    /// The screen line of the first row that is shown, and that row's position.
    pub list_top: (usize, usize),
    /// Of the dialog if there is one, else of the diff.
    pub page: usize,
    pub last_scroll: usize,
}

impl State {
    pub fn new((keymap, theme): (Keymap, Theme), context: &str, now: Timestamp) -> Self {
        Self { keymap, theme, context: context.into(), opened: now, now, changed: true, ..Self::default() }
    }

    pub fn open(&mut self, dialog: Dialog) {
        (self.dialog, self.scroll, self.stale, self.opened) = (Some(dialog), 0, None, self.now);
    }

    pub fn is_selected(&self, id: &AppId) -> bool {
        self.selected.as_ref().is_some_and(|selected| selected.id == *id)
    }

    pub fn position(&self) -> Option<usize> {
        self.fleet.position(&self.selected.as_ref()?.id)
    }

    pub fn picture(&self) -> Option<&Picture> {
        self.selected.as_ref()?.picture.as_deref()
    }

    /// The selected Application may be known before the list is.
    pub fn row(&self) -> Option<&Row> {
        self.fleet.get(&self.selected.as_ref()?.id).or(self.picture().map(|picture| &picture.row))
    }

    /// With the lost edits, which the list knows only of Applications that are held.
    pub fn row_in_full(&self) -> Option<Row> {
        let row = self.row()?.clone();
        let vanished = self.picture().map_or(&row.vanished, |picture| &picture.row.vanished).clone();
        Some(Row { vanished, ..row })
    }

    /// With it, all that are held under the same ticket.
    pub fn with_its_ticket(&self, id: &AppId) -> Vec<AppId> {
        let ticket = self.fleet.get(id).and_then(Row::ticket);
        let same = self
            .fleet
            .holds()
            .filter(|(other, hold)| *other != id && ticket.is_some() && hold.ticket.as_deref() == ticket);
        [id].into_iter().chain(same.map(|(other, _)| other)).cloned().collect()
    }

    /// Of the selected Application's picture.
    pub fn is_stale(&self) -> bool {
        self.selected.as_ref().is_some_and(|selected| selected.error.is_some())
            || self.lost.is_some() && self.fleet.is_loaded()
    }

    pub fn trouble(&self) -> Option<&Trouble> {
        self.selected.as_ref()?.trouble.as_ref()
    }

    pub fn offers(&self, action: Action) -> bool {
        match action {
            Action::Context => self.contexts.len() > 1,
            _ => !(self.read_only && action.about().scope == Scope::Write),
        }
    }

    pub fn offered(&self) -> Vec<&'static About> {
        ACTIONS.iter().filter(|about| self.offers(about.action)).collect()
    }

    pub fn names(&self, apps: &[AppId]) -> String {
        match apps.len() {
            0 => "all Applications".into(),
            1..=3 => joined(apps.iter().map(|id| self.fleet.name(id)), ", "),
            many => count(many, "Application"),
        }
    }

    pub fn title(&self, job: &Job) -> String {
        format!("{} {} in context {}", job.verb(), self.names(&self.subjects), self.context)
    }

    pub fn job_in_another_file(&self) -> Option<Job> {
        self.question.as_ref()?.job.in_another_file()
    }

    pub fn keep(&mut self, edited: &Edited) {
        self.edits.retain(|kept| !kept.is_of(edited));
        self.edits.extend((edited.text != edited.draft.text).then(|| edited.clone()));
    }

    /// The edits that have not got into Git, with the one that is being typed.
    pub fn unsent(&mut self) -> Vec<Edited> {
        if let Some(Dialog::Source { mut edited, editor }) = self.dialog.take() {
            edited.set_lines(editor.area.lines());
            self.keep(&edited);
        }
        std::mem::take(&mut self.edits)
    }

    pub fn mode(&self) -> Mode {
        let on_choice = self.form.as_ref().is_some_and(|form| form.text_box(form.focus).is_none());
        match &self.dialog {
            Some(Dialog::Form) if on_choice => Mode::Choosing,
            Some(Dialog::Pick(picker)) if picker.several.is_some() => Mode::Choosing,
            Some(Dialog::Pick(picker)) if !picker.narrowing => Mode::Browsing,
            Some(Dialog::Page(page)) if page.searching => Mode::Typing,
            Some(Dialog::Form | Dialog::Confirm(_) | Dialog::Pick(_) | Dialog::Prompt { .. }) => Mode::Typing,
            Some(Dialog::Message { .. } | Dialog::Source { .. }) => Mode::Editing,
            Some(Dialog::Applying(running)) if running.quitting => Mode::Asked,
            Some(Dialog::Page(_) | Dialog::Needless(_) | Dialog::Ended { .. }) => Mode::Reading,
            None if self.view == View::Find => Mode::Typing,
            None | Some(Dialog::Waiting | Dialog::Applying(_)) => Mode::Browsing,
        }
    }
}
