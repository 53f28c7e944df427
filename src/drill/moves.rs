//! Playing a scenario's moves. What on-call does goes through the same Plans as the commands.

use std::time::Duration;

use serde_json::{Value, json};

use super::scenario::{Move, Scenario, State, check_manifests};
use super::stage::Stage;
use crate::base::{Kind, Result, json};
use crate::cluster::surely;
use crate::model::argo::operation;
use crate::model::k8s::health;
use crate::model::{App, AppId, Mark, Stored, SyncState, Terms, checks, normalize, object, pick};
use crate::ops::apply::executor;
use crate::ops::evidence::{inspect, locate};
use crate::ops::plan::{capture, edit, finish, handover, hold, mark, refresh, release, revert, sync, verify};
use crate::ops::{At, Plan, Selection};

/// A real cluster has an image to pull.
const PATIENCE: Duration = Duration::from_secs(180);

impl Stage {
    pub async fn app(&self) -> Result<Stored> {
        self.session.apps.get(&self.names.id()).await
    }

    fn cast(&self, all: bool) -> Vec<AppId> {
        if all { self.names.all() } else { vec![self.names.id()] }
    }

    pub async fn play(&self, scenario: &Scenario, step: &Move) -> Result<()> {
        let session = &self.session;
        match step.clone() {
            Move::Commit { message, file, replace, text, all } => {
                self.teammate_commits(&message, &file.0, replace, text, all).await
            }
            Move::Deploy {} => {
                self.deploy(scenario).await?;
                let is_deployed = |app: &App| !app.status.history.is_empty() && app.is_synced() && !app.is_busy();
                for app in self.names.all() {
                    self.until(&app, "deployed", |app| is_deployed(app) || scenario.policy.is_none()).await?;
                }
                Ok(())
            }
            Move::Patch { resource, field, value, all } => {
                for app in self.cast(all) {
                    self.patch(&app, resource.as_deref(), &field, &value).await?;
                }
                Ok(())
            }
            Move::Pipeline {} => self.pipeline_syncs().await,
            Move::Refresh {} => self.carry_out(refresh::plan(session, &self.app().await?.app, false).await?).await,
            Move::GitDown {} => self.take_git_down(true),
            Move::GitUp {} => self.take_git_down(false),
            Move::Skip { time } => {
                self.sandbox.iter().for_each(|sandbox| sandbox.skip(time));
                self.app().await.map(drop)
            }
            Move::Until { state } => {
                self.until(&self.names.id(), &format!("{state:?}"), |app| is_in(app, state, session.now())).await
            }
            Move::Verify {} => {
                let checks = verify::verify(session, &self.app().await?, false, std::future::pending()).await?;
                let failed = || refused!("verify failed").details(checks.iter().map(checks::Check::line));
                if checks::passed(&checks) { Ok(()) } else { Err(failed()) }
            }
            Move::Refused { attempt } => match Box::pin(self.play(scenario, &attempt)).await {
                Ok(()) => Err(refused!("this should have been refused: {}", attempt.describe())),
                Err(_) => Ok(()),
            },
            on_call => self.carry_out(self.plan(on_call).await?).await,
        }
    }

    async fn plan(&self, step: Move) -> Result<Plan> {
        let (session, object) = (&self.session, &self.app().await?);
        let objects = std::slice::from_ref(object);
        match step {
            Move::Hold { length, reason, mode, ticket } => {
                let apps = locate::apps(
                    session,
                    &Selection::named(self.cast(ticket.is_some()).iter().map(AppId::to_string).collect()),
                )
                .await?;
                hold::plan(session, &apps, &Terms { length, reason, mode, ticket, ..Default::default() }).await
            }
            Move::Temporary { field } => mark::plan(session, object, Mark::Temporary, &[field]).await,
            Move::Handover { to } => handover::plan(session, objects, &to, None).await,
            Move::Extend { length, reason } => hold::plan_extension(session, objects, length, &reason).await,
            Move::Capture {} => capture::plan(session, object, &Default::default()).await,
            Move::Sync { discard } => {
                sync::plan(session, object, &sync::Request { discard, ..Default::default() }, &[]).await
            }
            Move::Release { discard } => release::plan(session, objects, discard).await,
            Move::Terminate {} => crate::ops::plan::terminate::plan(session.context(), object),
            Move::Set { resource, field, value } => {
                let place = edit::Place { resource, ..Default::default() };
                edit::plan_settings(session, object, &place, &[format!("{field}={value}")], &Default::default()).await
            }
            Move::Revert { message } => {
                let bad =
                    revert::choices(session, object).await?.into_iter().find(|choice| choice.logged.subject == message);
                let bad = bad.ok_or_else(|| failed!("no commit has the message \"{message}\""))?;
                revert::plan(session, object, &bad.logged.commit, &Default::default()).await
            }
            _ => {
                let mut apps =
                    locate::apps(session, &Selection::named(self.names.all().iter().map(AppId::to_string).collect()))
                        .await?;
                apps.retain(|app| app.id() == object.id() || app.metadata.held().is_some());
                finish::plan_all(session, &apps, &Default::default()).await
            }
        }
    }

    async fn carry_out(&self, plan: Plan) -> Result<()> {
        executor::apply(&self.session, &plan).await?.stopped.into_values().next().map_or(Ok(()), Err)
    }

    /// The lock may refuse it, and skip-reconcile parks it.
    async fn pipeline_syncs(&self) -> Result<()> {
        let id = self.names.id();
        let operation = json!({"initiatedBy": {"username": "pipeline"}, "sync": {"revision": self.app().await?.revisions().first()}});
        let is_over = |app: &App| !app.is_busy() || app.metadata.skips_reconcile();
        self.until(&id, "idle", is_over).await?;
        let ask = |app: &mut Value| {
            app["operation"] = operation.clone();
            if !object::skips_reconcile(app) {
                json::remove(app, "/status/operationState");
            }
        };
        match self.session.apps.update(&id, surely(ask)).await {
            Err(error) if error.kind == Kind::Invalid => Ok(()),
            asked => asked.and(self.until(&id, "synced by the pipeline", is_over).await),
        }
    }

    async fn teammate_commits(
        &self,
        message: &str,
        file: &str,
        from: Option<String>,
        text: Option<String>,
        all: bool,
    ) -> Result<()> {
        let (head, mut files) = (self.head().await?, Vec::new());
        for path in self.cast(all).iter().map(|app| self.path(app, file)) {
            let old = self.session.git.repo(&self.names.repo)?.tree(&head)?.text(&path)?.unwrap_or_default();
            let content = match &from {
                Some(from) if !old.contains(from) => return Err(failed!("{path} has no `{from}` to replace")),
                Some(from) => Some(old.replace(from, text.as_deref().unwrap_or_default())),
                None => text.clone(),
            };
            content.as_deref().map(check_manifests).transpose()?;
            files.push((path, content));
        }
        self.commit(Some(&head), files, message).await
    }

    pub async fn head(&self) -> Result<String> {
        let repo = self.session.git.repo(&self.names.repo)?;
        let head = repo.head(&self.names.branch).await?.ok_or_else(|| failed!("the drill's branch is gone"))?.commit;
        repo.fetch(&head).await.map(|()| head)
    }

    async fn patch(&self, app: &AppId, resource: Option<&str>, field: &str, value: &str) -> Result<()> {
        let cluster = &self.session.cluster;
        let live =
            inspect::inspect(&self.session, &self.session.apps.get(app).await?.app, At::Offline).await.live.objects;
        let live = live.into_iter().map(|(key, object)| (key, normalize::declared(&object))).collect();
        let (key, path) = pick::field(&live, resource, field)?;
        let set = surely(|object| path.set(object, Some(&pick::value(path.get(object), &path, value)), None));
        cluster.update(&cluster.target(&key, "v1").await?.with("fieldManager", "kubectl-set"), set).await.map(drop)
    }

    async fn until(&self, id: &AppId, what: &str, holds: impl Fn(&App) -> bool) -> Result<()> {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        let pause = Duration::from_millis(if self.sandbox.is_some() { 10 } else { 150 });
        loop {
            let app = self.session.apps.find(id).await?.map(|stored| stored.app);
            if app.as_ref().is_some_and(&holds) {
                return Ok(());
            }
            let hopeless = app.as_ref().and_then(App::comparison_error).filter(|why| why.contains("Error"));
            if hopeless.is_some() || tokio::time::Instant::now() > deadline {
                let why = hopeless.into_iter().chain(app.as_ref().and_then(operation::running));
                let hint =
                    "check that Argo CD can read the repository, and that the project allows it and the namespace";
                return Err(refused!("{} did not become {what}", id.name).details(why).hint(hint));
            }
            tokio::time::sleep(pause).await;
        }
    }
}

pub fn is_in(app: &App, state: State, now: jiff::Timestamp) -> bool {
    let settled = app.is_synced() && !app.is_busy();
    match state {
        State::Healthy => settled && app.status.health.status == health::State::Healthy,
        State::Degraded => settled && app.status.health.status == health::State::Degraded,
        State::OutOfSync => app.status.sync.status == SyncState::OutOfSync,
        State::Reverted => settled && app.last_self_heal().is_some(),
        State::Stuck => operation::running(app).is_some_and(|running| running.contains("waiting for")),
        State::Overdue => app.metadata.held().is_some_and(|hold| hold.is_overdue(now)),
    }
}
