//! A program in a pseudo-terminal, and the screen that a person would see.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread::{JoinHandle, spawn};

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};

use super::Run;
use super::wait::poll;

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    shared: Arc<Mutex<Shared>>,
    reader: JoinHandle<()>,
}

struct Shared {
    parser: vt100::Parser,
    raw: Vec<u8>,
    keyboard: Box<dyn Write + Send>,
}

impl Terminal {
    /// Starts `command`, with its environment and no other, at 80x24.
    pub fn start(command: &Command) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        command.get_envs().filter_map(|(name, value)| Some((name, value?))).for_each(|(k, v)| builder.env(k, v));
        builder.cwd(command.get_current_dir().unwrap());

        let pair = native_pty_system().openpty(PtySize { cols: 80, rows: 24, ..PtySize::default() }).unwrap();
        let child = pair.slave.spawn_command(builder).unwrap();
        let keyboard = pair.master.take_writer().unwrap();
        let shared = Arc::new(Mutex::new(Shared { parser: vt100::Parser::default(), raw: Vec::new(), keyboard }));
        let (mut output, sink) = (pair.master.try_clone_reader().unwrap(), shared.clone());
        let reader = spawn(move || {
            let mut buffer = [0; 16384];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                sink.lock().unwrap().receive(&buffer[..length]);
            }
        });
        Self { child, master: pair.master, shared, reader }
    }

    /// Types `keys`: `\r` is Enter, `\x1b` Escape, `\x03` Ctrl-C, `\x1b[B` Down.
    pub fn send(&self, keys: &str) {
        self.shared.lock().unwrap().keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// The cells, with their colours and the terminal's modes.
    pub fn screen(&self) -> vt100::Screen {
        self.shared.lock().unwrap().parser.screen().clone()
    }

    pub fn text(&self) -> String {
        self.screen().contents()
    }

    /// Everything that the program has written, escape sequences included.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.shared.lock().unwrap().raw).into()
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        self.wait_until(&format!("the screen shows {text:?}"), |screen| screen.contains(text));
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&str) -> bool) {
        poll(what, || Some(self.text()).filter(|screen| !holds(screen)).map_or(Ok(()), Err));
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        self.shared.lock().unwrap().parser.screen_mut().set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.master.resize(PtySize { cols, rows, ..PtySize::default() }).unwrap();
    }

    /// Sends a signal by its name, such as `TERM`.
    pub fn signal(&self, name: &str) {
        let pid = self.child.process_id().unwrap();
        Run::of(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")])).ok();
    }

    /// Waits until the program has ended and all its output is on the screen.
    #[track_caller]
    pub fn wait_exit(&mut self) -> ExitStatus {
        poll("the program ends", || {
            let status = self.child.try_wait().unwrap();
            status.filter(|_| self.reader.is_finished()).ok_or_else(|| self.text())
        })
    }

    /// Whether a shell would find the terminal usable: main screen, cursor, echo and line editing.
    pub fn is_given_back(&self) -> bool {
        const ECHO_AND_ICANON: [&str; 2] = ["ECHO", "ICANON"];
        let modes = self.master.get_termios().unwrap().local_flags;
        let cooked = ECHO_AND_ICANON.iter().all(|wanted| modes.iter_names().any(|(name, _)| name == *wanted));
        let screen = self.screen();
        cooked && !screen.alternate_screen() && !screen.hide_cursor()
    }
}

impl Shared {
    fn receive(&mut self, bytes: &[u8]) {
        self.raw.extend(bytes);
        self.parser.process(bytes);
        // A program that asks where the cursor is blocks until the terminal answers.
        if bytes.windows(4).any(|window| window == b"\x1b[6n") {
            let (row, column) = self.parser.screen().cursor_position();
            write!(self.keyboard, "\x1b[{};{}R", row + 1, column + 1).ok();
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.child.kill().ok();
            self.child.wait().ok();
        }
    }
}
