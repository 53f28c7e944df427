//! A request's way in: its limits, its token, and the answer line by line.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use futures::StreamExt;
use http::{HeaderValue, Method, StatusCode};
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::timeout;

use super::caller::Caller;
use super::errands;
use super::veil::Veil;
use crate::argocd::Api;
use crate::base::{Error, Kind, Progress, joined};
use crate::model::errand::{PATH, TOKEN_HEADER, WARDEN_HEADER};
use crate::model::{Errand, Reply};
use crate::ops::Session;

const LARGEST_BODY: usize = 1 << 20;
const LONGEST_TOKEN: usize = 16 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(5);
/// Requests whose caller is not known yet, and errands at work. A flood of strangers can fill only the first.
const AT_ONCE: [usize; 2] = [32, 64];
const QUEUE: Duration = Duration::from_secs(1);
/// A proxy in between would close a silent connection.
const HEARTBEAT: Duration = Duration::from_secs(5);

struct Gate {
    session: Session,
    /// It has no token.
    argo: Api,
    turns: [Arc<Semaphore>; 2],
    log: mpsc::Sender<String>,
}

type Refusal = (StatusCode, Error);

/// `log` gets a line for each write that is asked for.
pub fn router(session: &Session, argo: Api, log: mpsc::Sender<String>) -> Router {
    let gate =
        Arc::new(Gate { session: session.clone(), argo, turns: AT_ONCE.map(|n| Arc::new(Semaphore::new(n))), log });
    Router::new().fallback(async move |request: Request| {
        let mut response = gate.answer(request).await.unwrap_or_else(|(status, error)| {
            let mut response = Response::new(Body::from(line(&Reply::Failed(error), &Veil::default())));
            *response.status_mut() = status;
            response
        });
        response.headers_mut().insert(WARDEN_HEADER, HeaderValue::from_static(env!("CARGO_PKG_VERSION")));
        response.headers_mut().insert("content-type", HeaderValue::from_static("application/x-ndjson"));
        response
    })
}

fn line(reply: &Reply, veil: &Veil) -> String {
    let mut value = json!(reply);
    veil.cover(&mut value);
    format!("{value}\n")
}

impl Gate {
    async fn turn(&self, stage: usize) -> Result<OwnedSemaphorePermit, Refusal> {
        let busy = || Error::new(Kind::Unavailable, "the warden has too many requests").hint("run the command again");
        let turn = timeout(QUEUE, self.turns[stage].clone().acquire_owned()).await;
        turn.ok().and_then(Result::ok).ok_or_else(|| (StatusCode::TOO_MANY_REQUESTS, busy()))
    }

    async fn answer(&self, request: Request) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        if (&head.method, head.uri.path()) != (&Method::POST, PATH) {
            let error = refused!("this warden is version {}, and serves only POST {PATH}", env!("CARGO_PKG_VERSION"));
            return Err((StatusCode::NOT_FOUND, error.hint("use the same version of synchold as the warden")));
        }
        let token = head.headers.get(TOKEN_HEADER).and_then(|token| token.to_str().ok());
        let Some(token) = token.filter(|token| (1..=LONGEST_TOKEN).contains(&token.len())) else {
            return Err((
                StatusCode::UNAUTHORIZED,
                refused!("the request has no Argo CD token").hint("run `argocd login`"),
            ));
        };
        let admission = self.turn(0).await?;
        let errand = read(body).await?;
        let admitted = Caller::admit(&self.session, self.argo.as_bearer_of(token), &errand).await;
        let caller = admitted.map_err(|error| (StatusCode::FORBIDDEN, error))?;
        drop(admission);
        let (turn, log, (lines, sent)) = (self.turn(1).await?, self.log.clone(), mpsc::unbounded_channel());
        // On its own, so that it ends what it has begun whatever becomes of the connection.
        tokio::spawn(async move {
            work(caller, errand, lines, log).await;
            drop(turn);
        });
        let beat = || line(&Reply::Progress(Progress::Waiting(String::new())), &Veil::default());
        let next = move |mut sent: mpsc::UnboundedReceiver<String>| async move {
            Some((timeout(HEARTBEAT, sent.recv()).await.unwrap_or_else(|_| Some(beat()))?, sent))
        };
        Ok(Response::new(Body::from_stream(futures::stream::unfold(sent, next).map(Ok::<_, Infallible>))))
    }
}

async fn read(body: Body) -> Result<Errand, Refusal> {
    let bytes = match timeout(BODY_TIMEOUT, axum::body::to_bytes(body, LARGEST_BODY)).await {
        Ok(Ok(bytes)) => bytes,
        Ok(Err(_)) => {
            return Err((
                StatusCode::PAYLOAD_TOO_LARGE,
                failed!("the request is larger than {} MiB", LARGEST_BODY >> 20),
            ));
        }
        Err(_) => return Err((StatusCode::REQUEST_TIMEOUT, failed!("the request did not come in time"))),
    };
    // The parser's own message may quote the request.
    serde_json::from_slice(&bytes).map_err(|error| {
        let error = failed!("the request is no errand that this warden knows (at column {})", error.column());
        (
            StatusCode::BAD_REQUEST,
            error.hint(concat!("use synchold ", env!("CARGO_PKG_VERSION"), ", as the warden does")),
        )
    })
}

async fn work(mut caller: Caller, errand: Errand, lines: mpsc::UnboundedSender<String>, log: mpsc::Sender<String>) {
    let veil = Veil::over(&caller.session, &caller.apps, Vec::new()).await;
    let (told, shade) = (lines.clone(), veil.clone());
    caller.session = caller.session.telling(move |progress| drop(told.send(line(&Reply::Progress(progress), &shade))));
    let asked = match &errand {
        Errand::Apply { intent, apps, .. } => {
            Some(format!("{} asked to {} {}", caller.user, intent.verb(), joined(apps, ", ")))
        }
        _ => None,
    };
    let done = Box::pin(errands::run(&caller, errand, &veil)).await;
    if let Some(asked) = asked {
        log.try_send(format!("{asked}: {}", done.as_ref().map_or_else(Error::summary, |_| "done".into()))).ok();
    }
    lines.send(line(&done.map_or_else(Reply::Failed, Reply::Done), &veil)).ok();
}
