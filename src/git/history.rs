//! Questions about a clone's history, and taking a commit back.

use git2::{Commit, Index, Repository};
use jiff::Timestamp;

use super::Repo;
use super::repo::find;
use super::tree::SYMLINK;
use crate::base::{Context, Result, short_sha};

/// Paths, each with its content unless it is deleted.
type Files = Vec<(String, Option<Vec<u8>>)>;

const SEARCHED: usize = 5000;
const DOING: &str = "cannot read the history";

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Logged {
    pub commit: String,
    pub author: String,
    pub subject: String,
    pub at: Timestamp,
}

fn logged(commit: &Commit) -> Logged {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let at = Timestamp::from_second(commit.time().seconds()).unwrap_or_default();
    Logged {
        commit: commit.id().to_string(),
        author: text(commit.author().name_bytes()),
        subject: text(commit.summary_bytes().unwrap_or_default()),
        at,
    }
}

/// The paths at which `index` differs from `commit`, each with its content. `None` if it has conflicts.
fn changes(repo: &Repository, commit: &Commit, mut index: Index) -> Result<Option<Files>, git2::Error> {
    if index.has_conflicts() {
        return Ok(None);
    }
    let merged = repo.find_tree(index.write_tree_to(repo)?)?;
    let diff = repo.diff_tree_to_tree(Some(&commit.tree()?), Some(&merged), None)?;
    let files = diff.deltas().map(|delta| delta.new_file()).map(|file| {
        let content =
            file.exists().then(|| repo.find_blob(file.id()).map(|blob| blob.content().to_vec())).transpose()?;
        Ok((String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into_owned(), content))
    });
    files.collect::<Result<_, _>>().map(Some)
}

impl Repo {
    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&self, tip: &str, commit: &str) -> Result<bool> {
        let repo = self.open()?;
        let (tip, commit) = (find(&repo, tip)?.id(), find(&repo, commit)?.id());
        Ok(tip == commit || repo.graph_descendant_of(tip, commit).context(DOING)?)
    }

    /// Whether `tip` has what `commit` changed, be it by a merge, a squash or a rebase.
    pub fn has_merged(&self, tip: &str, commit: &str) -> Result<bool> {
        self.gives(tip, commit, &[])
    }

    /// Whether merging `commit` into `tip` changes exactly `files`.
    fn gives(&self, tip: &str, commit: &str, files: &[(String, Option<String>)]) -> Result<bool> {
        let wanted: Files =
            files.iter().cloned().map(|(path, content)| (path, content.map(String::into_bytes))).collect();
        let repo = self.open()?;
        let (ours, theirs) = (find(&repo, tip)?, find(&repo, commit)?);
        let adds =
            repo.merge_commits(&ours, &theirs, None).and_then(|index| changes(&repo, &ours, index)).context(DOING)?;
        Ok(adds.is_some_and(|adds| adds.len() == wanted.len() && wanted.iter().all(|file| adds.contains(file))))
    }

    /// Whether merging `pushed`, which is on the server, would change just what `planned` does.
    pub async fn has_as_its_change(&self, pushed: &str, planned: &crate::model::Commit) -> bool {
        self.fetch(pushed).await.is_ok() && self.gives(&planned.parent, pushed, &planned.contents()) == Ok(true)
    }

    pub fn describe(&self, commit: &str) -> Result<Logged> {
        Ok(logged(&find(&self.open()?, commit)?))
    }

    /// The newest commits up to `tip`, and after `since`, that change something at or under one of `paths`.
    pub fn log(&self, tip: &str, since: Option<&str>, paths: &[String], most: usize) -> Result<Vec<Logged>> {
        let repo = self.open()?;
        let under = |commit: &Commit| {
            let tree = commit.tree().ok()?;
            let id = |path: &String| {
                if path.is_empty() {
                    Some(tree.id())
                } else {
                    tree.get_path(path.as_ref()).ok().map(|entry| entry.id())
                }
            };
            Some(paths.iter().map(id).collect::<Vec<_>>())
        };
        let (tip, since) = (find(&repo, tip)?.id(), since.map(|since| find(&repo, since)).transpose()?);
        let read = || -> Result<Vec<Logged>, git2::Error> {
            let mut walk = repo.revwalk()?;
            walk.simplify_first_parent()?;
            walk.push(tip)?;
            since.iter().try_for_each(|since| walk.hide(since.id()))?;
            let commits = walk.take(SEARCHED).filter_map(|id| repo.find_commit(id.ok()?).ok());
            let touching = commits.filter(|commit| under(commit) != commit.parent(0).ok().as_ref().and_then(under));
            Ok(touching.take(most).map(|commit| logged(&commit)).collect())
        };
        read().context(DOING)
    }

    /// The files as they would be if `commit` were reverted on top of `tip`.
    pub fn reverted(&self, tip: &str, commit: &str) -> Result<Vec<(String, Option<String>)>> {
        self.taken_back(tip, commit, &format!("{commit}^"), &|_| true)
    }

    /// The same for all that happened from `good` to `commit`, in the files that are `wanted`.
    pub fn taken_back(
        &self,
        tip: &str,
        commit: &str,
        good: &str,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<(String, Option<String>)>> {
        let (repo, short) = (self.open()?, short_sha(commit));
        let (ours, bad, good) = (find(&repo, tip)?, find(&repo, commit)?, find(&repo, good).ok());
        let merged = || {
            let earlier =
                good.as_ref().map_or_else(|| repo.find_tree(repo.treebuilder(None)?.write()?), Commit::tree)?;
            let mut index = repo.merge_trees(&bad.tree()?, &ours.tree()?, &earlier, None)?;
            let paths: Vec<String> =
                index.iter().map(|entry| String::from_utf8_lossy(&entry.path).into_owned()).collect();
            for path in paths.iter().filter(|path| !wanted(path)) {
                index.conflict_remove(path.as_ref()).ok();
            }
            changes(&repo, &ours, index)
        };
        let mut files = merged().context(format_args!("cannot revert {short}"))?;
        files.iter_mut().for_each(|files| files.retain(|(path, _)| wanted(path)));
        let by_hand = "revert it in your own checkout";
        let files = files.ok_or_else(|| {
            refused!("later commits conflict with reverting {short}").hint(format!("revert those first, or {by_hand}"))
        })?;
        // Edits follow symlinks, so taking one back would overwrite or delete the file that it leads to.
        let trees = [ours.tree().ok(), good.and_then(|good| good.tree().ok())];
        let is_link = |path: &str| {
            trees
                .iter()
                .flatten()
                .any(|tree| tree.get_path(path.as_ref()).is_ok_and(|entry| entry.filemode() == SYMLINK))
        };
        if let Some((path, _)) = files.iter().find(|(path, _)| is_link(path)) {
            return Err(refused!("{short} changes {path}, which is a symlink").hint(by_hand));
        }
        let text = |(path, content): (String, Option<Vec<u8>>)| match content.map(String::from_utf8).transpose() {
            Ok(content) => Ok((path, content)),
            Err(_) => Err(refused!("{short} changes {path}, which is not text").hint(by_hand)),
        };
        files.into_iter().map(text).collect()
    }
}

#[cfg(test)]
mod tests {
    use git2::FileMode::{Blob, Link};

    use crate::git::fixture;

    #[test]
    fn a_commit_that_adds_or_removes_a_symlink_is_not_reverted() {
        let (_folder, repo) = fixture::repo();
        let files = [("web.yaml", "a: 1\n", Blob), ("link.yaml", "web.yaml", Link)];
        let first = fixture::commit(&repo, None, &files[..1]);
        let added = fixture::commit(&repo, Some(&first), &files);
        let removed = fixture::commit(&repo, Some(&added), &files[..1]);
        for commit in [added, removed] {
            assert!(repo.reverted(&commit, &commit).unwrap_err().cause.contains("link.yaml, which is a symlink"));
        }
    }
}
