//! As much of the Kubernetes API as synchold uses.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use http::{Method, Request, Response};
use http_body::Frame;
use http_body_util::StreamBody;
use serde_json::{Value, json};

use super::store::{Place, Shared, Store, place_of};
use super::workloads;
use crate::base::json;

type Lines = BoxStream<'static, String>;
type Body = StreamBody<BoxStream<'static, Result<Frame<Bytes>, Infallible>>>;
type Answer = Result<Value, (u16, &'static str)>;

const NOT_FOUND: (u16, &str) = (404, "not found");

#[derive(Clone)]
struct Call {
    place: Place,
    subresource: String,
    query: HashMap<String, String>,
    accept: String,
}

pub(super) async fn serve(store: Shared, request: Request<kube::client::Body>) -> Result<Response<Body>, Infallible> {
    let (head, body) = request.into_parts();
    let body: Value = serde_json::from_slice(&body.collect_bytes().await.unwrap_or_default()).unwrap_or_default();
    let parts: Vec<&str> =
        head.uri.path().split('/').skip(if head.uri.path().starts_with("/apis") { 4 } else { 3 }).collect();
    let (namespace, rest) = match &parts[..] {
        ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
        rest => ("", rest),
    };
    let part = |n: usize| rest.get(n).map(ToString::to_string).unwrap_or_default();
    let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
    let accept = head.headers.get("accept").and_then(|accept| accept.to_str().ok()).unwrap_or_default().into();
    let call = Call { place: (part(0), namespace.into(), part(1)), subresource: part(2), query, accept };
    let once = |text: String| stream::once(async { text }).boxed();
    let (status, lines): (u16, Lines) = if call.query.contains_key("watch") {
        (200, call.watch(store.clone()))
    } else if head.uri.path().starts_with("/openapi") {
        (404, once("{}".into()))
    } else if call.place.0.is_empty() {
        (200, once(discovery(&store.lock()).to_string()))
    } else if call.subresource == "log" {
        (200, once(store.lock().get(&call.place).map(workloads::log).unwrap_or_default()))
    } else {
        match call.answer(&mut store.lock(), &head.method, body) {
            Ok(answer) => (200, once(answer.to_string())),
            Err((status, message)) => (status, once(json!({"message": message}).to_string())),
        }
    };
    let mut response = Response::new(StreamBody::new(lines.map(|text| Ok(Frame::data(text.into()))).boxed()));
    *response.status_mut() = http::StatusCode::from_u16(status).unwrap_or_default();
    let date = store.lock().now().strftime("%a, %d %b %Y %T GMT").to_string();
    response.headers_mut().extend(date.parse().ok().map(|date| (http::header::DATE, date)));
    Ok(response)
}

/// Every kind that it has ever had, whatever the group.
fn discovery(store: &Store) -> Value {
    let served = |(_, object): &(&str, Value)| {
        let (plural, namespace, _) = place_of(object);
        (plural.clone(), json!({"name": plural, "kind": object["kind"], "namespaced": !namespace.is_empty()}))
    };
    json!({"resources": store.log.iter().map(served).collect::<HashMap<_, _>>().into_values().collect::<Vec<_>>()})
}

impl Call {
    fn answer(&self, store: &mut Store, method: &Method, mut body: Value) -> Answer {
        let (plural, namespace, name) = &self.place;
        let manager = self.query.get("fieldManager").map_or("synchold", String::as_str);
        match *method {
            Method::GET if name.is_empty() => Ok(self.list(store)),
            Method::GET => store.get(&self.place).cloned().ok_or(NOT_FOUND),
            Method::DELETE => store.delete(&self.place).ok_or(NOT_FOUND),
            Method::POST if plural.starts_with("selfsubject") => {
                Ok(json!({"status": {"allowed": true, "userInfo": {"username": "oncall"}}}))
            }
            Method::POST => {
                let generated = format!("{}{}", json::text(&body, "/metadata/generateName"), store.log.len());
                let name = body["metadata"]["name"].as_str().unwrap_or(&generated).to_owned();
                let kind =
                    body["kind"].as_str().unwrap_or(if plural == "events" { "Event" } else { "ConfigMap" }).to_owned();
                let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
                json::merge(&mut body, &json!({"kind": kind, "metadata": {"name": name, "namespace": namespace}}));
                let exists = store.get(&place_of(&body)).is_some();
                if exists { Err((409, "it already exists")) } else { Ok(store.put(body, manager)) }
            }
            _ => {
                let mut object = store.get(&self.place).cloned().ok_or(NOT_FOUND)?;
                let expected = body["metadata"].get("resourceVersion");
                if expected.is_some_and(|version| *version != object["metadata"]["resourceVersion"]) {
                    return Err((409, "the object has been modified"));
                }
                json::merge(&mut object, &body);
                Ok(if self.query.contains_key("dryRun") { object } else { store.put(object, manager) })
            }
        }
    }

    fn selects(&self, object: &Value) -> bool {
        let terms = |kind: &str| {
            self.query.get(kind).into_iter().flat_map(|terms| terms.split(',')).filter(|term| !term.is_empty())
        };
        let holds = |term: &str, read: &dyn Fn(&str) -> Option<Value>| match term.split_once('=') {
            Some((key, wanted)) => read(key).is_some_and(|value| value == wanted),
            None => read(term).is_some(),
        };
        let (plural, namespace, _) = place_of(object);
        plural == self.place.0
            && (self.place.1.is_empty() || namespace == self.place.1)
            && terms("labelSelector").all(|term| holds(term, &|key| object["metadata"]["labels"].get(key).cloned()))
            && terms("fieldSelector")
                .all(|term| holds(term, &|field| object.pointer(&format!("/{}", field.replace('.', "/"))).cloned()))
    }

    fn list(&self, store: &Store) -> Value {
        let items: Vec<Value> = store.all(&self.place.0).into_iter().filter(|object| self.selects(object)).collect();
        let metadata = json!({"resourceVersion": store.log.len().to_string()});
        if !self.accept.contains("as=Table") {
            return json!({"metadata": metadata, "items": items});
        }
        let cells = [
            "/metadata/name",
            "/status/sync/status",
            "/status/health/status",
            "/status/sync/revision",
            "/spec/project",
        ];
        let row = |app: &Value| json!({"cells": cells.map(|pointer| json::text(app, pointer)), "object": app});
        let columns = ["Name", "Sync Status", "Health Status", "Revision", "Project"].map(|name| json!({"name": name}));
        json!({"metadata": metadata, "columnDefinitions": columns, "rows": items.iter().map(row).collect::<Vec<_>>()})
    }

    fn watch(self, store: Shared) -> Lines {
        let line = |kind: &str, object: &Value| json!({"type": kind, "object": object}).to_string() + "\n";
        let number = |name: &str| self.query.get(name)?.parse::<usize>().ok();
        let after = number("resourceVersion").filter(|&after| after > 0);
        let lifetime = Duration::from_secs(number("timeoutSeconds").unwrap_or(600) as u64);
        let (replay, next, changes) = {
            let store = store.lock();
            let existing =
                store.all(&self.place.0).into_iter().filter(|object| after.is_none() && self.selects(object));
            let replay: String = existing.map(|object| line("ADDED", &object)).collect();
            (replay, after.unwrap_or(store.log.len()), store.changed.subscribe())
        };
        let events =
            stream::unfold((self, store, next, changes), move |(call, store, mut next, mut changes)| async move {
                loop {
                    changes.mark_unchanged();
                    let news = store.lock().log.get(next..).unwrap_or_default().to_vec();
                    next += news.len();
                    let selected = news.iter().filter(|(_, object)| call.selects(object));
                    match selected.map(|(kind, object)| line(kind, object)).collect::<String>() {
                        lines if lines.is_empty() => changes.changed().await.ok()?,
                        lines => return Some((lines, (call, store, next, changes))),
                    }
                }
            });
        stream::iter([replay]).chain(events).take_until(tokio::time::sleep(lifetime)).boxed()
    }
}
