//! What only the API server can say of a hold, asked in a dry run.

use crate::base::{Error, Kind, Result};
use crate::model::{App, AppId, HOLD, Switch, notice, pause};
use crate::ops::session::Session;
use serde_json::json;

/// Whether the lock covers it: a binding may select, warn or audit. It is synced as if it were held.
pub async fn is_locked(session: &Session, app: &App) -> bool {
    let probe = json!({
        "metadata": {"annotations": {HOLD: app.metadata.uid}},
        "operation": {"initiatedBy": {"username": "synchold-probe"}, "info": null, "sync": {"dryRun": null}},
    });
    // The refusal quotes the lock's own message.
    session.apps.rehearse(&app.id(), &probe).await.is_err_and(|refusal| refusal.summary().contains(notice::START))
}

/// How this cluster turns auto-sync off.
pub async fn switch(session: &Session, app: &AppId) -> Result<Switch> {
    match session.apps.rehearse(app, &json!({"spec": {"syncPolicy": {"automated": {"enabled": false}}}})).await {
        Ok(probed) if probed.pointer(pause::ENABLED).is_none() => Ok(Switch::Remove),
        // A policy that objects has seen `enabled`, so the CRD has it; the real patch brings the expiry that it asks for.
        Ok(_) | Err(Error { kind: Kind::Invalid, .. }) => Ok(Switch::Enabled),
        Err(error) => Err(error),
    }
}
