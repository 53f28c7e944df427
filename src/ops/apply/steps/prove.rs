//! Having Argo CD render a commit that this machine cannot, on a side branch that nothing deploys.

use serde::Serialize;

use crate::base::Result;
use crate::git::Repo;
use crate::model::{AppId, Commit, Objects};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use crate::ops::session::Session;
use crate::source::Proof;
use crate::source::workspace;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ProveStep {
    pub app: AppId,
    pub branch: String,
    #[serde(skip)]
    pub revisions: Vec<String>,
    #[serde(skip)]
    pub commit: Box<Commit>,
}

impl ProveStep {
    /// Argo CD keeps what it renders for a commit, and its controller would deploy that. So every commit here is one
    /// that no branch will have: two with no change, which show what is random, and the change on top.
    async fn renderings(&self, session: &Session, repo: &Repo) -> Result<Vec<Objects>> {
        let (app, mut commits) = (session.apps.get(&self.app).await?.app, vec![self.commit.parent.clone()]);
        for files in [&[][..], &[], &self.commit.files] {
            commits.push(repo.commit(commits.last().map(String::as_str), files, "Let Argo CD render this").await?);
        }
        repo.push(&commits[3], &self.branch).await?;
        let api = session.argo.clone()?.ok_or_else(|| failed!("there is no login to Argo CD"))?;
        let mut renderings = Vec::new();
        for sha in &commits[1..] {
            let revisions = crate::model::Moved::by(&self.commit, sha).revisions(&self.app, &self.revisions);
            renderings.push(workspace::place(&app, api.manifests(&app, &revisions).await?));
        }
        Ok(renderings)
    }
}

impl Action for ProveStep {
    fn describe(&self) -> String {
        format!("push the side branch {}, have Argo CD prove the commit there, and delete it", self.branch)
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let renderings = self.renderings(run.session, &run.session.git.repo(&self.commit.repo)?).await?;
        let mut proof = Proof::new(renderings[0].clone(), Some(&renderings[1]));
        proof.edits.clone_from(&self.commit.edits);
        let judgement = proof.judge(&renderings[2]);
        let lacking = (0..proof.edits.len())
            .filter(|n| !judgement.done.contains(n))
            .map(|n| format!("it lacks {}", proof.edits[n].summary()));
        let unforeseen = judgement
            .faults
            .iter()
            .filter(|fault| !self.commit.others.iter().any(|other| other.changes.contains(fault)));
        let faults: Vec<String> = lacking.chain(unforeseen.map(|fault| format!("it also changes {fault}"))).collect();
        if faults.is_empty() {
            return Ok(Outcome::saying(["Argo CD's rendering of the commit gives the live values".into()]));
        }
        let hint = format!(
            "nothing was committed. Make that change in Git by hand, then run `synchold finish {}`",
            self.app.name
        );
        Err(refused!("Argo CD renders the commit otherwise than planned").details(faults).hint(hint))
    }

    async fn wind_up(&self, run: &Run<'_>) {
        if let Err(error) = async { run.session.git.repo(&self.commit.repo)?.delete_branch(&self.branch).await }.await {
            run.warn(format!("The side branch {} may be left: {}", self.branch, error.cause));
        }
    }

    async fn shell(&self, _: &mut Script<'_>) -> Result<()> {
        Err(failed!("Argo CD has to prove the commit first"))
    }
}
