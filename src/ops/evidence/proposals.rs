//! From changes to the files of a commit, rendered and tried.

use super::inspect::Inspection;
use super::{locate, manifests, trial};
use crate::base::{Error, Result};
use crate::model::{App, Change, Commit, Files, Objects, OperationState, Origin, RESPECT_IGNORES, app_diff};
use crate::ops::session::Session;
use crate::ops::state::saved_edits;
use crate::source::capture;
use crate::source::proposal::Proposal;
use crate::source::workspace::Checkout;

/// Runs `work` on the Application's files, with the other Applications that may read them.
pub async fn with_files<T: Send + 'static>(
    session: &Session,
    seen: &Inspection,
    work: impl Fn(&Checkout, &[App]) -> Result<T> + Send + Sync + 'static,
) -> Result<T> {
    refuse_hydrated(&seen.app)?;
    let heads = seen.heads.clone().map_err(|error| no_git(&seen.app.name(), error))?;
    let (others, _) =
        tokio::join!(locate::all(session), manifests::checkout(session, &seen.app, &seen.diff.revisions, true));
    let (others, branches) = (others?, heads.into_iter().map(|head| head?.branch).collect::<Vec<_>>());
    let work = move |checkout: Checkout| work(&Checkout { branches: branches.clone(), ..checkout }, &others);
    manifests::with_checkout(session, &seen.app, &seen.diff.revisions, true, work).await
}

/// The same for a proposal, which is then tried on the API server.
pub async fn tried(
    session: &Session,
    seen: &Inspection,
    work: impl Fn(&Checkout, &[App]) -> Result<Proposal> + Send + Sync + 'static,
) -> Result<Proposal> {
    let mut proposal = with_files(session, seen, work).await?;
    trial::rehearse(session, seen, &mut proposal).await.map(|()| proposal)
}

fn refuse_hydrated(app: &App) -> Result<()> {
    let Some(hydrated) = &app.spec.source_hydrator else { return Ok(()) };
    Err(refused!("{} syncs the hydrated branch {}, which Argo CD writes", app.name(), hydrated.target_revision).hint(
        format!("change the dry source in spec.sourceHydrator.drySource, then run `synchold finish {}`", app.name()),
    ))
}

pub fn no_git(name: &str, error: Error) -> Error {
    let wait = format!("meanwhile keep the fix live under `synchold hold {name}`, or `synchold extend {name}`");
    error.hint(format!("nothing was lost. Put that right, then run it again; {wait}"))
}

pub fn commit_of(seen: &Inspection, proposal: Proposal, message: String, edits: Vec<Change>) -> Result<Commit> {
    let source = &seen.app.sources()[proposal.source];
    let head = seen.heads.clone()?.swap_remove(proposal.source).and_then(|head| Some((head.branch?, head.commit)));
    let (branch, parent) = head.ok_or_else(|| {
        refused!("{} is pinned to {}, which no push can change", seen.app.name(), source.target_revision)
            .details(proposal.files.iter().map(|file| format!("the change belongs in {}", file.path)))
            .hint("commit it on top of that revision, tag that, and point the Application's targetRevision at the new tag")
    })?;
    let Proposal { source: index, moves, files, prunes, others, .. } = proposal;
    Ok(Commit {
        source: index,
        moves: moves.into_iter().map(|source| (seen.app.id(), source)).collect(),
        repo: source.repo_url.clone(),
        branch,
        parent,
        review_branch: None,
        message,
        files,
        edits,
        prunes,
        others,
    })
}

pub async fn propose(
    session: &Session,
    seen: &Inspection,
    edits: &[Change],
    file: Option<String>,
    first: Option<(usize, Files)>,
) -> Result<Proposal> {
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
    let asked = capture::Request { edits: edits.to_vec(), file, first, argos: argos_rendering(seen) };
    let proposal = tried(session, seen, move |checkout, others| capture::propose(checkout, &asked, others)).await;
    proposal.map_err(|error| match error.hint {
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

/// What Argo CD is known to make of these revisions.
fn argos_rendering(seen: &Inspection) -> Objects {
    let app = &seen.app;
    if seen.manifests.origin == Origin::Api {
        return (*seen.manifests.target).clone();
    }
    // Under RespectIgnoreDifferences, last-applied has live values too.
    let is_current = seen.diff.revisions == app.synced_revisions()
        && app.earlier_sources().is_none()
        && !app.has_sync_option(RESPECT_IGNORES);
    let is_applied = |last: &OperationState| last.succeeded() && last.sync_result.revisions() == seen.diff.revisions;
    let applied =
        seen.live.objects.iter().filter_map(|(key, live)| Some((key.clone(), app_diff::applied_by_argo(live)?)));
    if is_current && app.status.operation_state.as_ref().is_some_and(is_applied) {
        applied.collect()
    } else {
        Objects::new()
    }
}

/// With Git out of reach there is no commit to keep, so the edits themselves are saved.
pub fn keep_edits(session: &Session, seen: &Inspection, error: Error) -> Error {
    let edits: Vec<Change> = seen.diff.hand_edits().cloned().collect();
    let saved = (seen.heads.is_err() && !edits.is_empty() && session.may_write().is_ok())
        .then(|| saved_edits::save(session, "kept", &seen.app.id(), &edits).ok());
    error.details(saved.flatten().map(|folder| format!("the hand edits are kept as patches in {}", folder.display())))
}
