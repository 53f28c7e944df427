//! Mending the last-applied annotation of resources that a person dumped and applied.

use serde_json::Value;

use super::apply::Run;
use super::inspect::Inspection;
use super::live::Destination;
use crate::model::app::App;
use crate::model::error::Result;
use crate::model::fields::OWN_MANAGER;
use crate::model::object::{self, AppId, Key};
use crate::model::plan::{Plan, Step};
use crate::model::{resource_diff, survey};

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

pub(super) async fn step(run: &Run<'_>, app: &AppId, resources: &[Key]) -> Result<()> {
    let app = App::read(&run.session.cluster.get(&app.into()).await?)?;
    let destination = Destination::of(run.session, &app).await?;
    let tidy = |object: &mut Value| {
        object::tidy_last_applied(object);
        Ok(())
    };
    for (key, version) in survey::resources(&app, &Default::default()) {
        // The sync may work regardless, and says so if it does not.
        if resources.contains(&key)
            && let Err(error) = destination.update(&key, &version, OWN_MANAGER, tidy).await
        {
            run.warn(format!("The last-applied annotation of {key} is as it was: {}", error.cause));
        }
    }
    Ok(())
}
