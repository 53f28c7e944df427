//! Refusing whatever would lose a hand edit, or might.

use super::inspect::Inspection;
use super::refresh;
use super::session::Session;
use crate::model::diff::Change;
use crate::model::error::{Error, Result};
use crate::model::preview;

impl Inspection {
    /// A refresh can start an auto-sync, which would overwrite hand edits.
    pub(super) fn may_refresh(&self, session: &Session) -> bool {
        let harmless = !self.app.policy().auto_sync || self.diff.hand_edits().next().is_none();
        harmless && refresh::is_possible(session, &self.app)
    }

    /// Refuses `command` if it would lose `edits`, or if that cannot be told.
    pub(super) fn refuse_loss(&self, session: &Session, edits: Vec<&Change>, command: &str) -> Result<()> {
        self.refuse_loss_of(session, edits, command)?;
        let name = self.app.name();
        match self.diff.risks().next() {
            None => Ok(()),
            Some(_) => Err(Error::refused(format!("it is not known whether {name} has a hand edit that Git lacks"))
                .details(self.diff.risks().chain(self.diff.notes.iter().map(String::as_str)))
                .hint(format!(
                    "put that right and run it again, or accept the risk with `synchold {command} {name} --discard`"
                ))),
        }
    }

    /// With no hold, a push is followed by an auto-sync, which checks for no hand edit.
    pub(super) fn refuse_auto_sync_over<'a>(
        &self,
        session: &Session,
        edits: impl Iterator<Item = &'a Change>,
    ) -> Result<()> {
        let lost = edits
            .filter(|edit| self.app.policy().auto_sync && preview::overwrites(&self.app, &self.manifests.target, edit));
        let hint = format!(
            "auto-sync would overwrite that after the push; first run `synchold hold {} --for 30m --reason TEXT`",
            self.app.name()
        );
        // A ComparisonError stops auto-sync too, and the commit may be what puts it right.
        let refusal = match self.app.policy().auto_sync && self.app.comparison_error().is_none() {
            true => self.refuse_loss(session, lost.collect(), "sync"),
            false => self.refuse_loss_of(session, lost.collect(), "sync"),
        };
        refusal.map_err(|error| error.hint(hint))
    }

    pub(super) fn refuse_loss_of(&self, session: &Session, edits: Vec<&Change>, command: &str) -> Result<()> {
        let name = self.app.name();
        let (what, them) = match edits.len() {
            0 => return Ok(()),
            1 => ("a hand edit".to_owned(), "it"),
            n => (format!("{n} hand edits"), "them"),
        };
        Err(Error::refused(format!("{name} still has {what} that Git lacks"))
            .details(edits.iter().map(|edit| edit.line(session.now())))
            .details(self.app.comparison_error())
            .hint(format!(
                "keep {them} with `synchold finish {name}`, or drop {them} with `synchold {command} {name} --discard`"
            )))
    }
}
