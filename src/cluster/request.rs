//! One HTTP exchange with the API server, and its failures in the user's terms.

use std::time::Duration;

use http::{Method, header};
use jiff::Timestamp;
use kube::client::Body;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Cluster, Target, transport};
use crate::base::{Context, Error, Kind, Result, chain};

pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
const BODY_TIMEOUT: Duration = Duration::from_secs(120);
pub const JSON: &str = "application/json";

/// A request, by its RBAC verb.
pub(super) struct Call<'a> {
    pub verb: &'static str,
    pub target: &'a Target,
    pub uri: String,
    pub accept: &'a str,
    pub body: Option<&'a Value>,
}

impl<'a> Call<'a> {
    pub fn new(verb: &'static str, target: &'a Target) -> Self {
        Self { verb, target, uri: target.uri(), accept: JSON, body: None }
    }
}

impl Cluster {
    pub(super) async fn call<T: DeserializeOwned>(&self, call: Call<'_>) -> Result<T> {
        let body = self.open(&call).await?;
        let bytes = self.within(BODY_TIMEOUT, body.collect_bytes()).await?;
        serde_json::from_slice(&bytes)
            .context(format_args!("cannot read the answer to {} {}", call.verb, call.target.plural))
    }

    /// The body of a successful answer, still unread.
    pub(super) async fn open(&self, call: &Call<'_>) -> Result<Body> {
        let (method, content) = match call.verb {
            "patch" => (Method::PATCH, "application/merge-patch+json"),
            "create" => (Method::POST, JSON),
            "delete" => (Method::DELETE, JSON),
            _ => (Method::GET, JSON),
        };
        let request = (http::Request::builder().method(method).uri(&call.uri))
            .header(header::ACCEPT, call.accept)
            .header(header::CONTENT_TYPE, content)
            .header(header::USER_AGENT, concat!("synchold/", env!("CARGO_PKG_VERSION")))
            .body(call.body.map_or_else(Body::empty, |body| body.to_string().into_bytes().into()))
            .context("cannot form the request")?;
        let sent = Timestamp::now();
        let response = self.within(ANSWER_TIMEOUT, Box::pin(self.client.send(request))).await?;
        if let Some(date) = response.headers().get(header::DATE).and_then(|date| date.to_str().ok()) {
            self.shared.clock.observe(date, sent, Timestamp::now());
        }
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        let bytes = self.within(ANSWER_TIMEOUT, response.into_body().collect_bytes()).await?;
        let reply: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let message = reply["message"].as_str().or(status.canonical_reason()).unwrap_or_default();
        Err(self.refusal(call, status.as_u16(), message))
    }

    async fn within<T>(&self, limit: Duration, work: impl Future<Output = kube::Result<T>>) -> Result<T> {
        match tokio::time::timeout(limit, work).await {
            Ok(Ok(done)) => Ok(done),
            // A token's renewal fails inside the stack of layers.
            Ok(Err(kube::Error::Service(inner))) if inner.is::<kube::client::AuthError>() => {
                let error = inner.downcast().map_or_else(kube::Error::Service, |auth| kube::Error::Auth(*auth));
                Err(transport::login_failed(&self.context, &error))
            }
            Ok(Err(error @ kube::Error::Auth(_))) => Err(transport::login_failed(&self.context, &error)),
            Ok(Err(error)) => Err(self.unreachable(&chain(&error))),
            Err(_) => Err(self.unreachable(&format!("no answer in {} s", limit.as_secs()))),
        }
    }

    pub(super) fn unreachable(&self, why: &str) -> Error {
        Error::new(Kind::Unavailable, format!("cannot reach {} (context {})", self.server, self.context))
            .details([why])
            .hint(format!("check the network or VPN, then `kubectl --context {} version`", self.context))
    }

    fn refusal(&self, call: &Call, status: u16, message: &str) -> Error {
        let Call { verb, target, .. } = call;
        let what = format!("{verb} {} {}", target.plural, target.place());
        let scope = if target.namespace.is_empty() { "-A".into() } else { format!("-n {}", target.namespace) };
        match status {
            401 => failed!("context {} did not accept your credentials", self.context)
                .hint("log in to the cluster again, as for kubectl"),
            403 if message.contains(" cannot ") => {
                let hint =
                    format!("ask for that permission; `kubectl auth can-i {verb} {} {scope}` checks it", target.plural);
                Error::new(Kind::Forbidden, format!("you may not {what}")).details([message]).hint(hint)
            }
            404 => Error::new(Kind::NotFound, format!("cannot {what}: {message}")),
            409 => Error::new(Kind::Conflict, format!("cannot {what}: {message}")).hint("run the command again"),
            429 | 500.. => Error::new(Kind::Unavailable, format!("the API server failed to {what} ({status})"))
                .details([message])
                .hint("run the command again"),
            _ => Error::new(Kind::Invalid, format!("the API server refused to {what}")).details([complaint(message)]),
        }
    }
}

/// The API server quotes the whole patched object, which may be a Secret, before it says what is wrong with it.
fn complaint(message: &str) -> &str {
    message.rsplit_once("}\": ").map_or(message, |(_, end)| end)
}
