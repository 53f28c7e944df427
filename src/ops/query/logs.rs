//! Following the log of a Pod's container.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use jiff::Timestamp;
use serde_json::Value;

use crate::base::{Error, Kind, Result, json, text};
use crate::cluster::Target;
use crate::model::{App, Key, object};
use crate::ops::evidence::Destination;
use crate::ops::session::Session;

/// The longest tail that is asked for, and as many lines as a reader should keep.
pub const MOST_LINES: usize = 10_000;
/// In characters. The rest of a line is cut.
pub const LONGEST_LINE: usize = 4000;
/// The bytes of one line that are kept until its end comes.
const BUFFER: usize = 1 << 20;
const RETRY: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub pod: Key,
    pub container: String,
    /// The container's last run before this one, which is where a crash is explained.
    pub previous: bool,
    pub tail: usize,
}

#[derive(Debug, PartialEq)]
pub enum News {
    Connected,
    /// They are safe to show.
    Lines(Vec<String>),
    /// The container has stopped, or something on the way has closed the stream. The two look alike.
    Ended,
    Lost(Error),
}

/// A Pod's containers, with the one that kubectl would choose first and init containers last.
pub async fn containers(session: &Session, app: &App, pod: &Key) -> Result<Vec<String>> {
    let object = Destination::either(session, app, |there| async move { there.get(pod, "v1").await }).await?;
    let all = json::items(&object, "/spec/containers").iter().chain(json::items(&object, "/spec/initContainers"));
    let mut names: Vec<String> = all.map(|container| json::text(container, "/name").to_owned()).collect();
    let default = object::annotation(&object, "kubectl.kubernetes.io/default-container");
    names.sort_by_key(|name| Some(name.as_str()) != default);
    Ok(names)
}

/// Follows the log through restarts and broken connections, until the Pod is gone. A previous run is read once.
pub async fn follow(session: &Session, app: &App, request: &Request, report: impl Fn(News)) -> Result<()> {
    let (mut heard, mut has_ended) = (None, false);
    loop {
        let since = heard.map(|at| Timestamp::now().duration_since(at).as_secs().max(0) + 1);
        let note = |news: News| {
            heard = Some(Timestamp::now());
            has_ended &= news == News::Connected;
            report(news);
        };
        match read(session, app, request, since, note).await {
            done if request.previous => return done,
            Err(error) if matches!(error.kind, Kind::NotFound | Kind::Forbidden) => return Err(error),
            Err(error) => report(News::Lost(error)),
            // A stopped container's log ends again at each try.
            Ok(()) if has_ended => {}
            Ok(()) => {
                has_ended = true;
                report(News::Ended);
            }
        }
        tokio::time::sleep(RETRY).await;
    }
}

/// One connection, to its end. `since` is in whole seconds before now, so a line may come a second time.
async fn read(
    session: &Session,
    app: &App,
    request: &Request,
    since: Option<i64>,
    mut report: impl FnMut(News),
) -> Result<()> {
    let (mut chunks, wrapped) = Destination::either(session, app, |there| open(there, request, since)).await?;
    report(News::Connected);
    let mut line = Vec::new();
    loop {
        let chunk = chunks.next().await.transpose()?;
        let mut lines = Vec::new();
        // The last line may have no end.
        let rest: &[u8] = if line.is_empty() { b"" } else { b"\n" };
        for part in chunk.as_deref().unwrap_or(rest).split_inclusive(|byte| *byte == b'\n') {
            line.extend(part.iter().take(BUFFER - line.len()));
            if part.ends_with(b"\n") {
                let whole = String::from_utf8_lossy(&std::mem::take(&mut line)).into_owned();
                let content = if wrapped { unwrap(&whole)? } else { Some(whole) };
                lines.extend(content.map(|content| text::shorten(&text::clean(content.trim_end()), LONGEST_LINE)));
            }
        }
        if !lines.is_empty() {
            report(News::Lines(lines));
        }
        if chunk.is_none() {
            return Ok(());
        }
    }
}

/// The bytes, and whether each line of them is wrapped in JSON.
async fn open(
    destination: Destination,
    request: &Request,
    since: Option<i64>,
) -> Result<(BoxStream<'static, Result<Vec<u8>>>, bool)> {
    let Request { pod, container, previous, tail } = request;
    let mut query = vec![
        ("container", container.clone()),
        ("previous", previous.to_string()),
        ("follow", (!previous).to_string()),
        ("tailLines", since.map_or(*tail, |_| MOST_LINES).clamp(1, MOST_LINES).to_string()),
    ];
    query.extend(since.map(|seconds| ("sinceSeconds", seconds.to_string())));
    match destination {
        Destination::Kube(cluster) => {
            let target = Target { query, ..Target::new("v1", "pods", &pod.namespace).named(&pod.name) };
            Ok((cluster.log(&target).await?, false))
        }
        Destination::Argo(api, app) => {
            query.extend([("namespace", pod.namespace.clone()), ("podName", pod.name.clone())]);
            Ok((api.stream(&app, "/logs", &query).await?, true))
        }
    }
}

/// Argo CD ends a log with an empty entry that is marked as the last.
fn unwrap(line: &str) -> Result<Option<String>> {
    let Ok(entry) = serde_json::from_str::<Value>(line) else { return Ok(Some("(a line that cannot be read)".into())) };
    match entry["error"]["message"].as_str() {
        Some(message) => Err(failed!("Argo CD cannot give the log: {message}")),
        None => Ok((entry["result"]["last"] != true).then(|| json::text(&entry, "/result/content").into())),
    }
}
