//! Whether the lock covers an Application. Only the API server can say: a binding may select, warn or audit.

use serde_json::{Value, json};

use crate::base::json;
use crate::cluster::Target;
use crate::model::hold::notice;
use crate::model::k8s::{HOLD, object};
use crate::ops::session::Session;

/// Tries, in a dry run, to sync it as if it were held.
pub async fn covers(session: &Session, app: &Value) -> bool {
    let target = Target::apps(json::text(app, "/metadata/namespace")).named(json::text(app, "/metadata/name"));
    let probe = json!({
        "metadata": {"annotations": {HOLD: object::uid(app)}},
        "operation": {"initiatedBy": {"username": "synchold-probe"}, "info": null, "sync": {"dryRun": null}},
    });
    session.cluster.rehearse(&target, &probe).await.is_err_and(|refusal| refusal.summary().contains(notice::START))
}
