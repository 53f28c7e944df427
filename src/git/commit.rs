//! Making a commit and pushing it, as the user and never by force.

use std::time::Duration;

use git2::FileMode;
use git2::build::TreeUpdateBuilder;

use super::Repo;
use super::repo::{TRANSFER_TIMEOUT, find};
use crate::base::{Context, Error, Kind, Result};
use crate::model::FileEdit;

const LOCAL_TIMEOUT: Duration = Duration::from_secs(60);

impl Repo {
    /// The new commit's SHA. With no parent it starts a history of its own. A submodule's content is its commit.
    pub async fn commit(&self, parent: Option<&str>, files: &[FileEdit], message: &str) -> Result<String> {
        let tree = self.write_tree(parent, files)?;

        let signs = ["config", "--type=bool", "--default=false", "commit.gpgSign"];
        let signs = self.run(&signs, LOCAL_TIMEOUT, "cannot read your Git config").await?;
        let sign = if signs == "true" { "--gpg-sign" } else { "--no-gpg-sign" };
        let mut args = vec!["commit-tree", sign, "-m", message, &tree];
        args.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
        (self.run(&args, LOCAL_TIMEOUT, "git cannot make the commit").await)
            .map_err(|error| error.hint("check user.name, user.email and signing in `git config --global --list`"))
    }

    fn write_tree(&self, parent: Option<&str>, files: &[FileEdit]) -> Result<String> {
        let repo = self.open()?;
        let parent = parent.map(|parent| find(&repo, parent)).transpose()?;
        let build = || -> Result<String, git2::Error> {
            let base =
                parent.as_ref().map_or_else(|| repo.find_tree(repo.treebuilder(None)?.write()?), git2::Commit::tree)?;
            let mut update = TreeUpdateBuilder::new();
            for file in files {
                let executable = base.get_path(file.path.as_ref()).is_ok_and(|entry| entry.filemode() == 0o100_755);
                let mode = if executable { FileMode::BlobExecutable } else { FileMode::Blob };
                match &file.content {
                    Some(commit) if file.submodule.is_some() => {
                        update.upsert(&file.path, commit.parse()?, FileMode::Commit)
                    }
                    Some(content) => update.upsert(&file.path, repo.blob(content.as_bytes())?, mode),
                    None => update.remove(&file.path),
                }?;
            }
            Ok(update.create_updated(&repo, &base)?.to_string())
        };
        build().context("cannot write the files into the clone")
    }

    /// Whether a commit can be made and the server lets us push. Nothing is sent.
    pub async fn rehearse_push(&self, revision: &str) -> Result<()> {
        let head = match self.head(revision).await? {
            Some(head) => head,
            None => self.head("HEAD").await?.ok_or_else(|| failed!("{} has no branch", self.url))?,
        };
        self.fetch(&head.commit).await?;
        let spec =
            format!("{}:refs/heads/synchold-doctor", self.commit(Some(&head.commit), &[], "Rehearse a push").await?);
        let args = ["push", "--dry-run", "--", &self.url, &spec];
        self.run(&args, LOCAL_TIMEOUT, &format!("cannot push to {}", self.url)).await.map(drop)
    }

    /// One that is not there is no error.
    pub async fn delete_branch(&self, branch: &str) -> Result<()> {
        if self.head(branch).await?.is_some() { self.push("", branch).await } else { Ok(()) }
    }

    /// A [`Kind::Conflict`] means that someone pushed first. `branch` may be a full ref.
    pub async fn push(&self, commit: &str, branch: &str) -> Result<()> {
        let spec = format!("{commit}:{}{branch}", if branch.starts_with("refs/") { "" } else { "refs/heads/" });
        let branch = branch.trim_start_matches("refs/heads/");
        let args = ["push", "--porcelain", "--no-follow-tags", "--", &self.url, &spec];
        let doing = format!("the push to {branch} of {} was rejected or failed", self.url);
        match self.run(&args, TRANSFER_TIMEOUT, &doing).await {
            Err(error) if error.details.iter().any(|line| line.contains("[rejected]")) => {
                Err(Error { kind: Kind::Conflict, may_need_prompt: false, ..error })
            }
            Err(error) if error.details.iter().any(|line| line.contains("[remote rejected]")) => {
                // A server that could not lock the ref lost a race; any other refusal is its policy.
                const RACES: [&str; 4] =
                    ["cannot lock ref", "failed to update ref", "incorrect old value", "reference already exists"];
                let raced = error.details.iter().any(|line| RACES.iter().any(|race| line.contains(race)));
                Err(Error {
                    kind: if raced { Kind::Conflict } else { Kind::Protected },
                    may_need_prompt: false,
                    ..error
                })
            }
            done => done.map(drop),
        }
    }
}
