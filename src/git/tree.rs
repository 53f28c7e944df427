//! The files of one commit, with proposed edits laid over them. No path or symlink leads outside it.

use std::collections::BTreeMap;
use std::rc::Rc;

use git2::{ObjectType, Oid, Repository, TreeWalkResult};

use crate::model::error::{Context, Error, Result};

pub(super) const SYMLINK: i32 = 0o120_000;
const MOST_LINKS: usize = 16;
const LARGEST_FILE: usize = 32 << 20;

#[derive(Clone)]
pub struct Tree {
    repo: Rc<Repository>,
    root: Oid,
    /// By real path. `None` deletes the file.
    pub edits: BTreeMap<String, Option<String>>,
}

/// `path`, seen from `folder`, as a path from the root.
pub fn normalize(folder: &str, path: &str) -> Result<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.pop().is_some() => {}
            ".." => return Err(Error::failed(format!("the path {path} leads out of the repository"))),
            part => parts.push(part),
        }
    }
    Ok(parts.join("/"))
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

impl Tree {
    pub(super) fn new(repo: Repository, root: Oid) -> Self {
        Self { repo: Rc::new(repo), root, edits: BTreeMap::new() }
    }

    fn entry(&self, path: &str) -> Option<(Oid, i32, Option<ObjectType>)> {
        if path.is_empty() {
            return Some((self.root, 0, Some(ObjectType::Tree)));
        }
        let entry = self.repo.find_tree(self.root).ok()?.get_path(path.as_ref()).ok()?;
        Some((entry.id(), entry.filemode(), entry.kind()))
    }

    /// Where `path` leads once its symlinks are followed.
    pub fn real(&self, path: &str) -> Result<String> {
        let mut path = normalize("", path)?;
        for _ in 0..MOST_LINKS {
            let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
            let link = ends
                .into_iter()
                .find_map(|end| Some((end, self.entry(&path[..end]).filter(|entry| entry.1 == SYMLINK)?.0)));
            let Some((end, blob)) = link else { return Ok(path) };
            let to = String::from_utf8_lossy(&self.blob(blob, &path)?).into_owned();
            if to.starts_with('/') {
                return Err(Error::failed(format!("the symlink {} leads out of the repository", &path[..end])));
            }
            path = normalize(folder_of(&path[..end]), &format!("{to}{}", &path[end..]))?;
        }
        Err(Error::failed(format!("{path} is behind more than {MOST_LINKS} symlinks")))
    }

    fn blob(&self, id: Oid, path: &str) -> Result<Vec<u8>> {
        let doing = format_args!("cannot read {path}");
        if self.repo.odb().and_then(|objects| objects.read_header(id)).context(doing)?.0 > LARGEST_FILE {
            return Err(Error::failed(format!("{path} is larger than {} MiB", LARGEST_FILE >> 20)));
        }
        Ok(self.repo.find_blob(id).context(doing)?.content().to_vec())
    }

    pub fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let path = self.real(path)?;
        match (self.edits.get(&path), self.entry(&path)) {
            (Some(edited), _) => Ok(edited.clone().map(String::into_bytes)),
            (None, Some((id, _, Some(ObjectType::Blob)))) => self.blob(id, &path).map(Some),
            _ => Ok(None),
        }
    }

    pub fn text(&self, path: &str) -> Result<Option<String>> {
        let not_text = |_| Error::failed(format!("{path} is not UTF-8")).hint("save it as UTF-8");
        self.bytes(path)?.map(|bytes| String::from_utf8(bytes).map_err(not_text)).transpose()
    }

    pub fn write(&mut self, path: &str, content: Option<String>) -> Result<()> {
        self.edits.insert(self.real(path)?, content);
        Ok(())
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.real(path).is_ok_and(|path| match self.edits.get(&path) {
            Some(edited) => edited.is_some(),
            None => self.entry(&path).is_some_and(|entry| entry.2 == Some(ObjectType::Blob)),
        })
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.real(path).is_ok_and(|path| self.entry(&path).is_some_and(|entry| entry.2 == Some(ObjectType::Tree)))
    }

    /// The files and symlinks in `folder`, relative to it, in order.
    pub fn files(&self, folder: &str, recurse: bool) -> Result<Vec<String>> {
        let real = self.real(folder)?;
        let missing = || Error::failed(format!("the repository has no folder {folder}"));
        let tree = self.entry(&real).and_then(|entry| self.repo.find_tree(entry.0).ok()).ok_or_else(missing)?;
        let mut files = std::collections::BTreeSet::new();
        let visit = |parent: &str, entry: &git2::TreeEntry| {
            if entry.kind() == Some(ObjectType::Blob) {
                files.insert(format!("{parent}{}", String::from_utf8_lossy(entry.name_bytes())));
            }
            if recurse { TreeWalkResult::Ok } else { TreeWalkResult::Skip }
        };
        tree.walk(git2::TreeWalkMode::PreOrder, visit).context(format_args!("cannot list {folder}"))?;
        let prefix = if real.is_empty() { real } else { real + "/" };
        for (path, content) in &self.edits {
            match path.strip_prefix(&prefix).filter(|file| recurse || !file.contains('/')) {
                Some(file) if content.is_some() => drop(files.insert(file.to_owned())),
                Some(file) => drop(files.remove(file)),
                None => {}
            }
        }
        Ok(files.into_iter().collect())
    }

    /// The real paths that reading `path` may reach: itself, and what the symlinks in it lead to.
    pub fn reach(&self, path: &str) -> Vec<String> {
        let Ok(real) = self.real(path) else { return Vec::new() };
        let mut links = Vec::new();
        if let Some(folder) = self.entry(&real).and_then(|entry| self.repo.find_tree(entry.0).ok()) {
            let visit = |parent: &str, entry: &git2::TreeEntry| {
                links.extend(
                    (entry.filemode() == SYMLINK)
                        .then(|| format!("{real}/{parent}{}", String::from_utf8_lossy(entry.name_bytes()))),
                );
                TreeWalkResult::Ok
            };
            folder.walk(git2::TreeWalkMode::PreOrder, visit).ok();
        }
        links.iter().filter_map(|link| self.real(link).ok()).chain([real.clone()]).collect()
    }

    /// What is at each path, to tell whether two commits differ there.
    pub fn ids(&self, paths: &[String]) -> Vec<Option<String>> {
        paths.iter().map(|path| self.entry(path).map(|entry| entry.0.to_string())).collect()
    }

    /// The same commit with no edits.
    pub fn pristine(&self) -> Self {
        Self { edits: BTreeMap::new(), ..self.clone() }
    }
}
