//! `synchold mark`

use super::args::{One, Write};
use super::confirm;
use crate::base::Result;
use crate::model::Mark;
use crate::ops::Session;
use crate::ops::plan::mark;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    one: One,
    /// What is to become of them
    #[arg(ignore_case = true)]
    mark: Mark,
    /// The changes, each by a part of its resource or field
    #[arg(required = true, value_name = "FIELD")]
    fields: Vec<String>,
    #[command(flatten)]
    write: Write,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let plan = async |session: &Session| {
        mark::plan(session, &args.one.find(session).await?.app, args.mark, &args.fields).await
    };
    confirm::carry_out(session, &args.write, plan).await.map(|_| 0)
}
