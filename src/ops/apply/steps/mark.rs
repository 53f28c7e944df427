//! Recording what is to become of changes.

use crate::base::{Result, count};
use crate::model::hold::Decision;
use crate::model::{Amendment, AppId, Change, Event, Fate, Kept, Mark, decision};
use crate::ops::apply::action::{Action, Lines, Tone};
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MarkStep {
    pub app: AppId,
    /// Each has its `mark`.
    pub edits: Vec<Change>,
}

impl MarkStep {
    fn decisions(&self) -> impl Iterator<Item = Decision> {
        self.edits.iter().filter_map(Change::decision)
    }
}

impl Action for MarkStep {
    fn describe(&self) -> String {
        format!("record what is to become of {} of {}", count(self.edits.len(), "change"), self.app.name)
    }

    fn details(&self) -> Lines {
        self.edits.iter().map(|edit| (Tone::Detail, edit.marked())).collect()
    }

    fn writes_for(&self) -> Vec<&AppId> {
        vec![&self.app]
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let Self { app, edits } = self;
        if let Some(hold) = run.session.apps.get(app).await?.metadata.hold()? {
            let _shield = run.shield().await;
            run.session.apps.amend(app, &hold.id, Amendment::Marked(self.decisions().collect())).await?;
        }
        // The gate reads these once the hold is gone.
        let objects = edits.iter().filter(|edit| edit.is_made() && edit.mark == Some(Mark::Ignore));
        let settled = objects.map(|edit| Kept { live: None, fate: Some(Fate::Settled), ..Kept::of(edit) });
        let sentence = format!("{} of {} marked", count(edits.len(), "change"), app.name);
        run.note_with(Event::Marked, app, sentence, |entry| {
            entry.details(edits.iter().map(Change::marked)).keeping(settled)
        });
        Ok(Outcome::default())
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        script.record(&self.app, |_, hold| decision::record(&mut hold.decided, self.decisions()))
    }
}
