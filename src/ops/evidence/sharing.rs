//! Whether the commits of several Applications can be one, each still giving what was proved of it.

use super::base::Base;
use super::manifests;
use crate::base::lines::merged;
use crate::base::{Path, Result, is_within};
use crate::model::{AppId, Commit, FileEdit, Node, Objects, Source};
use crate::ops::Session;
use crate::source::proof::Proof;
use crate::source::proposal;

pub struct Member {
    pub app: AppId,
    pub commit: Commit,
    /// The fields of Applications and sets that its commit changes.
    pub specs: Vec<(Node, Path)>,
}

pub struct Bundle {
    pub commit: Commit,
    pub members: Vec<Member>,
}

/// To the first bundle that it fits, or else to one of its own. That one is then proved again when it is pushed.
pub async fn add(session: &Session, bundles: &mut Vec<Bundle>, member: Member) {
    for bundle in bundles.iter_mut() {
        if let Ok(Some(files)) = joined(session, bundle, &member).await {
            bundle.commit.files = files;
            return bundle.members.push(member);
        }
    }
    bundles.push(Bundle { commit: member.commit.clone(), members: vec![member] });
}

async fn joined(session: &Session, bundle: &Bundle, new: &Member) -> Result<Option<Vec<FileEdit>>> {
    let (ours, theirs) = (&bundle.commit, &new.commit);
    let place = |commit: &Commit| {
        let is_plain = !commit.is_tag && commit.files.iter().all(|file| file.submodule.is_none());
        let repo = Source { repo_url: commit.repo.clone(), ..Source::default() }.repo_name();
        is_plain.then(|| (repo, commit.branch.clone(), commit.parent.clone(), commit.review_branch.is_some()))
    };
    let mut specs = bundle.members.iter().flat_map(|member| &member.specs);
    let collides =
        specs.any(|(node, path)| new.specs.iter().any(|(other, theirs)| node == other && path.overlaps(theirs)));
    if place(ours).is_none() || place(ours) != place(theirs) || collides {
        return Ok(None);
    }
    let mut files = ours.files.clone();
    for file in &theirs.files {
        match files.iter_mut().find(|known| known.path == file.path) {
            None => files.push(file.clone()),
            Some(known) if known.content == file.content => {}
            Some(known) => {
                let base = session.git.repo(&ours.repo)?.tree(&ours.parent)?.text(&file.path)?;
                let (Some(base), Some(one), Some(other)) = (base, &known.content, &file.content) else {
                    return Ok(None);
                };
                let Some(both) = merged(&base, one, other) else { return Ok(None) };
                known.content = Some(both);
                known.unified = None;
            }
        }
    }
    let all = Commit { files, ..Commit::default() };
    for member in bundle.members.iter().chain([new]) {
        if !renders_alike(session, member, &all).await? {
            return Ok(None);
        }
    }
    Ok(Some(all.files))
}

/// A change to an owner's files alone is checked as it is handed down.
async fn renders_alike(session: &Session, Member { app, commit, .. }: &Member, all: &Commit) -> Result<bool> {
    let Some(source) = commit.source else { return Ok(true) };
    let app = session.apps.get(app).await?.app.dry();
    let mut base = Base { revisions: app.revisions(), heads: Vec::new(), app };
    base.revisions.resize(base.app.sources().len(), String::new());
    base.revisions = crate::model::Moved::by(commit, &commit.parent).revisions(&base.app.id(), &base.revisions);
    let inputs = manifests::inputs(session, &base.app, &base.revisions, source).await?;
    let is_foreign =
        |file: &&FileEdit| !commit.files.iter().any(|own| (&own.path, &own.content) == (&file.path, &file.content));
    if !all
        .files
        .iter()
        .filter(is_foreign)
        .any(|file| inputs.iter().any(|input| input.is_empty() || is_within(&file.path, input)))
    {
        return Ok(true);
    }
    let (own, all) = (commit.contents(), all.contents());
    let compare = move |checkout| {
        let changed = |files| -> Result<Objects> {
            Ok(proposal::of_files(&checkout, source, files, &Default::default())?
                .rendered
                .into_iter()
                .map(|one| (one.key, one.after))
                .collect())
        };
        Ok(Proof::new(changed(&own)?, Some(&changed(&own)?)).judge(&changed(&all)?).faults.is_empty())
    };
    manifests::with_checkout(session, &base.app, &base.revisions, true, compare).await
}
