//! A sealed home: programs run with nothing of the real user's environment but `PATH`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::lab::lab;

pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        let home = Self(TempDir::with_prefix("synchold-test-").unwrap());
        home.write(".gitconfig", "[user]\nname = oncall\nemail = oncall@example.invalid\n");
        home.kubeconfig(|_| ());
        home
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn keep(&mut self) {
        self.0.disable_cleanup(true);
    }

    /// Writes a private file, which is executable if it is a script.
    pub fn write(&self, relative: &str, text: &str) -> PathBuf {
        let path = self.path(relative);
        write_private(&path, text);
        path
    }

    /// Writes the kubeconfig: the lab's administrator in context `lab`, as changed by `edit`.
    pub fn kubeconfig(&self, edit: impl FnOnce(&mut Value)) {
        let cluster = json!({"server": lab().kube_url, "certificate-authority": lab().dir.join("certs/apiserver.crt")});
        let mut config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": "admin-token"}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin", "namespace": "argocd"}}],
        });
        edit(&mut config);
        self.write(".kube/config", &format!("{config:#}"));
    }

    /// Leaves the file that `argocd login` would.
    pub fn log_in_to_argocd(&self) {
        self.write(".config/argocd/config", &fs::read_to_string(lab().dir.join("argocd/config")).unwrap());
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.0.path()).env("HOME", self.0.path());
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.envs([("LANG", "C.UTF-8"), ("GIT_CONFIG_NOSYSTEM", "1"), ("SYNCHOLD_NO_WARDEN", "true")]);
        for (name, relative) in [
            ("KUBECONFIG", ".kube/config"),
            ("XDG_CONFIG_HOME", ".config"),
            ("XDG_CACHE_HOME", ".cache"),
            ("XDG_DATA_HOME", ".local/share"),
            ("XDG_STATE_HOME", ".local/state"),
            ("XDG_RUNTIME_DIR", ".run"),
        ] {
            command.env(name, self.path(relative));
        }
        command
    }
}

pub fn write_private(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    let mode = if text.starts_with("#!") { 0o700 } else { 0o600 };
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}
