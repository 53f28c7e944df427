//! `synchold finish`

use super::args::{Committing, One, Write};
use super::confirm;
use crate::model::error::Result;
use crate::ops::session::Session;
use crate::ops::{capture, finish, locate};

#[derive(clap::Args)]
#[group(id = "finishing")]
pub struct Args {
    #[command(flatten)]
    pub one: One,
    /// Write to this file, given from the top of the repository
    #[arg(long)]
    file: Option<String>,
    #[command(flatten)]
    pub committing: Committing,
    #[command(flatten)]
    pub write: Write,
}

impl Args {
    pub fn request(&self) -> capture::Request {
        capture::Request { commit: self.committing.request(), file: self.file.clone(), ..Default::default() }
    }
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let plan = async |session: &Session| {
        finish::plan(session, &locate::app(session, &args.one.app).await?, &args.request()).await
    };
    confirm::carry_out_commit(session, &args.write, &args.committing, plan).await.map(|_| 0)
}
