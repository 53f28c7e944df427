//! Planning the commit that gives Git the hand edits.

use serde_json::Value;

use super::inspect::{self, At, Inspection};
use super::session::Session;
use super::{commit, discard};
use crate::model::diff::{Change, Class};
use crate::model::error::{Error, Result};
use crate::model::hold::Hold;
use crate::model::plan::{Plan, Verb};
use crate::model::text::{self, count};
use crate::source::capture;
use crate::source::proposal::Proposal;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub commit: commit::Request,
    /// Only the edits whose `Kind/name path` has one of these in it.
    pub only: Vec<String>,
    pub skip: Vec<String>,
    /// Exactly these edits, as chosen from a diff.
    pub chosen: Option<Vec<Change>>,
    /// The file to write to, from the top of the repository.
    pub file: Option<String>,
}

impl Request {
    fn takes(&self, edit: &Change) -> bool {
        let name = format!("{} {}", edit.resource, edit.path).to_lowercase();
        let names = |pattern: &String| name.contains(&pattern.to_lowercase());
        (self.only.is_empty() || self.only.iter().any(names))
            && !self.skip.iter().any(names)
            && self.chosen.as_ref().is_none_or(|chosen| chosen.iter().any(|other| other.same_edit(edit)))
    }
}

pub async fn plan(session: &Session, object: &Value, request: &Request) -> Result<Plan> {
    let seen = inspect::inspect(session, object, At::Latest).await?;
    let mut plan = Plan::new(Verb::Capture, &session.cluster.context, std::slice::from_ref(&seen.app));
    if seen.diff.hand_edits().next().is_none() {
        seen.refuse_loss(session, Vec::new(), "release")?;
        plan.notes.push(format!("{} has no hand edit that Git lacks.", seen.app.name()));
    }
    add_steps(session, &mut plan, &seen, request).await?;
    Ok(plan)
}

pub(super) async fn add_steps(session: &Session, plan: &mut Plan, seen: &Inspection, request: &Request) -> Result<()> {
    let (edits, left): (Vec<Change>, Vec<Change>) =
        seen.diff.hand_edits().cloned().partition(|edit| request.takes(edit));
    match (edits.is_empty(), left.is_empty()) {
        (true, true) => return Ok(()),
        (true, false) => {
            return Err(Error::failed("that choice leaves no hand edit")
                .details(left.iter().map(Change::summary))
                .hint("match a part of one of these"));
        }
        _ => {}
    }
    seen.refuse_auto_sync_over(session, left.iter())?;
    for conflict in edits.iter().filter(|edit| edit.class == Class::Conflict) {
        plan.warn(format!("This overrides a newer value in Git: {}", conflict.summary()));
    }
    left.iter()
        .for_each(|edit| plan.warn(format!("This stays uncommitted, and blocks the release: {}", edit.summary())));
    seen.diff.doubts.iter().for_each(|doubt| plan.warn(format!("There may be more to capture: {}", doubt.why)));
    let proposal =
        propose(session, seen, &edits, request.file.clone()).await.map_err(|error| keep_edits(session, seen, error))?;
    commit::add_steps(plan, seen, proposal, &request.commit, default_message(seen, &edits), edits)
}

/// With Git out of reach there is no commit to keep, so the edits themselves are saved.
pub(super) fn keep_edits(session: &Session, seen: &Inspection, error: Error) -> Error {
    let edits: Vec<Change> = seen.diff.hand_edits().cloned().collect();
    let saved = (seen.heads.is_err() && !edits.is_empty() && session.may_write().is_ok())
        .then(|| discard::save(session, "kept", &seen.app.id(), &edits).ok());
    error.details(saved.flatten().map(|folder| format!("the hand edits are kept as patches in {}", folder.display())))
}

pub(super) async fn propose(
    session: &Session,
    seen: &Inspection,
    edits: &[Change],
    file: Option<String>,
) -> Result<Proposal> {
    let (name, owned) = (seen.app.name(), edits.to_vec());
    let proposal = commit::with_files(session, seen, move |checkout, others| {
        capture::propose(checkout, &owned, file.as_deref(), others)
    })
    .await;
    proposal.map_err(|error| match error.hint {
        Some(_) => error,
        None => {
            let others = if edits.len() > 1 {
                format!("; `synchold capture {name} --skip FIELD` commits the others")
            } else {
                String::new()
            };
            error
                .details(seen.app.comparison_error())
                .hint(format!("make that change by hand, then run `synchold finish {name}`{others}"))
        }
    })
}

pub(super) fn default_message(seen: &Inspection, edits: &[Change]) -> String {
    let hold = seen.app.metadata.hold().ok().flatten();
    let what = match (&hold, edits) {
        (Some(hold), _) => hold.reason.clone(),
        (None, [edit]) => format!("{} {}", edit.path.short(), edit.values()),
        (None, _) => format!("keep {}", count(edits.len(), "live change")),
    };
    let mut lines = vec![text::shorten(&format!("{}: {what}", seen.app.metadata.name), 72), String::new()];
    lines.extend(edits.iter().map(Change::summary));
    if let Some(Hold { owner, ticket, .. }) = hold {
        lines.extend([String::new(), format!("Held-by: {owner}")]);
        lines.extend(ticket.map(|ticket| format!("Ticket: {ticket}")));
    }
    lines.iter().map(|line| text::clean(line)).collect::<Vec<_>>().join("\n")
}
