//! Carrying out a Plan. Every write that synchold makes to a policy, a workload or Git starts here.

use std::mem::discriminant;
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::Serialize;

use super::session::Session;
use super::{discard, each, journal, keeper, lost, new_id, pause, push, refresh, restore, sync, terminate, verify};
use crate::model::error::{Error, Result};
use crate::model::journal::{Entry, Event};
use crate::model::object::AppId;
use crate::model::plan::{Plan, Step, Verb};
use crate::model::verify::Check;

/// How often steps are repeated when reading back shows that something undid them.
const REPEATS: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Step(String),
    /// What the current step waits for.
    Waiting(String),
    Warning(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Outcome {
    /// What is now true, a sentence each.
    pub results: Vec<String>,
    pub warnings: Vec<String>,
    pub commit: Option<String>,
    pub checks: Vec<Check>,
    /// The revisions of all sources once the commit was pushed.
    #[serde(skip)]
    pub(super) revisions: Option<Vec<String>>,
    /// What went into the journal.
    #[serde(skip)]
    pub noted: Vec<journal::Noted>,
    #[serde(skip)]
    confirmed: bool,
}

/// One carrying-out of a Plan.
pub(super) struct Run<'a> {
    pub session: &'a Session,
    pub plan: &'a Plan,
    report: &'a (dyn Fn(Progress) + Sync),
    outcome: Mutex<Outcome>,
}

/// Stops at the first failure. A hold that fails is taken back whole.
pub async fn apply(session: &Session, plan: &Plan, report: &(dyn Fn(Progress) + Sync)) -> Result<Outcome> {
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
    let run = Run { session, plan, report, outcome: Mutex::default() };
    let mut done = run.steps(&plan.steps).await;
    let stands = run.outcome().confirmed;
    if let Err(error) = done {
        let error = if plan.verb == Verb::Hold && !stands {
            // Some of a bulk hold may have read back as held. They are taken back too.
            *run.outcome() = Outcome::default();
            restore::take_back(&run, error).await
        } else {
            error
        };
        let earlier = run.outcome().results.clone();
        // The warden tries again and again, and its reminders say why the hold stays.
        for app in plan.subjects.keys().filter(|_| plan.verb != Verb::Expire) {
            run.note(
                Event::Failed,
                app,
                format!("{:?} of {} stopped: {}", plan.verb, app.name, error.cause),
                error.details.clone(),
            );
        }
        done = Err(error.details(earlier.iter().map(|result| format!("already done: {result}"))));
    }
    let user = session.cluster.user().await;
    run.outcome().noted.iter_mut().for_each(|(entry, _)| entry.by = user.into());
    let (noted, apps) = (run.outcome().noted.clone(), plan.subjects.keys().cloned().collect::<Vec<_>>());
    let keeps_time = async {
        if stands && matches!(plan.verb, Verb::Hold | Verb::Extend) {
            keeper::ensure(session, &plan.home, &apps)
                .await
                .map_or_else(|error| run.warn(error.summary()), |who| run.result(who));
        }
    };
    let (troubles, ()) = tokio::join!(journal::record(session, &plan.home, &noted), keeps_time);
    troubles.into_iter().for_each(|trouble| run.warn(format!("The journal is incomplete: {}", trouble.cause)));
    done.map(|()| run.outcome().clone())
}

impl Run<'_> {
    pub fn outcome(&self) -> MutexGuard<'_, Outcome> {
        self.outcome.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn result(&self, sentence: String) {
        let mut outcome = self.outcome();
        if !outcome.results.contains(&sentence) {
            outcome.results.push(sentence);
        }
    }

    /// A result that also goes into the journal.
    pub fn note(&self, event: Event, app: &AppId, sentence: String, details: impl IntoIterator<Item = String>) {
        let (uid, hold) = self.plan.subjects.get(app).cloned().unwrap_or_default();
        let entry = Entry::new(event, app, self.session.now(), sentence.clone(), hold.as_ref()).details(details);
        let mut outcome = self.outcome();
        outcome.noted.retain(|(other, _)| (other.event, &other.app) != (event, app));
        outcome.noted.push((Entry { id: new_id(), ..entry }, uid));
        drop(outcome);
        if !matches!(event, Event::Failed | Event::Verified) {
            self.result(sentence);
        }
    }

    pub fn waiting(&self, what: String) {
        (self.report)(Progress::Waiting(what));
    }

    pub fn warn(&self, warning: String) {
        self.outcome().warnings.push(warning.clone());
        (self.report)(Progress::Warning(warning));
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
        (self.report)(Progress::Step(step.describe()));
        match step {
            Step::Guard { owner, entries } => pause::guard(self, owner, entries).await,
            Step::Pause { app, hold, switch, renew, adoption } => {
                pause::pause(self, app, hold, *switch, *renew, adoption.as_ref()).await
            }
            Step::Edit { app, edits } => lost::apply_edits(self, app, edits).await,
            Step::Extend { app, id, extension } => {
                pause::edit_record(self, app, id, |_, hold| hold.extend(extension)).await
            }
            Step::ConfirmHeld => {
                self.confirm(
                    || pause::read_back(self).boxed(),
                    |step| matches!(step, Step::Guard { .. } | Step::Pause { .. }),
                )
                .await
            }
            Step::LeaveSkip { app } => pause::leave_skip(self, app).await,
            Step::Terminate { app } => terminate::terminate(self, app).await,
            Step::Discard { app, edits } => discard::discard(self, app, edits).await,
            Step::Push { app, commit } => push::push(self, app, commit).await,
            Step::AwaitMerge { app, source, commit } => push::await_merge(self, app, *source, commit.as_deref()).await,
            Step::Refresh { app, hard } => refresh::refresh(&self.session.cluster, app, *hard)
                .await
                .map(|_| self.result(format!("{} is refreshed", app.name))),
            Step::Sync(step) => sync::sync(self, step).await,
            Step::Verify { app } => verify::step(self, app).await,
            Step::Restore { app, id, condition, .. } => restore::restore(self, app, id, condition).await,
            Step::Unguard { owner, ids } => restore::unguard(self, owner, ids).await,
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
