//! The user's own editor.

use std::io::Write;
use std::process::Command;

use super::store;
use crate::base::{Context, Result};
use crate::ops::session::Session;

/// Those that take `+LINE`.
const KNOW_LINES: [&str; 8] = ["vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "kak"];

fn name_of(file: &str) -> &str {
    file.rsplit('/').next().unwrap_or(file)
}

/// It takes the terminal until the editor ends. The file is private, and is gone afterwards.
pub fn edit(file: &str, text: &str, line: usize) -> Result<String> {
    let chosen =
        ["VISUAL", "EDITOR"].iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.trim().is_empty()));
    let words = shlex::split(chosen.as_deref().unwrap_or("vi")).unwrap_or_default();
    let (program, args) =
        words.split_first().ok_or_else(|| failed!("$EDITOR is not a command").hint("set it like EDITOR=nano"))?;
    let doing = "cannot hand the file to the editor";
    let suffix = format!("-{}", name_of(file));
    let mut copy = tempfile::Builder::new().prefix("synchold-").suffix(&suffix).tempfile().context(doing)?;
    copy.write_all(text.as_bytes()).context(doing)?;
    let at = KNOW_LINES.contains(&name_of(program)).then(|| format!("+{line}"));
    let status = Command::new(program).args(args).args(at).arg(copy.path()).status();
    let status = status
        .context(format_args!("cannot run the editor {program}"))
        .map_err(|error| error.hint("set $EDITOR to one that is installed"))?;
    if !status.success() {
        return Err(refused!("the editor ended with {status}").hint("nothing was changed"));
    }
    std::fs::read_to_string(copy.path()).context("cannot read the edited file")
}

/// Saves an edit that did not get into Git, and says where.
pub fn keep(session: &Session, file: &str, text: &str) -> Option<String> {
    let name = format!("{}-{}", store::file_stamp(session), name_of(file));
    store::keep(session, &name, text).map(|path| format!("your edit is kept in {path}"))
}
