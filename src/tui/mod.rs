//! The terminal UI. Messages change the state in `update`, which asks for effects; views only draw the state.

mod action;
mod companion;
mod effects;
pub mod filter;
mod fleet;
mod form;
mod job;
pub mod keymap;
pub mod message;
pub mod pages;
mod picker;
mod review;
pub mod settings;
mod source;
pub mod state;
pub mod terminal;
#[cfg(test)]
mod tests;
mod theme;
pub mod update;
pub mod views;

use std::time::Duration;

use crossterm::event::EventStream;
use futures::StreamExt;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until};

pub use self::companion::{Companion, key_namer};
use self::effects::Runner;
use self::message::{Effect, Errand, Message};
use self::source::Edited;
use self::state::State;
use self::terminal::{Screen, tell};
use crate::base::{Context, Result};
use crate::ops::state::editor;
use crate::ops::{Session, Signals};

/// The least time between two frames: after a key, and after news from the cluster.
const FRAME_AFTER_KEY: Duration = Duration::from_millis(8);
const FRAME_AFTER_NEWS: Duration = Duration::from_millis(50);

pub async fn run(session: &Session, app: Option<&str>) -> Result<u8> {
    start(session, app, None).await
}

pub async fn run_with(session: &Session, app: Option<&str>, companion: Companion) -> Result<u8> {
    start(session, app, Some(companion)).await
}

struct Tui {
    state: State,
    runner: Runner,
    companion: Option<Companion>,
    signals: Signals,
    /// What is said at the end, of each context that was left.
    parting: Vec<String>,
}

async fn start(session: &Session, app: Option<&str>, companion: Option<Companion>) -> Result<u8> {
    terminal::require()?;
    let (state, runner) = Box::pin(enter(session, app, companion.as_ref())).await?;
    let mut tui = Tui { state, runner, companion, signals: Signals::catch()?, parting: Vec::new() };
    let code = tui.run().await;
    if let Some(outcome) = tui.runner.wind_up().await {
        tui.state.dialog = None;
        tui.parting.extend(outcome.map_or_else(|error| error.lines(), |outcome| outcome.results));
    }
    tui.leave();
    tui.parting.iter().for_each(|line| tell(line));
    code
}

async fn enter(session: &Session, app: Option<&str>, companion: Option<&Companion>) -> Result<(State, Runner)> {
    let mut state = State::new(settings::of_user(session)?, session.context(), session.now());
    (state.config, state.contexts) = (session.config.clone(), session.context_names());
    state.read_only = session.may_write().is_err();
    state.pane = companion.map(Companion::pane).transpose()?;
    let mut runner = Runner::new(session);
    runner.open(app).await?;
    Ok((state, runner))
}

/// Why the screen was given back.
enum Exit {
    Quit(u8),
    Lend(Errand),
}

impl Tui {
    async fn run(&mut self) -> Result<u8> {
        let mut first = None;
        loop {
            let errand = match self.show(first.take()).await? {
                Exit::Quit(code) => return Ok(code),
                Exit::Lend(errand) => errand,
            };
            // Boxed, since it holds every operation, and a caller may have a small stack.
            first = Box::pin(self.run_errand(errand)).await;
            // Ctrl-C was meant for whatever had the terminal.
            self.signals.forget_interrupts()?;
        }
    }

    async fn run_errand(&mut self, errand: Errand) -> Option<Message> {
        match errand {
            Errand::Suspend => terminal::suspend(),
            Errand::Work(work) => return self.runner.attend(*work).await,
            Errand::Editor(edited) => {
                let text = editor::edit(&edited.draft.file, &edited.text, edited.draft.line);
                return Some(Message::Edited(text.map(|text| Box::new(Edited { text, ..*edited }))));
            }
            Errand::Switch(context) => {
                let entered = async {
                    enter(&self.runner.session.in_context(&context).await?, None, self.companion.as_ref()).await
                };
                match terminal::or_interrupt(entered).await {
                    Ok(entered) => {
                        self.leave();
                        (self.state, self.runner) = entered;
                    }
                    Err(error) => return Some(Message::NotSwitched(context, error)),
                }
            }
        }
        None
    }

    fn leave(&mut self) {
        self.parting.extend(views::farewell(&self.state));
        let unsent = self.state.unsent().into_iter().filter(|edited| !edited.draft.secret);
        self.parting
            .extend(unsent.filter_map(|edited| editor::keep(&self.runner.session, &edited.draft.file, &edited.text)));
    }

    async fn show(&mut self, mut first: Option<Message>) -> Result<Exit> {
        let Self { state, runner, companion, signals, .. } = self;
        let mut screen = Screen::take(state.config.mouse)?;
        let mut input = EventStream::new();
        let mut clock = interval(Duration::from_secs(1));
        clock.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let (mut drawn, mut gap) = (Instant::now(), Duration::ZERO);
        state.changed = true;
        loop {
            let message = tokio::select! {
                // News comes last, so that a flood of it delays neither a key nor a frame.
                biased;
                Some(message) = async { first.take() } => message,
                code = signals.next() => return Ok(Exit::Quit(code)),
                () = sleep_until(drawn + gap), if state.changed => {
                    screen.draw(|frame| state.extent = views::draw(frame.area(), frame.buffer_mut(), state))?;
                    (state.changed, drawn, gap) = (false, Instant::now(), FRAME_AFTER_NEWS);
                    continue;
                }
                event = input.next() => {
                    gap = FRAME_AFTER_KEY;
                    let Some(event) = event else { return Ok(Exit::Quit(0)) };
                    Message::Input(event.context("cannot read the keyboard")?)
                }
                lines = companion::news(companion) => {
                    let Some(lines) = lines else { return Ok(Exit::Quit(0)) };
                    Message::Pane(lines)
                }
                _ = clock.tick() => Message::Tick(runner.session.now()),
                message = runner.next() => message,
            };
            for effect in update::update(state, message) {
                match effect {
                    Effect::Quit(code) => return Ok(Exit::Quit(code)),
                    Effect::Lend(errand) => return Ok(Exit::Lend(errand)),
                    Effect::Bell => screen.ring()?,
                    Effect::Copy(text) => screen.copy(&text)?,
                    Effect::Pressed(n) => drop(companion.as_ref().map(|companion| companion.pressed.send(n))),
                    Effect::Work(work) => runner.start(*work),
                }
            }
        }
    }
}
