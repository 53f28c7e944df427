//! Having Argo CD look at Git and the cluster again, and waiting until it has.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use crate::base::{Kind, Result};
use crate::model::argo::operation;
use crate::model::{App, AppId, Errand, Node, SKIP_RECONCILE, Stored, guard, is_pending, object, set_owes_answer};
use crate::ops::apps::Apps;
use crate::ops::session::Session;

pub const FIRST_REMINDER: Duration = Duration::from_secs(2);
/// After this long it is worth asking why there is no answer.
pub const SLOW: Duration = Duration::from_millis(500);
const SHORT_SYNC: Duration = Duration::from_secs(45);

/// An Application as a request left it.
#[derive(Clone)]
pub struct Asked {
    pub object: Value,
    /// Someone else's request was there already, so the next answer may be to that.
    pub shared: bool,
}

pub async fn ask(apps: &Apps, object: Value) -> Result<Asked> {
    let (object, shared) = apps.request_refresh(object, false).await?;
    Ok(Asked { object, shared })
}

/// The Application once it has no request left, however long that takes.
pub async fn answered(apps: &Apps, mut object: Value) -> Result<Value> {
    let mut patience = FIRST_REMINDER;
    loop {
        object = apps.wait(object, patience, |object| !is_pending(object)).await?;
        if !is_pending(&object) {
            return Ok(object);
        }
        patience *= 2;
        object = apps.reword_refresh(object).await?;
    }
}

/// The Application after a refresh that began after this call. That refresh may have ended in a ComparisonError.
pub async fn refresh(session: &Session, app: &AppId) -> Result<Stored> {
    refresh_from(session, session.apps.get(app).await?).await
}

/// The same, for whoever has just read the Application.
pub async fn refresh_from(session: &Session, Stored { app, object }: Stored) -> Result<Stored> {
    let refreshed = async {
        let mut asked = ask(&session.apps, object).await?;
        // One that was already under way may have read Git before our push.
        if asked.shared {
            asked = ask(&session.apps, answered(&session.apps, asked.object).await?).await?;
        }
        Stored::read(answered(&session.apps, asked.object).await?)
    };
    let what = format!("Argo CD's refresh of {}", app.metadata.name);
    tokio::select! {
        done = session.patiently(&what, session.deadline(), refreshed) => done,
        Some(why) = cluster_skipped(session, &app) => Err(refused!("{why}, so Argo CD does not answer")
            .hint(format!("remove {SKIP_RECONCILE} from that cluster's Secret, and run it again"))),
    }
}

/// The Application once a sync that is running has ended, or as it is if that takes long.
pub async fn after_short_sync(session: &Session, app: &Stored) -> Result<Stored> {
    if app.metadata.skips_reconcile() {
        return Ok(app.clone());
    }
    let what = format!("the end of the running sync of {}", app.name());
    let ended = session.apps.until(app.object.clone(), |object| !operation::is_busy(object));
    match session.patiently(&what, session.deadline().min(Instant::now() + SHORT_SYNC), ended).await {
        Err(error) if error.kind == Kind::Unanswered => session.apps.get(&app.id()).await,
        ended => Stored::read(ended?),
    }
}

/// From Argo CD 3.4 skip-reconcile can sit on a cluster's Secret, which only Argo CD's API shows us.
pub async fn cluster_skipped(session: &Session, app: &App) -> Option<String> {
    tokio::time::sleep(SLOW).await;
    let to = &app.spec.destination;
    let cluster = session.argo.clone().ok()??.cluster(app).await.ok()?;
    let skipped = cluster["annotations"][SKIP_RECONCILE].as_str().is_some_and(object::is_true);
    skipped.then(|| format!("skip-reconcile is set on the whole cluster {}", to.cluster()))
}

/// Has the set read Git again, and waits for its answer. For a login, `below` is an Application that it makes.
pub async fn regenerate(apps: &Apps, set: &Node, below: &AppId) -> Result<()> {
    if let Some(api) = apps.login() {
        return api.errand(&Errand::Regenerate { app: below.clone(), set: set.name.clone() }, &drop).await;
    }
    let asked = ask(apps, apps.object(set).await?).await?.object;
    apps.update_from(apps.until(asked, |set| !set_owes_answer(set)).await?, guard::tidy).await.map(drop)
}
