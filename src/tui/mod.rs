//! The terminal UI. Messages change the state in `update`, which asks for effects; views only draw the state.

mod action;
mod effects;
mod fleet;
mod form;
mod keymap;
mod message;
mod state;
pub mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod update;
mod views;

use std::io::Write;
use std::time::Duration;

use crossterm::event::EventStream;
use futures::StreamExt;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until};

use self::effects::Runner;
use self::keymap::Keymap;
use self::message::{Effect, Message};
use self::state::State;
use self::terminal::Screen;
use crate::model::error::{Context, Result};
use crate::model::text;
use crate::ops::session::Session;

/// The least time between two frames: after a key, and after news from the cluster.
const FRAME_AFTER_KEY: Duration = Duration::from_millis(8);
const FRAME_AFTER_NEWS: Duration = Duration::from_millis(50);

pub async fn run(session: &Session, app: Option<&str>) -> Result<u8> {
    terminal::require()?;
    let mut runner = Runner::new(session);
    let mut state = State::new(Keymap::embedded()?, &session.cluster.context, session.options.read_only, session.now());
    state.config = session.config.clone();
    runner.open(app).await?;
    let code = show(session, &mut state, &mut runner).await;
    for line in views::farewell(&state) {
        writeln!(std::io::stderr(), "{}", text::clean(&line)).ok();
    }
    code
}

async fn show(session: &Session, state: &mut State, runner: &mut Runner) -> Result<u8> {
    let mut signal = std::pin::pin!(terminal::signals()?);
    let mut screen = Screen::take()?;
    let mut input = EventStream::new();
    let mut clock = interval(Duration::from_secs(1));
    clock.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let (mut drawn, mut gap) = (Instant::now(), Duration::ZERO);
    loop {
        let message = tokio::select! {
            // News comes last, so that a flood of it delays neither a key nor a frame.
            biased;
            code = &mut signal => return Ok(code),
            () = sleep_until(drawn + gap), if state.changed => {
                screen.draw(|frame| state.extent = views::draw(frame.area(), frame.buffer_mut(), state))?;
                (state.changed, drawn, gap) = (false, Instant::now(), FRAME_AFTER_NEWS);
                continue;
            }
            event = input.next() => {
                gap = FRAME_AFTER_KEY;
                let Some(event) = event else { return Ok(0) };
                Message::Input(event.context("cannot read the keyboard")?)
            }
            _ = clock.tick() => Message::Tick(session.now()),
            message = runner.next() => message,
        };
        for effect in update::update(state, message) {
            match effect {
                Effect::Quit(code) => return Ok(code),
                Effect::Bell => screen.ring()?,
                Effect::Work(work) => runner.start(work),
            }
        }
    }
}
