//! `synchold release`

use super::args::{Held, Write};
use super::confirm;
use crate::base::{Kind, Result};
use crate::ops::Session;
use crate::ops::evidence::locate;
use crate::ops::plan::release;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    many: Held,
    /// Save the hand edits as patches, then undo them
    #[arg(long)]
    discard: bool,
    #[command(flatten)]
    write: Write,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let selection = args.many.selection();
    let plan = async |session: &Session| match locate::apps(session, &selection).await {
        Err(unknown) if unknown.kind == Kind::NotFound => {
            release::plan_leftovers(session, &selection.names, args.discard).await.ok().flatten().ok_or(unknown)
        }
        apps => release::plan(session, &apps?, args.discard).await,
    };
    confirm::carry_out(session, &args.write, plan).await.map(|_| 0)
}
