//! Mending the last-applied annotation of resources that a person dumped and applied.

use crate::base::{Result, count};
use crate::cluster::surely;
use crate::model::{AppId, Key, OWN_MANAGER, Objects, app_diff, object, resource_diff};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use crate::ops::evidence::rights::Need;
use crate::ops::evidence::{Destination, Inspection};
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TidyStep {
    pub app: AppId,
    pub resources: Vec<Key>,
}

impl TidyStep {
    pub fn needed(seen: &Inspection) -> Option<Self> {
        let needs_it = |live: &Value| {
            let mut tidy = live.clone();
            object::tidy_last_applied(&mut tidy);
            tidy != *live
        };
        let dumped =
            seen.live.objects.iter().filter(|(_, live)| resource_diff::is_applied_by_hand(live) && needs_it(live));
        let resources: Vec<Key> = dumped.map(|(key, _)| key.clone()).collect();
        (!resources.is_empty()).then(|| Self { app: seen.app.id(), resources })
    }
}

impl Action for TidyStep {
    fn describe(&self) -> String {
        let resources = count(self.resources.len(), "resource");
        format!("take the uid and resourceVersion out of the last-applied annotation of {resources}")
    }

    fn writes_for(&self) -> Vec<&AppId> {
        vec![&self.app]
    }

    fn needs(&self) -> Vec<Need> {
        Vec::new()
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let app = run.session.apps.get(&self.app).await?;
        let destination = Destination::of(run.session, &app).await?;
        for (key, version) in app_diff::resources(&app, &Objects::new()) {
            // The sync may work regardless, and says so if it does not.
            if self.resources.contains(&key)
                && let Err(error) =
                    destination.update(&key, &version, OWN_MANAGER, surely(object::tidy_last_applied)).await
            {
                run.warn(format!("The last-applied annotation of {key} is as it was: {}", error.cause));
            }
        }
        Ok(Outcome::default())
    }

    async fn shell(&self, _: &mut Script<'_>) -> Result<()> {
        Err(failed!("last-applied may hold a secret, so no patch can be shown"))
    }
}
