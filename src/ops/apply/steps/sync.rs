//! Syncing to exact commits, with the checks that Argo CD's API server would have made.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use super::edit::EditStep;
use crate::base::{Error, Result, count, json, secrets, short_revisions};
use crate::model::argo::operation;
use crate::model::argo::operation::Order;
use crate::model::{App, AppId, Change, Event, Kept, Key, Operation, OperationState, Origin, Phase, Stored, ledger};
use crate::ops::apply::action::{Action, Lines, Tone};
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use crate::ops::evidence::{At, Inspection, inspect, live_updates, refresh};
use crate::ops::session::Session;

const LONGEST_SYNC: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SyncStep {
    pub app: AppId,
    /// One for each source. A commit that this Plan pushes takes its source's place.
    pub revisions: Vec<String>,
    pub after_push: bool,
    pub prune: bool,
    /// Empty for all.
    pub resources: Vec<Key>,
    /// Go ahead although a hand edit may be overwritten.
    pub discard: bool,
}

impl SyncStep {
    fn order<'a>(&'a self, revisions: &'a [String]) -> Order<'a> {
        Order { revisions, prune: self.prune, resources: &self.resources }
    }

    fn is_done_by(&self, operation: &Operation) -> bool {
        let sync = &operation.sync;
        operation.revisions() == self.revisions && sync.resources == self.resources && (sync.prune || !self.prune)
    }

    /// After a push, the refresh itself may have started an auto-sync to that commit. It is followed, and not repeated.
    fn is_overtaken_by(&self, operation: &Operation) -> bool {
        self.after_push && operation.initiated_by.automated && operation.revisions() == self.revisions
    }

    /// The refreshed Application, and what the sync is about to overwrite.
    async fn check(&self, session: &Session) -> Result<(Value, Inspection)> {
        // The refresh may start an automatic sync that does less than this one, such as a self-heal.
        let is_lesser = |running: Operation| running.initiated_by.automated && !self.is_done_by(&running);
        let is_free = |object: &Value| !App::read(object).is_ok_and(|app| app.operation.is_some_and(is_lesser));
        let free = session.apps.until(refresh::refresh(session, &self.app).await?.object, is_free);
        let what = format!("the end of the automatic sync of {}", self.app.name);
        let Stored { app, object } = Stored::read(session.patiently(&what, session.deadline(), free).await?)?;
        let seen = inspect::inspect(session, &app, At::Exactly(self.revisions.clone())).await;
        if let Some(error) = seen.app.comparison_error()
            && (seen.app.revisions() == self.revisions || seen.manifests.origin == Origin::LastApplied)
        {
            let cause = format!("Argo CD cannot render {}", self.app.name);
            return Err(Error::failed(cause).details([error]).hint("fix that in Git, then sync again"));
        }
        let last = seen.app.status.operation_state.as_ref().map(|last| &last.operation);
        if !self.discard && !seen.app.operation.as_ref().or(last).is_some_and(|other| self.is_overtaken_by(other)) {
            seen.refuse_loss(seen.overwritten(&self.resources), "sync")?;
        }
        Ok((object, seen))
    }

    async fn request(&self, run: &Run<'_>, object: Value, before: &App) -> Result<Value> {
        let mut sent = false;
        let is_needed = |app: &App| {
            let suffices = |other| self.is_overtaken_by(other) && (app.policy().prune || !self.prune);
            let was_sent = std::mem::replace(&mut sent, true);
            Ok(match (&app.operation, &app.status.operation_state) {
                // Auto-sync or the self-heal that often follows it got there first, or the reply to our write was lost.
                (Some(running), _) if self.is_done_by(running) || suffices(running) => false,
                (Some(_), _) => return Err(busy(app)),
                (None, Some(last)) if last.succeeded() && suffices(&last.operation) => false,
                (None, Some(last)) => {
                    !(was_sent
                        && self.is_done_by(&last.operation)
                        && Some(last) != before.status.operation_state.as_ref())
                }
                (None, None) => true,
            })
        };
        let _shield = run.shield().await;
        run.session.apps.sync(object, &self.order(&self.revisions), is_needed).await
    }

    async fn follow(&self, run: &Run<'_>, asked: Value) -> Result<()> {
        let (apps, mut told) = (&run.session.apps, String::new());
        // The controller's cache can bury the request, as it can a refresh. It finds it with the object's next change.
        let has_begun = |object: &Value| !operation::is_busy(object) || operation::phase(object) != Phase::None;
        let mut object = apps.wait(asked, refresh::FIRST_REMINDER, has_begun).await?;
        if !has_begun(&object) {
            object = refresh::ask(apps, object).await?.object;
        }
        let has_ended = |object: &Value| {
            let message = secrets::without_helm_parameters(json::text(object, operation::MESSAGE));
            if operation::is_busy(object) && message != told {
                told = message;
                run.waiting(told.clone());
            }
            !operation::is_busy(object)
        };
        let app = App::read(&apps.wait(object, LONGEST_SYNC, has_ended).await?)?;
        let (name, state) = (app.name(), &app.status.operation_state);
        if app.is_busy() {
            return Err(Error {
                cause: format!("the sync of {name} has not ended in {} s", LONGEST_SYNC.as_secs()),
                ..busy(&app)
            });
        }
        if !state.as_ref().is_some_and(OperationState::succeeded) {
            return Err(refused!("the sync of {name} did not succeed")
                .details(state.iter().map(OperationState::summary))
                .hint(format!("any hold stays; fix the cause, then `synchold sync {name}`")));
        }
        run.note(Event::Synced, &self.app, format!("{name} is synced to {}", short_revisions(&self.revisions)), []);
        Ok(())
    }

    /// Hand edits that were made while the sync ran were in no plan, so nobody has given them up.
    async fn rescue(&self, run: &Run<'_>, edits: &[Change]) -> Result<()> {
        let app = run.session.apps.get(&self.app).await?.app;
        let Inspection { app, live, .. } = inspect::of_app(run.session, app, At::Exactly(self.revisions.clone())).await;
        let is_gone = |edit: &Kept| !live.unreadable.contains_key(&edit.resource) && !ledger::is_live(edit, &live);
        let (name, gone) = (app.name(), Vec::from_iter(edits.iter().map(Kept::of).filter(is_gone)));
        if gone.is_empty() {
            return Ok(());
        }
        let again = EditStep { app: app.id(), edits: ledger::to_reapply(&gone, &live) };
        let is_held = app.metadata.held().is_some() && !again.edits.is_empty();
        let fate = if is_held && again.apply(run).await.is_ok() && again.edits.len() == gone.len() {
            ("put back", format!("the hold stays; `synchold finish {name}` commits that too"))
        } else {
            ("LOST", format!("make it again under a hold, then run `synchold finish {name}`"))
        };
        let cause = format!("the sync overwrote what someone changed by hand meanwhile; that is {}", fate.0);
        Err(Error::refused(cause).details(gone.iter().map(|edit| edit.change().summary())).hint(fate.1))
    }
}

impl Action for SyncStep {
    fn describe(&self) -> String {
        let some =
            if self.resources.is_empty() { String::new() } else { count(self.resources.len(), "resource") + " of " };
        let to = if self.after_push { "that commit".into() } else { short_revisions(&self.revisions) };
        format!("refresh, then sync {some}{} to {to}{}", self.app.name, if self.prune { ", with prune" } else { "" })
    }

    fn details(&self) -> Lines {
        self.resources.iter().map(|key| (Tone::Detail, key.to_string())).collect()
    }

    fn writes_for(&self) -> Vec<&AppId> {
        vec![&self.app]
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let step = Self { revisions: run.so_far.moved.revisions(&self.app, &self.revisions), ..self.clone() };
        let ((object, seen), mut meanwhile) = (step.check(run.session).await?, Vec::new());
        let asked = step.request(run, object, &seen.app).await?;
        let synced = tokio::select! {
            synced = step.follow(run, asked) => synced,
            () = live_updates::new_edits(run.session, &seen, &mut meanwhile) => unreachable!("it watches until it is dropped"),
        };
        let rescued = if meanwhile.is_empty() { Ok(()) } else { step.rescue(run, &meanwhile).await };
        synced.and(rescued).map(|()| Outcome::default())
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        let (node, revisions) = (&self.app.node(), script.moved.revisions(&self.app, &self.revisions));
        let Stored { app, mut object } = Stored::read(script.object(node)?)?;
        script.refresh(node, "normal")?;
        // The refresh may have started an auto-sync.
        script.until_idle(node, 600)?;
        operation::request(&mut object, &app, script.session.user().await, &self.order(&revisions));
        script.patch(
            node,
            &json!({"operation": json::remove(&mut object, "/operation"), "status": {"operationState": null}}),
        )?;
        script.objects.insert(node.clone(), object);
        script.until_idle(node, 600)?;
        let succeeded = ["--for=jsonpath={.status.operationState.phase}=Succeeded", "--timeout=5s"];
        script.lines.push(script.kubectl("wait", node, &succeeded)?);
        Ok(())
    }
}

pub fn busy(app: &App) -> Error {
    refused!("{} already has an operation", app.name())
        .details(operation::running(app))
        .hint(format!("wait for it, or stop it with `synchold terminate {}`", app.name()))
}
