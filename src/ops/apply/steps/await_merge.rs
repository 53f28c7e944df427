//! Waiting until a pull request is merged.

use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;

use crate::base::{Error, Result, short_sha};
use crate::git::Head;
use crate::model::{AppId, Commit, Moved};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use crate::ops::evidence::{At, branch, inspect};

const POLL: Duration = Duration::from_secs(3);
const LONGEST_REVIEW: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AwaitMergeStep {
    pub app: AppId,
    /// Unless it is under review already, the step before this one pushes it.
    #[serde(skip)]
    pub commit: Box<Commit>,
    /// It carries hand edits. A reviewer may reword those: the live values being in Git is what counts.
    #[serde(skip)]
    pub is_fix: bool,
}

impl Action for AwaitMergeStep {
    fn describe(&self) -> String {
        "wait until the pull request is merged".into()
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (Self { app, commit, .. }, session) = (self, run.session);
        let (repo, sha) = (
            session.git.repo(&commit.repo)?,
            commit.under_review.clone().or(run.so_far.commit.clone()).unwrap_or_default(),
        );
        let (deadline, mut last) = (Instant::now() + LONGEST_REVIEW, None);
        let again = format!("`synchold finish {}` goes on from here, from any machine", app.name);
        run.waiting(format!("waiting for the merge. You can stop: {again}"));
        repo.fetch(&sha).await.ok();
        while Instant::now() < deadline {
            // In this order, so that a branch which is gone has had its merge.
            let (review, head) = (repo.head(commit.target()).await, repo.head(&commit.branch).await);
            if let Ok(Some(Head { commit: head, .. })) = head
                && last.replace(head.clone()).as_ref() != Some(&head)
            {
                repo.fetch(&head).await?;
                let seen = inspect::afresh(session, app, At::Latest).await?;
                if self.is_fix && !commit.edits.is_empty() && seen.diff.has_nothing_to_lose()
                    || repo.has_merged(&head, &sha).unwrap_or(false)
                {
                    let merged = format!("the pull request is merged, as {}", short_sha(&head));
                    if let Some(source) = commit.source
                        && branch::changed_since(session, &seen, source, &sha).await.unwrap_or(true)
                    {
                        let cause = format!(
                            "other changes to {} came with the merge, and the plan did not show them",
                            app.name
                        );
                        return Err(Error::refused(cause).details([merged]).hint(again));
                    }
                    // The checks were made at the Application's own revision, which may be newer still.
                    let head = commit.source.and_then(|source| seen.diff.revisions.get(source)).unwrap_or(&head);
                    return Ok(Outcome { moved: Moved::by(commit, head), ..Outcome::saying([merged]) });
                }
            }
            if review == Ok(None) {
                return Err(refused!(
                    "the pull request from {} was closed, or merged with other values",
                    commit.target()
                )
                .hint(again));
            }
            tokio::time::sleep(POLL).await;
        }
        Err(refused!("the pull request is not merged yet").hint(again))
    }

    async fn shell(&self, _: &mut Script<'_>) -> Result<()> {
        Err(failed!("the pull request has to be opened and merged first"))
    }
}
