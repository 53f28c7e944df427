//! `synchold capture`, and `synchold finish`, which goes on from there.

use super::args::{Committing, Health, Held, Write};
use super::confirm;
use crate::base::{Result, each};
use crate::ops::evidence::locate;
use crate::ops::plan::{capture, finish, together};
use crate::ops::{Session, Verb};

#[derive(clap::Args)]
pub struct Capture {
    #[command(flatten)]
    apps: Held,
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
    let request = args.request();
    let plan = async |session: &Session| {
        let apps = locate::apps(session, &args.apps.selection()).await?;
        let shared = together::session_for(session, &apps);
        let parts = each(apps.iter().map(|app| capture::plan(&shared, app, &request)).collect()).await;
        together::join(session, Verb::Capture, &apps, parts).await
    };
    confirm::carry_out_commit(session, &args.write, &args.committing, plan).await.map(confirm::code)
}

pub async fn run(session: &Session, Args { capture: args, health }: Args) -> Result<u8> {
    let mut request = args.request();
    request.commit.allow_unhealthy = health.allow_unhealthy;
    let plan = async |session: &Session| {
        finish::plan_all(session, &locate::apps(session, &args.apps.selection()).await?, &request).await
    };
    confirm::carry_out_commit(session, &args.write, &args.committing, plan).await.map(confirm::code)
}
