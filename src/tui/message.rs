//! What goes into `update`, and what comes out.

use jiff::{SignedDuration, Timestamp};

use crate::model::diff::{Change, Diff};
use crate::model::error::{Error, Result};
use crate::model::object::AppId;
use crate::model::plan::Plan;
use crate::model::row::Row;
use crate::model::runbook::Next;
use crate::model::verify::Check;
use crate::ops::apply::{Outcome, Progress};
use crate::ops::hold;

pub enum Message {
    Input(crossterm::event::Event),
    /// Once a second, with the API server's time.
    Tick(Timestamp),
    User(String),
    /// The Application that the command line named.
    Open(AppId),
    Fleet(News),
    Followed(AppId, Result<Box<Picture>>),
    /// The answer to the [`Work::Ask`] with this number.
    Answered(u64, Result<Answer>),
    Progress(Progress),
    Applied(Result<Outcome>),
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
    pub running: Option<String>,
}

pub enum Answer {
    Plan(Plan),
    Checks(Vec<Check>),
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Work(Work),
    Bell,
    Quit(u8),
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
        app: AppId,
        job: Job,
    },
    Cancel,
    /// The only effect that changes a policy, a workload or Git.
    Apply(Plan),
}

/// Something to plan, or to check.
#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    Hold(hold::Request),
    Extend {
        length: SignedDuration,
        reason: String,
    },
    /// A hold or an extension, and then the lost edits.
    Reapply(Box<Job>, Vec<Change>),
    Capture,
    Finish,
    Sync {
        discard: bool,
    },
    Release {
        discard: bool,
    },
    Terminate,
    Verify,
}

impl From<Work> for Vec<Effect> {
    fn from(work: Work) -> Self {
        vec![Effect::Work(work)]
    }
}
