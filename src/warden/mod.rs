//! The warden: one loop that reminds, releases what has expired clean, and raises alerts.

mod aftermath;
mod api;
mod chores;
mod desktop;
mod herald;
mod listen;
pub mod manifests;
mod memory;
mod metrics;
mod rounds;
mod settings;
mod webhook;

pub use settings::Settings;

use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use self::rounds::{Post, Standing, Warden};
use self::settings::Log;
use crate::argocd::{Api, Login};
use crate::base::{Kind, Result};
use crate::ops::evidence::locate;
use crate::ops::state::{lease, store};
use crate::ops::{Holder, Session};

const RENEW: Duration = Duration::from_secs(4);
const STANDBY: Duration = Duration::from_secs(1);
/// Shorter than the Lease, so that a leader that is cut off has stopped writing before another starts.
const LEAD: Duration = Duration::from_secs(lease::SECONDS as u64 - 4);
/// How long the outbox is tried: when the warden is told to stop, and when its holds have ended.
const LAST_DELIVERIES: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(600)];
/// A `hold` that is over by then has had the machine to itself.
const HEAD_START: Duration = Duration::from_secs(2);

/// `held` ends when the `hold` that started this warden has.
pub async fn run(
    session: &Session,
    settings: &Settings,
    log: Log<'_>,
    held: impl Future<Output = ()>,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let ((published, page), (told, mut lines)) = (watch::channel(metrics::standing_by()), mpsc::channel(256));
    let mut servers = JoinSet::new();
    if let Some(address) = settings.metrics {
        let (address, serving) = listen::listen(address, metrics::router(page)).await?;
        log(&format!("metrics on http://{address}/metrics"));
        servers.spawn(serving);
    }
    if let Some(address) = settings.serve {
        let argo = Login::server()?.ok_or_else(|| {
            failed!("--serve needs to know where Argo CD is").hint("set ARGOCD_SERVER, and ARGOCD_OPTS as for `argocd`")
        })?;
        let (address, serving) = listen::listen(address, api::router(session, Api::new(argo)?, told)).await?;
        log(&format!("serving logins on http://{address}"));
        servers.spawn(serving);
    }
    let logging = async {
        while let Some(line) = lines.recv().await {
            log(&line);
        }
        std::future::pending().await
    };
    tokio::select! { done = keep_time(session, settings, log, &published, held, stop) => done, never = logging => never }
}

async fn keep_time(
    session: &Session,
    settings: &Settings,
    log: Log<'_>,
    published: &watch::Sender<String>,
    held: impl Future<Output = ()>,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let (home, scope) = match &settings.home {
        Some(home) => (home.clone(), String::new()),
        None => locate::argo_namespace(session, settings.apps.first()).await?,
    };
    let (mut held, mut stop) = (std::pin::pin!(held), std::pin::pin!(stop));
    let awaits_holds = timeout(HEAD_START, &mut held).await.is_err();
    let (standing, _) = watch::channel(Standing { may_write: true, awaits_holds });
    let post = Post { session, settings, home: &home, log, metrics: published };
    let warden = async || Warden::new(post, standing.subscribe()).await;
    if settings.once {
        let mut warden = warden().await;
        let done = warden.once().await;
        warden.herald.flush(LAST_DELIVERIES[0]).await;
        return done;
    }
    if !settings.apps.is_empty() {
        let starter_ends = async {
            if awaits_holds {
                held.await;
                standing.send_modify(|standing| standing.awaits_holds = false);
            }
            std::future::pending().await
        };
        let keep_time = async {
            let Ok(turn) = local_turn(post, &standing).await else {
                return log("another warden on this machine already keeps time for these");
            };
            let mut warden = warden().await;
            let all = async {
                warden.watch().await;
                drop(turn);
                warden.herald.flush(LAST_DELIVERIES[1]).await;
            };
            tokio::select! { () = all => return, () = stop => {} }
            warden.herald.flush(LAST_DELIVERIES[0]).await;
        };
        tokio::select! { () = keep_time => {}, () = starter_ends => {} }
        return Ok(());
    }
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "warden".into());
    let me =
        Holder { name: format!("{host}-{:06x}", fastrand::u32(..1 << 24)), notify_only: settings.notify_only, scope };
    loop {
        tokio::select! { won = campaign(session, &home, &me, log) => won?, () = &mut stop => return Ok(()) }
        log(&format!("leading as {}", me.name));
        standing.send_modify(|standing| standing.may_write = true);
        let mut warden = warden().await;
        tokio::select! {
            () = warden.watch() => {}
            () = keep_lease(session, &home, &me, &standing) => {}
            () = &mut stop => {
                warden.herald.flush(LAST_DELIVERIES[0]).await;
                return lease::give_up(session, &home, &me).await;
            }
        }
        published.send_replace(metrics::standing_by());
        log("lost the Lease");
    }
}

/// `extend` starts a warden too. It waits a moment for the last one, which may be ending with an earlier hold.
/// Where no lock can be made, two wardens are better than none.
async fn local_turn(post: Post<'_>, standing: &watch::Sender<Standing>) -> Result<Option<std::fs::File>, ()> {
    let name = format!("warden-{}.lock", memory::name_of(&post.settings.apps));
    let Ok(lock) = store::open(post.session, &name) else { return Ok(None) };
    let mut deadline = Instant::now() + aftermath::AFTER * 4;
    while matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
        if standing.borrow().awaits_holds {
            deadline = Instant::now() + aftermath::AFTER * 4;
        } else if Instant::now() > deadline {
            return Err(());
        }
        sleep(Duration::from_millis(100)).await;
    }
    Ok(Some(lock))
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

/// Ends when another warden has the Lease. While nobody can be asked, this one may be the only one left to remind.
async fn keep_lease(session: &Session, home: &str, me: &Holder, standing: &watch::Sender<Standing>) {
    let (mut renewed, mut pause) = (Instant::now(), RENEW);
    loop {
        sleep(pause).await;
        let asked = Instant::now();
        let limit = LEAD.saturating_sub(renewed.elapsed()).max(STANDBY * 2);
        match timeout(limit, lease::claim(session, home, me)).await {
            Ok(Ok(true)) => (renewed, pause) = (asked, RENEW),
            Ok(Ok(false)) => return,
            Ok(Err(_)) | Err(_) => pause = STANDBY,
        }
        standing.send_modify(|standing| standing.may_write = renewed.elapsed() < LEAD - STANDBY);
    }
}
