//! `synchold note`

use super::args::{Ticket, Write};
use super::confirm;
use crate::base::Result;
use crate::ops::evidence::locate;
use crate::ops::plan::handover;
use crate::ops::{Selection, Session};

#[derive(clap::Args)]
#[command(mut_arg("yes", |arg| arg.hide(true)))]
pub struct Args {
    /// The Applications, unless --ticket is given; and last the note, in quotes
    #[arg(required = true, value_name = "[APP...] TEXT")]
    words: Vec<String>,
    #[command(flatten)]
    ticket: Ticket,
    #[command(flatten)]
    write: Write,
}

/// It changes nothing but the journal, so it asks nothing.
pub async fn run(session: &Session, Args { mut words, ticket, write }: Args) -> Result<u8> {
    let text = words.pop().unwrap_or_default();
    if words.is_empty() && ticket.ticket.is_none() {
        return Err(failed!("a note needs an Application and a text")
            .hint("write it like `synchold note APP \"TEXT\"`, or use --ticket"));
    }
    let apps = locate::apps(session, &ticket.narrow(Selection::named(words))).await?;
    let plan = async |session: &Session| handover::plan_note(session, &apps, &text);
    confirm::carry_out(session, &Write { yes: true, ..write }, plan).await.map(|_| 0)
}
