//! `synchold capture`, and `synchold finish`, which goes on from there.

use super::args::{Committing, Health, One, Write};
use super::confirm;
use crate::base::Result;
use crate::ops::Session;
use crate::ops::plan::{capture, finish};

#[derive(clap::Args)]
pub struct Capture {
    #[command(flatten)]
    one: One,
    /// Only the changes whose resource or field has this in its name. May be repeated
    #[arg(long, value_name = "FIELD")]
    only: Vec<String>,
    /// Leave out such changes. What is left out is marked temporary. May be repeated
    #[arg(long, value_name = "FIELD")]
    skip: Vec<String>,
    /// Write to this file, given from the top of the repository
    #[arg(long)]
    file: Option<String>,
    #[command(flatten)]
    committing: Committing,
    #[command(flatten)]
    write: Write,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: Capture,
    #[command(flatten)]
    health: Health,
}

impl Capture {
    fn request(&self) -> capture::Request {
        let (only, skip, file) = (self.only.clone(), self.skip.clone(), self.file.clone());
        capture::Request { commit: self.committing.request(), only, skip, file, chosen: None }
    }
}

pub async fn capture(session: &Session, args: Capture) -> Result<u8> {
    let plan =
        async |session: &Session| capture::plan(session, &args.one.find(session).await?.app, &args.request()).await;
    confirm::carry_out_commit(session, &args.write, &args.committing, plan).await.map(|_| 0)
}

pub async fn run(session: &Session, Args { capture: args, health }: Args) -> Result<u8> {
    let mut request = args.request();
    request.commit.allow_unhealthy = health.allow_unhealthy;
    let plan = async |session: &Session| finish::plan(session, &args.one.find(session).await?, &request).await;
    confirm::carry_out_commit(session, &args.write, &args.committing, plan).await.map(|_| 0)
}
