//! Deleting one Pod, so that its controller makes another.

use serde::Serialize;

use crate::base::Result;
use crate::model::{App, AppId, Event, Key};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use crate::ops::evidence::destination::Destination;
use crate::ops::evidence::rights::Need;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DeletePodStep {
    pub app: AppId,
    pub pod: Key,
    /// A StatefulSet's next Pod has the same name.
    pub uid: String,
}

impl Action for DeletePodStep {
    fn describe(&self) -> String {
        format!("DELETE {} in namespace {}", self.pod, self.pod.namespace)
    }

    fn writes_for(&self) -> Vec<&AppId> {
        vec![&self.app]
    }

    /// It is the only step of its Plan, and the write is its own check.
    fn needs(&self) -> Vec<Need> {
        Vec::new()
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (app, _shield) = (run.session.apps.get(&self.app).await?, run.shield().await);
        Destination::of(run.session, &app).await?.delete(&self.pod, "v1", &self.uid).await?;
        run.note(Event::Applied, &self.app, format!("deleted {} of {}", self.pod, self.app.name), []);
        Ok(Outcome::default())
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        let there = Destination::cluster_of(script.session, &App::read(&script.object(&self.app.node())?)?).await?;
        script.lines.push(script.kubectl_in(&there.context, "delete", &self.pod, &[])?);
        Ok(())
    }
}
