//! An Application at the revisions that a commit is made on.

use super::inspect::Inspection;
use super::{fleet_index, manifests};
use crate::base::{Error, Result};
use crate::git::Head;
use crate::model::{App, Commit, Source};
use crate::ops::session::Session;
use crate::source::others::Others;
use crate::source::proposal::Proposal;
use crate::source::workspace::Checkout;
use std::sync::Arc;

#[derive(Clone)]
pub struct Base {
    pub app: App,
    pub heads: Vec<Option<Head>>,
    pub revisions: Vec<String>,
}

impl Base {
    /// Of what Argo CD syncs.
    pub fn synced(seen: &Inspection) -> Result<Self> {
        let heads = seen.heads.clone().map_err(|error| no_git(&seen.app.name(), error))?;
        Ok(Self { app: seen.app.clone(), heads, revisions: seen.diff.revisions.clone() })
    }

    /// Of what people write, which for a hydrated Application is something else.
    pub async fn written(session: &Session, seen: &Inspection) -> Result<Self> {
        if seen.app.spec.source_hydrator.is_some() {
            Self::latest(session, seen.app.clone().dry()).await
        } else {
            Self::synced(seen)
        }
    }

    pub async fn latest(session: &Session, app: App) -> Result<Self> {
        let heads = manifests::heads(session, &app).await?;
        Ok(Self { revisions: manifests::revisions_at(&app, &heads), heads, app })
    }

    /// Runs `work` on the files, with the other Applications that may read them.
    pub async fn with_files<T: Send + 'static>(
        &self,
        session: &Session,
        others: &Arc<Others>,
        work: impl Fn(&Checkout, &Others) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let branches: Vec<_> = self.heads.iter().map(|head| head.clone()?.branch).collect();
        let others = others.clone();
        let work = move |checkout: Checkout| work(&Checkout { branches: branches.clone(), ..checkout }, &others);
        if self.app.sources().is_empty() {
            return work(Checkout { app: self.app.clone(), ..Checkout::default() });
        }
        manifests::with_checkout(session, &self.app, &self.revisions, true, work).await
    }

    /// Lists the fleet, and meanwhile fetches the files.
    pub async fn others(&self, session: &Session) -> Result<Arc<Others>> {
        let list = async { fleet_index::others(session).await.map(Arc::new) };
        let others = async {
            match &session.fleet {
                Some(fleet) => fleet.get((), list).await,
                None => list.await,
            }
        };
        tokio::join!(others, manifests::checkout(session, &self.app, &self.revisions, true)).0
    }

    /// The sources that follow the commit's branch.
    pub fn moved_by(&self, commit: &Commit) -> Vec<usize> {
        let (repo, tip) = (
            Source { repo_url: commit.repo.clone(), ..Source::default() },
            Some(Head { commit: commit.parent.clone(), branch: Some(commit.branch.clone()) }),
        );
        (0..self.heads.len()).filter(|&n| self.heads[n] == tip && self.app.sources()[n].same_repo(&repo)).collect()
    }

    /// The proposal's files as a commit. One on a pin gets a tag, and the proposal then moves the pin to that.
    pub async fn commit(&self, session: &Session, proposal: &mut Proposal) -> Result<Option<Commit>> {
        let Some(&index) = proposal.moves.first() else { return Ok(None) };
        let (source, name, files) = (&self.app.sources()[index], self.app.name(), std::mem::take(&mut proposal.files));
        let Some(head) = self.heads[index].clone() else {
            return Err(refused!(
                "{name} follows the newest tag in {}, which no push can change",
                source.target_revision
            )
            .details(files.iter().map(|file| format!("the change belongs in {}", file.path)))
            .hint(format!(
                "commit it on top of that tag, give that the next version, and run `synchold finish {name}`"
            )));
        };
        let mut commit = Commit { repo: source.repo_url.clone(), parent: head.commit, files, ..Commit::default() };
        if let Some(branch) = head.branch {
            return Ok(Some(Commit { branch, ..commit }));
        }
        let (repo, pin) = (session.git.repo(&commit.repo)?, source.target_revision.trim_start_matches("refs/tags/"));
        // To Argo CD's ranges of versions this is a prerelease, so nothing else takes it up.
        let stem = pin
            .split(HOTFIX)
            .next()
            .map_or(pin, |stem| if crate::base::text::is_sha(stem) { &stem[..12] } else { stem });
        for n in 1.. {
            commit.branch = format!("{stem}{HOTFIX}{n}");
            match repo.head(&commit.branch).await? {
                Some(taken) if !repo.has_as_its_change(&taken.commit, &commit).await => {}
                _ => break,
            }
        }
        let sources = proposal.sources.get_or_insert_with(|| self.app.sources().to_vec());
        proposal.moves.iter().for_each(|&n| sources[n].target_revision.clone_from(&commit.branch));
        proposal.warnings.push(format!(
            "{name} is pinned to {pin}, so no branch gets this commit. Cherry-pick {} before the next release.",
            commit.branch
        ));
        Ok(Some(Commit { is_tag: true, moves: proposal.moves.iter().map(|&n| (self.app.id(), n)).collect(), ..commit }))
    }
}

const HOTFIX: &str = "-hotfix.";

pub fn no_git(name: &str, error: Error) -> Error {
    let wait = format!("meanwhile keep the fix live under `synchold hold {name}`, or `synchold extend {name}`");
    error.hint(format!("nothing was lost. Put that right, then run it again; {wait}"))
}
