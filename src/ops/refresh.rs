//! Having Argo CD look at Git and the cluster again, and waiting until it has.

use std::time::Duration;

use serde_json::Value;

use super::session::Session;
use crate::cluster::{Cluster, Target};
use crate::model::app::App;
use crate::model::error::{Error, Kind, Result};
use crate::model::object::{self, AppId, REFRESH};
use crate::model::pause;

const LIMIT: Duration = Duration::from_secs(30);

pub fn is_possible(session: &Session, app: &App) -> bool {
    session.may_write().is_ok() && !app.metadata.skips_reconcile()
}

pub fn is_pending(object: &Value) -> bool {
    object::annotation(object, REFRESH).is_some() && !pause::skips_reconcile(object)
}

/// Under skip-reconcile a request would never be answered.
pub fn request(object: &mut Value, hard: bool) {
    if !pause::skips_reconcile(object) && (hard || !is_pending(object)) {
        object::annotate(object, REFRESH, if hard { "hard" } else { "normal" });
    }
}

/// The Application after a refresh that began after this call. That refresh may have ended in a ComparisonError.
pub async fn refresh(cluster: &Cluster, app: &AppId, hard: bool) -> Result<Value> {
    refresh_from(cluster, app, cluster.get(&app.into()).await?, hard).await
}

/// The same, for whoever has just read the Application.
pub async fn refresh_from(cluster: &Cluster, app: &AppId, mut object: Value, hard: bool) -> Result<Value> {
    let target = Target::from(app);
    loop {
        // One that is already under way may have read Git before our push.
        let mut earlier = false;
        let asked = cluster.update_from(&target, object, |object| {
            earlier = is_pending(object);
            request(object, hard);
            Ok(())
        });
        object = cluster.wait(&target, asked.await?, LIMIT, |object| !is_pending(object)).await?;
        if is_pending(&object) {
            return Err(Error::new(
                Kind::Unavailable,
                format!("Argo CD has not refreshed {} in {} s", app.name, LIMIT.as_secs()),
            )
            .hint("check Argo CD's application controller, and that it can reach Git"));
        }
        if !earlier {
            return Ok(object);
        }
    }
}
