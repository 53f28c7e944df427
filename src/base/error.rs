//! An error as the user meets it: a cause, the evidence, and the next command.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What callers branch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A safety rule or a check said no.
    Refused,
    /// A refusal that an answer lifts: a hold takes over a pause, and has to be told the policy to restore.
    NeedsPolicy,
    /// Argo CD has not answered in time. What was written stays.
    Unanswered,
    /// A pause is on, and it is not yet known to hold.
    Uncertain,
    /// A login needs the warden for this, and has no way to it.
    NoWarden,
    Interrupted,
    NotFound,
    Forbidden,
    /// The API server does not take that object.
    Invalid,
    /// Someone else wrote first.
    Conflict,
    /// No answer, or a server fault: a write may or may not have happened.
    Unavailable,
    /// The Git server does not take pushes to that branch.
    Protected,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub kind: Kind,
    pub cause: String,
    pub details: Vec<String>,
    pub hint: Option<String>,
    /// `git` may have lacked a password, a passphrase or a host key.
    #[serde(skip)]
    pub may_need_prompt: bool,
}

impl Error {
    pub fn new(kind: Kind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), details: Vec::new(), hint: None, may_need_prompt: false }
    }

    pub fn failed(cause: impl Into<String>) -> Self {
        Self::new(Kind::Failed, cause)
    }

    pub fn refused(cause: impl Into<String>) -> Self {
        Self::new(Kind::Refused, cause)
    }

    pub fn details(mut self, lines: impl IntoIterator<Item = impl ToString>) -> Self {
        self.details.extend(lines.into_iter().map(|line| line.to_string()));
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Says which file or object the cause is about.
    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self { cause: format!("{subject}: {}", self.cause), ..self }
    }

    pub fn exit_code(&self) -> u8 {
        if matches!(self.kind, Kind::Refused | Kind::NeedsPolicy | Kind::Unanswered | Kind::Uncertain | Kind::NoWarden)
        {
            1
        } else {
            2
        }
    }

    /// The cause and its evidence, for places that have one line.
    pub fn summary(&self) -> String {
        match self.details.first() {
            Some(detail) => format!("{}: {detail}", self.cause),
            None => self.cause.clone(),
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("error: {}", self.cause)];
        lines.extend(self.details.iter().map(|detail| format!("  {detail}")));
        lines.extend(self.hint.iter().map(|hint| format!("hint: {hint}")));
        lines
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines().join("\n"))
    }
}

impl std::error::Error for Error {}

/// Turns a library's error into ours, saying what was being done.
pub trait Context<T> {
    fn context(self, doing: impl fmt::Display) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for std::result::Result<T, E> {
    fn context(self, doing: impl fmt::Display) -> Result<T> {
        self.map_err(|error| failed!("{doing}: {}", chain(&error)))
    }
}

/// An error and its sources on one line, without the repeats that wrappers add.
pub fn chain(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for source in std::iter::successors(error.source(), |source| source.source()) {
        let more = source.to_string();
        if !text.contains(&more) {
            text = format!("{text}: {more}");
        }
    }
    text
}
