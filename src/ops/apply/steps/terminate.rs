//! Stopping an Application's running operation.

use serde::Serialize;
use serde_json::json;

use crate::base::Result;
use crate::cluster::surely;
use crate::model::argo::operation;
use crate::model::{AppId, Event, Phase, object};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::running;
use crate::ops::apply::shell_script::{PATIENCE, Script};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TerminateStep {
    pub app: AppId,
}

impl Action for TerminateStep {
    fn describe(&self) -> String {
        format!("terminate the running operation of {}", self.app.name)
    }

    fn writes_for(&self) -> Vec<&AppId> {
        vec![&self.app]
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (session, app) = (run.session, &self.app);
        running::stop(session, session.apps.object(app.node()).await?, session.deadline()).await?;
        run.note(Event::Terminated, app, format!("the operation of {} is terminated", app.name), []);
        Ok(Outcome::default())
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        let node = &self.app.node();
        if object::skips_reconcile(&script.object(node)?) {
            return script.change(node, surely(operation::drop_parked));
        }
        // Again and again: a step of the sync that was under way writes Running back when it ends.
        let patch = json!([
            {"op": "test", "path": operation::PHASE, "value": Phase::Running},
            {"op": "replace", "path": operation::PHASE, "value": Phase::Terminating},
        ]);
        let ask = script.kubectl("patch", node, &["--type", "json", "-p", &patch.to_string()])?;
        script.until_gone(node, ".operation", PATIENCE, &format!("{ask} 2>/dev/null; "))
    }
}
