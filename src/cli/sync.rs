//! `synchold sync`

use super::args::{One, Write};
use super::confirm;
use crate::base::Result;
use crate::ops::Session;
use crate::ops::plan::sync;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    one: One,
    /// Sync this commit instead of the newest
    #[arg(long, value_name = "SHA")]
    revision: Option<String>,
    /// Sync only this resource, and run no hooks; may be repeated
    #[arg(long, value_name = "KIND/NAME")]
    resource: Vec<String>,
    /// Delete resources that are no longer in Git
    #[arg(long)]
    prune: bool,
    /// Save the hand edits as patches, then undo them
    #[arg(long)]
    discard: bool,
    #[command(flatten)]
    write: Write,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let request =
        sync::Request { revision: args.revision, prune: args.prune, discard: args.discard, resources: Vec::new() };
    let plan =
        async |session: &Session| sync::plan(session, &args.one.find(session).await?, &request, &args.resource).await;
    confirm::carry_out(session, &args.write, plan).await.map(|_| 0)
}
