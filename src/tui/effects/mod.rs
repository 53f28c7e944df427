//! Carrying out effects, off the drawing thread. Nothing else in the TUI calls an operation.

mod asides;
mod jobs;
mod live;
mod look;
mod resource;

use std::time::Duration;

use futures::FutureExt;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, JoinSet};

use super::message::{Message, News, Picture, Work};
use super::terminal::{or_interrupt, tell};
use crate::base::{Kind, Progress, Result};
use crate::model::argo::operation;
use crate::model::{AppId, Row, explain};
use crate::ops::apply::executor;
use crate::ops::evidence::locate;
use crate::ops::query::find;
use crate::ops::watch::fleet::Event;
use crate::ops::watch::{alert_watch, follow};
use crate::ops::{Outcome, Recollection, Session, Signals, Situation};

/// Long enough that scrolling past an Application asks nothing of the cluster or Git.
const DEBOUNCE: Duration = Duration::from_millis(120);

pub struct Runner {
    pub session: Session,
    outbox: Outbox,
    inbox: UnboundedReceiver<Message>,
    tasks: JoinSet<()>,
    following: Option<AbortHandle>,
    asking: Option<AbortHandle>,
    /// Dropping it interrupts the Plan that is being carried out.
    stop_waiting: Option<oneshot::Sender<()>>,
    applying: bool,
}

#[derive(Clone)]
struct Outbox(UnboundedSender<Message>);

impl Outbox {
    /// It fails only when the TUI has ended.
    fn send(&self, message: Message) {
        self.0.send(message).ok();
    }
}

impl Runner {
    pub fn new(session: &Session) -> Self {
        let (sender, inbox) = unbounded_channel();
        let (session, outbox) = (session.clone(), Outbox(sender));
        let (tasks, following, asking, stop_waiting) = Default::default();
        Self { session, outbox, inbox, tasks, following, asking, stop_waiting, applying: false }
    }

    /// Starts what runs for as long as the TUI does. An unknown `app` is an error, as for any command.
    pub async fn open(&mut self, app: Option<&str>) -> Result<()> {
        self.spawn(async |session, out| out.send(Message::User(session.user().await.into())));
        if let Some(app) = app {
            self.outbox.send(match locate::app(&self.session, app).await {
                Ok(found) => Message::Open(found.id()),
                Err(unknown) if matches!(unknown.kind, Kind::NotFound | Kind::Refused) => {
                    match &find::find(&self.session, app).await.unwrap_or_default()[..] {
                        [] => return Err(unknown),
                        [one] => Message::Open(one.row.id.clone()),
                        _ => Message::Find(app.into()),
                    }
                }
                Err(error) => return Err(error),
            });
        }
        // A large fleet's list would keep the API server from the one Application that was asked for.
        let head_start = if app.is_some() { DEBOUNCE } else { Duration::ZERO };
        self.spawn(async move |session, out| {
            tokio::time::sleep(head_start).await;
            let report = |event| out.send(Message::Fleet(news(&session, event)));
            alert_watch::watch(&session, &[], Recollection::of_warden(&session), report).await;
        });
        Ok(())
    }

    /// A panic in any task becomes the caller's, so that a dead watch cannot pass for a quiet one.
    pub async fn next(&mut self) -> Message {
        loop {
            tokio::select! {
                Some(message) = self.inbox.recv() => {
                    self.applying &= !matches!(message, Message::Applied(_));
                    return message;
                }
                Some(ended) = self.tasks.join_next() => {
                    if let Some(panic) = ended.err().and_then(|error| error.try_into_panic().ok()) {
                        std::panic::resume_unwind(panic);
                    }
                }
            }
        }
    }

    /// Interrupts a Plan that is being carried out, and waits until that has put things in order.
    pub async fn wind_up(&mut self) -> Option<Result<Outcome>> {
        self.stop_waiting = None;
        while self.applying {
            if let Message::Applied(outcome) = self.next().await {
                return Some(outcome);
            }
        }
        None
    }

    pub fn start(&mut self, work: Work) {
        match work {
            Work::Follow { app, debounce } => {
                stop(&mut self.following);
                self.following = app.map(|app| self.spawn(move |session, out| keep_up(session, out, app, debounce)));
            }
            Work::Ask { number, question } => {
                stop(&mut self.asking);
                self.asking = Some(self.spawn(async move |session, out| {
                    let told = out.clone();
                    let session = session.telling(move |step| told.send(Message::Progress(step)));
                    let report = |answer| out.send(Message::Answered(number, answer));
                    report(jobs::answer(&session, &question.apps, question.job, &report).await);
                }));
            }
            Work::Cancel => stop(&mut self.asking),
            Work::Apply(plan) => {
                let (sender, stopped) = oneshot::channel();
                (self.stop_waiting, self.applying) = (Some(sender), true);
                self.spawn(async move |session, out| {
                    let told = out.clone();
                    let session = session.telling(move |step| told.send(Message::Progress(step)));
                    out.send(Message::Applied(executor::apply_until(&session, &plan, stopped.map(drop)).await));
                });
            }
            Work::StopWaiting => self.stop_waiting = None,
        }
    }

    /// Does the work on the plain terminal, where Git may ask questions.
    pub async fn attend(&mut self, work: Work) -> Option<Message> {
        let session = &self.session.prompting();
        tell("synchold: Git may ask questions now. Ctrl-C goes back.");
        match work {
            Work::Ask { number, question } => {
                let answer = Box::pin(jobs::answer(session, &question.apps, question.job, &drop));
                Some(Message::Answered(number, or_interrupt(answer).await))
            }
            Work::Apply(plan) => {
                let out = self.outbox.clone();
                let session = session.telling(move |progress: Progress| {
                    let (Progress::Step(text) | Progress::Waiting(text) | Progress::Warning(text)) = &progress;
                    tell(text);
                    out.send(Message::Progress(progress));
                });
                let applied = async { Box::pin(executor::apply_until(&session, &plan, Signals::catch()?.any())).await };
                self.outbox.send(Message::Applied(applied.await));
                None
            }
            Work::Follow { .. } | Work::Cancel | Work::StopWaiting => None,
        }
    }

    fn spawn<F>(&mut self, task: impl FnOnce(Session, Outbox) -> F) -> AbortHandle
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.tasks.spawn(task(self.session.clone(), self.outbox.clone()))
    }
}

fn stop(task: &mut Option<AbortHandle>) {
    if let Some(task) = task.take() {
        task.abort();
    }
}

fn news(session: &Session, event: Event<Row>) -> News {
    match event {
        Event::Outline(rows) => News::Outline { home: locate::home(session, rows.iter().map(|row| &row.id)), rows },
        Event::Put(row) => News::Put(row),
        Event::Gone(id) => News::Gone(id),
        Event::Lost(error) => News::Lost(error),
        Event::Connected => News::Connected,
    }
}

async fn keep_up(session: Session, out: Outbox, app: AppId, debounce: bool) {
    if debounce {
        tokio::time::sleep(DEBOUNCE).await;
    }
    let picture = |Situation { seen, row, next, .. }| {
        let (state, running) = (explain::state(&seen.app, &seen.diff), operation::running(&seen.app));
        Box::new(Picture { state, running, diff: seen.diff, row, next })
    };
    let (newest, latest) = tokio::sync::watch::channel(None);
    let report = |found: Result<Situation>| {
        newest.send_replace(found.as_ref().ok().cloned());
        out.send(Message::Followed(app.clone(), found.map(picture)));
    };
    let tell = |aside| out.send(Message::Noticed(app.clone(), aside));
    tokio::join!(follow::follow(&session, &app, report), asides::keep_up(&session, latest, &tell));
}
