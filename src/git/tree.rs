//! The files of one commit, with proposed edits laid over them. No path or symlink leads outside it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use git2::build::TreeUpdateBuilder;
use git2::{FileMode, ObjectType, Oid, Repository, TreeWalkResult};

use super::Repo;
use super::repo::find;
use crate::base::{Context, Result, is_within};
use crate::model::Submodule;

pub(super) const SYMLINK: i32 = 0o120_000;
const SUBMODULE: i32 = 0o160_000;
const MOST_LINKS: usize = 16;
const LARGEST_FILE: usize = 32 << 20;

#[derive(Clone)]
pub struct Tree {
    clone: Rc<Repo>,
    repo: Rc<Repository>,
    /// With the submodules that have been read so far in place of their links.
    root: Rc<Cell<Oid>>,
    /// Their folders, outer before inner.
    submodules: Rc<RefCell<Vec<Submodule>>>,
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
            ".." => return Err(failed!("the path {path} leads out of the repository")),
            part => parts.push(part),
        }
    }
    Ok(parts.join("/"))
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// A relative URL is taken from that of the repository around it.
fn submodule_url(gitmodules: &str, folder: &str, outer: &str) -> Option<String> {
    let mut file = tempfile::NamedTempFile::new().ok()?;
    std::io::Write::write_all(&mut file, gitmodules.as_bytes()).ok()?;
    let config = git2::Config::open(file.path()).ok()?;
    let mut name = None;
    let note = |entry: &git2::ConfigEntry| {
        if String::from_utf8_lossy(entry.value_bytes()).trim_end_matches('/') == folder {
            name = String::from_utf8_lossy(entry.name_bytes()).strip_suffix("path").map(str::to_owned);
        }
    };
    config.entries(Some(r"^submodule\..*\.path$")).ok()?.for_each(note).ok()?;
    let url = config.get_string(&format!("{}url", name?)).ok()?;
    let (mut base, mut rest) = (outer.trim_end_matches('/'), url.as_str());
    let mut joint = '/';
    while let Some(more) = rest.strip_prefix("../") {
        let cut = base.rfind(['/', ':'])?;
        (joint, base, rest) = (base[cut..].chars().next()?, &base[..cut], more);
    }
    Some(if url.starts_with('.') { format!("{base}{joint}{}", rest.trim_start_matches("./")) } else { url.clone() })
}

impl Tree {
    /// An object that is named and cannot be read means a damaged clone, and not a missing file.
    fn intact<T>(&self, read: Result<T, git2::Error>) -> Result<T, git2::Error> {
        read.inspect_err(|error| {
            if error.class() != git2::ErrorClass::Tree {
                self.clone.condemn();
            }
        })
    }

    fn entry(&self, path: &str) -> Option<(Oid, i32, Option<ObjectType>)> {
        if path.is_empty() {
            return Some((self.root.get(), 0, Some(ObjectType::Tree)));
        }
        let entry =
            self.intact(self.repo.find_tree(self.root.get()).and_then(|root| root.get_path(path.as_ref()))).ok()?;
        Some((entry.id(), entry.filemode(), entry.kind()))
    }

    /// The innermost one that `path` is in, of those that have been read.
    pub fn submodule_of(&self, path: &str) -> Option<Submodule> {
        self.submodules.borrow().iter().rfind(|one| is_within(path, &one.folder)).cloned()
    }

    /// Puts the files of the submodule at `folder` in place of its link. Argo CD checks submodules out.
    fn mount(&self, folder: &str, commit: Oid) -> Result<()> {
        let (within, outer) = self
            .submodule_of(folder)
            .map_or((String::new(), self.clone.url.clone()), |outer| (outer.folder, outer.url));
        let declared = self.text(&normalize(&within, ".gitmodules")?)?.unwrap_or_default();
        let url = submodule_url(&declared, folder[within.len()..].trim_start_matches('/'), &outer)
            .ok_or_else(|| failed!("{folder} is a submodule that .gitmodules does not name"))?;
        let theirs = Repo { url: url.clone(), ..(*self.clone).clone() };
        if !theirs.offline {
            let (runtime, commit) = (tokio::runtime::Handle::current(), commit.to_string());
            let fetched = tokio::task::block_in_place(|| runtime.block_on(theirs.fetch_once(&commit)));
            fetched.map_err(|error| error.about(format_args!("the submodule {folder}")))?;
        }
        let graft = || {
            let (files, root) = (self.repo.find_commit(commit)?.tree_id(), self.repo.find_tree(self.root.get())?);
            let without =
                self.repo.find_tree(TreeUpdateBuilder::new().remove(folder)?.create_updated(&self.repo, &root)?)?;
            TreeUpdateBuilder::new().upsert(folder, files, FileMode::Tree)?.create_updated(&self.repo, &without)
        };
        self.root.set(graft().context(format_args!("cannot read the submodule {folder}"))?);
        self.submodules.borrow_mut().push(Submodule { folder: folder.into(), url, commit: commit.to_string() });
        Ok(())
    }

    /// Where `path` leads once its symlinks are followed.
    pub fn real(&self, path: &str) -> Result<String> {
        let mut path = normalize("", path)?;
        for _ in 0..MOST_LINKS {
            let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
            let is_link = |entry: &(Oid, i32, _)| matches!(entry.1, SYMLINK | SUBMODULE);
            let link = ends.into_iter().find_map(|end| Some((end, self.entry(&path[..end]).filter(is_link)?)));
            let Some((end, (blob, mode, _))) = link else { return Ok(path) };
            if mode == SUBMODULE {
                self.mount(&path[..end], blob)?;
                continue;
            }
            let to = String::from_utf8_lossy(&self.blob(blob, &path)?).into_owned();
            if to.starts_with('/') {
                return Err(failed!("the symlink {} leads out of the repository", &path[..end]));
            }
            path = normalize(folder_of(&path[..end]), &format!("{to}{}", &path[end..]))?;
        }
        Err(failed!("{path} is behind more than {MOST_LINKS} symlinks"))
    }

    fn blob(&self, id: Oid, path: &str) -> Result<Vec<u8>> {
        let doing = format_args!("cannot read {path}");
        if self.intact(self.repo.odb().and_then(|objects| objects.read_header(id))).context(doing)?.0 > LARGEST_FILE {
            return Err(failed!("{path} is larger than {} MiB", LARGEST_FILE >> 20));
        }
        Ok(self.intact(self.repo.find_blob(id)).context(doing)?.content().to_vec())
    }

    pub fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let path = self.real(path)?;
        match (self.edits.get(&path), self.entry(&path)) {
            (Some(edited), _) => Ok(edited.clone().map(String::into_bytes)),
            (None, Some((id, _, Some(ObjectType::Blob)))) => self.blob(id, &path).map(Some),
            _ => Ok(None),
        }
    }

    /// As [`Self::bytes`], for a file whose pointer will not do.
    pub fn content(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match self.bytes(path)? {
            Some(pointer) if pointer.starts_with(b"version https://git-lfs.github.com/spec/") => {
                Err(refused!("{path} is kept in Git LFS, which synchold does not fetch")
                    .hint("with an `argocd login`, Argo CD renders it for the diff"))
            }
            content => Ok(content),
        }
    }

    pub fn text(&self, path: &str) -> Result<Option<String>> {
        let not_text = |_| failed!("{path} is not UTF-8").hint("save it as UTF-8");
        self.content(path)?.map(|bytes| String::from_utf8(bytes).map_err(not_text)).transpose()
    }

    pub fn write(&mut self, path: &str, content: Option<String>) -> Result<()> {
        let path = self.real(path)?;
        if let [_, Submodule { folder, url, .. }, ..] =
            Vec::from_iter(self.submodules.borrow().iter().filter(|one| is_within(&path, &one.folder)))[..]
        {
            return Err(refused!("{path} is in {folder}, a submodule of a submodule")
                .details([format!("change it in {url}, and move both submodules")]));
        }
        self.edits.insert(path, content);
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
        let missing = || failed!("the repository has no folder {folder}");
        let tree = self.entry(&real).filter(|entry| entry.2 == Some(ObjectType::Tree));
        let tree = tree.and_then(|entry| self.intact(self.repo.find_tree(entry.0)).ok()).ok_or_else(missing)?;
        let (mut files, mut submodules) = (std::collections::BTreeSet::new(), Vec::new());
        let visit = |parent: &str, entry: &git2::TreeEntry| {
            let name = format!("{parent}{}", String::from_utf8_lossy(entry.name_bytes()));
            match entry.kind() {
                Some(ObjectType::Blob) => drop(files.insert(name)),
                Some(ObjectType::Commit) if recurse => submodules.push(name),
                _ => {}
            }
            if recurse { TreeWalkResult::Ok } else { TreeWalkResult::Skip }
        };
        self.intact(tree.walk(git2::TreeWalkMode::PreOrder, visit)).context(format_args!("cannot list {folder}"))?;
        for name in submodules {
            files.extend(self.files(&normalize(&real, &name)?, true)?.iter().map(|file| format!("{name}/{file}")));
        }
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
        let all = links.iter().filter_map(|link| self.real(link).ok()).chain([real.clone()]);
        // In a commit, all of a submodule is one entry.
        let outermost = |path: String| {
            self.submodules
                .borrow()
                .iter()
                .map(|one| one.folder.clone())
                .find(|folder| is_within(&path, folder))
                .unwrap_or(path)
        };
        all.map(outermost).collect()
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

impl Repo {
    pub fn tree(&self, commit: &str) -> Result<Tree> {
        let repo = self.open()?;
        let root = Rc::new(Cell::new(find(&repo, commit)?.tree_id()));
        let (submodules, edits) = Default::default();
        Ok(Tree { clone: Rc::new(self.clone()), repo: Rc::new(repo), root, submodules, edits })
    }
}
