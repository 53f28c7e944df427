//! Planning a commit: its branch, its message, and whom else it changes.

use crate::base::{Error, Result, text};
use crate::model::argo::App;
use crate::model::diff::Change;
use crate::ops::apply::{Commit, Plan, Step};
use crate::ops::evidence::inspect::Inspection;
use crate::ops::evidence::{locate, manifests, trial};
use crate::ops::session::Session;
use crate::source::proposal::Proposal;
use crate::source::render::Checkout;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub message: Option<String>,
    /// Push a branch and open a pull request.
    pub pr: bool,
    /// For the checks that follow it.
    pub allow_unhealthy: bool,
}

/// Runs `work` on the Application's files, with the other Applications that may read them.
pub async fn with_files<T: Send + 'static>(
    session: &Session,
    seen: &Inspection,
    work: impl Fn(&Checkout, &[App]) -> Result<T> + Send + Sync + 'static,
) -> Result<T> {
    refuse_hydrated(&seen.app)?;
    let heads = seen.heads.clone().map_err(|error| no_git(&seen.app.name(), error))?;
    let (others, _) =
        tokio::join!(locate::all(session), manifests::checkout(session, &seen.app, &seen.diff.revisions, true));
    let (others, branches) = (others?, heads.into_iter().map(|head| head?.branch).collect::<Vec<_>>());
    let work = move |checkout: Checkout| work(&Checkout { branches: branches.clone(), ..checkout }, &others);
    manifests::with_checkout(session, &seen.app, &seen.diff.revisions, true, work).await
}

fn refuse_hydrated(app: &App) -> Result<()> {
    let Some(hydrated) = &app.spec.source_hydrator else { return Ok(()) };
    Err(Error::refused(format!(
        "{} syncs the hydrated branch {}, which Argo CD writes",
        app.name(),
        hydrated.target_revision
    ))
    .hint(format!("change the dry source in spec.sourceHydrator.drySource, then run `synchold finish {}`", app.name())))
}

pub fn no_git(name: &str, error: Error) -> Error {
    let wait = format!("meanwhile keep the fix live under `synchold hold {name}`, or `synchold extend {name}`");
    error.hint(format!("nothing was lost. Put that right, then run it again; {wait}"))
}

pub fn commit_of(seen: &Inspection, proposal: Proposal, message: String, edits: Vec<Change>) -> Result<Commit> {
    let source = &seen.app.sources()[proposal.source];
    let head = seen.heads.clone()?.swap_remove(proposal.source).and_then(|head| Some((head.branch?, head.commit)));
    let (branch, parent) = head.ok_or_else(|| {
        Error::refused(format!("{} is pinned to {}, which no push can change", seen.app.name(), source.target_revision))
            .details(proposal.files.iter().map(|file| format!("the change belongs in {}", file.path)))
            .hint("commit it on top of that revision, tag that, and point the Application's targetRevision at the new tag")
    })?;
    let Proposal { source: index, moves, files, prunes, others, .. } = proposal;
    Ok(Commit {
        source: index,
        moves,
        repo: source.repo_url.clone(),
        branch,
        parent,
        review_branch: None,
        message,
        files,
        edits,
        prunes,
        others,
    })
}

/// `default` is the message if the request has none.
pub async fn add_steps(
    session: &Session,
    plan: &mut Plan,
    seen: &Inspection,
    mut proposal: Proposal,
    request: &Request,
    default: String,
    edits: Vec<Change>,
) -> Result<()> {
    let message = match request.message.as_deref().map(str::trim) {
        Some("") => return Err(Error::failed("the commit message is empty").hint("leave out -m to have one written")),
        Some(message) => message.to_owned(),
        None => default,
    };
    plan.notes.append(&mut proposal.notes);
    proposal.warnings.drain(..).for_each(|warning| plan.warn(warning));
    trial::rehearse(session, plan, seen, &proposal.rendered).await?;
    for app in &proposal.unreadable {
        plan.warn(format!("Whether this changes {app} is unknown: that Application cannot be read."));
    }
    let listed = proposal.listed;
    let commit = commit_of(seen, proposal, message, edits)?;
    plan.notes.extend(
        commit
            .others
            .is_empty()
            .then(|| format!("Other Applications changed: none, of the {listed} that you can list.")),
    );
    for other in &commit.others {
        plan.warn(format!("This ALSO CHANGES {}: {}", other.app, text::shorten(&other.changes.join("; "), 400)));
    }
    plan.steps.push(Step::Push { app: seen.app.id(), commit: Box::new(commit) });
    if request.pr {
        plan.by_pull_request();
    }
    Ok(())
}
