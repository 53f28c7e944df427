//! Having Argo CD look at Git and the cluster again, and waiting until it has.

use std::time::Duration;

use serde_json::Value;

use crate::base::{Error, Result};
use crate::cluster::{Cluster, Target};
use crate::model::argo::refresh_request::request;
use crate::model::argo::{App, is_pending, reword};
use crate::model::k8s::{AppId, SKIP_RECONCILE, object};
use crate::ops::session::Session;

pub const FIRST_REMINDER: Duration = Duration::from_secs(2);
/// After this long it is worth asking why there is no answer.
pub const SLOW: Duration = Duration::from_millis(500);

/// An Application as a request left it.
#[derive(Clone)]
pub struct Asked {
    pub object: Value,
    /// Someone else's request was there already, so the next answer may be to that.
    pub shared: bool,
}

pub fn is_possible(session: &Session, app: &App) -> bool {
    session.may_write().is_ok() && !app.metadata.skips_reconcile()
}

pub async fn ask(cluster: &Cluster, target: &Target, object: Value, hard: bool) -> Result<Asked> {
    let mut shared = false;
    let asked = cluster.update_from(target, object, |object| {
        shared = is_pending(object);
        request(object, hard);
        Ok(())
    });
    Ok(Asked { object: asked.await?, shared })
}

/// The Application once it has no request left, however long that takes.
pub async fn answered(cluster: &Cluster, target: &Target, mut object: Value) -> Result<Value> {
    let mut patience = FIRST_REMINDER;
    loop {
        object = cluster.wait(target, object, patience, |object| !is_pending(object)).await?;
        if !is_pending(&object) {
            return Ok(object);
        }
        patience *= 2;
        let again = |object: &mut Value| {
            reword(object);
            Ok(())
        };
        object = cluster.update_from(target, object, again).await?;
    }
}

/// The Application after a refresh that began after this call. That refresh may have ended in a ComparisonError.
pub async fn refresh(session: &Session, app: &AppId, hard: bool) -> Result<Value> {
    refresh_from(session, app, session.cluster.get(&app.into()).await?, hard).await
}

/// The same, for whoever has just read the Application.
pub async fn refresh_from(session: &Session, app: &AppId, object: Value, hard: bool) -> Result<Value> {
    let (cluster, target, read) = (&session.cluster, &Target::from(app), App::read(&object)?);
    let refreshed = async {
        let asked = ask(cluster, target, object, hard).await?;
        let object = answered(cluster, target, asked.object).await?;
        // One that was already under way may have read Git before our push.
        if asked.shared {
            answered(cluster, target, ask(cluster, target, object, hard).await?.object).await
        } else {
            Ok(object)
        }
    };
    let what = format!("Argo CD's refresh of {}", app.name);
    tokio::select! {
        done = session.patiently(&what, session.deadline(), refreshed) => done,
        Some(why) = cluster_skipped(session, &read) => Err(Error::refused(format!("{why}, so Argo CD does not answer"))
            .hint(format!("remove {SKIP_RECONCILE} from that cluster's Secret, and run it again"))),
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
