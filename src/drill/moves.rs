//! Playing a scenario's moves. What on-call does goes through the same Plans as the commands.

use std::time::Duration;

use super::scenario::{Move, Scenario, State, check_manifests};
use super::stage::Stage;
use crate::base::Result;
use crate::cluster::surely;
use crate::model::argo::operation;
use crate::model::k8s::health;
use crate::model::{App, Stored, SyncState, Terms, checks, normalize, pick};
use crate::ops::apply::executor;
use crate::ops::evidence::inspect;
use crate::ops::plan::{capture, edit, finish, hold, refresh, release, revert, sync, verify};
use crate::ops::{At, Plan};

/// A real cluster has an image to pull.
const PATIENCE: Duration = Duration::from_secs(180);

impl Stage {
    pub async fn app(&self) -> Result<Stored> {
        self.session.apps.get(&self.names.id()).await
    }

    pub async fn play(&self, scenario: &Scenario, step: &Move) -> Result<()> {
        let session = &self.session;
        match step.clone() {
            Move::Commit { message, file, replace, text } => {
                self.teammate_commits(&message, &file.0, replace, text).await
            }
            Move::Deploy {} => {
                self.deploy(scenario).await?;
                let is_deployed = |app: &App| !app.status.history.is_empty() && app.is_synced() && !app.is_busy();
                self.until("deployed", |app| is_deployed(app) || scenario.policy.is_none()).await
            }
            Move::Patch { resource, field, value } => self.patch(resource.as_deref(), &field, &value).await,
            Move::Refresh {} => self.carry_out(refresh::plan(session, &self.app().await?.app, false).await?).await,
            Move::GitDown {} => self.take_git_down(true),
            Move::GitUp {} => self.take_git_down(false),
            Move::Skip { time } => {
                self.sandbox.iter().for_each(|sandbox| sandbox.skip(time));
                self.app().await.map(drop)
            }
            Move::Until { state } => self.until(&format!("{state:?}"), |app| is_in(app, state, session.now())).await,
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
            Move::Hold { length, reason, mode } => {
                hold::plan(session, objects, &Terms { length, reason, mode, ..Default::default() }).await
            }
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
            _ => finish::plan(session, object, &Default::default()).await,
        }
    }

    async fn carry_out(&self, plan: Plan) -> Result<()> {
        executor::apply(&self.session, &plan).await.map(drop)
    }

    async fn teammate_commits(
        &self,
        message: &str,
        file: &str,
        from: Option<String>,
        text: Option<String>,
    ) -> Result<()> {
        let (path, head) = (&self.path(file), self.head().await?);
        let old = self.session.git.repo(&self.names.repo)?.tree(&head)?.text(path)?.unwrap_or_default();
        let content = match from {
            Some(from) if !old.contains(&from) => return Err(failed!("{path} has no `{from}` to replace")),
            Some(from) => Some(old.replace(&from, &text.unwrap_or_default())),
            None => text,
        };
        content.as_deref().map(check_manifests).transpose()?;
        self.commit(Some(&head), vec![(path.into(), content)], message).await
    }

    pub async fn head(&self) -> Result<String> {
        let repo = self.session.git.repo(&self.names.repo)?;
        let head = repo.head(&self.names.branch).await?.ok_or_else(|| failed!("the drill's branch is gone"))?.commit;
        repo.fetch(&head).await.map(|()| head)
    }

    async fn patch(&self, resource: Option<&str>, field: &str, value: &str) -> Result<()> {
        let cluster = &self.session.cluster;
        let live = inspect::inspect(&self.session, &self.app().await?.app, At::Offline).await.live.objects;
        let live = live.into_iter().map(|(key, object)| (key, normalize::declared(&object))).collect();
        let (key, path) = pick::field(&live, resource, field)?;
        let set = surely(|object| path.set(object, Some(&pick::value(path.get(object), &path, value)), None));
        cluster.update(&cluster.target(&key, "v1").await?.with("fieldManager", "kubectl-set"), set).await.map(drop)
    }

    async fn until(&self, what: &str, holds: impl Fn(&App) -> bool) -> Result<()> {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        let pause = Duration::from_millis(if self.sandbox.is_some() { 10 } else { 150 });
        loop {
            let app = self.session.apps.find(&self.names.id()).await?.map(|stored| stored.app);
            if app.as_ref().is_some_and(&holds) {
                return Ok(());
            }
            let hopeless = app.as_ref().and_then(App::comparison_error).filter(|why| why.contains("Error"));
            if hopeless.is_some() || tokio::time::Instant::now() > deadline {
                let why = hopeless.into_iter().chain(app.as_ref().and_then(operation::running));
                let hint =
                    "check that Argo CD can read the repository, and that the project allows it and the namespace";
                return Err(refused!("{} did not become {what}", self.names.app).details(why).hint(hint));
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
