//! Running the checks.

use crate::base::Result;
use crate::model::{AppId, Check, Event, checks};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::evidence::{rollout_wait, verification};
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct VerifyStep {
    pub app: AppId,
    /// Otherwise the checks are only reported.
    pub must_pass: bool,
    /// Pods that are not well only give a warning.
    pub allow_unhealthy: bool,
}

impl Action for VerifyStep {
    fn describe(&self) -> String {
        format!("verify {}", self.app.name)
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (session, name) = (run.session, &self.app.name);
        let checks = verification::read(session, session.apps.get(&self.app).await?, self.allow_unhealthy).await?;
        let lines = checks.iter().map(Check::line);
        if checks::passed(&checks) {
            run.note(Event::Verified, &self.app, format!("{name} passed its checks"), lines);
        } else if self.must_pass {
            let hint = if checks.iter().all(|check| check.outcome.is_ok() || check.name == checks::HEALTH) {
                rollout_wait::next_step(name)
            } else {
                format!("any hold stays; `synchold status {name}` gives the next step")
            };
            return Err(refused!("{name} did not pass its checks").details(lines).hint(hint));
        }
        if !crate::base::locked(&run.subjects).contains_key(&self.app) {
            return Ok(Outcome::saying([format!("{name} passed its checks")]));
        }
        Ok(Outcome { checks, ..Outcome::default() })
    }
}
