//! Taking the terminal, and giving it back however the program ends.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write, stdout};
use std::mem::ManuallyDrop;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, style};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};

use crate::base::{Context, Result, text};
use crate::ops::Signals;

/// The panic hook, on any thread, and the guard may both give the terminal back. Only the first does.
static TAKEN: AtomicBool = AtomicBool::new(false);

/// Never dropped inside: ratatui's own drop prints, and so panics, once the terminal has hung up.
pub struct Screen(ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>);

pub fn require() -> Result<()> {
    if io::stdin().is_terminal() && stdout().is_terminal() {
        Ok(())
    } else {
        Err(failed!("the TUI needs a terminal")
            .hint("in a script or a pipe, use a command such as `synchold list`; `synchold --help` has them all"))
    }
}

impl Screen {
    pub fn take(mouse: bool) -> Result<Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                give_back();
                report(panic);
            }));
        });
        let take = || -> io::Result<Self> {
            let screen = Self(ManuallyDrop::new(Terminal::new(CrosstermBackend::new(BufWriter::new(stdout())))?));
            TAKEN.store(true, Ordering::SeqCst);
            terminal::enable_raw_mode()?;
            // With bracketed paste, pasted text cannot pass for keys.
            execute!(stdout(), EnterAlternateScreen, terminal::Clear(terminal::ClearType::All), EnableBracketedPaste)?;
            if mouse {
                execute!(stdout(), EnableMouseCapture)?;
            }
            Ok(screen)
        };
        take().context("cannot take the terminal")
    }

    pub(super) fn draw(&mut self, view: impl FnOnce(&mut Frame)) -> Result<()> {
        // After a panic on another thread, drawing would cover its message.
        if TAKEN.load(Ordering::SeqCst) {
            self.0.draw(view).context("cannot draw")?;
        }
        Ok(())
    }

    /// By OSC 52: the terminal does the copying, so it works over SSH.
    pub(super) fn copy(&mut self, text: &str) -> Result<()> {
        execute!(stdout(), CopyToClipboard::to_clipboard_from(text)).context("cannot copy")
    }

    pub(super) fn ring(&mut self) -> Result<()> {
        execute!(stdout(), style::Print('\x07')).context("cannot ring the bell")
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        execute!(stdout(), DisableMouseCapture, DisableBracketedPaste, LeaveAlternateScreen, cursor::Show).ok();
        terminal::disable_raw_mode().ok();
    }
}

/// A line on the plain terminal.
pub(super) fn tell(line: &str) {
    writeln!(io::stderr(), "{}", text::clean(line)).ok();
}

/// Returns when the shell has continued the program.
pub(super) fn suspend() {
    signal_hook::low_level::raise(signal_hook::consts::SIGTSTP).ok();
}

/// For work on the plain terminal, where Ctrl-C is a signal.
pub(super) async fn or_interrupt<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut signals = Signals::catch()?;
    tokio::select! {
        done = work => done,
        _ = signals.next() => Err(failed!("interrupted part of the way through")),
    }
}
