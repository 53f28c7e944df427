//! Serving HTTP, in such a way that no client can use up the warden's connections for long.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::base::{Context, Result};

/// Well below the usual limit on open files, which the warden's own watches share.
const CONNECTIONS: usize = 256;
const HEAD_TIMEOUT: Duration = Duration::from_secs(5);

/// Gives the address that it has got, and the serving.
pub async fn listen(
    address: SocketAddr,
    router: axum::Router,
) -> Result<(SocketAddr, impl Future<Output = ()> + Send)> {
    let doing = format!("cannot listen on {address}");
    let (listener, room) = (TcpListener::bind(address).await.context(&doing)?, Arc::new(Semaphore::new(CONNECTIONS)));
    let address = listener.local_addr().context(&doing)?;
    let serving = async move {
        while let Ok(place) = room.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            stream.set_nodelay(true).ok();
            let (mut http, service) = (http1::Builder::new(), TowerToHyperService::new(router.clone()));
            http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).keep_alive(false);
            tokio::spawn(async move {
                http.serve_connection(TokioIo::new(stream), service).await.ok();
                drop(place);
            });
        }
    };
    Ok((address, serving))
}
