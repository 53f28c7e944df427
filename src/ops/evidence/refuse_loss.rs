//! Refusing whatever would lose a hand edit, or might.

use super::inspect::Inspection;
use crate::base::{Error, Result};
use crate::model::{Change, Mark, sync_effect};

impl Inspection {
    /// Refuses `command` if it would lose `edits`, or if that cannot be told.
    pub fn refuse_loss(&self, edits: Vec<&Change>, command: &str) -> Result<()> {
        self.refuse_loss_of(edits, command)?;
        let name = self.app.name();
        if self.diff.risks().next().is_none() {
            return Ok(());
        }
        let error = refused!("it is not known whether {name} has a hand edit that Git lacks")
            .details(self.diff.risks().chain(self.diff.notes.iter().map(String::as_str)))
            .hint(format!(
                "put that right and run it again, or accept the risk with `synchold {command} {name} --discard`"
            ));
        Err(Error { may_need_prompt: self.heads.as_ref().is_err_and(|git| git.may_need_prompt), ..error })
    }

    /// With no hold, a push is followed by an auto-sync, which checks for no hand edit.
    pub fn refuse_auto_sync_over<'a>(&self, edits: impl Iterator<Item = &'a Change>) -> Result<()> {
        let lost = edits.filter(|edit| {
            self.app.policy().auto_sync && sync_effect::overwrites(&self.app, &self.manifests.target, edit)
        });
        let hint = format!(
            "auto-sync would overwrite that after the push; first run `synchold hold {} --for 30m --reason TEXT`",
            self.app.name()
        );
        // A ComparisonError stops auto-sync too, and the commit may be what puts it right.
        let refusal = if self.app.policy().auto_sync && self.app.comparison_error().is_none() {
            self.refuse_loss(lost.collect(), "sync")
        } else {
            self.refuse_loss_of(lost.collect(), "sync")
        };
        refusal.map_err(|error| error.hint(hint))
    }

    pub fn refuse_loss_of(&self, edits: Vec<&Change>, command: &str) -> Result<()> {
        let name = self.app.name();
        let Some(first) = edits.first() else { return Ok(()) };
        let (what, them) = if edits.len() == 1 {
            ("a hand edit".to_owned(), "it")
        } else {
            (format!("{} hand edits", edits.len()), "them")
        };
        let drop = format!("drop {them} with `synchold {command} {name} --discard`");
        let (cause, hint) = if let Some(unsure) = edits.iter().find(|edit| !edit.is_hand_edit()) {
            let (cause, field) = (
                format!("a change to {name} would be lost, and it is not sure whether a person or software made it"),
                unsure.typed(),
            );
            match self.app.metadata.hold() {
                Ok(Some(_)) => (
                    cause,
                    format!("say which: `synchold mark {name} keep {field}` or `synchold mark {name} ignore {field}`"),
                ),
                _ => (cause, format!("keep it with `synchold capture {name} --only {field}`, or {drop}")),
            }
        } else if edits.iter().all(|edit| edit.mark == Some(Mark::Temporary)) {
            (
                format!("{name} still has {what} marked temporary"),
                format!("{drop}, or commit it with `synchold finish {name} --only {}`", first.typed()),
            )
        } else {
            (
                format!("{name} still has {what} that Git lacks"),
                format!("keep {them} with `synchold finish {name}`, or {drop}"),
            )
        };
        Err(Error::refused(cause)
            .details(edits.iter().map(|edit| edit.line(self.now)))
            .details(self.app.comparison_error())
            .hint(hint))
    }
}
