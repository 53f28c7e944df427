//! `synchold warden`

use std::net::SocketAddr;

use tokio::signal::unix::{SignalKind, signal};

use super::output;
use crate::model::app::App;
use crate::model::duration::stamp;
use crate::model::error::{Context, Result};
use crate::ops::locate::{self, Selection};
use crate::ops::session::Session;
use crate::warden::{self, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// Make one round and exit
    #[arg(long)]
    once: bool,
    /// Remind and alert, but never release or sweep
    #[arg(long)]
    notify_only: bool,
    /// Keep time for this Application alone, and end with its hold. May be repeated
    #[arg(long, value_name = "APP")]
    app: Vec<String>,
    /// Serve Prometheus metrics on this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDRESS")]
    metrics: Option<SocketAddr>,
    /// Outlive the terminal
    #[arg(long, hide = true)]
    detached: bool,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let _hangups = args.detached.then(|| signal(SignalKind::hangup())).transpose().context("cannot handle signals")?;
    session.may_write()?;
    let mut apps = Vec::new();
    if !args.app.is_empty() {
        apps = locate::apps(session, &Selection::named(args.app))
            .await?
            .iter()
            .map(|app| Ok(App::read(app)?.id()))
            .collect::<Result<_>>()?;
    }
    let settings = Settings { once: args.once, notify_only: args.notify_only, apps, metrics: args.metrics };
    warden::run(session, &settings, &|line| output::lines([format!("{} {line}", stamp(session.now()))]))
        .await
        .map(|()| 0)
}
