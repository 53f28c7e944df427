//! Keeping the journal: a local file always, and where RBAC allows, a ConfigMap and Kubernetes Events.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use super::session::{Session, read_optional};
use super::{each, store};
use crate::cluster::Target;
use crate::model::duration::stamp;
use crate::model::error::{Context, Error, Kind, Result};
use crate::model::journal::{Entry, Event};
use crate::model::{json, text};

pub const CONFIG_MAP: &str = "synchold-journal";
const FILE: &str = "journal.jsonl";
/// The oldest entries leave the ConfigMap past this size. Kubernetes allows 1 MiB.
const MOST_BYTES: usize = 512 << 10;
/// The journal never holds up an incident for longer.
const PATIENCE: Duration = Duration::from_secs(8);

/// An entry, with its Application's UID for the Event.
pub type Noted = (Entry, String);

/// Gives what went wrong, apart from missing permissions: the journal is never a reason to stop.
pub async fn record(session: &Session, home: &str, noted: &[Noted]) -> Vec<Error> {
    if noted.is_empty() {
        return Vec::new();
    }
    // A fleet can have hundreds of these, and they would push the incidents out.
    let kept: Vec<&Entry> =
        noted.iter().map(|(entry, _)| entry).filter(|entry| entry.event != Event::Drifting).collect();
    let lines: String = kept.iter().map(|entry| entry.stored() + "\n").collect();
    let local = store::open(session, FILE)
        .and_then(|mut file| file.write_all(lines.as_bytes()).context("cannot write the journal"));
    let events = each(noted.iter().map(|(entry, uid)| event(session, entry, uid)).collect());
    let remote = tokio::time::timeout(PATIENCE, async { tokio::join!(share(session, home, &kept), events).0 }).await;
    let remote = remote.unwrap_or_else(|_| Err(Error::failed("the cluster was too slow to take the journal's entry")));
    [local, remote].into_iter().filter_map(Result::err).filter(|error| error.kind != Kind::Forbidden).collect()
}

async fn share(session: &Session, home: &str, entries: &[&Entry]) -> Result<()> {
    for batch in entries.chunks(100).filter(|_| !session.options.private_journal) {
        // Keys sort by time.
        let key = |entry: &Entry| text::shorten(&format!("{}-{}", entry.at.strftime("%Y%m%dT%H%M%S"), entry.id), 250);
        let safe = |key: String| key.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        let all = store::put(
            session,
            home,
            CONFIG_MAP,
            batch.iter().map(|entry| (safe(key(entry)), entry.stored())).collect(),
        )
        .await?;
        let mut size = 0;
        let old = all.iter().rev().skip_while(|(key, line)| {
            size += key.len() + line.len();
            size <= MOST_BYTES
        });
        let old: Value = old.map(|(key, _)| (key.clone(), Value::Null)).collect();
        if !json::is_empty(&old) {
            store::put(session, home, CONFIG_MAP, old).await?;
        }
    }
    Ok(())
}

async fn event(session: &Session, entry: &Entry, uid: &str) -> Result<Value> {
    let (app, at) = (&entry.app, stamp(entry.at));
    let event = json!({
        "metadata": {"generateName": format!("{}.", text::shorten(&app.name, 200).trim_end_matches(['.', '-']))},
        "involvedObject": {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "namespace": app.namespace, "name": app.name, "uid": uid},
        "type": if entry.event.is_alert() { "Warning" } else { "Normal" },
        "reason": format!("Synchold{:?}", entry.event),
        "message": text::shorten(&entry.lines().iter().map(|line| line.trim()).collect::<Vec<_>>().join("; "), 1000),
        "source": {"component": "synchold"},
        "firstTimestamp": at, "lastTimestamp": at, "count": 1,
    });
    session.cluster.create(&Target::new("v1", "events", &app.namespace), &event).await
}

pub struct Journal {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// Why it may be incomplete.
    pub gaps: Vec<String>,
}

/// The cluster's entries and this machine's, as one.
pub async fn read(session: &Session, home: &str) -> Journal {
    let mut gaps = Vec::new();
    let shared = if session.options.private_journal {
        Ok(store::Data::new())
    } else {
        store::read(session, home, CONFIG_MAP).await
    };
    let shared = shared.map_err(|error| gaps.push(error.cause)).unwrap_or_default();
    let local = store::folder(session).and_then(|folder| read_optional(&folder.join(FILE)));
    let local = local.map_err(|error| gaps.push(error.cause)).ok().flatten().unwrap_or_default();
    let (mut entries, mut unread) = (BTreeMap::new(), 0);
    for line in shared.values().map(String::as_str).chain(local.lines()).filter(|line| !line.trim().is_empty()) {
        match Entry::read(line) {
            Some(entry) => drop(entries.insert((entry.at, entry.id.clone()), entry)),
            None => unread += 1,
        }
    }
    gaps.extend(
        (unread > 0).then(|| format!("{} of the journal cannot be read by this version", text::count(unread, "line"))),
    );
    Journal { entries: entries.into_values().collect(), gaps }
}
