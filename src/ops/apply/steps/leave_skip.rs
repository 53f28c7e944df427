//! Lifting a hold's skip-reconcile for the rest of a Plan.

use crate::base::Result;
use crate::cluster::absent_is_none;
use crate::model::argo::operation;
use crate::model::{App, AppId, Hold, Waiting, object, pause};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeaveSkipStep {
    pub app: AppId,
}

impl Action for LeaveSkipStep {
    const TOGETHER: bool = true;

    fn describe(&self) -> String {
        format!("lift skip-reconcile from {} for the next steps; auto-sync stays off", self.app.name)
    }

    fn writes_for(&self) -> Vec<&AppId> {
        vec![&self.app]
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let mut parked = None;
        let lift = |object: &mut Value| {
            if let Some(mut hold) = Hold::of(object)?.filter(Hold::sets_skip) {
                parked = App::read(object)?.operation.map(|asked| asked.trigger());
                pause::unskip(object, &mut hold);
                hold.write(object);
            }
            Ok(())
        };
        run.write(run.session.apps.object(self.app.node()).await?, lift).await?;
        parked.into_iter().for_each(|parked| run.warn(format!("A {parked} was parked by the hold, and is dropped.")));
        Ok(Outcome::default())
    }

    /// A hold that outlasts the Plan parks other syncs again. Behind a sync that still runs, the warden does that.
    async fn wind_up(&self, run: &Run<'_>) {
        let put_back = |object: &mut Value| {
            if let Some(mut hold) =
                Hold::of(object)?.filter(|hold| pause::is_lifted(hold, object::skips_reconcile(object)))
            {
                if operation::is_busy(object) {
                    hold.waiting.get_or_insert(Waiting::Repair);
                } else if hold.waiting.is_none() {
                    pause::skip(object, &mut hold);
                }
                hold.write(object);
            }
            Ok(())
        };
        if let Err(error) = absent_is_none(run.session.apps.update(self.app.node(), put_back).await) {
            run.warn(format!("skip-reconcile is not back; `synchold extend` sets it: {}", error.summary()));
        }
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        script.record(&self.app, pause::unskip)
    }
}
