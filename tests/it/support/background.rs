//! A program that runs beside the test, such as the warden.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard};

use tempfile::NamedTempFile;

use super::wait::poll;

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

    /// Gives its exit code.
    #[track_caller]
    pub fn wait_exit(&mut self) -> Option<i32> {
        poll("it has ended", || self.child.try_wait().unwrap().ok_or_else(|| self.output())).code()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// By its name, such as `TERM`.
    pub fn signal(&mut self, name: &str) {
        if self.is_running() {
            Command::new("kill").args([&format!("-{name}"), &self.child.id().to_string()]).status().unwrap();
        }
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Drop for Background {
    /// With SIGTERM, so that a warden gives up its Lease.
    fn drop(&mut self) {
        self.signal("TERM");
        self.child.wait().unwrap();
        if std::thread::panicking() {
            eprintln!("--- in the background\n{}", self.output());
        }
    }
}
