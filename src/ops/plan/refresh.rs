//! A refresh. It can wake auto-sync, which checks for no hand edit.

use super::delivery;
use crate::base::Result;
use crate::model::{App, Origin};
use crate::ops::apply::{Plan, RefreshStep, Verb};
use crate::ops::evidence::{At, Incident, inspect};
use crate::ops::session::Session;

/// A hard refresh also renders again what Argo CD has cached.
pub async fn plan(session: &Session, app: &App, hard: bool) -> Result<Plan> {
    let incident = Incident::before_sync(session, inspect::inspect(session, app, At::Latest).await).await;
    let seen = &incident.seen;
    let (app, name) = (&seen.app, seen.app.name());
    if app.metadata.skips_reconcile() {
        return Err(refused!("{name} has skip-reconcile set, so Argo CD would not answer")
            .hint(format!("`synchold diff {name}` compares it with Git")));
    }
    let mut plan = Plan::new(Verb::Refresh, session.context(), [app]).with(RefreshStep { app: app.id(), hard });
    let unforeseen = hard || seen.heads.is_err() || seen.manifests.origin == Origin::LastApplied;
    if delivery::wakes_auto_sync(seen, seen.diff.hand_edits().collect())? {
        plan.warn("Auto-sync is on, so this starts a sync.".into());
        delivery::add_preview(&mut plan, &incident, app.policy().prune, &[]);
    } else if app.policy().auto_sync && unforeseen {
        for edit in seen.overwritten(&[]) {
            plan.warn(format!("If Argo CD finds new manifests, auto-sync overwrites {}", edit.summary()));
        }
    }
    if app.policy().auto_sync {
        for risk in seen.diff.risks() {
            plan.warn(format!("An auto-sync may follow, over hand edits that cannot be seen: {risk}"));
        }
    }
    Ok(plan)
}
