//! Waiting until Argo CD has written the hydrated branch from the dry source.

use std::time::Duration;

use serde::Serialize;

use crate::base::{Result, json};
use crate::model::{AppId, Moved};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use crate::ops::evidence::{At, Base, inspect, refresh};

const POLL: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AwaitHydrationStep {
    pub app: AppId,
    /// The hydrated branch as the Plan saw it.
    pub revisions: Vec<String>,
}

impl Action for AwaitHydrationStep {
    fn describe(&self) -> String {
        format!("wait until the hydrated branch of {} has that commit", self.app.name)
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (session, apps) = (run.session, &run.session.apps);
        refresh::ask(apps, apps.request_hydration(&self.app).await?).await?;
        let hydrated = async {
            loop {
                let stored = apps.get(&self.app).await?;
                let (dry, last) = (
                    Base::latest(session, stored.app.clone().dry()).await?.revisions,
                    &stored.object["status"]["sourceHydrator"]["currentOperation"],
                );
                if last["phase"] == "Failed" && dry.iter().any(|sha| last["drySHA"] == *sha) {
                    return Err(
                        refused!("Argo CD could not hydrate {}", self.app.name).details([json::text(last, "/message")])
                    );
                }
                // With `hydrateTo`, something else moves the synced branch later.
                if Base::latest(session, stored.app.clone()).await?.revisions != self.revisions {
                    let diff = inspect::inspect(session, &stored, At::Latest).await.diff;
                    if diff.undropped().next().is_none() {
                        return Ok(diff.revisions);
                    }
                }
                tokio::time::sleep(POLL).await;
            }
        };
        let again = format!(
            "the dry source has the commit, and any hold stays; once it is hydrated, run `synchold finish {}`",
            self.app.name
        );
        let revisions = session
            .patiently("the hydrated branch", session.deadline(), hydrated)
            .await
            .map_err(|error| error.hint(again))?;
        Ok(Outcome {
            moved: Moved((0..).map(|n| (self.app.clone(), n)).zip(revisions).collect()),
            ..Outcome::default()
        })
    }

    async fn shell(&self, _: &mut Script<'_>) -> Result<()> {
        Err(failed!("the commit has to be hydrated first"))
    }
}
