//! Giving up hand edits: they are saved as patches first, then undone.

use super::edit::EditStep;
use crate::base::{Result, count};
use crate::model::{Amendment, AppId, Change, DISCARD_MANAGER, Event, Key};
use crate::ops::apply::action::{Action, Lines, Tone, summaries};
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use crate::ops::evidence::rights::Need;
use crate::ops::evidence::{At, inspect};
use crate::ops::state::saved_edits;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DiscardStep {
    pub app: AppId,
    pub edits: Vec<Change>,
    /// These are meant to be all that there are.
    pub all: bool,
    /// The resources whose edits are left to the sync that follows.
    #[serde(skip)]
    pub by_sync: Vec<Key>,
}

impl DiscardStep {
    fn by_patch(&self) -> impl Iterator<Item = &Change> {
        self.edits.iter().filter(|edit| !edit.needs_sync() && !self.by_sync.contains(&edit.resource))
    }
}

impl Action for DiscardStep {
    fn describe(&self) -> String {
        match self.edits.len() {
            0 => format!("check that {} still has no hand edit", self.app.name),
            edits => format!("save, then UNDO {} of {}", count(edits, "hand edit"), self.app.name),
        }
    }

    fn details(&self) -> Lines {
        summaries(Tone::Removed, &self.edits)
    }

    fn writes_for(&self) -> Vec<&AppId> {
        vec![&self.app]
    }

    fn needs(&self) -> Vec<Need> {
        self.by_patch().map(|edit| Need::Patch(self.app.clone(), edit.resource.clone())).collect()
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (Self { app, edits, all, .. }, session) = (self, run.session);
        let seen = inspect::afresh(session, app, At::Latest).await?;
        let mut saved = edits.clone();
        if *all {
            // An edit made since the Plan was shown has not been given up.
            let is_new = |edit: &&Change| {
                edit.is_hand_edit() && edit.can_be_undone() && !edits.iter().any(|shown| shown.same_edit(edit))
            };
            seen.refuse_loss_of(seen.diff.hand_edits().filter(is_new).collect(), "release")?;
            saved.extend(seen.diff.hand_edits().filter(|edit| !edit.is_hand_edit()).cloned());
        }
        if saved.is_empty() {
            return Ok(Outcome::default());
        }
        let folder = saved_edits::save(session, "discarded", app, &saved)?;
        let _shield = run.shield().await;
        if let Some(hold) = seen.app.metadata.held() {
            session.apps.amend(app, &hold.id, Amendment::Discarded).await?;
        }
        let undoing = EditStep { app: app.clone(), edits: self.by_patch().map(Change::reversed).collect() };
        let regardless = |edits: &[Change], object: &mut Value| {
            edits.iter().for_each(|edit| edit.apply_to(object));
            Ok(())
        };
        // A parent with Replace can wipe the status, and with it Argo CD's list of resources.
        undoing.write(session, &seen.app, &seen.manifests.target, DISCARD_MANAGER, regardless).await?;
        let sentence = format!("{} undone, and saved in {}", count(edits.len(), "hand edit"), folder.display());
        run.note(Event::Discarded, app, sentence, edits.iter().map(Change::summary));
        Ok(Outcome::default())
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        EditStep { app: self.app.clone(), edits: self.edits.iter().map(Change::reversed).collect() }.shell(script).await
    }
}
