//! One cached bare clone: asking the server, and bringing commits into it.

use std::path::PathBuf;
use std::time::Duration;

use git2::{ObjectType, Oid, Repository};

use super::{Git, Head};
use crate::base::{Context, Error, Result, is_sha, short_sha};

const ASK_TIMEOUT: Duration = Duration::from_secs(15);
pub(super) const TRANSFER_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Debug)]
pub struct Repo {
    pub(super) git: Git,
    pub(super) dir: PathBuf,
    pub url: String,
    /// A submodule that the clone lacks is not fetched.
    pub(super) offline: bool,
}

/// A file of this name in a clone says that it has to be made anew.
const DAMAGED: &str = "damaged";

/// Forty hex digits that stand for `text` in a file's name.
pub fn digest(text: &str) -> String {
    Oid::hash_object(ObjectType::Blob, text.as_bytes()).map_or_else(|_| "0".repeat(40), |id| id.to_string())
}

impl Git {
    pub fn repo(&self, url: &str) -> Result<Repo> {
        // The name is a hash, and the URL is never stored, since it may carry a password.
        let dir = self.cache.join(digest(url));
        let doing = format!("cannot make a clone under {} (XDG_CACHE_HOME chooses the place)", self.cache.display());
        if dir.exists() && (dir.join(DAMAGED).exists() || Repository::open_bare(&dir).is_err()) {
            // Moved aside first, so that nobody sees half of it.
            let aside = tempfile::tempdir_in(&self.cache).context(&doing)?;
            std::fs::rename(&dir, aside.path().join("old")).ok();
        }
        if !dir.exists() {
            std::fs::create_dir_all(&self.cache).context(&doing)?;
            // Made aside and moved in, as another synchold may be doing the same. The folder is the user's alone.
            let fresh = tempfile::Builder::new()
                .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
                .tempdir_in(&self.cache)
                .context(&doing)?;
            Repository::init_bare(fresh.path()).context(&doing)?;
            std::fs::rename(fresh.path(), &dir)
                .or_else(|error| if dir.exists() { Ok(()) } else { Err(error) })
                .context(&doing)?;
        }
        Ok(Repo { git: self.clone(), dir, url: url.into(), offline: false })
    }
}

impl Repo {
    pub(super) fn open(&self) -> Result<Repository> {
        Repository::open_bare(&self.dir).context(format_args!("cannot open the clone {}", self.dir.display()))
    }

    /// With the remote named, the user's `includeIf "hasconfig:remote.*.url:..."` picks their identity and their key.
    pub(super) async fn run(&self, args: &[&str], timeout: std::time::Duration, doing: &str) -> Result<String> {
        let remote = format!("remote.origin.url={}", self.url);
        self.git.run(&self.dir, &[&["-c", &remote], args].concat(), timeout, doing).await
    }

    pub fn offline(self) -> Self {
        Self { offline: true, ..self }
    }

    pub fn is_damaged(&self) -> bool {
        self.dir.join(DAMAGED).exists()
    }

    pub(super) fn condemn(&self) {
        std::fs::write(self.dir.join(DAMAGED), "").ok();
    }

    /// A ref to a commit that is gone makes every fetch fail.
    fn has_broken_ref(&self) -> bool {
        let all_there =
            |repo: Repository| Some(repo.references().ok()?.all(|one| one.and_then(|one| one.peel_to_tree()).is_ok()));
        self.open().ok().and_then(all_there) != Some(true)
    }

    /// Asks the server. `None` if no branch or tag has that name, as with a range of versions.
    pub async fn head(&self, revision: &str) -> Result<Option<Head>> {
        let Some(heads) = &self.git.heads else { return self.ask_head(revision).await };
        heads.get((self.url.clone(), revision.into()), async { Ok(self.ask_head(revision).await) }).await?
    }

    async fn ask_head(&self, revision: &str) -> Result<Option<Head>> {
        if is_sha(revision) {
            return Ok(Some(Head { commit: revision.into(), branch: None }));
        }
        let name = if revision.is_empty() { "HEAD" } else { revision };
        let peeled = format!("{name}^{{}}");
        // `git daemon` leaves Nagle's algorithm on, which stalls the extra exchange of version 2 for 40 ms.
        let version = format!("protocol.version={}", if self.url.starts_with("git://") { 0 } else { 2 });
        let args = ["-c", &version, "ls-remote", "--symref", "--", &self.url, name, &peeled];
        let listed = self.run(&args, ASK_TIMEOUT, &format!("git cannot reach {}", self.url)).await?;
        let values = |full: &str| -> Vec<&str> {
            listed
                .lines()
                .filter_map(|line| line.split_once('\t'))
                .filter(|(_, name)| *name == full)
                .map(|(value, _)| value)
                .collect()
        };
        let spellings = [
            format!("refs/heads/{name}"),
            format!("refs/tags/{peeled}"),
            format!("refs/tags/{name}"),
            peeled.clone(),
            name.into(),
        ];
        Ok(spellings.iter().find_map(|full| {
            let values = values(full);
            let commit = values.iter().find(|value| is_sha(value))?;
            let branch =
                values.iter().find_map(|value| value.strip_prefix("ref: ")).unwrap_or(full).strip_prefix("refs/heads/");
            Some(Head { commit: commit.to_string(), branch: branch.map(str::to_owned) })
        }))
    }

    pub fn has(&self, commit: &str) -> bool {
        self.open().is_ok_and(|repo| find(&repo, commit).is_ok())
    }

    /// The full SHA of a commit that is in the clone.
    pub fn expand(&self, abbreviated: &str) -> Option<String> {
        Some(self.open().ok()?.find_commit_by_prefix(abbreviated).ok()?.id().to_string())
    }

    /// Brings the commit into the clone, unless it is there.
    pub async fn fetch(&self, commit: &str) -> Result<()> {
        match self.fetch_once(commit).await {
            Err(_) if self.has_broken_ref() => {
                self.condemn();
                self.git.repo(&self.url)?.fetch_once(commit).await
            }
            done => done,
        }
    }

    pub(super) async fn fetch_once(&self, commit: &str) -> Result<()> {
        if !is_sha(commit) {
            return Err(failed!("`{commit}` is not a full commit SHA"));
        }
        // Each commit gets a ref of its own: it is what the next fetch builds on, and two fetches never share a lock.
        let exact = [format!("+{commit}:refs/fetched/{commit}")];
        // Some servers give out only what a ref points at.
        let everything = ["+refs/heads/*:refs/heads/*".to_owned(), "+refs/tags/*:refs/tags/*".to_owned()];
        let doing = format!("git cannot fetch {} from {}", short_sha(commit), self.url);
        let mut outcome = Ok(String::new());
        for specs in [&exact[..], &everything[..]] {
            if !self.has(commit) && !matches!(&outcome, Err(Error { kind: crate::base::error::Kind::Unavailable, .. }))
            {
                let mut args = vec![
                    "fetch",
                    "--quiet",
                    "--no-tags",
                    "--no-write-fetch-head",
                    "--no-recurse-submodules",
                    "--",
                    &self.url,
                ];
                args.extend(specs.iter().map(String::as_str));
                outcome = self.run(&args, TRANSFER_TIMEOUT, &doing).await;
            }
        }
        if self.has(commit) { Ok(()) } else { Err(outcome.err().unwrap_or_else(|| Error::failed(doing))) }
    }
}

pub(super) fn find<'a>(repo: &'a Repository, commit: &str) -> Result<git2::Commit<'a>> {
    let found = repo.revparse_single(commit).and_then(|object| object.peel_to_commit());
    found.map_err(|_| failed!("the clone has no commit {}", short_sha(commit)))
}
