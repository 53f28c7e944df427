//! Making someone else the owner of a hold.

use serde::Serialize;

use crate::base::Result;
use crate::model::{Amendment, AppId, Event};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PassOnStep {
    pub app: AppId,
    pub id: String,
    pub from: String,
    pub to: String,
}

impl Action for PassOnStep {
    const TOGETHER: bool = true;

    fn describe(&self) -> String {
        format!("hand the hold on {} over from {} to {}", self.app.name, self.from, self.to)
    }

    fn writes_for(&self) -> Vec<&AppId> {
        vec![&self.app]
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (Self { app, id, from, to }, _shield) = (self, run.shield().await);
        run.session.apps.amend(app, id, Amendment::HandedOver(to.clone())).await?;
        run.session.apps.get(app).await?.metadata.held().iter().for_each(|hold| run.revise(app, hold));
        run.note(Event::HandedOver, app, format!("the hold on {} is handed over from {from} to {to}", app.name), []);
        Ok(Outcome::default())
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        script.record(&self.app, |_, hold| hold.owner.clone_from(&self.to))
    }
}
