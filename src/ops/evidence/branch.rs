//! What has happened on a source's branch since a commit was planned.

use super::inspect::{self, At, Inspection};
use super::manifests;
use super::proposals::{commit_of, propose, with_files};
use crate::base::Result;
use crate::git::Repo;
use crate::model::{AppId, Commit, Files, Pushed};
use crate::ops::session::Session;
use crate::source::proposal::{self, Proposal};

/// One source's clone and revision. The index may be a record's, and the sources may have changed since the Plan.
pub fn tip<'a>(session: &Session, seen: &'a Inspection, source: usize) -> Result<(Repo, &'a String)> {
    let (source, revision) = seen.app.sources().get(source).zip(seen.diff.revisions.get(source)).ok_or_else(|| {
        refused!("the commit's source is no longer among those of {}", seen.app.name())
            .hint("run the command again to see the new plan")
    })?;
    Ok((session.git.repo(&source.repo_url)?, revision))
}

/// Whether commits after `known` change the Application. Nobody has been shown those.
pub async fn changed_since(session: &Session, seen: &Inspection, source: usize, known: &str) -> Result<bool> {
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
pub async fn rebase(session: &Session, app: &AppId, stale: &Commit) -> Result<Commit> {
    let seen = inspect::afresh(session, app, At::Latest).await?;
    let outdated = || {
        refused!("someone pushed a change to {} just now", app.name)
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
            let files = stale.contents();
            with_files(session, &seen, move |checkout, others| proposal::of_files(checkout, source, &files, others))
                .await?
        }
        (false, _) => propose(session, &seen, &stale.edits, (paths.len() == 1).then(|| paths[0].clone()), None).await?,
    };
    let commit = commit_of(&seen, proposal, stale.message.clone(), stale.edits.clone())?;
    if commit.others.iter().all(|other| stale.others.contains(other)) { Ok(commit) } else { Err(outdated()) }
}

/// Whether the pull request's branch already has what `proposal` would change.
pub async fn is_under_review(session: &Session, seen: &Inspection, proposal: &Proposal, pushed: &Pushed) -> bool {
    let compare = async {
        let ((repo, parent), branch) = (tip(session, seen, proposal.source).ok()?, pushed.branch.as_ref()?);
        repo.head(branch).await.ok()??;
        repo.fetch(&pushed.commit).await.ok()?;
        let files: Files = proposal.files.iter().map(|file| (file.path.clone(), file.content.clone())).collect();
        repo.gives(parent, &pushed.commit, &files).ok()
    };
    compare.await == Some(true)
}
