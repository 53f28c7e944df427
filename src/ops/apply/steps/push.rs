//! Getting a commit onto its branch, or onto one for review. Never by force.

use std::sync::Arc;

use crate::base::{Error, Kind, Result, short_sha, text};
use crate::git::forge::{self, Opened};
use crate::model::{Amendment, FileEdit};
use crate::model::{AppId, Change, Commit, Event, Moved, Pushed, Source};
use crate::ops::apply::action::{Action, Lines, Tone};
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::{Script, VARIABLE, words};
use crate::ops::evidence::rights::Need;
use crate::ops::evidence::{branch, no_git};
use crate::ops::session::Session;
use crate::ops::state::store;
use serde::Serialize;
use tokio::sync::OnceCell;

/// How often a push is tried again when someone else pushed first.
const RACES: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PushStep {
    pub app: AppId,
    pub commit: Box<Commit>,
    /// The Plan has no other commit, and changes no Application's spec.
    #[serde(skip)]
    pub is_alone: bool,
    #[serde(skip)]
    pub share: Option<Share>,
}

/// A commit that has those of several steps, and is pushed in their place by whichever comes first.
#[derive(Clone, Debug, PartialEq)]
pub struct Share(Arc<(Commit, OnceCell<Result<String>>)>);

impl Share {
    pub fn new(commit: Commit) -> Self {
        Self(Arc::new((commit, OnceCell::new())))
    }
}

impl PushStep {
    fn failure(&self, session: &Session, commit: &Commit, error: Error) -> Error {
        let name = format!("{}-{}.patch", self.app.name, store::file_stamp(session));
        let kept = commit.unified().and_then(|patch| store::keep(session, &name, &text::hide_passwords(&patch)));
        let error =
            error.details(kept.map(|file| format!("the patch is kept in {file}, for `git apply --unidiff-zero`")));
        match error.kind {
            Kind::Protected if commit.review_branch.is_none() && !commit.is_tag => {
                error.hint("the fix and any hold are as they were; run it again with --pr to open a pull request")
            }
            _ if error.hint.is_some() => error,
            _ => no_git(&self.app.name, error),
        }
    }
}

impl Action for PushStep {
    fn describe(&self) -> String {
        let Commit { repo, branch, .. } = &*self.commit;
        match &self.commit.review_branch {
            Some(review) => format!("commit, push {review} to {repo}, and open a pull request into {branch}"),
            None if self.commit.is_tag => {
                format!("commit on top of the pin, and push that to {repo} as the tag {branch}")
            }
            None => format!("commit and push to {branch} of {repo}"),
        }
    }

    fn details(&self) -> Lines {
        let mut lines = vec![(Tone::Detail, format!("\"{}\"", self.commit.subject()))];
        lines.extend(self.commit.edits.iter().map(|edit| (Tone::Detail, edit.plain())));
        for file in &self.commit.files {
            let n = |sign| file.patch.iter().filter(|line| line.starts_with(sign)).count();
            lines.push((Tone::Detail, format!("{}  +{} -{}", file.path, n('+'), n('-'))));
            lines.extend(
                file.submodule.iter().map(|one| {
                    (Tone::Detail, format!("in a new branch of {}, to which the submodule is moved", one.url))
                }),
            );
            let tone = |line: &str| if line.starts_with('+') { Tone::Added } else { Tone::Removed };
            lines.extend(file.patch.iter().map(|line| (tone(line), line.clone())));
        }
        lines
    }

    fn writes_for(&self) -> Vec<&AppId> {
        vec![&self.app]
    }

    fn needs(&self) -> Vec<Need> {
        Vec::new()
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (session, app, mut commit, mut races) = (run.session, &self.app, (*self.commit).clone(), 0..RACES);
        let mut is_first = self.share.is_none();
        let (sha, _shield) = loop {
            let shield = run.shield().await;
            if let Some(Share(shared)) = &self.share {
                let once = async || {
                    is_first = true;
                    push(session, &shared.0).await
                };
                match shared.1.get_or_init(once).await.clone() {
                    Ok(sha) => break (sha, shield),
                    Err(error) if error.kind == Kind::Conflict => {
                        return Err(refused!("someone pushed to {} just now", commit.branch)
                            .hint("nothing was pushed; run the command again to see the new plan"));
                    }
                    Err(error) => return Err(self.failure(session, &commit, error)),
                }
            }
            match push(session, &commit).await {
                Ok(sha) => break (sha, shield),
                Err(error)
                    if error.kind == Kind::Conflict
                        && !commit.is_tag
                        && commit.review_branch.is_none()
                        && races.next().is_some() =>
                {
                    drop(shield);
                    run.waiting("someone pushed first; proving the commit again on top of theirs".into());
                    commit = branch::rebase(session, app, &commit, self.is_alone).await?;
                }
                Err(error) => return Err(self.failure(session, &commit, error)),
            }
        };
        let details = [commit.subject().to_owned()].into_iter().chain(commit.edits.iter().map(Change::summary));
        run.note(Event::Captured, app, format!("pushed {} to {}", short_sha(&sha), commit.target()), details);
        let pushed = Pushed { commit: sha.clone(), source: commit.source, branch: commit.review_branch.clone() };
        // The push stands, whatever became of the hold meanwhile.
        if let Some(hold) = session.apps.get(app).await?.metadata.held()
            && let Err(error) = session.apps.amend(app, &hold.id, Amendment::Pushed(pushed)).await
        {
            run.warn(format!("The hold does not record the commit: {}", error.cause));
        }
        let mut outcome = Outcome { moved: Moved::by(&commit, &sha), commit: Some(sha), ..Outcome::default() };
        if let (Some(head), true) = (&commit.review_branch, is_first) {
            let message = self.share.as_ref().map_or(&commit.message, |Share(shared)| &shared.0.message);
            let repo = &Source { repo_url: commit.repo.clone(), ..Source::default() }.repo_name();
            let sentence = match forge::open(&forge::Request { repo, head, base: &commit.branch, message }).await {
                Opened::At(url) => format!("the pull request is open: {url}"),
                Opened::Pending(url) => format!("open the pull request: {url}"),
            };
            run.waiting(sentence.clone());
            outcome.results.push(sentence);
        }
        Ok(outcome)
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        let (commit, variable) = (&self.commit, format!("commit{}", script.moved.0.len() + 1));
        let diffs =
            commit.unified().ok_or_else(|| failed!("the commit touches a submodule, or a file with a Secret"))?;
        let git = |rest: &[&str]| words(rest.iter().copied()).map(|rest| format!("git -C \"$clone\" {rest}"));
        script.lines.extend([
            "clone=$(mktemp -d)".into(),
            format!("GIT_PROTOCOL_FROM_USER=0 {}", git(&["clone", "--no-checkout", "--", &commit.repo, "."])?),
            git(&["switch", "--detach", "--", &commit.parent])?,
            format!("{} | {}", words(["printf", "%s", &diffs])?, git(&["apply", "--index", "--unidiff-zero"])?),
            git(&["commit", "-m", &commit.message])?,
            git(&["push", "origin", &format!("HEAD:{}", commit.reference())])?,
            format!("{variable}=$({})", git(&["rev-parse", "HEAD"])?),
        ]);
        script.moved.0.extend(Moved::by(commit, &format!("{VARIABLE}{variable}{VARIABLE}")).0);
        Ok(())
    }
}

async fn push(session: &Session, commit: &Commit) -> Result<String> {
    let (repo, branch) = (session.git.repo(&commit.repo)?, commit.target());
    if commit.is_tag
        && let Some(earlier) = repo.head(branch).await?
        && repo.has_as_its_change(&earlier.commit, commit).await
    {
        return Ok(earlier.commit);
    }
    let (message, mut files) = (text::hide_passwords(&commit.message), Vec::new());
    for group in commit.files.chunk_by(|a, b| a.submodule == b.submodule) {
        let Some(submodule) = &group[0].submodule else {
            files.extend_from_slice(group);
            continue;
        };
        let inside = |file: &FileEdit| FileEdit {
            path: file.path[submodule.folder.len() + 1..].into(),
            submodule: None,
            ..file.clone()
        };
        let theirs = session.git.repo(&submodule.url)?;
        theirs.fetch(&submodule.commit).await?;
        let sha =
            theirs.commit(Some(&submodule.commit), &group.iter().map(inside).collect::<Vec<_>>(), &message).await?;
        theirs.push(&sha, &format!("synchold/{}", short_sha(&sha))).await?;
        files.push(FileEdit { path: submodule.folder.clone(), content: Some(sha), ..group[0].clone() });
    }
    let sha = repo.commit(Some(&commit.parent), &files, &message).await?;
    let Err(error) = repo.push(&sha, &commit.reference()).await else { return Ok(sha) };
    // The answer can be lost, or `git` be interrupted, after the server has taken the commit.
    let landed = !matches!(error.kind, Kind::Conflict | Kind::Protected)
        && repo.head(branch).await.is_ok_and(|head| head.is_some_and(|head| head.commit == sha));
    if landed { Ok(sha) } else { Err(error) }
}
