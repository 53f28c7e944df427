//! A watch that outlives its connections, and waiting for an object to change.

use std::time::Duration;

use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep_until, timeout};

use super::request::Call;
use super::stream::Item;
use super::{Cluster, Target};
use crate::base::{Context, Error, Kind, Result, json};
use crate::model::App;

/// The server ends each watch after this long. A connection that outlasts it has died without a word.
const LIFETIME: Duration = Duration::from_secs(60);
const GRACE: Duration = Duration::from_secs(15);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15);
const LARGEST_EVENT: usize = 128 << 20;

pub enum Signal<T> {
    /// Connected. With `replay`, every object that exists follows, and deletions before now were missed.
    Open {
        replay: bool,
    },
    Put(T),
    Gone(T),
    /// The server no longer has the changes since the last one. The next call starts a replay.
    Expired,
    /// The next call tries again, after a pause that grows.
    Lost(Error),
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// What a watch delivers.
pub trait Versioned: Item {
    fn version(&self) -> &str;
}

impl Versioned for Value {
    fn version(&self) -> &str {
        json::text(self, "/metadata/resourceVersion")
    }
}

impl Versioned for App {
    fn version(&self) -> &str {
        &self.metadata.resource_version
    }
}

pub struct Watch {
    cluster: Cluster,
    target: Target,
    /// Where to resume. A replay comes in no order, so this is unknown until it is over.
    resume: Option<String>,
    body: Option<Body>,
    buffer: Vec<u8>,
    /// The start of the first unread line, and how far it is known to have no end.
    read: usize,
    scanned: usize,
    backoff: Duration,
    not_before: Instant,
}

impl Cluster {
    /// From the version `after`, or else from a replay of everything.
    pub fn watch(&self, target: &Target, after: Option<&str>) -> Watch {
        let (cluster, target, resume) = (self.clone(), target.as_collection(), after.map(str::to_owned));
        let (body, buffer, read, scanned, backoff) = Default::default();
        Watch { cluster, target, resume, body, buffer, read, scanned, backoff, not_before: Instant::now() }
    }

    /// The object once `done` holds.
    pub async fn until<T: Versioned>(
        &self,
        target: &Target,
        mut object: T,
        mut done: impl FnMut(&T) -> bool,
    ) -> Result<T> {
        let mut watch = self.watch(target, Some(object.version()));
        while !done(&object) {
            match watch.next().await {
                Signal::Put(newer) => object = newer,
                Signal::Gone(_) => return Err(Error::new(Kind::NotFound, format!("{} was deleted", target.name))),
                Signal::Lost(error) if error.kind == Kind::Forbidden => return Err(error),
                Signal::Lost(_) | Signal::Open { .. } | Signal::Expired => {}
            }
        }
        Ok(object)
    }
}

impl Watch {
    /// Whether it can go on from where it was. If not, it replays everything, which a large collection should avoid.
    pub fn can_resume(&self) -> bool {
        self.resume.is_some()
    }

    /// It can be cancelled without losing an event.
    pub async fn next<T: Versioned>(&mut self) -> Signal<T> {
        loop {
            match self.step().await {
                Ok(Some(signal)) => return signal,
                Ok(None) => {}
                Err(error) => {
                    self.body = None;
                    self.backoff = (self.backoff * 2).clamp(Duration::from_millis(200), LONGEST_BACKOFF);
                    self.not_before = Instant::now() + self.backoff.mul_f64(0.5 + fastrand::f64() / 2.0);
                    return Signal::Lost(error);
                }
            }
        }
    }

    async fn step<T: Versioned>(&mut self) -> Result<Option<Signal<T>>> {
        let Some(body) = &mut self.body else { return self.connect().await.map(Some) };
        if let Some(length) = memchr::memchr(b'\n', &self.buffer[self.scanned..]) {
            let line = self.read..self.scanned + length;
            (self.read, self.scanned) = (line.end + 1, line.end + 1);
            return self.event(line);
        }
        self.buffer.drain(..self.read);
        (self.read, self.scanned) = (0, self.buffer.len());
        if self.buffer.len() > LARGEST_EVENT {
            // Resuming would bring the same event again.
            (self.resume, self.buffer) = (None, Vec::new());
            return Err(failed!("a watch event is larger than the limit of {} MiB", LARGEST_EVENT >> 20));
        }
        match timeout(LIFETIME + GRACE, body.frame()).await {
            Ok(Some(Ok(frame))) => self.buffer.extend_from_slice(frame.data_ref().map_or(&[], |data| data)),
            Ok(None) => self.body = None,
            Ok(Some(Err(error))) => return Err(self.cluster.unreachable(&error.to_string())),
            Err(_) => return Err(self.cluster.unreachable("the watch fell silent")),
        }
        Ok(None)
    }

    async fn connect<T>(&mut self) -> Result<Signal<T>> {
        sleep_until(self.not_before).await;
        // On an older etcd, the API server fails a replay that asks for bookmarks.
        let target =
            (self.target.clone().with("watch", "1").with("allowWatchBookmarks", self.resume.is_some().to_string()))
                .with("timeoutSeconds", LIFETIME.as_secs().to_string())
                .with("resourceVersion", self.resume.as_deref().unwrap_or("0"));
        self.body = Some(self.cluster.open(&Call::new("watch", &target)).await?);
        self.not_before = Instant::now() + Duration::from_millis(200);
        (self.buffer, self.read, self.scanned) = (Vec::new(), 0, 0);
        Ok(Signal::Open { replay: self.resume.is_none() })
    }

    fn event<T: Versioned>(&mut self, line: std::ops::Range<usize>) -> Result<Option<Signal<T>>> {
        let doing = "cannot read a watch event";
        let event: Event = serde_json::from_slice(&self.buffer[line]).context(doing)?;
        if event.kind == "ERROR" {
            let status: Value = serde_json::from_str(event.object.get()).context(doing)?;
            // 410: the version is too old to resume from.
            let expired = self.resume.take().is_some() && status["code"] == 410;
            self.body = None;
            return if expired {
                Ok(Some(Signal::Expired))
            } else {
                Err(self.cluster.unreachable(json::text(&status, "/message")))
            };
        }
        let object = T::read(event.object.get()).context(doing)?;
        if self.resume.is_some() || event.kind != "ADDED" {
            self.resume = Some(object.version().to_owned());
        }
        self.backoff = Duration::ZERO;
        Ok(match event.kind {
            "BOOKMARK" => None,
            "DELETED" => Some(Signal::Gone(object)),
            _ => Some(Signal::Put(object)),
        })
    }
}
