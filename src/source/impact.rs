//! Which other Applications a commit would change.

use super::proof::Proof;
use super::workspace::Workspace;
use crate::base::Result;
use crate::git::Tree;
use crate::model::{Affected, App, Change, Objects, compare};

/// Past this many, an Application that reads an edited file is taken to change.
const MOST_RENDERED: usize = 12;

/// The Applications on the same branch of the same repository, and the paths that each reads.
pub struct Readers<'a> {
    all: Vec<Reader<'a>>,
    pub listed: usize,
    /// Those that cannot be read, and so may read anything.
    pub unreadable: Vec<String>,
}

struct Reader<'a> {
    workspace: Workspace<'a>,
    /// For each of its sources, the one of ours that it follows too.
    shared: Vec<Option<usize>>,
    paths: Vec<String>,
}

impl<'a> Readers<'a> {
    pub fn of(ours: &Workspace<'a>, others: &'a [App]) -> Self {
        let reader = |app: &'a App| {
            let shared: Vec<_> = app
                .sources()
                .iter()
                .map(|theirs| ours.app.sources().iter().position(|own| own.is_git() && own.same_branch(theirs)))
                .collect();
            shared.iter().flatten().next()?;
            let trees =
                shared.iter().map(|own| own.and_then(|own| ours.trees[own].as_ref().map(Tree::pristine))).collect();
            let seen = app.revisions();
            let revisions = shared
                .iter()
                .enumerate()
                .map(|(n, own)| own.map(|own| &ours.revisions[own]).or(seen.get(n)).cloned().unwrap_or_default())
                .collect();
            let workspace = Workspace { app, revisions, branches: &[], surroundings: ours.surroundings, trees };
            // One whose files cannot be read is taken to read its whole folder.
            let inputs = |index: usize| {
                workspace.inputs(index).unwrap_or_else(|_| vec![(index, app.sources()[index].path.clone())])
            };
            let paths =
                (0..shared.len()).flat_map(inputs).filter(|(index, _)| shared[*index].is_some()).map(|(_, path)| path);
            // A symlink reads what it leads to.
            let tree = workspace.trees.iter().flatten().next()?;
            let paths = paths.flat_map(|path| tree.reach(&path)).collect();
            Some(Reader { paths, shared, workspace })
        };
        let others = others.iter().filter(|app| app.metadata.uid != ours.app.metadata.uid);
        let unreadable = others.clone().filter(|app| app.unreadable.is_some()).map(App::name).collect();
        Self { listed: others.clone().count(), unreadable, all: others.filter_map(reader).collect() }
    }

    pub(super) fn reading(&self, file: &str) -> impl Iterator<Item = usize> {
        let within = move |path: &String| path.is_empty() || crate::base::text::is_within(file, path);
        self.all.iter().enumerate().filter(move |(_, reader)| reader.paths.iter().any(within)).map(|(n, _)| n)
    }

    pub fn affected(&self, ours: &Workspace, source: usize) -> Vec<Affected> {
        let Some(edited) = &ours.trees[source] else { return Vec::new() };
        let readers: std::collections::BTreeSet<usize> =
            edited.edits.keys().flat_map(|file| self.reading(file)).collect();
        let effect = |(nth, reader): (usize, &Reader)| {
            let changes = match (nth < MOST_RENDERED).then(|| reader.changes(ours)) {
                Some(Ok(changes)) => changes,
                Some(Err(error)) => {
                    vec![format!("it reads an edited file, and cannot be rendered here: {}", error.summary())]
                }
                None => vec!["it reads an edited file".into()],
            };
            (!changes.is_empty()).then(|| Affected { app: reader.workspace.app.name(), changes })
        };
        readers.into_iter().map(|n| &self.all[n]).enumerate().filter_map(effect).collect()
    }
}

impl Reader<'_> {
    fn changes(&self, ours: &Workspace) -> Result<Vec<String>> {
        let mut edited = self.workspace.clone();
        for (tree, own) in edited.trees.iter_mut().zip(&self.shared) {
            *tree = own.and_then(|own| ours.trees[own].clone());
        }
        let changes = stable_changes((&self.workspace, &self.workspace.render()?), (&edited, &edited.render()?));
        Ok(changes.iter().map(|change| change.summary()).collect())
    }
}

/// A workspace and what it renders to.
type Side<'a> = (&'a Workspace<'a>, &'a Objects);

/// The differences, without those that are random on both sides. A password that becomes random is a change.
pub fn stable_changes(before: Side, after: Side) -> Vec<Change> {
    let mut changes = compare::all_renderings(before.1, after.1);
    let noise = unstable(before, unstable(after, changes.clone()));
    changes.retain(|change| !noise.contains(change));
    changes
}

fn unstable((workspace, rendering): Side, changes: Vec<Change>) -> Vec<Change> {
    let Some(Ok(again)) = (!changes.is_empty()).then(|| workspace.render()) else { return Vec::new() };
    let proof = Proof::new(rendering.clone(), Some(&again));
    changes.into_iter().filter(|change| proof.is_unstable(change)).collect()
}
