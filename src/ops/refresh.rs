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
const FIRST_REMINDER: Duration = Duration::from_secs(2);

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

/// The Application once its refresh is answered, or as it is when `limit` is over.
///
/// The controller puts the results of its own writes into its cache, where one can bury a newer write of ours. It then
/// sees neither the request nor a guard that came with it, until the object changes. So the request is reworded.
pub async fn answered(cluster: &Cluster, target: &Target, mut object: Value, limit: Duration) -> Result<Value> {
    let (mut left, mut patience) = (limit, FIRST_REMINDER);
    loop {
        object = cluster.wait(target, object, patience.min(left), |object| !is_pending(object)).await?;
        (left, patience) = (left.saturating_sub(patience), patience * 2);
        if !is_pending(&object) || left.is_zero() {
            return Ok(object);
        }
        object = cluster.update_from(target, object, reword).await?;
    }
}

/// To Argo CD, every value but `hard` asks for a normal refresh.
fn reword(object: &mut Value) -> Result<()> {
    match object::annotation(object, REFRESH) {
        None | Some("hard") => {}
        Some("normal") => object::annotate(object, REFRESH, "again"),
        Some(_) => object::annotate(object, REFRESH, "normal"),
    }
    Ok(())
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
        object = answered(cluster, &target, asked.await?, LIMIT).await?;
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
