//! `synchold warden`

use std::net::SocketAddr;

use super::output;
use crate::base::{Context, Result, stamp};
use crate::ops::evidence::locate;
use crate::ops::{Briefing, Selection, Session, Signals};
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
    /// Hold, extend and release for people with an Argo CD login, on this address, such as 0.0.0.0:8080
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["once", "notify_only", "app"])]
    serve: Option<SocketAddr>,
    /// Outlive the terminal, and take the holds from standard input
    #[arg(long, hide = true)]
    detached: bool,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let signals = Signals::catch()?;
    session.may_write()?;
    let mut settings = Settings {
        once: args.once,
        notify_only: args.notify_only,
        metrics: args.metrics,
        serve: args.serve,
        ..Settings::default()
    };
    if args.detached {
        let mut line = String::new();
        std::io::stdin().read_line(&mut line).context("cannot read the briefing")?;
        let Briefing { home, holds } = serde_json::from_str(&line).context("cannot read the briefing")?;
        (settings.apps, settings.home) = (holds.iter().map(|(app, _)| app.clone()).collect(), Some(home));
        settings.briefed = holds;
    } else if !args.app.is_empty() {
        let found = locate::apps(session, &Selection::named(args.app)).await?;
        settings.apps = found.iter().map(|app| app.id()).collect();
    }
    let held = async {
        if args.detached {
            tokio::task::spawn_blocking(|| std::io::stdin().lines().count()).await.ok();
        }
    };
    let stop = async { if args.detached { signals.any_but_hangup().await } else { signals.any().await } };
    let log = |line: &str| output::lines([format!("{} {line}", stamp(session.now()))]);
    warden::run(session, &settings, &log, held, stop).await.map(|()| 0)
}
