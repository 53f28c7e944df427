//! The part of a Plan that the warden plans and carries out, for a user who has an Argo CD login alone.

use crate::argocd::Api;
use crate::base::Result;
use crate::model::{Errand, Intent, Offer};
use crate::ops::apply::{DelegateStep, Plan, Step};

/// For the Plan's Applications.
pub async fn with_step(api: &Api, mut plan: Plan, intent: Intent) -> Result<Plan> {
    let apps: Vec<_> = plan.subjects.keys().cloned().collect();
    let mut offer: Offer = api.errand(&Errand::Plan { apps: apps.clone(), intent: intent.clone() }, &drop).await?;
    plan.notes.append(&mut offer.notes);
    plan.warnings.append(&mut offer.warnings);
    if !offer.steps.is_empty() {
        plan.add(DelegateStep { apps, intent, offer });
    }
    Ok(plan)
}

/// Leaves the checks of a release here, and gives its writes to the warden.
pub async fn ending(api: &Api, mut plan: Plan) -> Result<Plan> {
    let mut holds = Vec::new();
    for step in &mut plan.steps {
        if let Step::Restore(restore) = step {
            restore.only_checks = true;
            holds.push(restore.id.clone());
        }
    }
    let at = plan.steps.iter().position(|step| matches!(step, Step::ConfirmReleased(_))).unwrap_or(plan.steps.len());
    let later = plan.steps.split_off(at);
    let mut plan = with_step(api, plan, Intent::Release(holds)).await?;
    plan.steps.extend(later.into_iter().skip(1));
    Ok(plan)
}
