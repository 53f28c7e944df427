//! The other Applications that a commit changes: children whose spec it rewrites, and which of them all can be synced.

use super::base::Base;
use super::inspect::{self, At};
use super::{manifests, windows};
use crate::base::{Result, blocking, each, unique};
use crate::model::{Affected, App, Change, Follower, Key, Node, Proved, Verdict, compare, window};
use crate::ops::session::Session;
use crate::source::impact::{self, Rendered};
use crate::source::others::Others;
use crate::source::proposal::Proposal;

/// Past this many, the others are left to their own policies.
const MOST: usize = 12;

fn is(key: &Key, kind: &str) -> bool {
    key.group == "argoproj.io" && key.kind == kind
}

/// What becomes of each child and its children, and where those are that will follow another revision.
/// `except` is the child that the commit is made for.
pub async fn children(
    session: &Session,
    others: &Others,
    proposal: &Proposal,
    except: Option<&Node>,
) -> (Vec<Affected>, Vec<Base>) {
    let is_it = |app: &&App, key: &Key| {
        app.metadata.namespace == key.namespace
            && if is(key, "ApplicationSet") {
                app.metadata.set() == Some(&key.name)
            } else {
                is(key, "Application") && app.metadata.name == key.name
            }
    };
    let gone = others.iter().filter(|app| proposal.prunes.iter().any(|key| is_it(app, key)));
    let mut found: Vec<Affected> =
        gone.map(|app| Affected { app: app.name(), changes: vec!["it is taken out of Git".into()] }).collect();
    let (mut left, mut bases) = (proposal.rendered.clone(), Vec::new());
    left.retain(|one| except.is_none_or(|child| child.key() != one.key));
    while let Some(Rendered { key, before, after }) = left.pop() {
        let mut spec = before.map_or(Vec::new(), |before| compare::renderings(&before, &after));
        spec.retain(|change| change.path.keys().next() == Some("spec"));
        for app in others.iter().filter(|app| !spec.is_empty() && is_it(app, &key)) {
            if found.iter().any(|known| known.app == app.name()) {
                continue;
            }
            let mut changes = Vec::new();
            if is(&key, "Application") && found.len() < MOST {
                match effect(session, app, &after).await {
                    Ok((base, (effect, below))) => {
                        changes.extend(effect.iter().map(Change::summary));
                        left.extend(below);
                        bases.push(base);
                    }
                    Err(error) => changes.push(format!("it cannot be rendered here: {}", error.summary())),
                }
            }
            changes.extend(spec.iter().map(Change::summary));
            found.push(Affected { app: app.name(), changes });
        }
    }
    (found, bases)
}

async fn effect(
    session: &Session,
    app: &App,
    manifest: &serde_json::Value,
) -> Result<(Base, (Vec<Change>, Vec<Rendered>))> {
    let app = &session.apps.glance(&app.id()).await?.dry();
    let changed = App { spec: App::read(manifest)?.dry().spec, ..app.clone() };
    let checkout = async |app: App| {
        let mut base = Base::latest(session, app).await?;
        // A chart's version is its revision.
        for (revision, source) in
            base.revisions.iter_mut().zip(base.app.sources()).filter(|(_, source)| !source.chart.is_empty())
        {
            if crate::source::chart::is_exact(&source.target_revision) {
                revision.clone_from(&source.target_revision);
            }
        }
        manifests::checkout(session, &base.app, &base.revisions, true).await.map(|checkout| (base, checkout))
    };
    let ((_, before), (base, after)) = tokio::try_join!(checkout(app.clone()), checkout(changed))?;
    Ok((base, blocking(move || impact::between(&before, &after)).await?))
}

/// Only one with nothing else to deploy and nothing to lose is synced. `synced` gets those that it lacks.
/// `unasked` are the sets that read a changed file, and that no step has look at it.
pub async fn add(session: &Session, others: &Others, synced: &mut Vec<Base>, proved: &mut Proved, unasked: &[Node]) {
    let is_an_owner = |app: &App| {
        proved
            .handovers
            .iter()
            .any(|one| matches!(&one.by, crate::model::Giver::Parent { app: parent, .. } if *parent == app.id()))
    };
    let names = unique(proved.others.iter().map(|other| &other.app));
    let apps = names.into_iter().filter_map(|name| others.iter().find(|app| app.name() == *name));
    let apps: Vec<&App> = apps.filter(|app| app.id() != synced[0].app.id() && !is_an_owner(app)).collect();
    let waits_for_its_set =
        |app: &App| app.metadata.set().is_some_and(|name| unasked.iter().any(|set| set.name == name));
    let is_leaving = |app: &App| proved.prunes.contains(&app.id().node().key());
    let look = async |(n, app): (usize, &&App)| {
        let seen = if n < MOST && !is_leaving(app) {
            inspect::afresh(session, &app.id(), At::Latest).await.ok()
        } else {
            None
        };
        let seen = seen.ok_or("it was not looked at")?;
        let windows = windows::windows(session, &seen.app).await.unwrap_or_default();
        match seen.diff.verdict() {
            _ if seen.app.metadata.skips_reconcile() || !matches!(seen.app.metadata.hold(), Ok(None)) => {
                Err("it is paused")
            }
            _ if proved.commits.iter().any(|commit| commit.is_tag) => Err("a pin is moved"),
            _ if waits_for_its_set(app) => Err("its ApplicationSet has to see the commit first"),
            _ if seen.app.spec.source_hydrator.is_some() => Err("it is hydrated first"),
            _ if window::forbidding(&windows, true).is_some() => Err("a sync window forbids it"),
            Verdict::Clean => Base::synced(&seen).or(Err("its Git cannot be reached")),
            Verdict::Dirty => Err("it has a hand edit"),
            Verdict::GitAhead => Err("it has other changes to deploy"),
            Verdict::Unknown => Err("its diff is unknown"),
        }
    };
    for (app, looked) in apps.iter().zip(each(apps.iter().enumerate().map(look).collect()).await) {
        match looked {
            Ok(now) => {
                let base = synced.iter().find(|base| base.app.id() == app.id()).cloned().unwrap_or(now);
                proved.followers.push(Follower {
                    app: app.id(),
                    revisions: base.revisions.clone(),
                    prune: app.policy().prune,
                });
                synced.push(base);
            }
            Err(why) => {
                proved.notes.push(format!("{} is left to its own policy, {}: {why}.", app.name(), app.policy().label()))
            }
        }
    }
}
