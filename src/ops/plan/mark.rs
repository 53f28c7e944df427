//! Deciding what is to become of an edit.

use serde_json::Value;

use super::hold;
use crate::base::{Error, Result, count};
use crate::model::argo::App;
use crate::model::diff::{Change, Class};
use crate::model::hold::{Hold, MOST_DECISIONS, Mark, decision};
use crate::model::k8s::AppId;
use crate::model::status::{Event, Fate, Kept};
use crate::ops::apply::{Plan, Run, Step, Verb};
use crate::ops::evidence::inspect::{self, At};
use crate::ops::evidence::made_scan;
use crate::ops::pause;
use crate::ops::session::Session;
use crate::ops::state::journal_store;

/// Each of `names` is a part of a change's `Kind/name path`.
pub async fn plan(session: &Session, object: &Value, mark: Mark, names: &[String]) -> Result<Plan> {
    let app = App::read(object)?;
    let name = app.name();
    let mut changes = if app.metadata.hold()?.is_some() {
        made_scan::with(session, &app, inspect::inspect(session, object, At::Latest)).await?.diff.changes
    } else {
        let left =
            made_scan::left_behind(session, &app, &journal_store::read(session, app.home()).await.entries).await?;
        if left.is_empty() || mark != Mark::Ignore {
            return Err(hold::not_held(&name));
        }
        left
    };
    changes.retain(|change| change.class != Class::GitAhead);
    if let Some(unknown) = names.iter().find(|typed| !changes.iter().any(|change| change.is_named(typed))) {
        return Err(Error::failed(format!("{name} has no change with `{unknown}` in its name"))
            .details(changes.iter().map(Change::summary))
            .hint(format!("name a part of one that `synchold diff {name}` shows")));
    }
    changes.retain(|change| names.iter().any(|typed| change.is_named(typed)));
    plan_for(session, &app, changes.iter().map(|change| change.with_mark(mark)).collect())
}

/// For edits that have their marks.
pub fn plan_for(session: &Session, app: &App, edits: Vec<Change>) -> Result<Plan> {
    if let Some(kept) = edits.iter().find(|edit| edit.mark == Some(Mark::Drop) && !edit.can_be_undone()) {
        return Err(Error::refused(format!("synchold deletes no object, and no key of a Secret: {}", kept.summary()))
            .hint("delete it with kubectl"));
    }
    let mut plan = Plan::new(Verb::Mark, &session.cluster.context, std::slice::from_ref(app));
    plan.steps.push(Step::Mark { app: app.id(), edits });
    Ok(plan)
}

pub async fn record(run: &Run<'_>, app: &AppId, edits: &[Change]) -> Result<()> {
    if let Some(mut hold) = Hold::of(&run.session.cluster.get(&app.into()).await?)? {
        let decide = |hold: &mut Hold| decision::record(&mut hold.decided, edits.iter().filter_map(Change::decision));
        decide(&mut hold);
        if hold.decided.len() > MOST_DECISIONS {
            return Err(
                Error::refused(format!("a hold keeps at most {MOST_DECISIONS} marks")).hint("mark fewer changes")
            );
        }
        let _shield = run.shield().await;
        pause::edit_record(run, app, &hold.id, |_, hold| decide(hold)).await?;
    }
    // The gate reads these once the hold is gone.
    let objects = edits.iter().filter(|edit| edit.is_made() && edit.mark == Some(Mark::Ignore));
    let settled = objects.map(|edit| Kept { live: None, fate: Some(Fate::Settled), ..Kept::of(edit) }).collect();
    let sentence = format!("{} of {} marked", count(edits.len(), "change"), app.name);
    run.note_keeping(Event::Marked, app, sentence, edits.iter().map(Change::marked), settled);
    Ok(())
}
