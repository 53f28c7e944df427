//! Which other Applications a commit would change.

use super::others::Others;
use super::proof::Proof;
use super::workspace::{Checkout, Workspace};
use crate::base::Result;
use crate::git::{Logged, Tree};
use crate::model::Source;
use crate::model::{Affected, App, Change, Key, Objects, compare};
use serde_json::Value;

/// Past this many, an Application that reads an edited file is taken to change.
const MOST_RENDERED: usize = 12;

/// The Applications on the same branch of the same repository, and the paths that each reads.
pub struct Readers<'a> {
    all: Vec<Reader<'a>>,
    others: &'a Others,
}

struct Reader<'a> {
    workspace: Workspace<'a>,
    /// For each of its sources, the one of ours that it follows too.
    shared: Vec<Option<usize>>,
    paths: Vec<String>,
}

impl<'a> Readers<'a> {
    pub fn of(ours: &Workspace<'a>, others: &'a Others) -> Self {
        let reader = |app: &'a App| {
            let shared: Vec<_> = app
                .sources()
                .iter()
                .map(|theirs| ours.app.sources().iter().position(|own| own.is_git() && own.same_branch(theirs)))
                .collect();
            shared.iter().flatten().next()?;
            let trees =
                shared.iter().map(|own| own.and_then(|own| ours.trees[own].as_ref().map(Tree::pristine))).collect();
            let workspace = Workspace::new(app, revisions(app, ours, &shared), ours.surroundings, trees);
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
        Self {
            all: others.iter().filter(|app| app.metadata.uid != ours.app.metadata.uid).filter_map(reader).collect(),
            others,
        }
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
            let changes = match (nth < MOST_RENDERED).then(|| reader.changes(ours, self.others)) {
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

/// Ours where it follows the same branch, and otherwise what Argo CD last saw.
fn revisions(app: &App, ours: &Workspace, shared: &[Option<usize>]) -> Vec<String> {
    let seen = app.revisions();
    let one = |(n, own): (usize, &Option<usize>)| own.map(|own| &ours.revisions[own]).or(seen.get(n)).cloned();
    shared.iter().enumerate().map(one).map(Option::unwrap_or_default).collect()
}

impl Reader<'_> {
    fn changes(&self, ours: &Workspace, others: &Others) -> Result<Vec<String>> {
        let (sketch, app) = (self.workspace.app, (others.whole)(self.workspace.app)?);
        let is_as_it_was = |(now, then): (&Source, &Source)| now.same_branch(then);
        if app.sources().len() != sketch.sources().len()
            || !app.sources().iter().zip(sketch.sources()).all(is_as_it_was)
        {
            return Err(failed!("its sources have just changed"));
        }
        let before =
            Workspace::new(&app, revisions(&app, ours, &self.shared), ours.surroundings, self.workspace.trees.clone());
        let mut edited = before.clone();
        for (tree, own) in edited.trees.iter_mut().zip(&self.shared) {
            *tree = own.and_then(|own| ours.trees[own].clone());
        }
        let changes = stable_changes((&before, &before.render()?), (&edited, &edited.render()?));
        Ok(changes.iter().map(|change| change.summary()).collect())
    }
}

/// The first `most` of these commits to a source that changed the rendering, or may have.
pub fn changing(checkout: &Checkout, source: usize, commits: &[Logged], most: usize) -> Vec<Logged> {
    let (sources, repo) = (checkout.app.sources(), checkout.repos[source].as_ref());
    let changes_it = |commit: &String| {
        // The revision stays, since a source that reads it would change with every commit.
        let at = |commit: &str| {
            let mut workspace = checkout.open().ok()?;
            for n in (0..sources.len()).filter(|&n| sources[n].same_branch(&sources[source])) {
                workspace.trees[n] = Some(repo?.tree(commit).ok()?);
            }
            Some((workspace.render().ok()?, workspace))
        };
        let sides = at(&format!("{commit}^")).zip(at(commit));
        sides.is_none_or(|((old, before), (new, after))| !stable_changes((&before, &old), (&after, &new)).is_empty())
    };
    let mut found = Vec::new();
    for batch in commits.chunks(4) {
        std::thread::scope(|scope| {
            let runtime = tokio::runtime::Handle::try_current().ok();
            let spawn = |logged: &'_ Logged| {
                let (runtime, commit) = (runtime.clone(), logged.commit.clone());
                scope.spawn(move || (runtime.as_ref().map(|runtime| runtime.enter()), changes_it(&commit)).1)
            };
            let running: Vec<_> = batch.iter().map(spawn).collect();
            found.extend(
                running
                    .into_iter()
                    .zip(batch)
                    .filter_map(|(one, logged)| one.join().unwrap_or(true).then(|| logged.clone())),
            );
        });
        if found.len() >= most {
            break;
        }
    }
    found.truncate(most);
    found
}

/// What changes in an Application that is given another spec, and the resources that it changes in.
pub fn between(before: &Checkout, after: &Checkout) -> Result<(Vec<Change>, Vec<Rendered>)> {
    let (before, after) = (before.open()?, after.open()?);
    let (old, new) = (before.render()?, after.render()?);
    Ok((stable_changes((&before, &old), (&after, &new)), Rendered::between(&old, &new)))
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

/// A resource that a commit changes or adds.
#[derive(Clone)]
pub struct Rendered {
    pub key: Key,
    pub before: Option<Value>,
    pub after: Value,
}

impl Rendered {
    pub fn between(before: &Objects, after: &Objects) -> Vec<Self> {
        let changed = after.iter().filter(|(key, after)| before.get(key) != Some(after));
        changed
            .map(|(key, after)| Self { key: key.clone(), before: before.get(key).cloned(), after: after.clone() })
            .collect()
    }
}
