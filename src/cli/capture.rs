//! `synchold capture`

use super::args::{One, Write};
use super::confirm;
use crate::model::error::Result;
use crate::ops::session::Session;
use crate::ops::{capture, locate};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub one: One,
    /// The commit message [default: the hold's reason and the edits]
    #[arg(short, long)]
    message: Option<String>,
    #[command(flatten)]
    pub write: Write,
}

impl Args {
    pub fn request(&self) -> capture::Request {
        capture::Request { message: self.message.clone() }
    }
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let plan = async |session: &Session| {
        capture::plan(session, &locate::app(session, &args.one.app).await?, &args.request()).await
    };
    confirm::carry_out(session, &args.write, plan).await.map(|_| 0)
}
