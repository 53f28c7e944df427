//! `synchold extend`

use jiff::SignedDuration;

use super::args::{self, Many, Write};
use super::confirm;
use crate::model::error::Result;
use crate::ops::session::Session;
use crate::ops::{hold, locate, lost};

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
    /// Then apply again the hand edits that were lost when the hold broke
    #[arg(long)]
    reapply: bool,
    #[command(flatten)]
    write: Write,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let selection = args.many.selection();
    let plan = async |session: &Session| {
        let apps = locate::apps(session, &selection).await?;
        let mut plan = hold::plan_extension(session, &apps, args.length, &args.reason).await?;
        if args.reapply {
            lost::add_steps(session, &mut plan, &apps).await?;
        }
        Ok(plan)
    };
    confirm::carry_out(session, &args.write, plan).await.map(|_| 0)
}
