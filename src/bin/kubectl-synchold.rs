//! `kubectl synchold`: becomes the `synchold` beside it. It does not link the library, so it stays small.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let error = match std::env::current_exe().and_then(std::fs::canonicalize) {
        Ok(me) => Command::new(me.with_file_name("synchold")).args(std::env::args_os().skip(1)).exec(),
        Err(error) => error,
    };
    eprintln!("error: cannot start synchold: {error}\nhint: put synchold in the same folder as kubectl-synchold");
    ExitCode::from(2)
}
