//! Keeping the slower parts of the main screen current: why it is unwell, its timeline, and what a commit would write.

use std::time::{Duration, Instant};

use tokio::sync::watch::Receiver;
use tokio::time::{sleep, timeout};

use crate::model::Change;
use crate::ops::plan::capture;
use crate::ops::query::{timeline, why};
use crate::ops::{Session, Situation};
use crate::tui::message::Aside;
use crate::tui::state::WIDE;

/// Between readings of the Pods: after a change, and at most.
const PAUSE: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(15)];
/// A teammate's note changes nothing that is watched.
const TIMELINE_AGAIN: Duration = Duration::from_secs(10);
const LOOK: Duration = Duration::from_millis(400);

type Latest = Receiver<Option<Situation>>;
type Tell<'a> = &'a (dyn Fn(Aside) + Sync);

/// It goes on until it is dropped.
pub async fn keep_up(session: &Session, latest: Latest, tell: Tell<'_>) {
    tokio::join!(
        trouble(session, latest.clone(), tell),
        moments(session, &latest, tell),
        preview(session, &latest, tell)
    );
}

async fn trouble(session: &Session, mut latest: Latest, tell: Tell<'_>) {
    let (mut told, mut commit, mut pause) = (None, None, PAUSE[0]);
    loop {
        let (app, started) = (latest.borrow_and_update().as_ref().map(|found| found.seen.app.clone()), Instant::now());
        if let Some(app) = app {
            let mut now = why::pods(session, &app).await;
            if !now.causes.is_empty()
                && commit.as_ref().is_none_or(|(revisions, _)| *revisions != app.synced_revisions())
            {
                tell(Aside::Trouble(now.clone()));
                (told, commit) = (None, Some((app.synced_revisions(), why::last_change(session, &app).await)));
            }
            now.last_change = commit.as_ref().and_then(|(_, commit)| Some(why::told(session, commit.as_ref()?)));
            pause = if told.as_ref() == Some(&now) { (pause * 3 / 2).min(PAUSE[1]) } else { PAUSE[0] };
            if told.replace(now.clone()).as_ref() != Some(&now) {
                tell(Aside::Trouble(now));
            }
            // A busy Application must not have its namespace read all the time.
            sleep((started.elapsed() * 3).clamp(PAUSE[0] / 2, PAUSE[0] * 4)).await;
        }
        timeout(pause, latest.changed()).await.ok();
    }
}

/// The latest situation once `key` of it is new, or after `again`. A narrow screen has no room for what comes of it.
async fn changed<K: PartialEq>(
    latest: &Latest,
    known: &mut Option<K>,
    again: Duration,
    key: impl Fn(&Situation) -> K,
) -> Situation {
    let since = Instant::now();
    loop {
        sleep(LOOK).await;
        if crossterm::terminal::size().is_ok_and(|(columns, _)| columns >= WIDE)
            && let Some(found) = &*latest.borrow()
            && (known.as_ref() != Some(&key(found)) || found.row.hold.is_some() && since.elapsed() > again)
        {
            *known = Some(key(found));
            return found.clone();
        }
    }
}

fn edits(found: &Situation) -> (Vec<Change>, Vec<String>) {
    (found.seen.diff.hand_edits().cloned().collect(), found.seen.diff.revisions.clone())
}

async fn moments(session: &Session, latest: &Latest, tell: Tell<'_>) {
    let mut known = None;
    loop {
        let key =
            |found: &Situation| (edits(found), found.row.hold.clone(), found.seen.app.status.operation_state.clone());
        let found = changed(latest, &mut known, TIMELINE_AGAIN, key).await;
        tell(Aside::Timeline(timeline::read(session, &found.seen).await.moments));
    }
}

async fn preview(session: &Session, latest: &Latest, tell: Tell<'_>) {
    let (mut session, mut known) = (session.clone(), None);
    session.options.dry_run = true;
    loop {
        let found = changed(latest, &mut known, Duration::MAX, edits).await;
        tell(Aside::Preview(None));
        if found.seen.diff.hand_edits().next().is_some() {
            let plan = Box::pin(capture::plan(&session, &found.seen.app, &Default::default())).await;
            tell(Aside::Preview(Some(plan.map(Box::new))));
        }
    }
}
