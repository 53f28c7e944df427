//! Getting a commit onto the branch: by a push, or by a pull request and its merge. Never by force.

use std::time::Duration;

use super::apply::{Commit, Run, Verb};
use super::evidence::inspect::{self, At, Inspection};
use super::evidence::manifests;
use super::pause;
use super::plan::capture;
use super::plan::commit::{commit_of, no_git, with_files};
use super::session::Session;
use super::state::store;
use crate::base::{Error, Kind, Result, short_sha, text};
use crate::git::Repo;
use crate::git::forge::{self, Opened};
use crate::model::argo::App;
use crate::model::diff::Change;
use crate::model::hold::{Hold, Pushed};
use crate::model::k8s::AppId;
use crate::model::status::Event;
use crate::source::proposal;

/// How often a push is tried again when someone else pushed first.
const RACES: usize = 3;
const MERGE_POLL: Duration = Duration::from_secs(3);
const LONGEST_REVIEW: Duration = Duration::from_secs(3600);

pub async fn push(run: &Run<'_>, app: &AppId, planned: &Commit) -> Result<()> {
    let session = run.session;
    let repo = session.git.repo(&planned.repo)?;
    let (mut commit, mut races) = (planned.clone(), 0);
    let (sha, _shield) = loop {
        let branch = commit.review_branch.as_ref().unwrap_or(&commit.branch);
        let shield = run.shield().await;
        let pushed = async {
            let sha = repo.commit(Some(&commit.parent), &commit.files, &text::hide_passwords(&commit.message)).await?;
            match repo.push(&sha, branch).await {
                // The answer can be lost, or `git` be interrupted, after the server has taken the commit.
                Err(error)
                    if matches!(error.kind, Kind::Conflict | Kind::Protected)
                        || !repo.head(branch).await.is_ok_and(|head| head.is_some_and(|head| head.commit == sha)) =>
                {
                    Err(error)
                }
                _ => Ok(sha),
            }
        };
        match pushed.await {
            Ok(sha) => break (sha, shield),
            Err(error) if error.kind == Kind::Conflict && races < RACES && commit.review_branch.is_none() => {
                races += 1;
                drop(shield);
                run.waiting("someone pushed first; proving the commit again on top of theirs".into());
                commit = rebase(session, app, &commit).await?;
            }
            Err(error) => {
                let error = error.details(
                    keep_patch(session, app, &commit)
                        .map(|file| format!("the patch is kept in {file}, for `git apply --unidiff-zero`")),
                );
                return Err(match error.kind {
                    Kind::Protected if commit.review_branch.is_none() => error
                        .hint("the fix and any hold are as they were; run it again with --pr to open a pull request"),
                    _ if error.hint.is_some() => error,
                    _ => no_git(&app.name, error),
                });
            }
        }
    };
    let details = [commit.message.lines().next().unwrap_or_default().to_owned()]
        .into_iter()
        .chain(commit.edits.iter().map(Change::summary));
    run.note(
        Event::Captured,
        app,
        format!("pushed {} to {}", short_sha(&sha), commit.review_branch.as_ref().unwrap_or(&commit.branch)),
        details,
    );
    let object = session.cluster.get(&app.into()).await?;
    let pushed = Pushed { commit: sha.clone(), source: commit.source, branch: commit.review_branch.clone() };
    if let Ok(Some(hold)) = Hold::of(&object) {
        // The push stands, whatever became of the hold meanwhile.
        let noted = pause::edit_record(run, app, &hold.id, |_, hold| hold.pushed = Some(pushed.clone())).await;
        noted
            .err()
            .into_iter()
            .for_each(|error| run.warn(format!("The hold does not record the commit: {}", error.cause)));
    }
    if let (Some(head), Some(source)) = (&commit.review_branch, App::read(&object)?.sources().get(commit.source)) {
        let sentence = match forge::open(&forge::Request {
            repo: &source.repo_name(),
            head,
            base: &commit.branch,
            message: &commit.message,
        })
        .await
        {
            Opened::At(url) => format!("the pull request is open: {url}"),
            Opened::Pending(url) => format!("open the pull request: {url}"),
        };
        run.waiting(sentence.clone());
        run.result(sentence);
    }
    run.outcome().revisions = run.plan.sync().map(|sync| commit.moved(&sync.revisions, &sha));
    run.outcome().commit = Some(sha);
    Ok(())
}

fn keep_patch(session: &Session, app: &AppId, commit: &Commit) -> Option<String> {
    let patch: String = commit.files.iter().map(|file| file.unified.clone()).collect::<Option<_>>()?;
    let name = format!("{}-{}.patch", app.name, store::file_stamp(session));
    store::keep(session, &name, &text::hide_passwords(&patch))
}

/// One source's clone and revision. The index may be a record's, and the sources may have changed since the Plan.
fn tip<'a>(session: &Session, seen: &'a Inspection, source: usize) -> Result<(Repo, &'a String)> {
    let (source, revision) = seen.app.sources().get(source).zip(seen.diff.revisions.get(source)).ok_or_else(|| {
        Error::refused(format!("the commit's source is no longer among those of {}", seen.app.name()))
            .hint("run the command again to see the new plan")
    })?;
    Ok((session.git.repo(&source.repo_url)?, revision))
}

/// Whether commits after `known` change the Application. Nobody has been shown those.
async fn changed_since(session: &Session, seen: &Inspection, source: usize, known: &str) -> Result<bool> {
    let (repo, new) = tip(session, seen, source)?;
    let (sources, mut old) = (seen.app.sources(), seen.diff.revisions.clone());
    let moved =
        old.iter_mut().zip(sources).filter(|(revision, other)| *revision == new && other.same_branch(&sources[source]));
    moved.for_each(|(revision, _)| *revision = known.into());
    let inputs = manifests::inputs(session, &seen.app, &seen.diff.revisions, source).await?;
    let (before, after) = (repo.tree(known)?.ids(&inputs), repo.tree(new)?.ids(&inputs));
    Ok(before != after && manifests::at(session, &seen.app, &old, true).await?.objects != seen.manifests.target)
}

/// The same commit on the branch's new head, proved again.
async fn rebase(session: &Session, app: &AppId, stale: &Commit) -> Result<Commit> {
    let seen = inspect::inspect(session, &session.cluster.get(&app.into()).await?, At::Latest).await?;
    let outdated = || {
        Error::refused(format!("someone pushed a change to {} just now", app.name))
            .hint("nothing was pushed; run the command again to see the new plan")
    };
    if changed_since(session, &seen, stale.source, &stale.parent).await? {
        return Err(outdated());
    }
    let (source, paths) = (stale.source, stale.files.iter().map(|file| file.path.clone()).collect::<Vec<_>>());
    let (repo, head) = tip(session, &seen, source)?;
    let untouched = repo.tree(&stale.parent)?.ids(&paths) == repo.tree(head)?.ids(&paths);
    let proposal = match (stale.edits.is_empty(), untouched) {
        (true, false) => return Err(outdated()),
        (true, true) => {
            let files: Vec<_> = stale.files.iter().map(|file| (file.path.clone(), file.content.clone())).collect();
            with_files(session, &seen, move |checkout, others| proposal::of_files(checkout, source, &files, others))
                .await?
        }
        (false, _) => {
            capture::propose(session, &seen, &stale.edits, paths.first().filter(|_| paths.len() == 1).cloned(), None)
                .await?
        }
    };
    let commit = commit_of(&seen, proposal, stale.message.clone(), stale.edits.clone())?;
    if commit.others.iter().all(|other| stale.others.contains(other)) { Ok(commit) } else { Err(outdated()) }
}

/// `known` is the pull request of an earlier run. Otherwise it is this run's.
pub async fn await_merge(run: &Run<'_>, app: &AppId, source: usize, known: Option<&str>) -> Result<()> {
    let session = run.session;
    let commit = known.map(str::to_owned).or(run.outcome().commit.clone()).unwrap_or_default();
    let (deadline, mut last) = (tokio::time::Instant::now() + LONGEST_REVIEW, None);
    let again = format!("`synchold finish {}` goes on from here, from any machine", app.name);
    run.waiting(format!("waiting for the merge. You can stop: {again}"));
    while tokio::time::Instant::now() < deadline {
        let object = session.cluster.get(&app.into()).await?;
        let heads = manifests::heads(session, &App::read(&object)?).await.ok();
        if heads.is_some() && heads != std::mem::replace(&mut last, heads.clone()) {
            let seen = inspect::inspect(session, &object, At::Latest).await?;
            let (repo, head) = tip(session, &seen, source)?;
            repo.fetch(head).await?;
            repo.fetch(&commit).await.ok();
            // A reviewer may have reworded the change, but the live values being in Git is what counts.
            let captured = run.plan.verb == Verb::Finish
                && seen.diff.hand_edits().next().is_none()
                && seen.diff.risks().next().is_none();
            if captured || repo.has_merged(head, &commit).unwrap_or(false) {
                run.result(format!("the pull request is merged, as {}", short_sha(head)));
                if changed_since(session, &seen, source, &commit).await.unwrap_or(true) {
                    return Err(Error::refused(format!(
                        "other changes to {} came with the merge, and the plan did not show them",
                        app.name
                    ))
                    .hint(again));
                }
                run.outcome().revisions = Some(seen.diff.revisions);
                return Ok(());
            }
        }
        tokio::time::sleep(MERGE_POLL).await;
    }
    Err(Error::refused("the pull request is not merged yet").hint(again))
}
