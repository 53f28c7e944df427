//! Running `kustomize` and `helm` on a copy of the files that they need.

use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};

use super::yaml::MAX_FILE_BYTES;
use crate::base::{Context, Result};
use crate::git::{Tree, confine, normalize};

const MOST_LINKS: usize = 8;
/// Argo CD gives its own renderers as long.
const LONGEST_RUN: Duration = Duration::from_secs(90);

/// Its standard output. Call it from a blocking thread.
pub fn run(program: &str, args: &[String], folder: &Path) -> Result<String> {
    run_within(LONGEST_RUN, program, args, folder)
}

fn run_within(limit: Duration, program: &str, args: &[String], folder: &Path) -> Result<String> {
    let mut command = tokio::process::Command::new(program);
    // Kustomize runs `git` for a remote base.
    confine(&mut command).args(args).current_dir(folder).env("GIT_TERMINAL_PROMPT", "0");
    command.stdin(Stdio::null()).kill_on_drop(true);
    let output = (tokio::runtime::Handle::current()
        .block_on(async { tokio::time::timeout(limit, bounded_output(command)).await }))
    .map_err(|_| failed!("{program} did not finish in {} s", limit.as_secs()))?
    .map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => {
            failed!("{program} is not installed").hint(format!("put {program} on your PATH, and run it again"))
        }
        std::io::ErrorKind::FileTooLarge => {
            failed!("{program} printed more than the limit of {} MiB", MAX_FILE_BYTES >> 20)
        }
        _ => failed!("cannot run {program}: {error}"),
    })?;
    if output.status.success() {
        return String::from_utf8(output.stdout).context(format_args!("cannot read what {program} printed"));
    }
    // Only its verdict: the lines after that quote the files, which may hold Secrets.
    let said = String::from_utf8_lossy(&output.stderr).replace(&*folder.to_string_lossy(), "");
    let verdict = said.lines().find(|line| line.starts_with("Error")).or(said.lines().next()).unwrap_or_default();
    Err(failed!("{program} failed").details([verdict.split(['{', '[']).next().unwrap_or_default()]))
}

async fn bounded_output(mut command: tokio::process::Command) -> std::io::Result<Output> {
    async fn read(pipe: Option<impl AsyncRead + Unpin>) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(pipe) = pipe {
            pipe.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
        }
        if bytes.len() > MAX_FILE_BYTES { Err(std::io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
    }
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdout, stderr) = tokio::try_join!(read(child.stdout.take()), read(child.stderr.take()))?;
    Ok(Output { status: child.wait().await?, stdout, stderr })
}

/// A private folder that goes when it is dropped. It gets regular files only, so nothing in it leads outside.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Result<Self> {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        tempfile::Builder::new()
            .prefix("synchold-")
            .permissions(private)
            .tempdir()
            .map(Self)
            .context("cannot make a temporary folder")
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, path: &str, content: &[u8]) -> Result<()> {
        let file = self.path().join(normalize("", path)?);
        let written =
            file.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&file, content));
        written.context(format_args!("cannot copy {path}"))
    }

    pub fn copy(&self, tree: &Tree, path: &str) -> Result<()> {
        self.copy_as(tree, path, path)
    }

    pub fn copy_as(&self, tree: &Tree, path: &str, to: &str) -> Result<()> {
        self.copy_within(tree, path, to, MOST_LINKS)
    }

    /// A symlink to a folder is copied as that folder, and may lead back into itself.
    fn copy_within(&self, tree: &Tree, path: &str, to: &str, links: usize) -> Result<()> {
        // A chart's folder may have a picture in Git LFS that no template reads.
        let is_read = links == MOST_LINKS || path.ends_with(".tgz");
        match if is_read { tree.content(path)? } else { tree.bytes(path)? } {
            Some(content) => self.write(to, &content),
            None if tree.is_folder(path) && links > 0 => tree
                .files(path, true)?
                .iter()
                .try_for_each(|file| self.copy_within(tree, &normalize(path, file)?, &normalize(to, file)?, links - 1)),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_program_that_runs_past_the_limit_is_given_up() {
        let slow = || run_within(Duration::from_secs(1), "sleep", &["60".into()], Path::new("/"));
        let error = tokio::task::spawn_blocking(slow).await.unwrap().unwrap_err();
        assert_eq!(error.cause, "sleep did not finish in 1 s");
    }
}
