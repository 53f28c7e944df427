//! Deciding what is to become of an edit.

use crate::base::Result;
use crate::model::{App, Change, Class, Mark, not_held};
use crate::ops::apply::{MarkStep, Plan, Verb};
use crate::ops::evidence::{At, inspect, made_scan};
use crate::ops::session::Session;
use crate::ops::state::journal_store;

/// Each of `names` is a part of a change's `Kind/name path`.
pub async fn plan(session: &Session, app: &App, mark: Mark, names: &[String]) -> Result<Plan> {
    let name = app.name();
    let mut changes = if app.metadata.hold()?.is_some() {
        made_scan::with(session, app, inspect::inspect(session, app, At::Latest)).await.diff.changes
    } else {
        let left =
            made_scan::left_behind(session, app, &journal_store::read(session, app.home()).await.entries).await?.0;
        if left.is_empty() || mark != Mark::Ignore {
            return Err(not_held(&name));
        }
        left
    };
    changes.retain(|change| change.class != Class::GitAhead);
    if let Some(unknown) = names.iter().find(|typed| !changes.iter().any(|change| change.is_named(typed))) {
        return Err(failed!("{name} has no change with `{unknown}` in its name")
            .details(changes.iter().map(Change::summary))
            .hint(format!("name a part of one that `synchold diff {name}` shows")));
    }
    changes.retain(|change| names.iter().any(|typed| change.is_named(typed)));
    plan_for(session, app, changes.iter().map(|change| change.with_mark(mark)).collect())
}

/// For edits that have their marks.
pub fn plan_for(session: &Session, app: &App, edits: Vec<Change>) -> Result<Plan> {
    if let Some(kept) = edits.iter().find(|edit| edit.mark == Some(Mark::Drop) && !edit.can_be_undone()) {
        return Err(refused!("synchold deletes no object, and no key of a Secret: {}", kept.summary())
            .hint("delete it with kubectl"));
    }
    Ok(Plan::new(Verb::Mark, session.context(), [app]).with(MarkStep { app: app.id(), edits }))
}
