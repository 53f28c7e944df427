//! `synchold sync`

use super::args::{OneOrTicket, Write};
use super::confirm;
use crate::base::{Result, each};
use crate::ops::plan::{sync, together};
use crate::ops::{Session, Verb};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    apps: OneOrTicket,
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
    let plan = async |session: &Session| {
        let apps = args.apps.find(session).await?;
        let parts = each(apps.iter().map(|app| sync::plan(session, app, &request, &args.resource)).collect()).await;
        together::join(session, Verb::Sync, &apps, parts).await
    };
    confirm::carry_out(session, &args.write, plan).await.map(confirm::code)
}
