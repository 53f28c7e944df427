//! Delivering notices to webhooks, in order, with retries that hold nothing else up.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::base::{chain, text};
use crate::model::status::Entry;
use crate::ops::Session;

const TIMEOUT: Duration = Duration::from_secs(8);
const LONGEST_BACKOFF: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hook {
    Json,
    Slack,
}

pub struct Delivery {
    hook: Hook,
    id: String,
    /// Why it failed, and if it is to be tried again, after how long at the soonest.
    trouble: Option<(String, Option<Duration>)>,
}

struct Route {
    hook: Hook,
    /// A credential: it is never stored or logged.
    url: String,
    busy: bool,
    backoff: Duration,
    not_before: Instant,
}

pub struct Courier {
    context: String,
    routes: Vec<Route>,
}

impl Courier {
    pub fn new(session: &Session) -> Self {
        let route = |hook, url: &Option<String>| {
            Some(Route { hook, url: url.clone()?, busy: false, backoff: Duration::ZERO, not_before: Instant::now() })
        };
        let routes = [route(Hook::Json, &session.config.webhook), route(Hook::Slack, &session.config.slack_webhook)];
        Self { context: session.context().to_string(), routes: routes.into_iter().flatten().collect() }
    }

    pub fn hooks(&self) -> impl Iterator<Item = Hook> {
        self.routes.iter().map(|route| route.hook)
    }

    /// Notices for a webhook that is no longer configured wait for nothing, and do not count.
    pub fn backlog(&self, outbox: &[(Hook, Entry)]) -> usize {
        outbox.iter().filter(|(hook, _)| self.hooks().any(|routed| routed == *hook)).count()
    }

    /// The next notice for each webhook that is ready for one.
    pub fn due(&mut self, outbox: &[(Hook, Entry)]) -> Vec<impl Future<Output = Delivery> + use<>> {
        let ready = self.routes.iter_mut().filter(|route| !route.busy && route.not_before <= Instant::now());
        let next = ready.filter_map(|route| {
            let (hook, entry) = outbox.iter().find(|(hook, _)| *hook == route.hook)?;
            route.busy = true;
            let (hook, id, url, body) = (*hook, entry.id.clone(), route.url.clone(), body(*hook, entry, &self.context));
            Some(async move { Delivery { hook, id, trouble: post(&url, &body).await.err() } })
        });
        next.collect()
    }

    /// Takes a delivered notice out of the outbox. Gives what to log.
    pub fn settle(&mut self, delivery: Delivery, outbox: &mut Vec<(Hook, Entry)>) -> Option<String> {
        let Delivery { hook, id, trouble } = delivery;
        let route = self.routes.iter_mut().find(|route| route.hook == hook)?;
        let asked = trouble.as_ref().and_then(|(_, retry)| *retry);
        let retry = asked.is_some();
        route.backoff =
            if retry { (route.backoff * 2).clamp(Duration::from_secs(1), LONGEST_BACKOFF) } else { Duration::ZERO };
        // Slack takes one message a second.
        let pace = Duration::from_secs((hook == Hook::Slack).into());
        (route.busy, route.not_before) =
            (false, Instant::now() + route.backoff.max(pace).max(asked.unwrap_or_default()));
        outbox.retain(|(other, entry)| retry || *other != hook || entry.id != id);
        let next = if retry { "it will be tried again" } else { "that notice is dropped" };
        trouble.map(|(why, _)| format!("the {hook:?} webhook failed: {why}; {next}"))
    }
}

fn body(hook: Hook, entry: &Entry, context: &str) -> Value {
    let mut body = match hook {
        Hook::Json => {
            let mut body = json!(entry);
            body["context"] = context.into();
            body
        }
        // Escaped and without markup, so that a reason cannot page a channel or plant a link.
        Hook::Slack => {
            let plain = format!("[{context}] {}", entry.lines().join("\n"));
            // Slack cuts a message at 40,000 characters, and an escape takes up to five.
            let text = text::shorten(&plain, 8000).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            json!({"text": text, "mrkdwn": false, "unfurl_links": false})
        }
    };
    text::clean_json(&mut body);
    body
}

async fn post(url: &str, body: &Value) -> Result<(), (String, Option<Duration>)> {
    let client = crate::argocd::client_for(url).timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none()).build();
    let sending = async { client?.post(url).json(body).send().await };
    let sent = sending.await.map_err(|error| (chain(&error.without_url()), Some(Duration::ZERO)))?;
    let seconds = sent.headers().get("retry-after").and_then(|seconds| seconds.to_str().ok()?.parse().ok());
    let asked = Duration::from_secs(seconds.unwrap_or(0).min(3600));
    match sent.status().as_u16() {
        200..300 => Ok(()),
        // The notice itself is at fault, and would block all that follow it.
        400 | 413 | 422 => Err((format!("it answered {}", sent.status()), None)),
        _ => Err((format!("it answered {}", sent.status()), Some(asked))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slack_gets_a_message_a_second_and_any_hook_the_pause_that_it_asks_for() {
        for (hook, asked, seconds) in [(Hook::Json, None, 0), (Hook::Slack, None, 1), (Hook::Slack, Some(30), 30)] {
            let (start, trouble) =
                (Instant::now(), asked.map(|seconds| ("429".into(), Some(Duration::from_secs(seconds)))));
            let route = Route { hook, url: String::new(), busy: true, backoff: Duration::ZERO, not_before: start };
            let mut courier = Courier { context: String::new(), routes: vec![route] };
            courier.settle(Delivery { hook, id: String::new(), trouble }, &mut Vec::new());
            let pause = Duration::from_secs(seconds);
            assert!((start + pause..=Instant::now() + pause).contains(&courier.routes[0].not_before));
        }
    }
}
