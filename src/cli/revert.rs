//! `synchold revert`

use super::args::{Committing, One, Write};
use super::{confirm, output};
use crate::base::{Result, ago, short_sha};
use crate::ops::Session;
use crate::ops::plan::revert;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    one: One,
    /// The commit to take back [default: choose from those that touch the Application]
    revision: Option<String>,
    #[command(flatten)]
    committing: Committing,
    #[command(flatten)]
    write: Write,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let plan = async |session: &Session| {
        let app = args.one.find(session).await?;
        let revision = match args.revision.clone() {
            Some(revision) => revision,
            None => choose(session, &args.one.app, revert::choices(session, &app).await?)?,
        };
        revert::plan(session, &app, &revision, &args.committing.request()).await
    };
    confirm::carry_out_commit(session, &args.write, &args.committing, plan).await.map(|_| 0)
}

fn choose(session: &Session, app: &str, choices: Vec<revert::Choice>) -> Result<String> {
    for (choice, n) in choices.iter().zip(1..) {
        let (commit, deployed) = (&choice.logged, if choice.deployed { ", deployed" } else { "" });
        let (sha, when) = (short_sha(&commit.commit), ago(commit.at, session.now()));
        output::tell(format!("{n:>3}  {sha}  {}  ({}, {when}{deployed})", commit.subject, commit.author));
    }
    let chosen = confirm::ask("Revert which number? ")?
        .and_then(|answer| choices.get(answer.parse::<usize>().ok()?.checked_sub(1)?));
    chosen
        .map(|choice| choice.logged.commit.clone())
        .ok_or_else(|| refused!("no commit was chosen").hint(format!("name one: `synchold revert {app} SHA`")))
}
