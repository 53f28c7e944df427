//! Having the warden carry out its own Plan, for a user who has an Argo CD login alone.

use serde::Serialize;

use crate::base::{Error, Kind, Progress, Result};
use crate::model::{AppId, Errand, Intent, Offer};
use crate::ops::apply::action::{Action, Lines, Tone};
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DelegateStep {
    pub apps: Vec<AppId>,
    pub intent: Intent,
    pub offer: Offer,
}

impl Action for DelegateStep {
    fn describe(&self) -> String {
        "have the warden do this for you:".into()
    }

    fn details(&self) -> Lines {
        self.offer.steps.iter().map(|line| (Tone::Detail, line.clone())).collect()
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (Self { apps, intent, offer: Offer { planned_at, steps, .. } }, session) = (self.clone(), run.session);
        let api = session.apps.login().ok_or_else(|| failed!("there is no login to Argo CD"))?;
        let tell = |progress| match progress {
            Progress::Warning(warning) => run.warn(warning),
            Progress::Step(what) | Progress::Waiting(what) => run.waiting(what),
        };
        let errand = Errand::Apply { apps, intent, planned_at, steps, wait: session.config.wait };
        api.errand::<Vec<String>>(&errand, &tell).await.map(Outcome::saying)
    }

    async fn abandon(&self, _: &Run<'_>, error: Error) -> Error {
        let is_cut_off = matches!(error.kind, Kind::Interrupted | Kind::Unavailable | Kind::NoWarden);
        error.details(is_cut_off.then_some("the warden ends whatever it has begun, and keeps time for any hold"))
    }
}
