//! The exit gate of an incident: nothing is paused, guarded or left uncommitted.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::base::{Result, each};
use crate::model::status::Entry;
use crate::model::{App, AppId, Diff, Event, GUARDS, Guards, HOLD, Row, Verdict, ledger, read_record};
use crate::ops::evidence::drift_scan::Suspect;
use crate::ops::evidence::manifests;
use crate::ops::evidence::{
    At, Audience, Owners, Selection, Witness, drift_scan, inspect, locate, made_scan, orphans, witness,
};
use crate::ops::session::Session;
use crate::ops::state::journal_store;

/// Up to this many Applications, every live object is read.
const FEW: usize = 20;

#[derive(Debug, Serialize)]
pub struct Finding {
    pub app: String,
    pub problem: &'static str,
    pub detail: String,
    pub command: String,
    /// Otherwise it is a warning: a resource that cannot be read, and that Argo CD reports Synced.
    pub fails: bool,
}

impl Finding {
    fn new(app: &str, problem: &'static str, detail: String, command: &str) -> Self {
        Self { app: app.into(), problem, detail, command: command.into(), fails: true }
    }
}

pub struct Gate {
    pub checked: usize,
    pub findings: Vec<Finding>,
}

/// With no selection and no ticket, every Application.
pub async fn gate(session: &Session, selection: &Selection, ticket: Option<&str>) -> Result<Gate> {
    let session = &session.asking_git_once();
    let named = !selection.names.is_empty() || selection.filters();
    let (mut apps, found): (Vec<App>, _) = if named {
        let (stored, found) = tokio::try_join!(locate::apps(session, selection), orphans::find(session))?;
        (stored.into_iter().map(|stored| stored.app).collect(), found)
    } else {
        let all = locate::all(session).await?;
        let found = orphans::among(session, Some(&all)).await?;
        (all, found)
    };
    let home = apps.first().map_or("argocd", App::home).to_owned();
    let mut scope: Option<BTreeSet<AppId>> = named.then(|| apps.iter().map(App::id).collect());
    let journal = journal_store::read_all(session, &home, "").await;
    if let Some(ticket) = ticket {
        let noted = journal.entries.iter().filter(|entry| entry.ticket() == Some(ticket));
        let mut ids: BTreeSet<AppId> = noted.map(|entry| entry.app.clone()).collect();
        let has_ticket = |app: &&App| app.metadata.held().is_some_and(|hold| hold.ticket.as_deref() == Some(ticket));
        ids.extend(apps.iter().filter(has_ticket).map(App::id));
        if ids.is_empty() {
            return Err(failed!("no hold or journal entry has the ticket {ticket}")
                .details(journal.gaps)
                .hint("check its spelling with `synchold report`"));
        }
        ids.retain(|id| scope.as_ref().is_none_or(|named| named.contains(id)));
        if ids.is_empty() {
            return Err(failed!("none of those Applications was held under the ticket {ticket}")
                .details(journal.gaps)
                .hint("leave out --ticket to check them all"));
        }
        apps.retain(|app| ids.contains(&app.id()));
        scope = Some(ids);
    }
    let checked = apps.len();
    let suspects =
        if checked > FEW { drift_scan::among(session, &apps).await } else { vec![Suspect::Everything; checked] };
    let mut ledgers = witness::open_ledgers(session, &journal.entries);
    let ids: BTreeSet<AppId> = apps.iter().map(App::id).collect();
    let mut released: BTreeMap<&AppId, Vec<Entry>> = BTreeMap::new();
    for entry in journal.entries.iter().filter(|entry| matches!(entry.event, Event::Released | Event::Marked)) {
        released.entry(&entry.app).or_default().push(entry.clone());
    }
    let examined = apps.into_iter().zip(suspects).map(|(app, suspect)| {
        let app_id = app.id();
        let watched = ledgers.remove(&app.id()).is_some() || app.metadata.annotation(HOLD).is_some();
        let witness = watched.then(|| Witness::with(session, &journal.entries, &app.id(), Audience::ThisMachine));
        examine(session, app, suspect, witness, &ids, released.get(&app_id).map_or(&[], Vec::as_slice))
    });
    let mut findings: Vec<Finding> = each(examined.collect()).await.into_iter().flatten().collect();
    let in_scope = |id: &AppId| scope.as_ref().is_none_or(|ids| ids.contains(id));
    for (id, ledger) in ledgers.into_iter().filter(|(id, _)| in_scope(id)) {
        if session.apps.find_object(&id).await == Ok(None) {
            let app = id.typed(&home);
            for edit in ledger.edits().iter() {
                let detail = format!("it was deleted with {}", edit.change().summary());
                findings.push(Finding::new(&app, "lost edit", detail, &format!("synchold release {app} --discard")));
            }
        }
    }
    for orphan in found.orphans.iter().filter(|orphan| in_scope(&orphan.entry.app)) {
        let (app, detail) = (orphan.entry.app.typed(&home), format!("{} has a guard whose hold is gone", orphan.owner));
        findings.push(Finding::new(&app, "orphaned guard", detail, &format!("synchold release {app}")));
    }
    if checked <= FEW {
        for id in scope.iter().flatten() {
            let Some(object) = session.apps.find_object(id).await? else { continue };
            let Ok(ancestry) = Owners::new(&session.apps).ancestry(&object).await else { continue };
            let (app, command) = (id.typed(&home), "remove the rules that name synchold.dev with kubectl edit");
            findings.extend(
                ancestry.unrecorded_guards.into_iter().map(|rule| Finding::new(&app, "orphaned guard", rule, command)),
            );
        }
    }
    if let Some(why) = found.unknown {
        findings.push(Finding { fails: false, ..Finding::new("", "unknown", why, "synchold doctor") });
    }
    if scope.is_none() {
        let bad = |detail| Finding::new("", "bad record", detail, "remove it with kubectl");
        findings.extend(found.unreadable.into_iter().map(bad));
    }
    Ok(Gate { checked, findings })
}

async fn examine(
    session: &Session,
    app: App,
    suspect: Suspect,
    witness: Option<Witness>,
    checked: &BTreeSet<AppId>,
    releases: &[Entry],
) -> Vec<Finding> {
    let (row, name, now) = (Row::of(&app), app.name(), session.now());
    let guards = read_record::<Guards>(app.metadata.annotation(GUARDS), &app.metadata.uid, GUARDS);
    let home = app.home().to_owned();
    let look = async {
        // With manifests, every resource that they declare is read.
        let seen = if let (Suspect::Some(keys), None) = (&suspect, &witness)
            && manifests::at(session, &app, &app.revisions(), false).await.is_err()
        {
            let mut part = app.clone();
            part.status.resources.retain(|resource| keys.contains(&resource.key()));
            inspect::of_app(session, part, At::Applied).await
        } else {
            inspect::briefly(session, app.clone()).await
        };
        // The edit may have been committed and not synced yet.
        if seen.diff.verdict() == Verdict::Dirty {
            inspect::of_app(session, app.clone(), At::Latest).await
        } else {
            seen
        }
    };
    let look = async {
        if suspect != Suspect::Nothing || witness.is_some() {
            Some(made_scan::with(session, &app, look).await)
        } else {
            None
        }
    };
    let (seen, left) = tokio::join!(look, made_scan::left_behind(session, &app, releases));
    let vanished = match (witness, &seen) {
        (Some(mut witness), Some(seen)) => witness.look(session, seen).await,
        _ => Vec::new(),
    };
    let diff = seen.map(|seen| seen.diff);
    let finding = |problem, detail, command: &str| Finding::new(&name, problem, detail, &command.replace("APP", &name));
    let mut findings = Vec::new();
    findings.extend(row.hold.as_ref().map(|hold| finding("held", hold.summary(now), "synchold finish APP")));
    let way_back = ledger::way_back(&vanished, "APP", row.hold.is_some());
    findings.extend(vanished.iter().map(|edit| finding("lost edit", edit.change().summary(), &way_back)));
    let guarded = guards.into_iter().flatten().flat_map(|guards| guards.holds);
    for entry in guarded.filter(|entry| !checked.contains(&entry.app)) {
        let below = entry.app.typed(&home);
        let detail = format!("it guards a hold on {below}");
        findings.push(Finding::new(&name, "guard", detail, &format!("synchold status {below}")));
    }
    findings.extend(row.bad_record.clone().map(|why| finding("bad record", why, "synchold status APP")));
    let take_over = "synchold hold APP --for 30m --reason TEXT";
    findings.extend(row.foreign().map(|what| finding("foreign pause", what.into(), take_over)));
    let edits = diff.iter().flat_map(Diff::hand_edits);
    findings.extend(edits.map(|edit| finding("uncommitted", edit.line(now), "synchold finish APP")));
    for change in diff.iter().flat_map(Diff::unsure).chain(left.iter().flat_map(|(made, _)| made)) {
        if change.is_made() {
            let command = format!("commit it or delete it, or else synchold mark {name} ignore {}", change.typed());
            findings.push(Finding::new(&name, "not in Git", change.line(now), &command));
        } else {
            findings.push(Finding { fails: false, ..finding("unsure", change.line(now), "synchold diff APP") });
        }
    }
    let (gap, fails) = left.map_or_else(
        |error| (Some(error.cause), error.kind == crate::base::Kind::Unavailable),
        |(_, gap)| (gap, false),
    );
    let unknown =
        |gap| finding("unknown", format!("objects made by hand were not looked for: {gap}"), "synchold doctor APP");
    findings.extend(gap.map(|gap| Finding { fails, ..unknown(gap) }));
    findings.extend(diff.iter().flat_map(|diff| &diff.doubts).map(|doubt| Finding {
        fails: !doubt.safe_to_sync,
        ..finding("unknown", doubt.why.clone(), "synchold diff APP")
    }));
    findings
}
