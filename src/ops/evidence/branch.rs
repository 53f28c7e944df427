//! What has happened on a source's branch since a commit was planned.

use super::base::Base;
use super::inspect::{self, At, Inspection};
use super::manifests;
use super::proposals::{propose, tried};
use crate::base::Result;
use crate::git::Repo;
use crate::model::{AppId, Commit};
use crate::ops::session::Session;
use crate::source::proposal;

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

/// The same commit on the branch's new head, proved again. With `is_alone`, the Plan has no other, and no handover.
pub async fn rebase(session: &Session, app: &AppId, stale: &Commit, is_alone: bool) -> Result<Commit> {
    let seen = inspect::afresh(session, app, At::Latest).await?;
    let outdated = || {
        refused!("someone pushed a change to {} just now", app.name)
            .hint("nothing was pushed; run the command again to see the new plan")
    };
    if let Some(source) = stale.source
        && changed_since(session, &seen, source, &stale.parent).await?
    {
        return Err(outdated());
    }
    let paths: Vec<String> = stale.files.iter().map(|file| file.path.clone()).collect();
    let proved = if stale.edits.is_empty() {
        let (base, files) = (Base::written(session, &seen).await?, stale.contents());
        let source = base.app.sources().iter().position(|source| source.repo_url == stale.repo).ok_or_else(outdated)?;
        let (source, repo) = (stale.source.unwrap_or(source), session.git.repo(&stale.repo)?);
        repo.fetch(&base.revisions[source]).await?;
        if repo.tree(&stale.parent)?.ids(&paths) != repo.tree(&base.revisions[source])?.ids(&paths) {
            return Err(outdated());
        }
        tried(session, &seen, None, move |checkout, others| proposal::of_files(checkout, source, &files, others))
            .await?
    } else {
        propose(session, &seen, &stale.edits, (paths.len() == 1 && is_alone).then(|| paths[0].clone()), None).await?
    };
    let is_foreseen = proved.others.iter().all(|other| stale.others.contains(other))
        && is_alone == (proved.handovers.is_empty() && proved.commits.len() == 1);
    match proved
        .commits
        .into_iter()
        .find(|commit| is_foreseen && (&commit.repo, &commit.branch) == (&stale.repo, &stale.branch))
    {
        Some(Commit { parent, files, .. }) => Ok(Commit { parent, files, ..stale.clone() }),
        None => Err(outdated()),
    }
}
