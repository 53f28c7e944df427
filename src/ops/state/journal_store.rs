//! Keeping the journal: a local file always, and where RBAC allows, a ConfigMap and Kubernetes Events.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};

use super::store;
use crate::argocd::Api;
use crate::base::{Context, Error, Kind, Result, each, joined, json, locked, new_id, stamp, text};
use crate::cluster::Target;
use crate::model::status::Entry;
use crate::model::{AppId, Errand, Event, told};
use crate::ops::session::{Session, read_optional};

pub const CONFIG_MAP: &str = "synchold-journal";
const FILE: &str = "journal.jsonl";
/// The oldest entries leave the ConfigMap past this size. Kubernetes allows 1 MiB.
const MOST_BYTES: usize = 512 << 10;
/// The journal never holds up an incident for longer.
const PATIENCE: Duration = Duration::from_secs(8);

/// In one request to the warden.
pub const MOST_NOTED: usize = 8;
const PUBLISH_EVERY: Duration = Duration::from_millis(500);

/// An entry, with its Application's UID for the Event.
pub type Noted = (Entry, String);

/// Gives what went wrong, apart from missing permissions: the journal is never a reason to stop.
pub async fn record(session: &Session, home: &str, noted: &[Noted]) -> Vec<Error> {
    if noted.is_empty() {
        return Vec::new();
    }
    [keep(session, noted), publish(session, home, noted).await].into_iter().filter_map(Result::err).collect()
}

/// A fleet can have hundreds of drift alerts, and they would push the incidents out.
fn lasting(noted: &[Noted]) -> impl Iterator<Item = &Entry> {
    noted.iter().map(|(entry, _)| entry).filter(|entry| entry.event != Event::Drifting)
}

/// On this machine.
pub fn keep(session: &Session, noted: &[Noted]) -> Result<()> {
    let lines: String = lasting(noted).map(|entry| entry.stored() + "\n").collect();
    store::open(session, FILE)?.write_all(lines.as_bytes()).context("cannot write the journal")
}

/// In the cluster.
pub async fn publish(session: &Session, home: &str, noted: &[Noted]) -> Result<()> {
    if let Some(api) = session.apps.login() {
        return through_warden(api, noted).await;
    }
    let for_people = |(entry, uid): &&Noted| !matches!(entry.event, Event::Began | Event::Seen) && !uid.is_empty();
    let events = each(noted.iter().filter(for_people).map(|(entry, uid)| event(session, entry, uid)).collect());
    let kept: Vec<&Entry> = lasting(noted).collect();
    match tokio::time::timeout(PATIENCE, async { tokio::join!(share(session, home, &kept), events).0 }).await {
        Ok(Err(error)) if error.kind == Kind::Forbidden => Ok(()),
        Ok(shared) => shared,
        Err(_) => Err(failed!("the cluster was too slow to take the journal's entry")),
    }
}

/// With no warden, the journal stays on this machine.
async fn through_warden(api: &Api, noted: &[Noted]) -> Result<()> {
    for batch in lasting(noted).collect::<Vec<_>>().chunks(MOST_NOTED) {
        let note = Errand::Note(batch.iter().filter_map(|entry| Entry::read(&entry.stored())).collect());
        match tokio::time::timeout(PATIENCE, api.errand::<()>(&note, &drop)).await {
            Ok(Err(error)) if error.kind == Kind::NoWarden => break,
            Ok(taken) => taken?,
            Err(_) => return Err(failed!("the warden was too slow to take the journal's entry")),
        }
    }
    Ok(())
}

/// The journal of one Plan. An entry is on this machine at once, and in the cluster a moment later.
pub struct Scribe<'a> {
    session: &'a Session,
    pub home: &'a str,
    user: &'a str,
    run: String,
    noted: Mutex<Vec<Noted>>,
    unpublished: Mutex<Vec<Noted>>,
    trouble: OnceLock<Error>,
}

impl<'a> Scribe<'a> {
    pub async fn new(session: &'a Session, home: &'a str) -> Self {
        let (noted, unpublished, trouble) = Default::default();
        Self { session, home, user: session.user().await, run: new_id(), noted, unpublished, trouble }
    }

    /// A step that is repeated is noted once.
    pub fn note(&self, entry: Entry, uid: String) {
        let is_same =
            |(other, _): &Noted| (other.event, &other.app, &other.summary) == (entry.event, &entry.app, &entry.summary);
        if !locked(&self.noted).iter().any(is_same) {
            let noted = [(Entry { id: new_id(), by: self.user.into(), run: self.run.clone(), ..entry }, uid)];
            keep(self.session, &noted).map_err(|error| self.trouble.set(error)).ok();
            locked(&self.unpublished).extend(noted.clone());
            locked(&self.noted).extend(noted.into_iter().filter(|(entry, _)| entry.event != Event::Began));
        }
    }

    /// What has been noted, without the first `known`.
    pub fn after(&self, known: usize) -> Vec<Noted> {
        locked(&self.noted)[known..].to_vec()
    }

    async fn publish(&self, wanted: fn(&Noted) -> bool) {
        let mut noted = std::mem::take(&mut *locked(&self.unpublished));
        noted.retain(wanted);
        publish(self.session, self.home, &noted).await.map_err(|error| self.trouble.set(error)).ok();
    }

    /// Publishes while `work` goes on, and at its end. Also gives the first thing that went wrong.
    pub async fn keeping_up<T>(&self, work: impl Future<Output = T>) -> (T, Option<Error>) {
        let (working, mut ended) = tokio::sync::oneshot::channel::<()>();
        let work = async move {
            let _working = working;
            work.await
        };
        let publishing = async {
            while tokio::time::timeout(PUBLISH_EVERY, &mut ended).await.is_err() {
                self.publish(|_| true).await;
            }
            self.publish(|(entry, _)| entry.event != Event::Began).await;
        };
        (tokio::join!(work, publishing).0, self.trouble.get().cloned())
    }
}

async fn share(session: &Session, home: &str, entries: &[&Entry]) -> Result<()> {
    if session.options.private_journal {
        return Ok(());
    }
    // Keys sort by time.
    // Whoever the warden acts for can replace no entry but their own.
    let by = session
        .options
        .acting_for
        .as_ref()
        .map_or(String::new(), |user| crate::git::digest(user)[..12].to_owned() + "-");
    let key = |entry: &Entry| text::shorten(&format!("{}-{by}{}", entry.at.strftime("%Y%m%dT%H%M%S"), entry.id), 250);
    for batch in entries.chunks(100) {
        let lines = batch.iter().map(|entry| (store::safe_name(&key(entry)), entry.stored())).collect();
        let all = store::put(session, home, CONFIG_MAP, lines).await?;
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
        "message": text::shorten(&joined(entry.lines().iter().map(|line| line.trim()), "; "), 1000),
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

/// The cluster's entries and this machine's, as one, for people.
pub async fn read(session: &Session, home: &str) -> Journal {
    let Journal { entries, gaps } = read_all(session, home, "").await;
    Journal { entries: told(entries), gaps }
}

/// Of these Applications or all, under this ticket or any.
pub async fn select(
    session: &Session,
    home: &str,
    is_wanted: impl Fn(&AppId) -> bool,
    ticket: Option<&str>,
) -> Journal {
    let mut journal = read(session, home).await;
    journal.entries.retain(|entry| is_wanted(&entry.app) && ticket.is_none_or(|ticket| entry.ticket() == Some(ticket)));
    journal
}

/// Of every kind, but only the lines that have `word`.
pub async fn read_all(session: &Session, home: &str, word: &str) -> Journal {
    let mut gaps = Vec::new();
    let shared = shared_lines(session, home, word).await.map_err(|error| gaps.push(error.cause)).unwrap_or_default();
    let local = store::folder(session).and_then(|folder| read_optional(&folder.join(FILE)));
    let local = local.map_err(|error| gaps.push(error.cause)).ok().flatten().unwrap_or_default();
    let (mut entries, mut unread) = (BTreeMap::new(), 0);
    let lines = shared.iter().map(String::as_str).chain(local.lines());
    for line in lines.filter(|line| line.contains(word) && !line.trim().is_empty()) {
        match Entry::read(line) {
            Some(entry) => drop(entries.insert((entry.at, entry.id.clone(), entry.app.clone()), entry)),
            None => unread += 1,
        }
    }
    gaps.extend(
        (unread > 0).then(|| format!("{} of the journal cannot be read by this version", text::count(unread, "line"))),
    );
    Journal { entries: entries.into_values().collect(), gaps }
}

/// The cluster's lines. They may include some without `word`.
pub async fn shared_lines(session: &Session, home: &str, word: &str) -> Result<Vec<String>> {
    match session.apps.login() {
        _ if session.options.private_journal => Ok(Vec::new()),
        Some(api) => api.errand(&Errand::Journal(word.into()), &drop).await,
        None => Ok(store::read(session, home, CONFIG_MAP).await?.into_values().collect()),
    }
}
