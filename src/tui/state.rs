//! Everything that the screen shows, as plain data.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::action::{Action, Scope};
use super::fleet::Fleet;
use super::form::{Form, TextBox};
use super::keymap::Keymap;
use super::message::Picture;
use super::theme::Theme;
use crate::model::config::Config;
use crate::model::diff::Change;
use crate::model::error::{Error, Result};
use crate::model::object::AppId;
use crate::model::plan::Plan;
use crate::model::row::Row;
use crate::model::verify::Check;
use crate::ops::apply::{Outcome, Progress};

/// Typed in full to confirm a Plan, so that no one key does it, however long it is held down.
pub const CONSENT: &str = "yes";

pub struct State {
    pub keymap: Keymap,
    pub theme: Theme,
    pub config: Arc<Config>,
    pub context: String,
    pub user: Option<String>,
    pub read_only: bool,
    pub now: Timestamp,
    /// Why the list is stale, and since when.
    pub lost: Option<(Error, Timestamp)>,
    pub fleet: Fleet,
    pub filter: TextBox,
    pub selected: Option<Selected>,
    pub view: View,
    /// It covers the view, and takes the keys.
    pub dialog: Option<Dialog>,
    /// The first line of the dialog that is shown.
    pub scroll: usize,
    /// The form and the commit message outlive their dialogs, so that an error or a slip loses no typing.
    pub form: Option<Form>,
    pub draft: Option<(Vec<Change>, String)>,
    /// Why the last key did nothing.
    pub notice: Option<String>,
    /// The number of the newest question. An answer to any other is dropped.
    pub asked: u64,
    /// The holds that the bell has rung for, by id and expiry.
    pub rung: BTreeSet<(String, Timestamp)>,
    pub extent: Extent,
    /// Whether the screen needs drawing.
    pub changed: bool,
}

pub struct Selected {
    pub id: AppId,
    pub picture: Option<Box<Picture>>,
    /// While there is one, the picture is stale.
    pub error: Option<Error>,
    /// The first line of the diff that is shown.
    pub scroll: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    List,
    /// The list, while the filter is being typed.
    Find,
    Diff,
}

pub enum Dialog {
    Help,
    Form,
    Waiting { title: String, from_form: bool },
    Message { plan: Plan, editor: Box<TextBox> },
    Confirm { plan: Plan, typed: String },
    Applying { plan: Plan, progress: Vec<Progress>, quitting: bool },
    Needless(Plan),
    Checks { title: String, checks: Vec<Check> },
    Ended { title: String, outcome: Result<Outcome> },
}

/// What the last frame measured, for paging and for stopping at the end.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub list_page: usize,
    /// Of the dialog if there is one, else of the diff.
    pub page: usize,
    pub last_scroll: usize,
}

impl State {
    pub fn new(keymap: Keymap, context: &str, read_only: bool, now: Timestamp) -> Self {
        Self {
            keymap,
            theme: Theme::default(),
            config: Arc::default(),
            context: context.into(),
            user: None,
            read_only,
            now,
            lost: None,
            fleet: Fleet::default(),
            filter: TextBox::line(""),
            selected: None,
            view: View::List,
            dialog: None,
            scroll: 0,
            form: None,
            draft: None,
            notice: None,
            asked: 0,
            rung: BTreeSet::new(),
            extent: Extent::default(),
            changed: true,
        }
    }

    pub fn open(&mut self, dialog: Dialog) {
        (self.dialog, self.scroll) = (Some(dialog), 0);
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

    pub fn offers(&self, action: Action) -> bool {
        !(self.read_only && action.writes())
    }

    /// The scopes whose keys work now, and whether a character is text instead.
    pub fn scopes(&self) -> (&'static [Scope], bool) {
        use Scope::*;
        let on_choice = self.form.as_ref().is_some_and(|form| form.text_box(form.focus).is_none());
        match (&self.dialog, self.view) {
            (Some(Dialog::Form), _) if on_choice => (&[Choice, Input, Move, Global], false),
            (Some(Dialog::Form | Dialog::Confirm { .. }), _) | (None, View::Find) => (&[Input, Move, Global], true),
            (Some(Dialog::Message { .. }), _) => (&[Editor, Global], true),
            (Some(Dialog::Applying { quitting: true, .. }), _) => (&[Question, Global], false),
            (Some(Dialog::Waiting { .. } | Dialog::Applying { .. }), _) => (&[Browse, Global], false),
            (Some(Dialog::Help | Dialog::Needless(_) | Dialog::Checks { .. } | Dialog::Ended { .. }), _) => {
                (&[Reader, Move, Global], false)
            }
            (None, View::List | View::Diff) => (&[App, Browse, Move, Global], false),
        }
    }
}
