//! Carrying out effects, off the drawing thread. Nothing else in the TUI calls an operation.

use std::time::Duration;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{AbortHandle, JoinSet};

use super::message::{Answer, Job, Message, News, Picture, Work};
use crate::model::app::App;
use crate::model::error::Result;
use crate::model::object::AppId;
use crate::model::operation;
use crate::model::plan::Step;
use crate::ops::sentry::{self, Event, Recollection};
use crate::ops::session::Session;
use crate::ops::situation::Situation;
use crate::ops::{apply, capture, finish, follow, hold, locate, release, sync, verify};

/// Long enough that scrolling past an Application asks nothing of the cluster or Git.
const DEBOUNCE: Duration = Duration::from_millis(120);

pub struct Runner {
    session: Session,
    outbox: Outbox,
    inbox: UnboundedReceiver<Message>,
    tasks: JoinSet<()>,
    following: Option<AbortHandle>,
    asking: Option<AbortHandle>,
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
        Self { session, outbox, inbox, tasks: JoinSet::new(), following: None, asking: None }
    }

    /// Starts what runs for as long as the TUI does. An unknown `app` is an error, as for any command.
    pub async fn open(&mut self, app: Option<&str>) -> Result<()> {
        self.spawn(async |session, out| out.send(Message::User(session.cluster.user().await.into())));
        if let Some(app) = app {
            self.outbox.send(Message::Open(App::read(&locate::app(&self.session, app).await?)?.id()));
        }
        self.spawn(async |session, out| {
            sentry::watch(&session, &[], Recollection::of_warden(&session), |event| {
                out.send(Message::Fleet(news(&session, event)))
            })
            .await;
        });
        Ok(())
    }

    /// A panic in any task becomes the caller's, so that a dead watch cannot pass for a quiet one.
    pub async fn next(&mut self) -> Message {
        loop {
            tokio::select! {
                Some(message) = self.inbox.recv() => return message,
                Some(ended) = self.tasks.join_next() => {
                    if let Some(panic) = ended.err().and_then(|error| error.try_into_panic().ok()) {
                        std::panic::resume_unwind(panic);
                    }
                }
            }
        }
    }

    pub fn start(&mut self, work: Work) {
        match work {
            Work::Follow { app, debounce } => {
                stop(&mut self.following);
                self.following = app.map(|app| self.spawn(move |session, out| keep_up(session, out, app, debounce)));
            }
            Work::Ask { number, app, job } => {
                stop(&mut self.asking);
                self.asking = Some(self.spawn(async move |session, out| {
                    out.send(Message::Answered(number, answer(&session, &app, job).await));
                }));
            }
            Work::Cancel => stop(&mut self.asking),
            Work::Apply(plan) => {
                self.spawn(async move |session, out| {
                    let outcome = apply::apply(&session, &plan, &|step| out.send(Message::Progress(step))).await;
                    out.send(Message::Applied(outcome));
                });
            }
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

fn news(session: &Session, event: Event) -> News {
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
        Box::new(Picture { running: operation::running(&seen.app), diff: seen.diff, row, next })
    };
    follow::follow(&session, &app, |found| out.send(Message::Followed(app.clone(), found.map(picture)))).await;
}

/// It decides on a fresh read, never on what the screen shows.
async fn answer(session: &Session, app: &AppId, job: Job) -> Result<Answer> {
    let object = &session.cluster.get(&app.into()).await?;
    let objects = std::slice::from_ref(object);
    let plan = match job {
        Job::Reapply(job, edits) => {
            let mut answer = Box::pin(answer(session, app, *job)).await?;
            if let Answer::Plan(plan) = &mut answer {
                plan.steps.push(Step::Edit { app: app.clone(), edits });
            }
            return Ok(answer);
        }
        Job::Verify => return verify::verify(session, object).await.map(Answer::Checks),
        Job::Hold(request) => hold::plan(session, objects, &request).await,
        Job::Extend { length, reason } => hold::plan_extension(session, objects, length, &reason).await,
        Job::Capture => capture::plan(session, object, &capture::Request::default()).await,
        Job::Finish => finish::plan(session, object, &capture::Request::default()).await,
        Job::Sync { discard } => sync::plan(session, object, &sync::Request { discard, ..Default::default() }).await,
        Job::Release { discard } => release::plan(session, objects, discard).await,
        Job::Terminate => sync::plan_termination(session, object),
    };
    plan.map(Answer::Plan)
}
