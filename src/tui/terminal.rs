//! Taking the terminal, and giving it back however the program ends.

use std::io::{self, BufWriter, IsTerminal, Stdout, stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, style};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};
use tokio::signal::unix::{SignalKind, signal};

use crate::model::error::{Context, Error, Result};

/// The panic hook, on any thread, and the guard may both give the terminal back. Only the first does.
static TAKEN: AtomicBool = AtomicBool::new(false);

/// Never dropped inside: ratatui's own drop prints, and so panics, once the terminal has hung up.
pub struct Screen(ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>);

pub(super) fn require() -> Result<()> {
    match io::stdin().is_terminal() && stdout().is_terminal() {
        true => Ok(()),
        false => Err(Error::failed("the TUI needs a terminal")
            .hint("in a script or a pipe, use a command such as `synchold list`; `synchold --help` has them all")),
    }
}

impl Screen {
    pub fn take() -> Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
        }));
        let take = || -> io::Result<Self> {
            let screen = Self(ManuallyDrop::new(Terminal::new(CrosstermBackend::new(BufWriter::new(stdout())))?));
            TAKEN.store(true, Ordering::SeqCst);
            terminal::enable_raw_mode()?;
            // With bracketed paste, pasted text cannot pass for keys.
            execute!(stdout(), EnterAlternateScreen, terminal::Clear(terminal::ClearType::All), EnableBracketedPaste)?;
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
        execute!(stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show).ok();
        terminal::disable_raw_mode().ok();
    }
}

/// Catches the signals that end a program from now on. The future gives the exit code that a shell would.
pub(super) fn signals() -> Result<impl Future<Output = u8>> {
    let catch = |kind| signal(kind).context("cannot catch signals");
    let mut hangup = catch(SignalKind::hangup())?;
    let mut interrupt = catch(SignalKind::interrupt())?;
    let mut terminate = catch(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = hangup.recv() => 129,
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    })
}
