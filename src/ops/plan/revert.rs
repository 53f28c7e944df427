//! Taking a bad commit back with a new one.

use serde::Serialize;
use serde_json::Value;

use super::commit;
use crate::base::{Error, Result, is_sha, short_sha};
use crate::git::Logged;
use crate::model::argo::App;
use crate::ops::apply::{Plan, Step, Verb};
use crate::ops::evidence::inspect::{self, At};
use crate::ops::evidence::manifests;
use crate::ops::session::Session;
use crate::source::proposal;
use crate::source::render::Checkout;

const OFFERED: usize = 15;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Choice {
    #[serde(flatten)]
    pub logged: Logged,
    /// Argo CD's history has a sync to it.
    pub deployed: bool,
}

/// The newest commits that touch what the Application is rendered from.
pub async fn choices(session: &Session, object: &Value) -> Result<Vec<Choice>> {
    let app = App::read(object)?;
    let revisions = manifests::revisions_at(&app, &manifests::heads(session, &app).await?);
    let mut choices = Vec::new();
    for (index, source) in app.sources().iter().enumerate().filter(|(_, source)| source.is_git()) {
        let inputs = manifests::inputs(session, &app, &revisions, index).await?;
        for logged in session.git.repo(&source.repo_url)?.log(&revisions[index], None, &inputs, OFFERED)? {
            let deployed = app.status.history.iter().any(|sync| sync.revisions().contains(&logged.commit));
            let choice = Choice { logged, deployed };
            choices.extend((!choices.contains(&choice)).then_some(choice));
        }
    }
    choices.sort_by_key(|choice| std::cmp::Reverse(choice.logged.at));
    Ok(choices)
}

/// `revision` may be abbreviated.
pub async fn plan(session: &Session, object: &Value, revision: &str, request: &commit::Request) -> Result<Plan> {
    let seen = inspect::inspect(session, object, At::Latest).await?;
    let (app, name) = (&seen.app, seen.app.name());
    seen.refuse_auto_sync_over(session, seen.diff.hand_edits())?;
    let (wanted, hint) = (revision.to_owned(), format!("`synchold revert {name}` lists the commits"));
    let propose = move |checkout: &Checkout, others: &[App]| {
        let mut repos = checkout.repos.iter().zip(&checkout.revisions).enumerate();
        let found = repos.find_map(|(index, (repo, tip))| {
            let commit = repo
                .as_ref()?
                .expand(&wanted)
                .filter(|commit| is_sha(tip) && repo.iter().any(|repo| repo.contains(tip, commit) == Ok(true)))?;
            Some((index, repo.as_ref()?, tip, commit))
        });
        let (index, repo, tip, commit) =
            found.ok_or_else(|| Error::failed(format!("the branch has no commit {wanted}")).hint(&hint))?;
        let files = repo.reverted(tip, &commit)?;
        if files.is_empty() {
            return Err(Error::refused(format!("{} is already reverted", short_sha(&commit))).hint(&hint));
        }
        Ok((proposal::of_files(checkout, index, &files, others)?, repo.describe(&commit)?))
    };
    let (proposal, bad) = commit::with_files(session, &seen, propose).await?;
    let mut plan = Plan::new(Verb::Revert, &session.cluster.context, std::slice::from_ref(app));
    let message = format!("Revert \"{}\"\n\nThis reverts commit {}.", bad.subject, bad.commit);
    commit::add_steps(session, &mut plan, &seen, proposal, request, message, Vec::new()).await?;
    match app.policy().auto_sync && !request.pr {
        true => plan.steps.push(Step::Refresh { app: app.id(), hard: false }),
        false => plan.notes.push(format!("Once it is on the branch, `synchold finish {name}` deploys it.")),
    }
    Ok(plan)
}
