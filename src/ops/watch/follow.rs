//! Keeping one Application's situation current: its own changes, its owners', its live objects' and Git's.

use std::time::Duration;

use futures::stream::{self, BoxStream, SelectAll};
use futures::{FutureExt, StreamExt};
use serde_json::Value;

use crate::base::{Error, Kind, Result};
use crate::cluster::watch::Signal;
use crate::model::{Ancestry, App, AppId, Doubt, Node, Objects, Stored, app_diff};
use crate::ops::apps::Watch;
use crate::ops::evidence::{
    At, Audience, Inspection, Owners, Reads, Witness, ask, inspect, live_updates, made_scan, manifests,
};
use crate::ops::query::situation::{self, Situation};
use crate::ops::session::Session;

/// Git cannot be watched, so it is asked this often: while held, and otherwise.
const GIT_POLL: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(60)];
const RETRY: Duration = Duration::from_secs(2);

enum Update {
    Node(Node, Value),
    Resources(Reads),
    Made(Objects),
    /// Start over from fresh reads.
    Reset,
    Lost(Error),
}

/// Tells `report` of every change, until it is dropped. After an error, the last situation is stale.
pub async fn follow(session: &Session, id: &AppId, report: impl Fn(Result<Situation>)) {
    // Git may be slow, or a first clone large; the cluster's side is shown meanwhile.
    if let Ok(app) = session.apps.get(id).await {
        let mut first = situation::offline(session, &app).await;
        first.seen.diff.notes.clear();
        first.seen.diff.doubts.push(Doubt { why: "Git has not answered yet".into(), ..Doubt::default() });
        report(Ok(first));
    }
    keep_up(session, id, true, report).await;
}

/// The same without ever asking Git, for following many holds at once.
pub async fn follow_quietly(session: &Session, id: &AppId, report: impl Fn(Result<Situation>)) {
    keep_up(session, id, false, report).await;
}

async fn keep_up(session: &Session, id: &AppId, with_git: bool, report: impl Fn(Result<Situation>)) {
    loop {
        if let Err(error) = until_reset(session, id, with_git, &report).await {
            report(Err(error));
            tokio::time::sleep(RETRY).await;
        }
    }
}

async fn until_reset(session: &Session, id: &AppId, with_git: bool, report: &impl Fn(Result<Situation>)) -> Result<()> {
    let (Stored { app, object }, owners) = (session.apps.get(id).await?, Owners::new(&session.apps));
    let at = if with_git { At::for_reading(session, &app) } else { At::Offline };
    // A login cannot watch the owners. It is told of them again with each fresh read.
    let above = async {
        if session.apps.login().is_some() {
            Err(owners.ancestry(&object).await)
        } else {
            owners.lineage(&object).await.map_err(Err)
        }
    };
    let (mut seen, mut lineage, mut witness) = tokio::join!(
        inspect::of_app(session, app.clone(), at.clone()),
        above,
        Witness::of(session, &app, Audience::Team)
    );
    let mut updates = SelectAll::new();
    let nodes = lineage
        .as_ref()
        .map_or_else(|_| [(id.node(), object.clone().into())].into(), |lineage| lineage.objects.clone());
    updates.extend(nodes.into_iter().map(|(node, object)| node_updates(session.apps.watch_from(&object), node)));
    let resources = live_updates::watch(session, &seen).await;
    updates.push(polls(session, &seen, at == At::Latest, resources.is_some()));
    updates.extend(resources.into_iter().flatten().map(|reads| reads.map(Update::Resources).boxed()));
    if with_git && app.metadata.held().is_some() {
        updates.push(made_updates(session, &app));
    }
    loop {
        let ancestry = lineage.as_ref().map_or_else(Clone::clone, |lineage| Ok(Ancestry::of(lineage)));
        let mut situation = Situation::new(seen.clone(), &ancestry);
        situation.row.vanished = witness.known();
        report(Ok(situation.clone()));
        let vanished = witness.look(session, &seen).await;
        if vanished != situation.row.vanished {
            situation.row.vanished = vanished;
            report(Ok(situation));
        }
        let mut next = updates.next().await;
        // A burst of events is drawn once.
        while let Some(update) = next {
            match update {
                Update::Reset => return Ok(()),
                Update::Lost(error) => return Err(error),
                Update::Resources(reads) => reads.into_iter().for_each(|(key, read)| seen.live.note(key, read)),
                Update::Made(made) => seen.live.made = made,
                Update::Node(node, object) => {
                    if node == id.node() {
                        let app = App::read(&object)?;
                        if needs_fresh_reads(&seen.app, &app) {
                            return Ok(());
                        }
                        seen.app = app;
                    }
                    if let Ok(lineage) = &mut lineage {
                        lineage.objects.insert(node, object.into());
                    }
                }
            }
            next = updates.next().now_or_never().flatten();
        }
        seen.diff = ask::diff(session, &seen.app, &seen.manifests, &seen.live).await;
    }
}

fn needs_fresh_reads(old: &App, new: &App) -> bool {
    let basis = |app: &App| {
        let hold = app.metadata.held().map(|hold| (hold.id, hold.pushed, hold.waiting));
        let resources = app_diff::resources(app, &Default::default());
        (app.revisions(), app.synced_revisions(), app.sources().to_vec(), app.spec.destination.clone(), resources, hold)
    };
    basis(old) != basis(new)
}

/// What no watch reports: a push, and a destination that is reached only through Argo CD.
fn polls(session: &Session, seen: &Inspection, ask_git: bool, watched: bool) -> BoxStream<'static, Update> {
    let (session, app, known) = (session.clone(), seen.app.clone(), seen.heads.clone().ok());
    let every = GIT_POLL[usize::from(matches!(app.metadata.hold(), Ok(None)))];
    let changed = async move {
        tokio::time::sleep(if watched { every } else { GIT_POLL[0] / if ask_git { 5 } else { 1 } }).await;
        while watched && (!ask_git || manifests::heads(&session, &app).await.ok() == known) {
            tokio::time::sleep(every).await;
        }
        Update::Reset
    };
    changed.into_stream().boxed()
}

/// A watch on every kind would cost more than looking now and then.
fn made_updates(session: &Session, app: &App) -> BoxStream<'static, Update> {
    let look = async |(session, app, pause): (Session, App, Duration)| {
        tokio::time::sleep(pause).await;
        let made = made_scan::under_hold(&session, &app).await.ok()?.objects;
        Some((Update::Made(made), (session, app, GIT_POLL[0])))
    };
    stream::unfold((session.clone(), app.clone(), Duration::ZERO), look).boxed()
}

fn node_updates(watch: Watch, node: Node) -> BoxStream<'static, Update> {
    let updates = stream::unfold((watch, node), async |(mut watch, node)| {
        let update = loop {
            match watch.next::<Value>().await {
                Signal::Put(object) => break Update::Node(node.clone(), object),
                Signal::Gone(_) => break Update::Reset,
                Signal::Lost(error) if error.kind != Kind::Forbidden => break Update::Lost(error),
                Signal::Lost(_) | Signal::Open { .. } | Signal::Expired => {}
            }
        };
        Some((update, (watch, node)))
    });
    updates.boxed()
}
