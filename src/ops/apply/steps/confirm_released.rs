//! Reading back that nothing is left of holds and their guards.

use serde::Serialize;
use tokio::time::Instant;

use super::restore::RestoreStep;
use super::unguard::UnguardStep;
use crate::base::{Error, Result, each};
use crate::model::{Event, Hold};
use crate::ops::apply::action::{Action, confirm, perform_all};
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::running;
use crate::ops::session::Session;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ConfirmReleasedStep {
    #[serde(skip)]
    pub restores: Vec<RestoreStep>,
    #[serde(skip)]
    pub unguards: Vec<UnguardStep>,
}

impl ConfirmReleasedStep {
    async fn faults(&self, session: &Session) -> Result<Vec<String>> {
        running::idle(session, &self.unguards.iter().map(|step| step.owner.clone()).collect::<Vec<_>>()).await?;
        let pauses = each(self.restores.iter().map(|step| session.apps.find_object(step.app.node())).collect());
        let guards = each(self.unguards.iter().map(|step| session.apps.find_object(step.owner.clone())).collect());
        let ((pauses, guards), mut faults) = (tokio::join!(pauses, guards), Vec::new());
        for (step, app) in self.restores.iter().zip(pauses) {
            let is_back = Hold::of(&app?.unwrap_or_default())?.is_some_and(|hold| hold.id == step.id);
            faults.extend(is_back.then(|| format!("the pause of {} is back", step.app.name)));
        }
        for (step, owner) in self.unguards.iter().zip(guards) {
            faults.extend(
                step.is_on(&owner?.unwrap_or_default())?.then(|| format!("the guard on {} is back", step.owner)),
            );
        }
        Ok(faults)
    }
}

impl Action for ConfirmReleasedStep {
    fn describe(&self) -> String {
        "read everything back".into()
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let again = || async {
            perform_all(run, &self.restores).await?;
            perform_all(run, &self.unguards).await
        };
        confirm(run, || self.faults(run.session), again).await?;
        Ok(Outcome::saying(self.restores.is_empty().then(|| "the guards that were left over are gone".into())))
    }

    /// A release that has stopped after restoring an Application still takes that one's guards off.
    async fn abandon(&self, run: &Run<'_>, error: Error) -> Error {
        let released = run.so_far.noted.iter().filter(|(entry, _)| entry.event == Event::Released);
        let released: Vec<&String> = released.filter_map(|(entry, _)| Some(&entry.hold.as_ref()?.id)).collect();
        let deadline = Instant::now() + running::BRIEFLY;
        for mut step in self.unguards.clone() {
            step.ids.retain(|id| released.contains(&id));
            if !step.ids.is_empty()
                && let Err(failure) = step.by(run, deadline).await
            {
                let hint = format!("`synchold release {}` removes what is left", run.names.join(" "));
                return error.details([format!("{} still has a guard: {}", step.owner, failure.cause)]).hint(hint);
            }
        }
        error
    }
}
