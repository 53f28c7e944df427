//! Running a program to its end, and asserting on the result.

use std::fmt;
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::wait::DEADLINE;

pub struct Run {
    line: String,
    /// `None` if a signal or the deadline ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Runs with no terminal and no input.
    pub fn of(command: &mut Command) -> Self {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        // Files rather than pipes: a detached child may keep them open.
        let files = [(); 2].map(|()| tempfile::tempfile().unwrap());
        command.stdin(Stdio::null()).stdout(files[0].try_clone().unwrap()).stderr(files[1].try_clone().unwrap());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot start {line}: {error}"));
        let start = Instant::now();
        while child.try_wait().unwrap().is_none() {
            if start.elapsed() > DEADLINE * 2 {
                child.kill().unwrap();
            }
            sleep(Duration::from_millis(5));
        }
        let [stdout, stderr] = files.map(|mut file| {
            let mut text = String::new();
            file.rewind().unwrap();
            file.read_to_string(&mut text).unwrap();
            text
        });
        Self { line, code: child.wait().unwrap().code(), stdout, stderr }
    }

    #[track_caller]
    fn check(self, holds: impl FnOnce(&Self) -> bool, expected: &str) -> Self {
        assert!(holds(&self), "expected {expected}\n{self}");
        self
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        self.check(|run| run.code == Some(code), &format!("exit code {code}"))
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Exit code 1 or 2, where the contract allows both.
    #[track_caller]
    pub fn fails(self) -> Self {
        self.check(|run| matches!(run.code, Some(1 | 2)), "exit code 1 or 2")
    }

    /// Exit code 1, with a cause and a next step.
    #[track_caller]
    pub fn refused(self) -> Self {
        self.exits(1).explains()
    }

    /// Exit code 2, with a cause and a next step.
    #[track_caller]
    pub fn errors(self) -> Self {
        self.exits(2).explains()
    }

    #[track_caller]
    fn explains(self) -> Self {
        let explained = |run: &Self| {
            run.stderr.lines().skip_while(|line| !line.starts_with("error: ")).any(|line| line.starts_with("hint: "))
        };
        self.check(explained, "`error: ` and then `hint: ` on stderr")
    }

    fn mentions(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        self.check(|run| run.mentions(text), &format!("{text:?} in the output"))
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        self.check(|run| !run.mentions(text), &format!("no {text:?} in the output"))
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("stdout is not JSON: {error}\n{self}"))
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let code = self.code.map_or("killed".into(), |code| format!("exit {code}"));
        write!(f, "$ {} ({code})\n--- stdout\n{}--- stderr\n{}", self.line, self.stdout, self.stderr)
    }
}
