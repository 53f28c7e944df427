//! Edited files as the makings of one commit, with what they would change.

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::impact::Rendered;
use super::impact::{Readers, stable_changes};
use super::plain;
use super::proof::Proof;
use super::workspace::{Checkout, Tool, Workspace};
use crate::base::Result;
use crate::git::Tree;
use crate::model::Source;
use crate::model::{Affected, FileEdit, Files, HIDDEN, Key, Objects};
use crate::source::others::Others;

#[derive(Default)]
pub struct Proposal {
    /// The Application's sources that the files belong to.
    pub moves: Vec<usize>,
    pub files: Vec<FileEdit>,
    /// The Application's sources as they have to be, if an option of theirs changes.
    pub sources: Option<Vec<Source>>,
    /// What was left out of the rendering, since only Argo CD can run it.
    pub left_out: Option<LeftOut>,
    pub rendered: Vec<Rendered>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    /// Resources that the commit takes out of Git, and that are still live.
    pub prunes: Vec<Key>,
    pub others: Vec<Affected>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LeftOut {
    Generator,
    Plugin,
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
        let sources = (workspace.sources != workspace.app.sources()).then(|| workspace.sources.clone());
        let Some((source, tree)) = edited.next() else { return Ok(Self { sources, ..Self::default() }) };
        let moves = workspace.moving_with(source);
        if edited.any(|(other, _)| !moves.contains(&other)) {
            return Err(
                refused!("the edits belong to two branches").hint("capture them one after the other, with --only")
            );
        }
        let others = readers.affected(workspace, source);
        let feeds_their_secret = others.iter().flat_map(|other| &other.changes).any(|change| change.contains(HIDDEN));
        let files = file_edits(tree, &|file| feeds_their_secret || secret(file))?;
        Ok(Self { moves, files, sources, others, ..Self::default() })
    }

    pub(super) fn rendering(self, before: &Objects, after: &Objects) -> Self {
        Self { rendered: Rendered::between(before, after), ..self }
    }
}

/// For files that a person edited, or a revert did: what they render to is shown, and not proved.
pub fn of_files(checkout: &Checkout, source: usize, files: &Files, others: &Others) -> Result<Proposal> {
    let mut workspace = checkout.open()?;
    let (readers, pristine, before) = (Readers::of(&workspace, others), workspace.clone(), workspace.render());
    for (path, content) in files {
        workspace.write(source, path, content.clone())?;
    }
    let (before, after) = match (before, workspace.render()) {
        (Ok(_), Err(error)) => {
            return Err(refused!("after this change the source does not render").details([error.summary()]));
        }
        // Only Argo CD can render it.
        (Err(_), Err(error)) => {
            let notes = vec![format!("The effect cannot be shown: {}", error.summary())];
            return Ok(Proposal { notes, ..Proposal::of(&workspace, &readers, &|_| true)? });
        }
        (before, Ok(after)) => (before.unwrap_or_default(), after),
    };
    let effect = stable_changes((&pristine, &before), (&workspace, &after));
    let mut notes: Vec<String> = effect.iter().map(|change| format!("rendered: {}", change.summary())).collect();
    notes.extend(effect.is_empty().then(|| "Rendered: it changes nothing in this Application.".into()));
    let prunes = effect.iter().filter(|change| change.is_prune()).map(|change| change.resource.clone()).collect();
    // What a file is to other Applications has not been rendered, and may be a Secret.
    let inputs: Vec<String> = (0..workspace.trees.len())
        .flat_map(|index| workspace.inputs(index).unwrap_or_default())
        .map(|(_, path)| path)
        .collect();
    let is_ours = |file: &str| inputs.iter().any(|input| input.is_empty() || crate::base::text::is_within(file, input));
    let secret = |file: &str| !is_ours(file) || effect.iter().any(|change| change.resource.is_secret());
    let again = (0..workspace.trees.len())
        .any(|index| workspace.tool(index) == Ok(Tool::Helm))
        .then(|| workspace.at_another_commit().render());
    let warnings = Proof::new(after.clone(), again.and_then(Result::ok).as_ref()).warnings(workspace.app);
    Ok(Proposal { notes, warnings, prunes, ..Proposal::of(&workspace, &readers, &secret)?.rendering(&before, &after) })
}

/// The Secrets that a file declares, whether or not this Application renders it.
fn secrets_in(tree: &Tree, file: &str) -> Vec<Value> {
    let objects = plain::read(tree, file).unwrap_or_default().into_iter().map(|found| found.object);
    objects.filter(|object| Key::of(object).is_secret()).collect()
}

/// In JSON or flow style, a Secret can share a line with another resource.
fn has_value_of(line: &str, secrets: &[Value]) -> bool {
    let parts = secrets.iter().flat_map(|secret| [&secret["data"], &secret["stringData"]]).filter_map(Value::as_object);
    let is_there = |(name, value): (&String, &Value)| {
        let written = value.to_string();
        line.contains(name)
            && (line.contains(written.trim_matches('"')) || value.as_str().is_some_and(|text| line.contains(text)))
    };
    parts.flatten().any(is_there)
}

fn file_edits(tree: &Tree, secret: &dyn Fn(&str) -> bool) -> Result<Vec<FileEdit>> {
    let edit = |(path, content): (&String, &Option<String>)| {
        let before = tree.pristine().text(path)?.unwrap_or_default();
        let diff = TextDiff::from_lines(&before, content.as_deref().unwrap_or_default());
        // The changed lines alone: their neighbours may belong to a Secret.
        let changed = || diff.iter_all_changes().filter(|line| line.tag() != ChangeTag::Equal);
        let declared = secrets_in(tree, path);
        let secret = secret(path)
            || secrets_in(&tree.pristine(), path) != declared
            || changed().any(|line| has_value_of(line.value(), &declared));
        let patch = changed()
            .map(|line| format!("{}{}", line.tag(), if secret { HIDDEN } else { line.value().trim_end() }))
            .collect();
        let name = |side: &str, exists: bool| if exists { format!("{side}/{path}") } else { "/dev/null".into() };
        let unified = diff
            .unified_diff()
            .context_radius(0)
            .header(&name("a", tree.pristine().is_file(path)), &name("b", content.is_some()))
            .to_string();
        let submodule = tree.submodule_of(path);
        let unified = (!secret && submodule.is_none()).then_some(unified);
        Ok(FileEdit { path: path.clone(), content: content.clone(), patch, unified, submodule })
    };
    tree.edits.iter().map(edit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::fixture;

    #[test]
    fn the_lines_of_a_secret_that_nothing_renders_are_hidden_and_its_neighbours_are_not() {
        let text = "apiVersion: v1\nkind: Secret\nstringData:\n  a: hunter2\n---\nreplicas: 1\n";
        let (_folder, repo) = fixture::repo();
        let mut tree = repo.tree(&fixture::commit(&repo, None, &[("all.yaml", text, git2::FileMode::Blob)])).unwrap();
        for (from, to, shown) in [("hunter2", "hunter3", false), ("replicas: 1", "replicas: 2", true)] {
            tree.write("all.yaml", Some(text.replace(from, to))).unwrap();
            let edit = file_edits(&tree, &|_| false).unwrap().remove(0);
            assert_eq!((edit.patch.concat().contains(from), edit.unified.is_some()), (shown, shown));
        }
    }

    #[test]
    fn a_line_that_a_secret_shares_is_hidden() {
        let text = r#"{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"v1","kind":"Secret","stringData":{"a":"hunter2"}},{"apiVersion":"v1","kind":"Pod","n":1}]}"#;
        let (_folder, repo) = fixture::repo();
        let mut tree = repo.tree(&fixture::commit(&repo, None, &[("all.json", text, git2::FileMode::Blob)])).unwrap();
        tree.write("all.json", Some(text.replace(":1}", ":2}"))).unwrap();
        let edit = file_edits(&tree, &|_| false).unwrap().remove(0);
        assert!(!edit.patch.concat().contains("hunter2") && edit.unified.is_none(), "{edit:?}");
    }
}
