//! From changes to the files of a commit, rendered and tried.

use super::base::Base;
use super::chain::{Chain, argos_rendering};
use super::inspect::Inspection;
use super::refresh;
use crate::base::{Error, Progress, Result};
use crate::model::{Change, Files, Proved};
use crate::ops::session::Session;
use crate::ops::state::saved_edits;
use crate::source::capture;
use crate::source::others::Others;
use crate::source::proposal::Proposal;
use crate::source::workspace::Checkout;

/// Runs `work` on the Application's files, and follows what it proposes through the owners and to the children.
pub async fn tried(
    session: &Session,
    seen: &Inspection,
    file: Option<String>,
    work: impl Fn(&Checkout, &Others) -> Result<Proposal> + Send + Sync + 'static,
) -> Result<Proved> {
    let proving = async {
        let base = Base::written(session, seen).await?;
        let others = base.others(session).await?;
        let proposal = base.with_files(session, &others, work).await?;
        Chain::prove(session, seen, &base, others, proposal, file).await
    };
    let telling = async {
        tokio::time::sleep(refresh::SLOW).await;
        session.tell(Progress::Waiting(format!("rendering {} to prove the commit", seen.app.name())));
        std::future::pending().await
    };
    tokio::select! { proved = Box::pin(proving) => proved, never = telling => never }
}

pub async fn propose(
    session: &Session,
    seen: &Inspection,
    edits: &[Change],
    file: Option<String>,
    first: Option<(usize, Files)>,
) -> Result<Proved> {
    let name = seen.app.name();
    let held = seen.app.metadata.hold()?.is_some();
    if let Some(secret) = edits.iter().find(|edit| edit.is_confidential()) {
        let rest = if held {
            format!("; `synchold finish {name} --skip {}` commits the rest, and keeps it live", secret.typed())
        } else {
            String::new()
        };
        return Err(refused!("cannot capture {}", secret.summary())
            .details(["it has a secret, and none is ever committed"])
            .hint(format!("put the value where your secrets are kept, and refer to it there{rest}")));
    }
    let asked = capture::Request { edits: edits.to_vec(), file: file.clone(), first, argos: argos_rendering(seen) };
    let proved =
        tried(session, seen, file.clone(), move |checkout, others| capture::propose(checkout, &asked, others)).await;
    let is_there = |proved: &Proved, file: &str| {
        proved.commits.iter().flat_map(|commit| &commit.files).any(|edit| file.ends_with(&edit.path))
    };
    let proved = proved.and_then(|proved| match file {
        Some(file) if !proved.handovers.is_empty() && !is_there(&proved, &file) => {
            Err(refused!("no edit of {file} renders to that value").details(proved.notes.first()))
        }
        _ => Ok(proved),
    });
    proved.map_err(|error| match error.hint {
        Some(_) => error,
        None => {
            let failed =
                if edits.len() > 1 { edits.iter().find(|edit| error.cause.contains(&edit.summary())) } else { None };
            let others =
                failed.map(|edit| format!("; `synchold capture {name} --skip {}` commits the others", edit.typed()));
            let hint = format!(
                "make that change in Git by hand, then run `synchold finish {name}`{}",
                others.unwrap_or_default()
            );
            error.details(seen.app.comparison_error()).hint(hint)
        }
    })
}

/// With Git out of reach there is no commit to keep, so the edits themselves are saved.
pub fn keep_edits(session: &Session, seen: &Inspection, error: Error) -> Error {
    let edits: Vec<Change> = seen.diff.hand_edits().cloned().collect();
    let saved = (seen.heads.is_err() && !edits.is_empty() && session.may_write().is_ok())
        .then(|| saved_edits::save(session, "kept", &seen.app.id(), &edits).ok());
    error.details(saved.flatten().map(|folder| format!("the hand edits are kept as patches in {}", folder.display())))
}
