//! Following Applications through Argo CD's API. Its stream cannot be resumed, so each connection replays them all.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::Api;
use super::apps::typed;
use super::lines::Lines;
use crate::base::{Context, Result};
use crate::cluster::Item;
use crate::cluster::watch::Signal;
use crate::model::NodeKind;

/// Nothing is sent while nothing changes, so a dead connection shows only by this.
const SILENCE: Duration = Duration::from_secs(300);
const PAUSE: Duration = Duration::from_secs(1);

pub struct Watch {
    api: Arc<Api>,
    query: Vec<(&'static str, String)>,
    lines: Option<Lines>,
    /// When the last connection was lost.
    lost: Option<Instant>,
}

impl Watch {
    pub fn new(api: Arc<Api>, query: Vec<(&'static str, String)>) -> Self {
        Self { api, query, lines: None, lost: None }
    }

    pub fn has_missed_nothing(&self) -> bool {
        self.lost.is_none()
    }

    pub async fn next<T: Item>(&mut self) -> Signal<T> {
        self.step().await.unwrap_or_else(|error| {
            (self.lines, self.lost) = (None, Some(Instant::now()));
            Signal::Lost(error)
        })
    }

    async fn step<T: Item>(&mut self) -> Result<Signal<T>> {
        let Some(lines) = &mut self.lines else {
            if let Some(lost) = self.lost {
                sleep_until(lost + PAUSE).await;
            }
            let request = self.api.call(Method::GET, "/stream/applications").query(&self.query);
            self.lines = Some(Lines::of(self.api.send(request).await?));
            return Ok(Signal::Open { replay: true });
        };
        let mut event: Value = lines.next(SILENCE).await?;
        if let Some(message) = event["error"]["message"].as_str() {
            return Err(failed!("Argo CD has ended the watch: {message}"));
        }
        let object = typed(event["result"]["application"].take(), NodeKind::Application);
        let app = T::read(&object.to_string()).context("cannot read a watch event")?;
        Ok(if event["result"]["type"] == "DELETED" { Signal::Gone(app) } else { Signal::Put(app) })
    }
}
