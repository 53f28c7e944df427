//! Seeing that a fix works before it is committed.

use crate::base::{Error, Result};
use crate::model::{AppId, Rollout};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::evidence::rollout_wait;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AwaitRolloutStep {
    pub app: AppId,
}

impl Action for AwaitRolloutStep {
    fn describe(&self) -> String {
        format!("wait until the Pods of {} are well", self.app.name)
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let app = run.session.apps.get(&self.app).await?;
        let (cause, why) = match rollout_wait::wait(run.session, &app, true).await.0 {
            Rollout::Done => return Ok(Outcome::default()),
            Rollout::UnderWay(why) => ("has not rolled out yet", why),
            Rollout::Failing { why, .. } => ("does not work", why),
        };
        let cause = format!("the fix of {} {cause}, so it is not committed", app.name());
        Err(Error::refused(cause).details([why]).hint(rollout_wait::next_step(&app.name())))
    }
}
