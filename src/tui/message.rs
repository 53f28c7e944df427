//! What goes into `update`, and what comes out.

use jiff::Timestamp;

use super::job::Question;
use super::pages::{Line, Page};
use super::picker::Picker;
use super::source::Edited;
use crate::base::{Error, Progress, Result};
use crate::model::{AppId, Diff, Next, Row, Trouble};
use crate::ops::{Moment, Outcome, Plan};

pub enum Message {
    Input(crossterm::event::Event),
    /// Once a second, with the API server's time.
    Tick(Timestamp),
    User(String),
    /// The Application that the command line named.
    Open(AppId),
    /// What the command line named is deployed by several.
    Find(String),
    Fleet(News),
    Followed(AppId, Result<Box<Picture>>),
    /// More about the Application that is followed.
    Noticed(AppId, Aside),
    /// The answer to the [`Work::Ask`] with this number.
    Answered(u64, Result<Answer>),
    Progress(Progress),
    Applied(Result<Outcome>),
    /// The user's own editor has ended.
    Edited(Result<Box<Edited>>),
    NotSwitched(String, Error),
    /// The companion's new lines.
    Pane(Vec<String>),
}

pub enum News {
    Outline { rows: Vec<Row>, home: String },
    Put(Box<Row>),
    Gone(AppId),
    Lost(Error),
    Connected,
}

/// The part of an Application's situation that may be shown: it has no live object, and so no Secret.
pub struct Picture {
    pub row: Row,
    pub diff: Diff,
    pub next: Next,
    /// Its state, as a sentence.
    pub state: String,
    pub running: Option<String>,
}

/// The parts of the main screen that take longer than the diff.
pub enum Aside {
    Trouble(Trouble),
    Timeline(Vec<Moment>),
    /// What committing the hand edits would write. `None` while that is being worked out.
    Preview(Option<Result<Box<Plan>>>),
}

pub enum Answer {
    Plan(Box<Plan>),
    Page(Box<Page>),
    /// For the end of the page that is open.
    More(Vec<Line>),
    Pick(Box<Picker>),
    Source(Box<Edited>),
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Work(Box<Work>),
    Bell,
    Copy(String),
    /// One of the companion's keys.
    Pressed(usize),
    Lend(Errand),
    Quit(u8),
}

/// What needs the terminal for itself.
#[derive(Debug, PartialEq)]
pub enum Errand {
    Work(Box<Work>),
    Editor(Box<Edited>),
    /// To this context. Its exec plugin may ask questions.
    Switch(String),
    Suspend,
}

#[derive(Debug, PartialEq)]
pub enum Work {
    /// Replaces what was being followed.
    Follow {
        app: Option<AppId>,
        debounce: bool,
    },
    /// Replaces any earlier question.
    Ask {
        number: u64,
        question: Question,
    },
    Cancel,
    /// The only effect that changes a policy, a workload or Git.
    Apply(Plan),
    /// Gives up a Plan that is only waiting.
    StopWaiting,
}

impl Work {
    /// With `prompts`, it gets the terminal.
    pub fn run(self, prompts: bool) -> Vec<Effect> {
        if prompts { vec![Effect::Lend(Errand::Work(Box::new(self)))] } else { self.into() }
    }
}

impl From<Page> for Answer {
    fn from(page: Page) -> Self {
        Self::Page(Box::new(page))
    }
}

impl From<Picker> for Answer {
    fn from(picker: Picker) -> Self {
        Self::Pick(Box::new(picker))
    }
}

impl From<Work> for Vec<Effect> {
    fn from(work: Work) -> Self {
        vec![Effect::Work(Box::new(work))]
    }
}

/// Takes the answers that come before the last.
pub type Report<'a> = &'a (dyn Fn(Result<Answer>) + Sync);
