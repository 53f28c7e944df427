//! The signals that ask a program to end.

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::base::{Context, Result};

/// From when it is made, none of them ends the process.
pub struct Signals {
    hangup: Signal,
    interrupt: Signal,
    terminate: Signal,
}

fn catch(kind: SignalKind) -> Result<Signal> {
    signal(kind).context("cannot catch signals")
}

impl Signals {
    pub fn catch() -> Result<Self> {
        let (hangup, terminate) = (catch(SignalKind::hangup())?, catch(SignalKind::terminate())?);
        Ok(Self { hangup, interrupt: catch(SignalKind::interrupt())?, terminate })
    }

    pub fn forget_interrupts(&mut self) -> Result<()> {
        catch(SignalKind::interrupt()).map(|fresh| self.interrupt = fresh)
    }

    /// The exit code that a shell would give.
    pub async fn next(&mut self) -> u8 {
        tokio::select! {
            _ = self.hangup.recv() => HANGUP,
            _ = self.interrupt.recv() => 130,
            _ = self.terminate.recv() => 143,
        }
    }

    pub async fn any(mut self) {
        self.next().await;
    }

    /// For a process that is to outlive its terminal.
    pub async fn any_but_hangup(mut self) {
        while self.next().await == HANGUP {}
    }
}

const HANGUP: u8 = 129;
