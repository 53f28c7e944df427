//! A program that runs beside the test, such as the warden.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard};

use tempfile::NamedTempFile;

use super::wait::{poll, until};

pub struct Background {
    child: Child,
    log: NamedTempFile,
}

/// The lab has one Lease and one warden's memory, so tests of the fleet's warden take turns.
pub fn the_lease() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(|failed| failed.into_inner())
}

impl Background {
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let file = || log.as_file().try_clone().unwrap();
        Self { child: command.stdin(Stdio::null()).stdout(file()).stderr(file()).spawn().unwrap(), log }
    }

    pub fn output(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    /// Gives the rest of the line that has `text`.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        poll(&format!("it says {text:?}"), || {
            let output = self.output();
            output
                .split_once(text)
                .and_then(|(_, rest)| Some(rest.split_once('\n')?.0.to_owned()))
                .ok_or(output.clone())
        })
    }

    #[track_caller]
    pub fn wait_exit(&mut self) {
        until("it has ended", || self.child.try_wait().unwrap().is_some());
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Drop for Background {
    /// With SIGTERM, so that a warden gives up its Lease.
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            Command::new("kill").arg(self.child.id().to_string()).status().unwrap();
            self.child.wait().unwrap();
        }
        if std::thread::panicking() {
            eprintln!("--- in the background\n{}", self.output());
        }
    }
}
