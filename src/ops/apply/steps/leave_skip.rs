//! Lifting a hold's skip-reconcile for the rest of a Plan.

use crate::base::Result;
use crate::cluster::absent_is_none;
use crate::model::{Amendment, AppId, Hold, pause};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use serde::Serialize;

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
        let app = run.session.apps.get(&self.app).await?.app;
        let Some(hold) = app.metadata.hold()?.filter(Hold::sets_skip) else { return Ok(Outcome::default()) };
        let (parked, _shield) = (app.operation.map(|asked| asked.trigger()), run.shield().await);
        run.session.apps.amend(&self.app, &hold.id, Amendment::LiftSkip).await?;
        parked.into_iter().for_each(|parked| run.warn(format!("A {parked} was parked by the hold, and is dropped.")));
        Ok(Outcome::default())
    }

    /// A hold that outlasts the Plan parks other syncs again. Behind a sync that still runs, the warden does that.
    async fn wind_up(&self, run: &Run<'_>) {
        let put_back = async {
            match run.session.apps.get(&self.app).await?.metadata.hold()? {
                Some(hold) => run.session.apps.amend(&self.app, &hold.id, Amendment::PutBackSkip).await,
                None => Ok(()),
            }
        };
        if let Err(error) = absent_is_none(put_back.await) {
            run.warn(format!("skip-reconcile is not back; `synchold extend` sets it: {}", error.summary()));
        }
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        script.record(&self.app, pause::unskip)
    }
}
