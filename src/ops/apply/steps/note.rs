//! Adding a person's line to the journal.

use serde::Serialize;

use crate::base::{Result, locked, new_id};
use crate::model::status::journal::Entry;
use crate::model::{AppId, Event};
use crate::ops::apply::action::{Action, Lines, Tone};
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use crate::ops::state::journal_store;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NoteStep {
    pub app: AppId,
    pub text: String,
}

impl Action for NoteStep {
    const TOGETHER: bool = true;

    fn describe(&self) -> String {
        format!("add a note to the timeline of {}", self.app.name)
    }

    fn details(&self) -> Lines {
        vec![(Tone::Detail, self.text.clone())]
    }

    /// Other entries may stay on this machine. A note is for teammates, so it is read back from the cluster.
    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (session, home, id) = (run.session, run.scribe.home, new_id());
        let (uid, hold) = locked(&run.subjects).get(&self.app).cloned().unwrap_or_default();
        let entry = Entry::new(Event::Noted, &self.app, session.now(), format!("note: {}", self.text), hold.as_ref());
        let noted = [(Entry { id: id.clone(), by: session.user().await.into(), ..entry }, uid)];
        journal_store::publish(session, home, &noted).await?;
        let stored = journal_store::shared_lines(session, home, &id).await;
        if !session.options.private_journal
            && !stored.as_ref().is_ok_and(|lines| lines.iter().any(|line| line.contains(&id)))
        {
            return Err(refused!("the cluster's journal did not take the note, so no teammate would see it")
                .details(stored.err().map(|error| error.cause))
                .hint("`synchold doctor` says which right is missing"));
        }
        journal_store::keep(session, &noted).ok();
        Ok(Outcome::saying([format!("noted on {}", self.app.name)]))
    }

    async fn shell(&self, _: &mut Script<'_>) -> Result<()> {
        Err(failed!("only synchold writes its journal"))
    }
}
