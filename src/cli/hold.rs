//! `synchold hold`

use jiff::SignedDuration;

use super::args::{self, Many, Write};
use super::{confirm, output};
use crate::model::error::Result;
use crate::model::hold::{Mode, OnExpiry};
use crate::ops::session::Session;
use crate::ops::{hold, locate};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    many: Many,
    /// How long, such as 30m or 1h30m
    #[arg(long = "for", value_name = "DURATION", value_parser = args::length, allow_hyphen_values = true)]
    length: SignedDuration,
    /// Why, for whoever finds the hold
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// The incident's ticket
    #[arg(long, value_name = "ID")]
    ticket: Option<String>,
    /// How much to pause
    #[arg(long, value_enum, default_value_t)]
    mode: Mode,
    /// What happens when the time is up
    #[arg(long, value_enum, default_value_t)]
    on_expiry: OnExpiry,
    #[command(flatten)]
    write: Write,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let request = hold::Request {
        length: args.length,
        reason: args.reason,
        ticket: args.ticket,
        mode: args.mode,
        on_expiry: args.on_expiry,
    };
    let selection = args.many.selection();
    let plan = async |session: &Session| hold::plan(session, &locate::apps(session, &selection).await?, &request).await;
    if confirm::carry_out(session, &args.write, plan).await?.is_some() {
        let app = selection.names.first().map_or("APP", String::as_str);
        output::tell(format!("Next: make the fix, then run `synchold finish {app}`."));
    }
    Ok(0)
}
