//! `synchold extend`

use jiff::SignedDuration;

use super::args::{self, Held, Write};
use crate::base::Result;
use crate::model::Stored;
use crate::ops::Session;
use crate::ops::plan::hold;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    many: Held,
    /// How much to add to the time left
    #[arg(long = "for", value_name = "DURATION", value_parser = args::length, allow_hyphen_values = true)]
    length: SignedDuration,
    /// Why more time is needed
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// Then apply again the hand edits that were lost under the hold
    #[arg(long)]
    reapply: bool,
    #[command(flatten)]
    write: Write,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let plan =
        async |session: &Session, apps: &[Stored]| hold::plan_extension(session, apps, args.length, &args.reason).await;
    super::hold::carry_out(session, &args.many.selection(), args.reapply, &args.write, plan).await.map(|_| 0)
}
