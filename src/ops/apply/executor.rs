//! Carrying out a Plan. Every write that synchold makes to a policy, a workload or Git starts here.

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::{OnceCell, RwLock, RwLockReadGuard};
use tokio::time::Instant;

use super::plan::{Plan, Step, Verb};
use crate::base::{Error, Kind, Result, each};
use crate::cluster::Target;
use crate::model::describe::Tone;
use crate::model::hold::Hold;
use crate::model::k8s::{AppId, Node};
use crate::model::status::{Check, Entry, Event, Kept};
use crate::ops::evidence::refresh::{self, Asked};
use crate::ops::evidence::rollout_wait;
use crate::ops::plan::{discard, mark, reapply, sync, terminate, verify};
use crate::ops::progress::Progress;
use crate::ops::session::Session;
use crate::ops::state::journal_store::{self, Scribe};
use crate::ops::state::local_warden::{self, Keeper};
use crate::ops::{barrier, pause, push, restore, tidy};

/// How often steps are repeated when reading back shows that something undid them.
const REPEATS: usize = 5;
/// How long an interrupt waits for a write that is on its way.
const LAST_WRITE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Outcome {
    /// What is now true, a sentence each.
    pub results: Vec<String>,
    pub warnings: Vec<String>,
    pub commit: Option<String>,
    pub checks: Vec<Check>,
    /// The revisions of all sources once the commit was pushed.
    #[serde(skip)]
    pub revisions: Option<Vec<String>>,
    /// What went into the journal.
    #[serde(skip)]
    pub noted: Vec<journal_store::Noted>,
    #[serde(skip)]
    confirmed: bool,
}

/// One carrying-out of a Plan.
pub struct Run<'a> {
    pub session: &'a Session,
    pub plan: &'a Plan,
    /// For all the answers that a hold needs.
    pub deadline: Instant,
    scribe: Scribe<'a>,
    subjects: Mutex<BTreeMap<AppId, (String, Option<Hold>)>>,
    outcome: Mutex<Outcome>,
    asked: Mutex<BTreeMap<Node, Asked>>,
    keeper: OnceCell<Keeper>,
    /// Each write that is on its way has a share, and an interrupt waits for them all.
    writing: RwLock<()>,
}

pub async fn apply(session: &Session, plan: &Plan) -> Result<Outcome> {
    apply_until(session, plan, std::future::pending()).await
}

/// Stops at the first failure. `interrupt` is a failure like any other: what is half done is undone or completed.
pub async fn apply_until(session: &Session, plan: &Plan, interrupt: impl Future<Output = ()>) -> Result<Outcome> {
    session.may_write()?;
    let only = &session.options.only;
    if let Some(app) = plan.subjects.keys().find(|app| !only.is_empty() && !only.contains(app)) {
        return Err(Error::refused(format!("{app} is outside this session")));
    }
    let others = plan.lacks_consent().join(",");
    if !others.is_empty() {
        return Err(Error::refused(format!("the commit also changes {others}, and that needs consent of its own"))
            .hint(format!(
                "nothing was changed. Allow it with --also-change {others}, or choose another place with --file"
            )));
    }
    let run = Run {
        session,
        plan,
        deadline: session.deadline(),
        scribe: Scribe::new(session, &plan.home).await,
        subjects: Mutex::new(plan.subjects.clone()),
        outcome: Mutex::default(),
        asked: Mutex::default(),
        keeper: OnceCell::new(),
        writing: RwLock::default(),
    };
    let work = async {
        let interrupted = async {
            interrupt.await;
            let landed = tokio::time::timeout(LAST_WRITE, run.writing.write()).await.is_ok();
            let name = plan.apps.first().map_or("APP", String::as_str);
            Error::new(Kind::Interrupted, "interrupted")
                .details((!landed).then_some("a write was on its way, and may or may not have landed"))
                .hint(format!("`synchold status {name}` gives the next step, from any machine"))
        };
        let done = tokio::select! { biased; error = interrupted => Err(error), done = run.steps(&plan.steps) => done };
        run.wind_up(done).await
    };
    let (done, troubles) = run.scribe.keeping_up(work).await;
    troubles.into_iter().for_each(|trouble| run.warn(format!("The journal is incomplete: {}", trouble.cause)));
    done.map(|()| run.outcome().clone())
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Run<'_> {
    async fn wind_up(&self, mut done: Result<()>) -> Result<()> {
        let (plan, stands) = (self.plan, self.outcome().confirmed);
        let pauses = matches!(plan.verb, Verb::Hold | Verb::Extend | Verb::Settle);
        let mut event = Event::Failed;
        done = match done {
            Err(error) if pauses && error.kind == Kind::Unanswered => {
                event = Event::Uncertain;
                Err(barrier::not_certain(self, error))
            }
            Err(error) if plan.verb == Verb::Hold && !stands => {
                // Some of a bulk hold may have read back as held. They are taken back too.
                *self.outcome() = Outcome::default();
                Err(restore::take_back(self, error).await)
            }
            Err(error) if !stands => Err(restore::complete(self, error).await),
            done => done,
        };
        for lifted in each(plan.steps.iter().map(|step| pause::return_to_skip(self, step)).collect()).await {
            lifted.err().into_iter().for_each(|error| {
                self.warn(format!("skip-reconcile is not back; `synchold extend` sets it: {}", error.summary()));
            });
        }
        if let Some(keeper) = self.keeper.get().filter(|_| stands || event == Event::Uncertain) {
            keeper.sentence().map_or_else(|error| self.warn(error.summary()), |who| self.result(who));
        }
        let Err(error) = done else { return Ok(()) };
        let earlier = self.outcome().results.clone();
        // The warden tries again and again, and its reminders say why the hold stays.
        for app in plan.subjects.keys().filter(|_| !matches!(plan.verb, Verb::Expire | Verb::Settle)) {
            let sentence = format!("{:?} of {} stopped: {}", plan.verb, app.name, error.cause);
            self.note(event, app, sentence, error.details.clone());
        }
        Err(error.details(earlier.iter().map(|result| format!("already done: {result}"))))
    }

    pub fn outcome(&self) -> MutexGuard<'_, Outcome> {
        locked(&self.outcome)
    }

    /// The writes that Argo CD has been asked to acknowledge.
    pub fn asked(&self) -> MutexGuard<'_, BTreeMap<Node, Asked>> {
        locked(&self.asked)
    }

    /// No interrupt takes effect while this is kept. It must not be taken twice over.
    pub async fn shield(&self) -> RwLockReadGuard<'_, ()> {
        self.writing.read().await
    }

    /// A write whose outcome is known before any interrupt is acted on.
    pub async fn write(
        &self,
        target: &Target,
        before: Value,
        edit: impl FnMut(&mut Value) -> Result<()>,
    ) -> Result<Value> {
        let _shield = self.shield().await;
        self.session.cluster.update_from(target, before, edit).await
    }

    /// Before the first write of a hold, so that no pause is ever unwatched.
    pub async fn keep_time(&self) -> Result<()> {
        if self.session.options.is_warden {
            return Ok(());
        }
        self.keeper.get_or_try_init(|| local_warden::ensure(self.session, self.plan)).await.map(drop)
    }

    pub fn result(&self, sentence: String) {
        let mut outcome = self.outcome();
        if !outcome.results.contains(&sentence) {
            outcome.results.push(sentence);
        }
    }

    /// Later entries of the journal get the hold as it is now.
    pub fn revise(&self, app: &AppId, hold: &Hold) {
        locked(&self.subjects).insert(app.clone(), (hold.uid.clone(), Some(hold.clone())));
    }

    fn entry(&self, event: Event, app: &AppId, sentence: String) -> journal_store::Noted {
        let (uid, hold) = locked(&self.subjects).get(app).cloned().unwrap_or_default();
        (Entry::new(event, app, self.session.now(), sentence, hold.as_ref()), uid)
    }

    /// A result that also goes into the journal, at once. A step that is repeated is noted once.
    pub fn note(&self, event: Event, app: &AppId, sentence: String, details: impl IntoIterator<Item = String>) {
        self.note_keeping(event, app, sentence, details, Vec::new());
    }

    pub fn note_keeping(
        &self,
        event: Event,
        app: &AppId,
        sentence: String,
        details: impl IntoIterator<Item = String>,
        edits: Vec<Kept>,
    ) {
        if self
            .outcome()
            .noted
            .iter()
            .any(|(other, _)| (other.event, &other.app, &other.summary) == (event, app, &sentence))
        {
            return;
        }
        let (entry, uid) = self.entry(event, app, sentence.clone());
        let noted = self.scribe.note(entry.details(details).keeping(edits), uid);
        self.outcome().noted.push(noted);
        if !event.is_alert() && event != Event::Verified {
            self.result(sentence);
        }
    }

    pub fn waiting(&self, what: String) {
        self.session.tell(Progress::Waiting(what));
    }

    pub fn warn(&self, warning: String) {
        if !self.outcome().warnings.contains(&warning) {
            self.outcome().warnings.push(warning.clone());
            self.session.tell(Progress::Warning(warning));
        }
    }

    /// The revisions that a step was planned for, or those that this run's push made of them.
    pub fn revisions(&self, planned: &[String]) -> Vec<String> {
        self.outcome().revisions.clone().unwrap_or_else(|| planned.to_vec())
    }

    /// Steps of one kind on different Applications go together. Owners go one by one, since their order matters.
    pub fn steps<'a>(&'a self, steps: &'a [Step]) -> BoxFuture<'a, Result<()>> {
        let together = |a: &Step, b: &Step| {
            discriminant(a) == discriminant(b)
                && matches!(a, Step::Pause { .. } | Step::Extend { .. } | Step::LeaveSkip { .. } | Step::Restore { .. })
        };
        async move {
            for group in steps.chunk_by(together) {
                // All of a group end before an error is acted on, so that no write lands after the taking back.
                each(group.iter().map(|step| self.step(step)).collect()).await.into_iter().collect::<Result<()>>()?;
            }
            Ok(())
        }
        .boxed()
    }

    async fn step(&self, step: &Step) -> Result<()> {
        self.session.tell(Progress::Step(step.describe()));
        // Ahead of the write, so that even a kill leaves a trace of it.
        for app in step.writes_for().into_iter().filter(|_| !self.session.options.is_warden) {
            let (entry, uid) = self.entry(Event::Began, app, format!("began to {}", step.describe()));
            let details = step.details().into_iter().filter(|(tone, _)| *tone == Tone::Detail).map(|(_, line)| line);
            self.scribe.note(entry.details(details), uid);
        }
        match step {
            Step::Guard { owner, entries } => pause::guard(self, owner, entries).await,
            Step::Pause { app, hold, switch, renew, adoption } => {
                pause::pause(self, app, hold, *switch, *renew, adoption.as_ref()).await
            }
            Step::Edit { app, edits } => reapply::apply_edits(self, app, edits).await,
            Step::Extend { app, id, extension } => {
                self.keep_time().await?;
                pause::edit_record(self, app, id, |_, hold| hold.extend(extension)).await
            }
            Step::ConfirmHeld { alone } => {
                self.confirm(
                    || barrier::confirm(self, *alone).boxed(),
                    |step| matches!(step, Step::Guard { .. } | Step::Pause { .. }),
                )
                .await
            }
            Step::LeaveSkip { app } => pause::leave_skip(self, app).await,
            Step::Terminate { app } => terminate::terminate(self, app).await,
            Step::TurnAway { app } => terminate::turn_away(self, app).await,
            Step::Discard { app, edits, all } => discard::discard(self, app, edits, *all).await,
            Step::Mark { app, edits } => mark::record(self, app, edits).await,
            Step::Tidy { app, resources } => tidy::step(self, app, resources).await,
            Step::AwaitRollout { app } => rollout_wait::step(self, app).await,
            Step::GiveUp { app, edits } => discard::give_up(self, app, edits).await,
            Step::Push { app, commit } => push::push(self, app, commit).await,
            Step::AwaitMerge { app, source, commit } => push::await_merge(self, app, *source, commit.as_deref()).await,
            Step::Refresh { app, hard } => refresh::refresh(self.session, app, *hard)
                .await
                .map(|_| self.result(format!("{} is refreshed", app.name))),
            Step::Sync(step) => sync::sync(self, step).await,
            Step::Verify { app, must_pass, allow_unhealthy } => {
                verify::step(self, app, *must_pass, *allow_unhealthy).await
            }
            Step::Restore { app, id, condition, .. } => restore::restore(self, app, id, condition).await,
            Step::Unguard { owner, ids } => restore::unguard(self, owner, ids, self.session.deadline()).await,
            Step::ConfirmReleased => {
                self.confirm(
                    || restore::read_back(self).boxed(),
                    |step| matches!(step, Step::Restore { .. } | Step::Unguard { .. }),
                )
                .await
            }
        }
    }

    async fn confirm<'a>(
        &'a self,
        faults: impl Fn() -> BoxFuture<'a, Result<Vec<String>>>,
        repeats: fn(&Step) -> bool,
    ) -> Result<()> {
        let again: Vec<Step> = self.plan.steps.iter().filter(|step| repeats(step)).cloned().collect();
        let mut found = faults().await?;
        for _ in 0..REPEATS {
            let Some(fault) = found.first() else { break };
            self.waiting(format!("{fault}; doing it again"));
            self.asked().clear();
            self.steps(&again).await?;
            found = faults().await?;
        }
        match found.is_empty() {
            true => {
                self.outcome().confirmed = true;
                Ok(())
            }
            false => Err(Error::refused("something keeps undoing what synchold writes")
                .details(found)
                .hint("`kubectl get --show-managed-fields -o yaml` on that object shows who writes to it")),
        }
    }
}
