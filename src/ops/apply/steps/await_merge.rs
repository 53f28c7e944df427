//! Waiting until a pull request is merged.

use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;

use crate::base::{Error, Result, short_sha};
use crate::model::{AppId, Moved};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use crate::ops::evidence::{At, branch, inspect, manifests};

const POLL: Duration = Duration::from_secs(3);
const LONGEST_REVIEW: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AwaitMergeStep {
    pub app: AppId,
    pub source: usize,
    /// That of an earlier Plan's pull request. Otherwise it is the one that this Plan opens.
    pub commit: Option<String>,
    /// It carries hand edits. A reviewer may reword those: the live values being in Git is what counts.
    #[serde(skip)]
    pub is_fix: bool,
}

impl Action for AwaitMergeStep {
    fn describe(&self) -> String {
        "wait until the pull request is merged".into()
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (Self { app, source, .. }, session) = (self, run.session);
        let commit = self.commit.clone().or(run.so_far.commit.clone()).unwrap_or_default();
        let (deadline, mut last) = (Instant::now() + LONGEST_REVIEW, None);
        let again = format!("`synchold finish {}` goes on from here, from any machine", app.name);
        run.waiting(format!("waiting for the merge. You can stop: {again}"));
        while Instant::now() < deadline {
            let stored = session.apps.get(app).await?;
            let heads = manifests::heads(session, &stored).await.ok();
            if heads.is_some() && heads != std::mem::replace(&mut last, heads.clone()) {
                let seen = inspect::inspect(session, &stored, At::Latest).await;
                let (repo, head) = branch::tip(session, &seen, *source)?;
                repo.fetch(head).await?;
                repo.fetch(&commit).await.ok();
                if self.is_fix && seen.diff.has_nothing_to_lose() || repo.has_merged(head, &commit).unwrap_or(false) {
                    let merged = format!("the pull request is merged, as {}", short_sha(head));
                    if branch::changed_since(session, &seen, *source, &commit).await.unwrap_or(true) {
                        let cause = format!(
                            "other changes to {} came with the merge, and the plan did not show them",
                            app.name
                        );
                        return Err(Error::refused(cause).details([merged]).hint(again));
                    }
                    let moved = Moved((0..).map(|n| (app.clone(), n)).zip(seen.diff.revisions).collect());
                    return Ok(Outcome { moved, ..Outcome::saying([merged]) });
                }
            }
            tokio::time::sleep(POLL).await;
        }
        Err(refused!("the pull request is not merged yet").hint(again))
    }

    async fn shell(&self, _: &mut Script<'_>) -> Result<()> {
        Err(failed!("the pull request has to be opened and merged first"))
    }
}
