//! A Git repository on the lab's daemon, written to as a teammate would.

use std::fs;
use std::path::PathBuf;

use super::home::{Home, write_private};
use super::lab::lab;
use super::run::Run;

pub struct Repo {
    pub url: String,
    bare: PathBuf,
    teammate: Home,
}

impl Repo {
    pub fn new(name: &str) -> Self {
        let bare = lab().dir.join(format!("git/{name}.git"));
        let teammate = Home::new();
        fs::create_dir(teammate.path("tree")).unwrap();
        Run::of(teammate.command("git").args(["init", "-q", "--bare", "--template=", "-b", "main"]).arg(&bare)).ok();
        Self { url: format!("{}/{name}.git", lab().git_url), bare, teammate }
    }

    /// Runs `git` on the server's repository, and returns its output.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let tree = self.teammate.path("tree");
        let mut git = self.teammate.command("git");
        Run::of(git.current_dir(&tree).env("GIT_DIR", &self.bare).env("GIT_WORK_TREE", &tree).args(args)).ok().stdout
    }

    /// Commits these files to `main`, and returns the commit. Argo CD learns of it at its next refresh.
    #[track_caller]
    pub fn commit(&self, files: &[(impl AsRef<str>, impl AsRef<str>)]) -> String {
        self.git(&["reset", "-q", "--hard"]);
        for (path, text) in files {
            write_private(&self.teammate.path("tree").join(path.as_ref()), text.as_ref());
        }
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "Change the manifests"]);
        self.head()
    }

    /// Commits the file with `from` replaced.
    #[track_caller]
    pub fn replace(&self, path: &str, from: &str, to: &str) -> String {
        self.commit(&[(path, self.read(path).replace(from, to))])
    }

    pub fn head(&self) -> String {
        self.git(&["rev-parse", "main"]).trim().into()
    }

    pub fn read(&self, path: &str) -> String {
        self.git(&["cat-file", "blob", &format!("main:{path}")])
    }

    /// Lines added, lines removed and the path, between tabs, for each file changed since `commit`.
    pub fn changes_since(&self, commit: &str) -> String {
        self.git(&["diff", "--numstat", commit, "main"]).trim().into()
    }

    fn hiding_place(&self) -> PathBuf {
        self.bare.with_extension("down")
    }

    /// Makes the repository unreachable while `during` runs.
    pub fn while_down(&self, during: impl FnOnce()) {
        fs::rename(&self.bare, self.hiding_place()).unwrap();
        during();
        fs::rename(self.hiding_place(), &self.bare).unwrap();
    }

    /// Rejects every push with the words "main is protected" while `during` runs.
    pub fn while_rejecting_pushes(&self, during: impl FnOnce()) {
        let hook = self.bare.join("hooks/pre-receive");
        write_private(&hook, "#!/bin/sh\necho 'main is protected' >&2\nexit 1\n");
        during();
        fs::remove_file(hook).unwrap();
    }

    pub fn remove(&self) {
        for path in [&self.bare, &self.hiding_place()] {
            fs::remove_dir_all(path).ok();
        }
    }
}
