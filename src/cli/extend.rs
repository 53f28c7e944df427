//! `synchold extend`

use jiff::SignedDuration;

use super::args::{self, Many, Write};
use super::confirm;
use crate::model::error::Result;
use crate::ops::session::Session;
use crate::ops::{hold, locate};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    many: Many,
    /// How much to add to the time left
    #[arg(long = "for", value_name = "DURATION", value_parser = args::length, allow_hyphen_values = true)]
    length: SignedDuration,
    /// Why more time is needed
    #[arg(long, value_name = "TEXT")]
    reason: String,
    #[command(flatten)]
    write: Write,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let selection = args.many.selection();
    let plan = async |session: &Session| {
        hold::plan_extension(session, &locate::apps(session, &selection).await?, args.length, &args.reason).await
    };
    confirm::carry_out(session, &args.write, plan).await.map(|_| 0)
}
