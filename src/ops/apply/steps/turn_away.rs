//! Failing the sync that waits behind a hold's skip-reconcile, since Argo CD's own timers can start it.

use crate::base::Result;
use crate::cluster::surely;
use crate::model::argo::operation;
use crate::model::{App, AppId, Event, Hold, notice};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TurnAwayStep {
    pub app: AppId,
}

impl Action for TurnAwayStep {
    fn describe(&self) -> String {
        format!("turn away the sync that is parked on {}", self.app.name)
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (app, mut parked) = (&self.app, None);
        let fail = |object: &mut Value| {
            let read = App::read(object)?;
            if let Some(mut hold) = Hold::of(object)?.filter(|hold| hold.sets_skip() && operation::is_parked(&read)) {
                parked = read.operation.as_ref().map(|asked| asked.trigger());
                operation::turn_away(object, &notice::text(&hold.owner, hold.expires, &hold.reason));
                hold.last_operation = read.status.reconciled_at;
                hold.write(object);
            }
            Ok(())
        };
        run.session.apps.update(app.node(), fail).await?;
        if let Some(parked) = parked {
            run.note(Event::Terminated, app, format!("a {parked} of {} was turned away: it is held", app.name), []);
        }
        Ok(Outcome::default())
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        script.change(&self.app.node(), surely(operation::drop_parked))
    }
}
