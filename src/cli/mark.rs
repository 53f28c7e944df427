//! `synchold mark`

use clap::ValueEnum;

use super::args::{Ticket, Write};
use super::confirm;
use crate::base::{Result, each};
use crate::model::Mark;
use crate::ops::evidence::locate;
use crate::ops::plan::{mark, together};
use crate::ops::{Selection, Session, Verb};

#[derive(clap::Args)]
pub struct Args {
    /// The Application, unless --ticket is given; then keep, temporary, drop or ignore; then the changes, each by a part
    /// of its resource or field.
    ///
    /// keep commits it. temporary leaves it live and out of Git, and keeps the hold alive. drop undoes it at the next finish
    /// or release. ignore never commits or undoes it, and lets it block nothing
    #[arg(required = true, num_args = 2.., value_names = ["APP", "MARK", "FIELD"])]
    words: Vec<String>,
    #[command(flatten)]
    ticket: Ticket,
    #[command(flatten)]
    write: Write,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let (names, rest) = args.words.split_at(usize::from(args.ticket.ticket.is_none()));
    let usage = "write it like `synchold mark APP temporary replicas`; the marks are keep, temporary, drop and ignore";
    let mark = Mark::from_str(&rest[0], true).map_err(|_| failed!("`{}` is no mark", rest[0]).hint(usage))?;
    if rest.len() < 2 {
        return Err(failed!("no change is named").hint(usage));
    }
    let plan = async |session: &Session| {
        let apps = locate::apps(session, &args.ticket.narrow(Selection::named(names.into()))).await?;
        let parts = each(apps.iter().map(|app| mark::plan(session, app, mark, &rest[1..])).collect()).await;
        together::join(session, Verb::Mark, &apps, parts).await
    };
    confirm::carry_out(session, &args.write, plan).await.map(confirm::code)
}
