//! Running the user's `git` on URLs and names that come from the cluster.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Command;

use crate::base::{Error, Kind, Memo, Result};

/// Set when synchold runs inside a Git hook or alias; they would point `git` at the user's own checkout.
const CHECKOUT_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"];
/// From each end of what `git` says.
const SHOWN_LINES: usize = 7;
/// Time for a person to type a passphrase.
const PROMPT_TIMEOUT: Duration = Duration::from_secs(300);

/// By URL and revision.
type Heads = Memo<(String, String), Result<Option<Head>>>;

#[derive(Clone, Debug, Default)]
pub struct Git {
    /// The folder of clones.
    pub cache: PathBuf,
    /// Whether `git` and `ssh` may ask questions on the terminal.
    pub prompts: bool,
    pub env: Vec<(String, String)>,
    /// With this, each head is asked for once.
    pub heads: Option<Arc<Heads>>,
}

/// Keeps `git`, or a program that runs it, off the user's checkout and off transports that run a command.
pub fn confine(command: &mut Command) -> &mut Command {
    for variable in CHECKOUT_VARIABLES {
        command.env_remove(variable);
    }
    command.env("GIT_PROTOCOL_FROM_USER", "0")
}

impl Git {
    /// Its standard output. On failure, `doing` is the cause and what `git` said is the detail.
    pub(super) async fn run(&self, dir: &Path, args: &[&str], limit: Duration, doing: &str) -> Result<String> {
        let mut command = Command::new("git");
        confine(&mut command).arg("--git-dir").arg(dir).args(args).env("LC_ALL", "C");
        if !self.prompts {
            // Without its terminal, a pinentry fails instead of drawing over the screen.
            command.env_remove("GPG_TTY").env("GIT_TERMINAL_PROMPT", "0").env("SSH_ASKPASS_REQUIRE", "force");
            command.env("SSH_ASKPASS", std::env::var_os("SSH_ASKPASS").unwrap_or("false".into()));
        }
        let limit = if self.prompts && !args.contains(&"ls-remote") { limit.max(PROMPT_TIMEOUT) } else { limit };
        let running = command.envs(self.env.iter().cloned()).stdin(Stdio::null()).kill_on_drop(true).output();
        let failed =
            |why: String| Error { may_need_prompt: true, ..Error::new(Kind::Unavailable, doing).details([why]) };
        let output = (tokio::time::timeout(limit, running).await)
            .map_err(|_| failed(format!("no answer in {} s", limit.as_secs())))?
            .map_err(|error| failed(format!("cannot run git: {error}")).hint("install git"))?;
        let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        if output.status.success() {
            return Ok(out.trim_end().to_owned());
        }
        let said =
            err.lines().chain(out.lines()).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("hint:"));
        let mut said: Vec<&str> = said.collect();
        // A server may talk at length before the verdict.
        if said.len() > 2 * SHOWN_LINES {
            said.splice(SHOWN_LINES..said.len() - SHOWN_LINES, ["..."]);
        }
        Err(Error { may_need_prompt: true, ..Error::failed(doing).details(said) })
    }
}

/// What a target revision means now.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub commit: String,
    /// `None` for a tag or a SHA, which no push can move.
    pub branch: Option<String>,
}
