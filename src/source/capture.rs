//! From hand edits to file edits that are proved to produce them.

use similar::{ChangeTag, TextDiff};

use super::render::{Checkout, Tool, Workspace};
use super::{plain, proof};
use crate::git::Tree;
use crate::model::diff::Change;
use crate::model::error::{Error, Result};
use crate::model::plan::FileEdit;
use crate::model::text::has_password;

pub struct Proposal {
    /// Which of the Application's sources the files belong to.
    pub source: usize,
    pub files: Vec<FileEdit>,
}

pub fn propose(checkout: &Checkout, edits: &[Change]) -> Result<Proposal> {
    edits.iter().try_for_each(refuse_secrets)?;
    let mut workspace = checkout.open()?;
    let before = workspace.render()?;
    for edits in edits.iter().collect::<Vec<_>>().chunk_by(|a, b| a.resource == b.resource) {
        write(&mut workspace, edits)?;
    }
    let faults = proof::faults(&before, &workspace.render()?, edits);
    if !faults.is_empty() {
        return Err(Error::refused("the edited source does not render to the live values").details(faults));
    }
    let mut edited = workspace
        .trees
        .iter()
        .enumerate()
        .filter_map(|(n, tree)| Some((n, tree.as_ref()?)))
        .filter(|(_, tree)| !tree.edits.is_empty());
    match (edited.next(), edited.next()) {
        (Some((source, tree)), None) => Ok(Proposal { source, files: file_edits(tree)? }),
        _ => Err(Error::refused("the edits do not fit one commit to one repository")),
    }
}

fn refuse_secrets(edit: &Change) -> Result<()> {
    if edit.resource.is_secret() || edit.live.as_ref().is_some_and(|value| has_password(&value.to_string())) {
        return Err(Error::refused("a Secret's value or a URL's password is never committed").details([edit.summary()]));
    }
    Ok(())
}

fn write(workspace: &mut Workspace, edits: &[&Change]) -> Result<()> {
    let (app, key) = (workspace.app, &edits[0].resource);
    for (index, source) in app.sources().iter().enumerate().rev() {
        if let (Tool::Plain, Some(tree)) = (workspace.tool(index), &mut workspace.trees[index])
            && let Some(found) = plain::locate(app, &plain::manifests(tree, source)?, key)
        {
            return plain::write(tree, found, edits);
        }
    }
    Err(Error::refused(format!("no manifest in Git declares {key}")))
}

fn file_edits(tree: &Tree) -> Result<Vec<FileEdit>> {
    let edit = |(path, content): (&String, &Option<String>)| {
        let before = tree.pristine().text(path)?.unwrap_or_default();
        Ok(FileEdit {
            path: path.clone(),
            patch: patch(&before, content.as_deref().unwrap_or_default()),
            content: content.clone(),
        })
    };
    tree.edits.iter().map(edit).collect()
}

/// The changed lines alone: their neighbours may belong to a Secret.
fn patch(before: &str, after: &str) -> Vec<String> {
    let diff = TextDiff::from_lines(before, after);
    let changed = diff.iter_all_changes().filter(|line| line.tag() != ChangeTag::Equal);
    changed.map(|line| format!("{}{}", line.tag(), line.value().trim_end())).collect()
}
