//! Accepting that hand edits are lost.

use crate::base::{Result, count};
use crate::model::{AppId, Change, Event};
use crate::ops::apply::action::{Action, Lines, Tone, summaries};
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct GiveUpStep {
    pub app: AppId,
    pub edits: Vec<Change>,
}

impl Action for GiveUpStep {
    fn describe(&self) -> String {
        format!("give up {} of {}", count(self.edits.len(), "lost hand edit"), self.app.name)
    }

    fn details(&self) -> Lines {
        summaries(Tone::Removed, &self.edits)
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let sentence = format!("{} of {} given up", count(self.edits.len(), "lost hand edit"), self.app.name);
        run.note(Event::Discarded, &self.app, sentence, self.edits.iter().map(Change::summary));
        Ok(Outcome::default())
    }

    async fn shell(&self, _: &mut Script<'_>) -> Result<()> {
        Err(failed!("only synchold writes its journal"))
    }
}
