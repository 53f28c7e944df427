//! Plans whose refresh can wake auto-sync, which checks for no hand edit.

use serde_json::Value;

use super::sync::{Request, add_preview, overwritten};
use crate::base::{Error, Result};
use crate::model::diff::{Change, Origin};
use crate::ops::apply::{Plan, Step, Verb};
use crate::ops::evidence::inspect::{self, At, Inspection};
use crate::ops::session::Session;

/// A sync of chosen resources must not cost the others their hand edits.
pub fn protect_the_rest(session: &Session, plan: &mut Plan, seen: &Inspection, request: &Request) -> Result<()> {
    let others: Vec<_> = seen.diff.hand_edits().filter(|edit| !request.resources.contains(&edit.resource)).collect();
    if request.discard && !others.is_empty() {
        return Err(Error::refused("--discard would also undo hand edits of resources that were not chosen")
            .details(others.iter().map(|edit| edit.summary()))
            .hint("choose those too, or capture them first"));
    }
    if wakes_auto_sync(seen) {
        refuse_auto_sync(session, seen, others)?;
        plan.warn("Auto-sync is on, so the other resources are synced too.".into());
    }
    Ok(())
}

/// Whether Argo CD would start a sync by itself once it had looked again.
fn wakes_auto_sync(seen: &Inspection) -> bool {
    let (policy, diff) = (seen.app.policy(), &seen.diff);
    let drifted = diff.git_ahead().next().is_some() || diff.hand_edits().any(|edit| !edit.hidden);
    policy.auto_sync && drifted && (policy.self_heal || diff.revisions != seen.app.synced_revisions())
}

fn refuse_auto_sync(session: &Session, seen: &Inspection, edits: Vec<&Change>) -> Result<()> {
    let hint = format!(
        "a refresh would start an auto-sync over that; first run `synchold hold {} --for 30m --reason TEXT`",
        seen.app.name()
    );
    seen.refuse_auto_sync_over(session, edits.into_iter()).map_err(|error| error.hint(hint))
}

/// A hard refresh also renders again what Argo CD has cached.
pub async fn plan_refresh(session: &Session, object: &Value, hard: bool) -> Result<Plan> {
    let seen = inspect::inspect(session, object, At::Latest).await?;
    let (app, name) = (&seen.app, seen.app.name());
    if app.metadata.skips_reconcile() {
        return Err(Error::refused(format!("{name} has skip-reconcile set, so Argo CD would not answer"))
            .hint(format!("`synchold diff {name}` compares it with Git")));
    }
    let mut plan = Plan::new(Verb::Refresh, &session.cluster.context, std::slice::from_ref(app));
    plan.steps.push(Step::Refresh { app: app.id(), hard });
    let unforeseen = hard || seen.heads.is_err() || seen.manifests.origin == Origin::LastApplied;
    if wakes_auto_sync(&seen) {
        refuse_auto_sync(session, &seen, seen.diff.hand_edits().collect())?;
        plan.warn("Auto-sync is on, so this starts a sync.".into());
        add_preview(session, &mut plan, &seen, app.policy().prune, &[]).await;
    } else if app.policy().auto_sync && unforeseen {
        for edit in overwritten(&seen, &[]) {
            plan.warn(format!("If Argo CD finds new manifests, auto-sync overwrites {}", edit.summary()));
        }
    }
    for risk in seen.diff.risks().filter(|_| app.policy().auto_sync) {
        plan.warn(format!("An auto-sync may follow, over hand edits that cannot be seen: {risk}"));
    }
    Ok(plan)
}
