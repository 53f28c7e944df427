//! Edited files as the makings of one commit, with what they would change.

use similar::{ChangeTag, TextDiff};

use super::impact::Readers;
use super::render::{Checkout, Workspace};
use crate::git::Tree;
use crate::model::app::App;
use crate::model::compare;
use crate::model::diff::{Change, HIDDEN};
use crate::model::error::{Error, Result};
use crate::model::object::{Key, Objects};
use crate::model::plan::{Affected, FileEdit};

#[derive(Default)]
pub struct Proposal {
    /// Which of the Application's sources the files belong to.
    pub source: usize,
    pub files: Vec<FileEdit>,
    pub notes: Vec<String>,
    /// Resources that the commit takes out of Git, and that are still live.
    pub prunes: Vec<Key>,
    pub others: Vec<Affected>,
    /// How many other Applications could be looked at.
    pub listed: usize,
}

impl Proposal {
    /// The changed lines of a file that is `secret` are not shown.
    pub(super) fn of(workspace: &Workspace, readers: &Readers, secret: &dyn Fn(&str) -> bool) -> Result<Self> {
        let mut edited = workspace
            .trees
            .iter()
            .enumerate()
            .filter_map(|(n, tree)| Some((n, tree.as_ref()?)))
            .filter(|(_, tree)| !tree.edits.is_empty());
        let (source, tree) = edited.next().ok_or_else(|| Error::refused("nothing was changed"))?;
        if edited.any(|(other, _)| workspace.revisions[other] != workspace.revisions[source]) {
            return Err(Error::refused("the edits belong to two repositories")
                .hint("capture them one after the other, with --only"));
        }
        Ok(Self {
            source,
            files: file_edits(tree, secret)?,
            others: readers.affected(workspace, source),
            listed: readers.listed,
            ..Self::default()
        })
    }
}

/// For files that a person edited, or a revert did: what they render to is shown, and not proved.
pub fn of_files(
    checkout: &Checkout,
    source: usize,
    files: &[(String, Option<String>)],
    others: &[App],
) -> Result<Proposal> {
    let mut workspace = checkout.open()?;
    let (readers, before) = (Readers::of(&workspace, others), workspace.render());
    for (path, content) in files {
        workspace.write(source, path, content.clone())?;
    }
    let (before, after) = match (before, workspace.render()) {
        (Ok(_), Err(error)) => {
            return Err(Error::refused("after this change the source does not render").details([error.summary()]));
        }
        // Only Argo CD can render it.
        (Err(_), Err(error)) => {
            let notes = vec![format!("The effect cannot be shown: {}", error.summary())];
            return Ok(Proposal { notes, ..Proposal::of(&workspace, &readers, &|_| true)? });
        }
        (before, Ok(after)) => (before.unwrap_or_default(), after),
    };
    let effect = stable_changes(&workspace, &before, &after);
    let mut notes: Vec<String> = effect.iter().map(|change| format!("rendered: {}", change.summary())).collect();
    notes.extend(effect.is_empty().then(|| "Rendered: it changes nothing in this Application.".into()));
    let prunes = effect.iter().filter(|change| change.is_prune()).map(|change| change.resource.clone()).collect();
    // What a file is to other Applications has not been rendered, and may be a Secret.
    let inputs: Vec<String> = (0..workspace.trees.len())
        .flat_map(|index| workspace.inputs(index).unwrap_or_default())
        .map(|(_, path)| path)
        .collect();
    let is_ours =
        |file: &str| inputs.iter().any(|input| input.is_empty() || crate::model::text::is_within(file, input));
    let secret = |file: &str| !is_ours(file) || effect.iter().any(|change| change.resource.is_secret());
    Ok(Proposal { notes, prunes, ..Proposal::of(&workspace, &readers, &secret)? })
}

/// The differences, without those that any two renderings of `workspace` have.
pub(super) fn stable_changes(workspace: &Workspace, before: &Objects, after: &Objects) -> Vec<Change> {
    let mut changes = compare::all_renderings(before, after);
    if let Some(Ok(again)) = (!changes.is_empty()).then(|| workspace.render()) {
        let noise = super::proof::Proof::new(after.clone(), Some(&again), &[]);
        changes.retain(|change| !noise.is_unstable(change));
    }
    changes
}

fn file_edits(tree: &Tree, secret: &dyn Fn(&str) -> bool) -> Result<Vec<FileEdit>> {
    let edit = |(path, content): (&String, &Option<String>)| {
        let (before, secret) = (tree.pristine().text(path)?.unwrap_or_default(), secret(path));
        let diff = TextDiff::from_lines(&before, content.as_deref().unwrap_or_default());
        // The changed lines alone: their neighbours may belong to a Secret.
        let changed = diff.iter_all_changes().filter(|line| line.tag() != ChangeTag::Equal);
        let patch = changed
            .map(|line| format!("{}{}", line.tag(), if secret { HIDDEN } else { line.value().trim_end() }))
            .collect();
        let name = |side: &str, exists: bool| if exists { format!("{side}/{path}") } else { "/dev/null".into() };
        let unified = diff
            .unified_diff()
            .context_radius(0)
            .header(&name("a", tree.pristine().is_file(path)), &name("b", content.is_some()))
            .to_string();
        Ok(FileEdit { path: path.clone(), content: content.clone(), patch, unified: (!secret).then_some(unified) })
    };
    tree.edits.iter().map(edit).collect()
}
