//! The arguments that several commands share.

use clap::{Args, ValueEnum};
use jiff::SignedDuration;
use serde_json::Value;

use super::output;
use crate::base::{Result, duration};
use crate::model::Stored;
use crate::ops::evidence::locate;
use crate::ops::plan::commit;
use crate::ops::{Selection, Session};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Json,
}

#[derive(Args)]
pub struct Output {
    /// Print the result in this format
    #[arg(short = 'o', long = "output", value_name = "FORMAT")]
    format: Option<Format>,
}

impl Output {
    pub fn json(&self) -> bool {
        self.format == Some(Format::Json)
    }
}

#[derive(Args)]
pub struct One {
    /// The Application, as `name` or `namespace/name`
    pub app: String,
}

impl One {
    pub async fn find(&self, session: &Session) -> Result<Stored> {
        locate::app(session, &self.app).await
    }
}

#[derive(Args)]
pub struct Ticket {
    /// Select the Applications that are held under this ticket
    #[arg(long, value_name = "ID")]
    pub ticket: Option<String>,
}

impl Ticket {
    pub fn narrow(&self, selection: Selection) -> Selection {
        Selection { ticket: self.ticket.clone(), ..selection }
    }
}

#[derive(Args)]
pub struct OneOrTicket {
    /// The Application, as `name` or `namespace/name`
    #[arg(required_unless_present = "ticket", conflicts_with = "ticket")]
    app: Option<String>,
    #[command(flatten)]
    pub ticket: Ticket,
}

impl OneOrTicket {
    pub async fn find(&self, session: &Session) -> Result<Vec<Stored>> {
        locate::apps(session, &self.ticket.narrow(Selection::named(Vec::from_iter(self.app.clone())))).await
    }
}

#[derive(Args)]
pub struct Read {
    #[command(flatten)]
    pub apps: OneOrTicket,
    #[command(flatten)]
    pub output: Output,
}

impl Read {
    /// `one` prints an Application's part, or with `-o json` gives it. A ticket's make a list. The worst exit code counts.
    pub async fn each(&self, session: &Session, one: impl AsyncFn(&Stored, &mut Value) -> Result<u8>) -> Result<u8> {
        let (apps, is_list) = (self.apps.find(session).await?, self.apps.ticket.ticket.is_some());
        let (mut all, mut worst) = (Vec::new(), 0);
        for app in &apps {
            if is_list && !self.output.json() {
                output::lines([format!("== {}", app.name())]);
            }
            let mut json = Value::Null;
            worst = worst.max(one(app, &mut json).await.unwrap_or_else(|error| output::failure(&error)));
            all.extend((!json.is_null()).then_some(json));
        }
        match &all[..] {
            [one] if !is_list => output::json(one),
            _ if is_list && self.output.json() => output::json(&all),
            _ => {}
        }
        Ok(worst)
    }
}

#[derive(Args)]
pub struct Filters {
    /// Select Applications by label, as for kubectl
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Select the Applications of this project
    #[arg(long)]
    project: Option<String>,
    /// Select the children of this ApplicationSet
    #[arg(long)]
    appset: Option<String>,
}

impl Filters {
    pub fn selection(&self, names: Vec<String>) -> Selection {
        Selection {
            names,
            labels: self.selector.clone(),
            project: self.project.clone(),
            set: self.appset.clone(),
            ticket: None,
        }
    }
}

#[derive(Args)]
pub struct Many {
    /// The Applications, each as `name` or `namespace/name`
    #[arg(value_name = "APP", required_unless_present_any = ["selector", "project", "appset"])]
    apps: Vec<String>,
    #[command(flatten)]
    filters: Filters,
}

impl Many {
    pub fn selection(self) -> Selection {
        self.filters.selection(self.apps)
    }
}

#[derive(Args)]
pub struct Held {
    /// The Applications, each as `name` or `namespace/name`
    #[arg(value_name = "APP", required_unless_present_any = ["selector", "project", "appset", "ticket"])]
    apps: Vec<String>,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    ticket: Ticket,
}

impl Held {
    pub fn selection(&self) -> Selection {
        self.ticket.narrow(self.filters.selection(self.apps.clone()))
    }
}

#[derive(Args)]
pub struct Any {
    /// The Applications, each as `name` or `namespace/name` [default: all]
    #[arg(value_name = "APP")]
    apps: Vec<String>,
    #[command(flatten)]
    filters: Filters,
}

impl Any {
    pub fn selection(self) -> Selection {
        self.filters.selection(self.apps)
    }
}

#[derive(Args)]
pub struct Write {
    /// Print the plan and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask for confirmation
    #[arg(short, long)]
    pub yes: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args, Default)]
pub struct Committing {
    /// The commit message [default: written from the reason and the changes]
    #[arg(short, long)]
    message: Option<String>,
    /// Push a branch and open a pull request
    #[arg(long)]
    pub pr: bool,
    /// Allow the commit to change these other Applications. --yes does not
    #[arg(long, value_name = "APP,...", value_delimiter = ',')]
    pub also_change: Vec<String>,
}

#[derive(Args)]
pub struct Health {
    /// Do not wait for the rollout, and only warn of Pods that are not well
    #[arg(long)]
    pub allow_unhealthy: bool,
}

impl Committing {
    pub fn request(&self) -> commit::Request {
        commit::Request { message: self.message.clone(), pr: self.pr, allow_unhealthy: false }
    }
}

pub fn length(text: &str) -> Result<SignedDuration, String> {
    duration::parse(text)
        .map_err(|error| crate::base::text::clean(&error.cause) + "\nhint: " + &error.hint.unwrap_or_default())
}
