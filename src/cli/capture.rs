//! `synchold capture`

use super::confirm;
use crate::model::error::Result;
use crate::ops::session::Session;
use crate::ops::{capture, locate};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    all: super::finish::Args,
    /// Only the edits whose resource or field has this in its name. May be repeated
    #[arg(long, value_name = "FIELD")]
    only: Vec<String>,
    /// Leave out such edits. May be repeated
    #[arg(long, value_name = "FIELD")]
    skip: Vec<String>,
}

pub async fn run(session: &Session, Args { all, only, skip }: Args) -> Result<u8> {
    let request = capture::Request { only, skip, ..all.request() };
    let plan =
        async |session: &Session| capture::plan(session, &locate::app(session, &all.one.app).await?, &request).await;
    confirm::carry_out_commit(session, &all.write, &all.committing, plan).await.map(|_| 0)
}
