//! What has become of the pull request that a hold remembers.

use super::inspect::Inspection;
use crate::base::lines::merged;
use crate::base::{Error, Result};
use crate::git::{Repo, forge};
use crate::model::{Change, Class, Commit, Pushed, Source};
use crate::ops::session::Session;

/// Notes on `commit` that a pull request has it already. Otherwise it refuses what would go over a reviewer's head.
/// With `insists`, the user has named the edits or asked for a new pull request.
pub async fn look(
    session: &Session,
    seen: &Inspection,
    commit: &mut Commit,
    edits: &[Change],
    insists: bool,
) -> Result<()> {
    let pushed = seen.app.metadata.held().and_then(|hold| hold.pushed);
    let (Some(Pushed { commit: ours, branch: Some(branch), .. }), false) = (pushed, commit.is_tag) else {
        return Ok(());
    };
    let (repo, name) = (session.git.repo(&commit.repo)?, seen.app.name());
    let forge = Source { repo_url: commit.repo.clone(), ..Source::default() }.repo_name();
    let tip = repo.head(&branch).await?.map(|head| head.commit);
    let is_closed = tip.is_none() || forge::is_closed(&forge, &branch).await;
    if let (Some(tip), false) = (&tip, is_closed)
        && (repo.has_as_its_change(tip, commit).await || is_part_of(&repo, tip, commit) == Ok(true))
    {
        (commit.under_review, commit.review_branch) = (Some(tip.clone()), Some(branch));
        return Ok(());
    }
    let is_merged = async |sha: &str| repo.fetch(sha).await.is_ok() && repo.has_merged(&commit.parent, sha) == Ok(true);
    if insists || is_merged(&ours).await {
        return Ok(());
    }
    let reviewed: Vec<&Change> = edits.iter().filter(|edit| edit.class == Class::Conflict).collect();
    let refusal =
        |what: &str, hint: String| Err(Error::refused(format!("the pull request from {branch} {what}")).hint(hint));
    match (reviewed.first(), tip) {
        (Some(edit), _) => {
            let edit = edit.typed();
            let hint = format!(
                "take Git's value with `synchold mark {name} drop {edit}` and `synchold finish {name}`; or insist on yours with `synchold finish {name} --only {edit}`"
            );
            refusal("did not go in as it was: Git has another value", hint)
                .map_err(|error| error.details(reviewed.iter().map(|edit| edit.summary())))
        }
        (None, Some(tip)) if is_merged(&tip).await => Ok(()),
        _ if is_closed => refusal(
            "is closed, and Git lacks the fix",
            format!(
                "open another with `synchold finish {name} --pr`, push edits directly by naming them with --only, or give the fix up with `synchold release {name} --discard`"
            ),
        ),
        (None, Some(tip)) if tip != ours => {
            refusal("has been changed by a reviewer", format!("once it is merged, run `synchold finish {name}` again"))
        }
        _ => Ok(()),
    }
}

/// A pull request may have the fixes of several Applications.
fn is_part_of(repo: &Repo, tip: &str, commit: &Commit) -> Result<bool> {
    let (before, theirs) = (repo.tree(&commit.parent)?, repo.tree(tip)?);
    let mut all = true;
    for file in &commit.files {
        let [base, there] = [before.text(&file.path)?, theirs.text(&file.path)?].map(Option::unwrap_or_default);
        all &= merged(&base, file.content.as_deref().unwrap_or_default(), &there) == Some(there);
    }
    Ok(all)
}
