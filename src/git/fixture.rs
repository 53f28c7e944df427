//! Clones for unit tests, made with no `git` and no network.

use git2::{FileMode, Signature};
use tempfile::TempDir;

use super::repo::find;
use super::{Git, Repo};

pub fn repo() -> (TempDir, Repo) {
    let cache = tempfile::tempdir().unwrap();
    let repo = Git { cache: cache.path().into(), ..Git::default() }.repo("unused").unwrap();
    (cache, repo)
}

/// A commit that has exactly these files, all at the top.
pub fn commit(repo: &Repo, parent: Option<&str>, files: &[(&str, &str, FileMode)]) -> String {
    let repo = repo.open().unwrap();
    let mut tree = repo.treebuilder(None).unwrap();
    for (name, content, mode) in files {
        tree.insert(*name, repo.blob(content.as_bytes()).unwrap(), (*mode).into()).unwrap();
    }
    let tree = repo.find_tree(tree.write().unwrap()).unwrap();
    let parent = parent.map(|parent| find(&repo, parent).unwrap());
    let author = Signature::now("oncall", "oncall@example.invalid").unwrap();
    repo.commit(None, &author, &author, "A change", &tree, &Vec::from_iter(&parent)).unwrap().to_string()
}
