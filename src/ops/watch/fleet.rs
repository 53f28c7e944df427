//! All Applications: as a list once, or kept current by one watch.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use crate::base::{Error, Kind, Result, each};
use crate::cluster::watch::Signal;
use crate::model::{App, AppId, HELD, Row, Stored};
use crate::ops::apps::Scope;
use crate::ops::evidence::{Owners, Selection, locate};
use crate::ops::session::Session;

const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// `T` is what is told of one Application.
pub enum Event<T> {
    /// The Applications in outline. The first may have only Argo CD's own namespace. Each follows as a `Put`.
    Outline(Vec<Row>),
    Put(Box<T>),
    Gone(AppId),
    /// The rows are stale until `Connected`.
    Lost(Error),
    Connected,
}

/// Held Applications are always read whole, with their owners, so that a broken hold shows.
pub async fn list(session: &Session, selection: &Selection, detailed: bool) -> Result<Vec<Row>> {
    let whole = async |namespace: String| {
        let scope = Scope { labels: selection.label_selector(), ..Scope::of(&namespace) };
        let mut rows = Vec::new();
        session.apps.each(&scope, |app| rows.extend(Some(Row::of(&app)).filter(|row| selection.takes(row)))).await?;
        Ok(rows)
    };
    let (mut rows, _) =
        if detailed { locate::across(session, whole).await? } else { locate::rows(session, selection).await? };
    let owners = Owners::new(&session.apps);
    let complete = async |row: &mut Row| -> Result<()> {
        match session.apps.find(&row.id).await {
            Ok(Some(Stored { app, object })) => {
                *row = Row::of(&app);
                row.check_guards(&owners.ancestry(&object).await);
            }
            Ok(None) => {}
            Err(Error { kind: Kind::Failed, cause, .. }) => (row.unreadable, row.unchecked) = (Some(cause), true),
            Err(error) => return Err(error),
        }
        Ok(())
    };
    let held = rows.iter_mut().filter(|row| row.hold.is_some());
    each(held.map(complete).collect()).await.into_iter().collect::<Result<()>>()?;
    let now = session.now();
    rows.sort_by_cached_key(|row| (row.rank(now), row.id.clone()));
    Ok(rows)
}

/// Tells `report` of every change to `only` these Applications, or to all if there are none, until it is dropped.
/// It lists once and then watches. It lists again only if the API server has lost the changes in between.
pub async fn watch(session: &Session, only: &[AppId], report: impl FnMut(Event<App>) + Send) {
    let only = if only.is_empty() { &session.options.only[..] } else { only };
    let mut fleet = Fleet { session, only, report };
    let (mut pause, mut first) = (Duration::ZERO, only.is_empty());
    loop {
        let started = Instant::now();
        match fleet.load(std::mem::take(&mut first)).await {
            Ok((target, version)) => fleet.follow(&target, &version).await,
            Err(error) => (fleet.report)(Event::Lost(error)),
        }
        // An API server that is in trouble gets ever more time between lists.
        pause = if started.elapsed() > LONGEST_PAUSE * 4 {
            Duration::ZERO
        } else {
            (pause * 2).clamp(Duration::from_millis(500), LONGEST_PAUSE)
        };
        tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
    }
}

struct Fleet<'a, R> {
    session: &'a Session,
    only: &'a [AppId],
    report: R,
}

impl<R: FnMut(Event<App>) + Send> Fleet<'_, R> {
    /// Three readings, each about ten times the size of the one before. Gives what to watch, and from which version.
    async fn load(&mut self, with_glance: bool) -> Result<(Scope, String)> {
        let (session, only) = (self.session, self.only);
        let target = |namespace: &str| match only {
            [one] => Scope::named(&one.namespace, &one.name),
            _ => Scope::of(namespace),
        };
        let mut outline =
            std::pin::pin!(locate::across(session, async |namespace| session.apps.rows(&target(&namespace)).await));
        let (mut rows, scope) = tokio::select! {
            outline = &mut outline => outline?,
            Some(rows) = glance(session), if with_glance => {
                (self.report)(Event::Outline(rows));
                outline.await?
            }
        };
        rows.retain(|row| is_among(only, &row.id));
        let mut unseen: HashSet<AppId> = rows.iter().map(|row| row.id.clone()).collect();
        (self.report)(Event::Outline(rows));
        (self.report)(Event::Connected);
        let put = |app: App| {
            if is_among(only, &app.id()) {
                unseen.remove(&app.id());
                (self.report)(Event::Put(Box::new(app)));
            }
        };
        let version = session.apps.each(&target(&scope), put).await?;
        unseen.into_iter().for_each(|deleted| (self.report)(Event::Gone(deleted)));
        Ok((target(&scope), version))
    }

    async fn follow(&mut self, scope: &Scope, version: &str) {
        let mut watch = self.session.apps.watch(scope, version);
        while watch.can_resume() {
            let event = match watch.next::<App>().await {
                Signal::Open { .. } => Event::Connected,
                Signal::Put(app) if is_among(self.only, &app.id()) => Event::Put(Box::new(app)),
                Signal::Gone(app) if is_among(self.only, &app.id()) => Event::Gone(app.id()),
                Signal::Lost(error) => Event::Lost(error),
                Signal::Expired => Event::Lost(failed!("the watch has expired; reading the list again")),
                Signal::Put(_) | Signal::Gone(_) => continue,
            };
            (self.report)(event);
        }
    }
}

fn is_among(only: &[AppId], id: &AppId) -> bool {
    only.is_empty() || only.contains(id)
}

/// The names, sync and health of Argo CD's own namespace, and the holds that the label indexes.
async fn glance(session: &Session) -> Option<Vec<Row>> {
    let home = Scope::of(&session.options.namespace.clone().or(locate::likely_homes(session).into_iter().next())?);
    let held = Scope { labels: HELD.into(), ..home.clone() };
    let (mut rows, held) = tokio::try_join!(session.apps.bare_rows(&home), session.apps.rows(&held)).ok()?;
    rows.retain(|row| held.iter().all(|known| known.id != row.id));
    rows.extend(held);
    (!rows.is_empty()).then_some(rows)
}
