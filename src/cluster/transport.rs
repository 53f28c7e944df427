//! The HTTP client for a direct connection.
//!
//! kube's own speaks HTTP/1 only, so each request that overlaps another costs a TLS handshake: two more round trips.
//! It also leaves Nagle's algorithm on, and runs an exec plugin three times.

use std::time::Duration;

use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use tower::{BoxError, ServiceBuilder};
use tower_http::decompression::DecompressionLayer;

use crate::base::{Error, chain};

/// A connection that has died without a word is noticed within twice this.
const PING: Duration = Duration::from_secs(10);
/// A slow reader of one large answer leaves room for all the others.
const STREAM_WINDOW: u32 = 2 << 20;

pub fn client(mut config: kube::Config) -> kube::Result<kube::Client> {
    if config.proxy_url.is_some() {
        return kube::Client::try_from(config);
    }
    let auth = config.auth_layer()?;
    if auth.is_some() {
        // The plugin gave a token, so there is no need to ask it for a certificate.
        config.auth_info.exec = None;
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let mut tls = HttpsConnectorBuilder::new().with_tls_config(config.rustls_client_config()?).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = name.try_into().map_err(|error| kube::Error::Service(Box::new(error)))?;
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let http: Client<_, Body> = Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .http2_keep_alive_interval(PING)
        .http2_keep_alive_timeout(PING)
        .http2_initial_stream_window_size(STREAM_WINDOW)
        .http2_initial_connection_window_size(STREAM_WINDOW * 16)
        .build(tls.enable_all_versions().wrap_connector(tcp));
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(auth)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(kube::Client::new(service, config.default_namespace))
}

/// An exec plugin's failure carries its environment and output, which may hold a token: only its kind is told.
pub fn login_failed(context: &str, error: &kube::Error) -> Error {
    let why = match error {
        kube::Error::Auth(kube::client::AuthError::AuthExecRun { cmd, out }) => {
            format!("its exec plugin {cmd} failed ({})", out.status)
        }
        kube::Error::Auth(kube::client::AuthError::AuthExecParse(_)) => "its exec plugin printed no credential".into(),
        other => chain(other),
    };
    failed!("cannot log in to context {context}: {why}")
        .hint(format!("see what `kubectl --context {context} get applications -A` says"))
}
