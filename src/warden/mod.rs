//! The warden: one loop that reminds, releases what has expired clean, and raises alerts.

mod chores;
mod desktop;
pub mod manifests;
mod memory;
mod metrics;
mod rounds;
mod webhook;

use std::net::SocketAddr;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use self::rounds::Warden;
use crate::model::error::{Context, Kind, Result};
use crate::model::object::AppId;
use crate::ops::lease::{self, Holder};
use crate::ops::session::Session;
use crate::ops::{locate, store};

const RENEW: Duration = Duration::from_secs(4);
const STANDBY: Duration = Duration::from_secs(1);
/// Shorter than the Lease, so that a leader that is cut off has stopped before another starts.
const LEAD: Duration = Duration::from_secs(lease::SECONDS as u64 - 4);

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub once: bool,
    pub notify_only: bool,
    /// Keep time for these alone, with no Lease, and end with their holds.
    pub apps: Vec<AppId>,
    pub metrics: Option<SocketAddr>,
}

pub type Log<'a> = &'a (dyn Fn(&str) + Sync);

pub async fn run(session: &Session, settings: &Settings, log: Log<'_>) -> Result<()> {
    let (published, page) = watch::channel(metrics::standing_by());
    let _server = match settings.metrics {
        Some(address) => Some(metrics::serve(address, page, log).await?),
        None => None,
    };
    let (home, scope) = locate::argo_namespace(session, settings.apps.first()).await?;
    let warden = async || Warden::new(session, settings, &home, log, &published).await;
    if settings.once {
        return warden().await.once().await;
    }
    let mut terminate = signal(SignalKind::terminate()).context("cannot handle signals")?;
    let stop = async {
        tokio::select! { _ = terminate.recv() => {}, _ = tokio::signal::ctrl_c() => {} }
    };
    if !settings.apps.is_empty() {
        let lock = store::open(session, &format!("warden-{}.lock", memory::name_of(&settings.apps)))?;
        // `extend` starts one too. It waits a moment for the last one, which may be ending with an earlier hold.
        for _ in 0..50 {
            if lock.try_lock().is_ok() {
                tokio::select! { () = async { warden().await.watch().await } => {}, () = stop => {} }
                return Ok(());
            }
            sleep(Duration::from_millis(100)).await;
        }
        log("another warden on this machine already keeps time for these");
        return Ok(());
    }
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "warden".into());
    let me =
        Holder { name: format!("{host}-{:06x}", fastrand::u32(..1 << 24)), notify_only: settings.notify_only, scope };
    let serve = async {
        loop {
            campaign(session, &home, &me, log).await?;
            log(&format!("leading as {}", me.name));
            tokio::select! { () = async { warden().await.watch().await } => {}, () = keep_lease(session, &home, &me) => {} }
            published.send_replace(metrics::standing_by());
            log("lost the Lease");
        }
    };
    tokio::select! {
        failed = serve => failed,
        () = stop => lease::give_up(session, &home, &me).await,
    }
}

async fn campaign(session: &Session, home: &str, me: &Holder, log: Log<'_>) -> Result<()> {
    let mut told = String::new();
    loop {
        let state = match lease::claim(session, home, me).await {
            Ok(true) => return Ok(()),
            Ok(false) => "standing by: another warden has the Lease".to_owned(),
            Err(error) if error.kind == Kind::Forbidden => return Err(error),
            Err(error) => error.summary(),
        };
        if state != told {
            log(&state);
            told = state;
        }
        sleep(STANDBY).await;
    }
}

/// Ends when the Lease is lost, or can no longer be shown to be ours.
async fn keep_lease(session: &Session, home: &str, me: &Holder) {
    let mut renewed = Instant::now();
    let mut pause = RENEW;
    loop {
        sleep(pause).await;
        let asked = Instant::now();
        match timeout_at(renewed + LEAD, lease::claim(session, home, me)).await {
            Ok(Ok(true)) => (renewed, pause) = (asked, RENEW),
            Ok(Err(_)) if renewed.elapsed() < LEAD => pause = STANDBY,
            _ => return,
        }
    }
}
