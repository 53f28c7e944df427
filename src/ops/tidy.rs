//! Mending the last-applied annotation of resources that a person dumped and applied.

use serde_json::Value;

use super::apply::{Plan, Run, Step};
use super::evidence::destination::Destination;
use super::evidence::inspect::Inspection;
use crate::base::Result;
use crate::model::argo::App;
use crate::model::diff::{app_diff, resource_diff};
use crate::model::k8s::{AppId, Key, OWN_MANAGER, object};

pub fn add_step(plan: &mut Plan, seen: &Inspection) {
    let needs_it = |live: &Value| {
        let mut tidy = live.clone();
        object::tidy_last_applied(&mut tidy);
        tidy != *live
    };
    let dumped = seen.live.objects.iter().filter(|(_, live)| resource_diff::is_applied_by_hand(live) && needs_it(live));
    let resources: Vec<Key> = dumped.map(|(key, _)| key.clone()).collect();
    let step = Step::Tidy { app: seen.app.id(), resources: resources.clone() };
    if !resources.is_empty() && !plan.steps.contains(&step) {
        plan.steps.push(step);
    }
}

pub async fn step(run: &Run<'_>, app: &AppId, resources: &[Key]) -> Result<()> {
    let app = App::read(&run.session.cluster.get(&app.into()).await?)?;
    let destination = Destination::of(run.session, &app).await?;
    let tidy = |object: &mut Value| {
        object::tidy_last_applied(object);
        Ok(())
    };
    for (key, version) in app_diff::resources(&app, &Default::default()) {
        // The sync may work regardless, and says so if it does not.
        if resources.contains(&key)
            && let Err(error) = destination.update(&key, &version, OWN_MANAGER, tidy).await
        {
            run.warn(format!("The last-applied annotation of {key} is as it was: {}", error.cause));
        }
    }
    Ok(())
}
