//! A rollback that was made with Argo CD: the cluster is at an older commit, and Git still has the bad one.

use super::inspect::Inspection;
use super::manifests;
use crate::base::{Error, Result, is_within, short_revisions};
use crate::model::{Change, Files, Origin, compare};
use crate::ops::session::Session;

pub struct Rollback {
    pub good: Vec<String>,
    pub bad: Vec<String>,
    /// What a sync would bring back.
    pub changes: Vec<Change>,
}

/// `None` once Git has taken it back, or has moved on to other values.
pub async fn pending(session: &Session, seen: &Inspection) -> Option<Rollback> {
    let app = &seen.app;
    let mut changes: Vec<Change> = seen.diff.git_ahead().cloned().collect();
    changes.first()?;
    let (good, bad) = match app.rolled_back() {
        Some(both) => both,
        None => (app.synced_revisions(), went_back(session, seen).await?),
    };
    if bad != seen.diff.revisions
        && seen.manifests.origin != Origin::LastApplied
        && let Ok(then) = manifests::at(session, app, &bad, seen.heads.is_ok()).await
        && let Ok(before) = manifests::at(session, app, &good, seen.heads.is_ok()).await
    {
        let (brought, since) = (
            compare::all_renderings(&before.objects, &then.objects),
            compare::all_renderings(&then.objects, &seen.manifests.target),
        );
        let touches = |all: &[Change], change: &Change| {
            all.iter().any(|other| other.resource == change.resource && other.path.overlaps(&change.path))
        };
        changes.retain(|change| touches(&brought, change) && !touches(&since, change));
    }
    (!changes.is_empty() && good != seen.diff.revisions).then_some(Rollback { good, bad, changes })
}

/// A sync by hand to an older commit, which the history no longer has or never had.
async fn went_back(session: &Session, seen: &Inspection) -> Option<Vec<String>> {
    let app = &seen.app;
    let (now, earlier) = (app.synced_revisions(), app.earlier_revisions()?);
    if seen.heads.is_err() || app.status.history.last()?.initiated_by.automated {
        return None;
    }
    for ((source, now), then) in app.sources().iter().zip(&now).zip(&earlier) {
        if !source.is_git() || now == then {
            continue;
        }
        let repo = session.git.repo(&source.repo_url).ok()?;
        if repo.fetch(then).await.is_ok() && repo.contains(then, now) == Ok(true) {
            return Some(earlier);
        }
    }
    None
}

impl Rollback {
    fn refusal(&self, name: &str) -> Error {
        refused!("{name} was rolled back from {}, and this would deploy that again", short_revisions(&self.bad))
            .details(self.changes.iter().map(Change::summary))
    }

    /// The source, and its files as they are with the bad commits taken back.
    pub async fn revert(&self, session: &Session, seen: &Inspection) -> Result<(usize, Files)> {
        let (app, name) = (&seen.app, seen.app.name());
        let by_hand = |why: String| {
            self.refusal(&name)
                .details([why])
                .hint(format!("take it back in Git and run this again, or deploy it with `synchold sync {name}`"))
        };
        let moved: Vec<usize> = (0..self.good.len()).filter(|&n| self.bad.get(n) != self.good.get(n)).collect();
        let source = moved.first().and_then(|&n| app.sources().get(n)).filter(|source| {
            source.is_git()
                && moved.iter().all(|&n| app.sources().get(n).is_some_and(|other| other.same_branch(source)))
        });
        let source = source.ok_or_else(|| by_hand("that is more than a commit on one branch".into()))?;
        let files = async {
            let mut inputs = manifests::inputs(session, app, &self.good, moved[0]).await?;
            inputs.extend(manifests::inputs(session, app, &self.bad, moved[0]).await?);
            let (repo, tip) = (session.git.repo(&source.repo_url)?, &seen.diff.revisions[moved[0]]);
            repo.fetch(tip).await?;
            let is_ours = |file: &str| inputs.iter().any(|input| input.is_empty() || is_within(file, input));
            repo.taken_back(tip, &self.bad[moved[0]], &self.good[moved[0]], &is_ours)
        };
        Ok((moved[0], files.await.map_err(|error| by_hand(error.summary()))?))
    }
}

pub fn refuse(rollback: Option<&Rollback>, name: &str) -> Result<()> {
    let hint = format!("take it back in Git with `synchold finish {name}`, or deploy it with `synchold sync {name}`");
    rollback.map_or(Ok(()), |rollback| Err(rollback.refusal(name).hint(hint)))
}
