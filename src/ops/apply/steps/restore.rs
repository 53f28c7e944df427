//! Ending a hold, so that the Application is as it was.

use crate::base::{Error, Result, short_revisions};
use crate::cluster::{absent_is_none, surely};
use crate::model::argo::operation;
use crate::model::{App, AppId, Change, Event, Hold, NodeKind, pause, runbook};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::running;
use crate::ops::apply::shell_script::{PATIENCE, Script};
use crate::ops::evidence::{At, Inspection, inspect, refresh};
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RestoreStep {
    pub app: AppId,
    pub id: String,
    pub policy: String,
    pub condition: Condition,
    /// The step before it has refreshed the Application.
    #[serde(skip)]
    pub refreshed: bool,
    /// The restoring itself is the warden's.
    #[serde(skip)]
    pub only_checks: bool,
}

/// What must still be true, after a fresh refresh, at the moment of restoring.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Condition {
    /// No hand edit, and nothing to deploy but what the Plan showed for these revisions.
    AsPlanned(Vec<String>),
    /// The user has given up whatever is uncommitted.
    Discarding,
    /// The hold is still overdue, and restoring would change nothing at all.
    Expired,
    /// The user that the warden acts for has just made the checks.
    Vouched,
}

impl RestoreStep {
    pub fn new(app: &App, hold: &Hold, condition: Condition) -> Self {
        let policy = app.restored_policy().label().into();
        Self { app: app.id(), id: hold.id.clone(), policy, condition, refreshed: false, only_checks: false }
    }
}

impl Action for RestoreStep {
    const TOGETHER: bool = true;

    fn describe(&self) -> String {
        let (name, policy) = (&self.app.name, &self.policy);
        match self.condition {
            _ if self.only_checks => format!("refresh {name}, and check it again"),
            Condition::Vouched => format!("restore the policy of {name}: {policy}"),
            _ => format!("refresh {name}, check it again, and restore its policy: {policy}"),
        }
    }

    fn writes_for(&self) -> Vec<&AppId> {
        vec![&self.app]
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (session, expires) = (run.session, self.condition == Condition::Expired);
        let app = session.apps.get(&self.app).await?;
        let Some(hold) = app.metadata.hold()?.filter(|hold| hold.id == self.id) else { return Ok(Outcome::default()) };
        // Without a refresh, Argo CD would sync the commit that it has cached, and revert the fix.
        let refreshed = if self.refreshed { Ok(app) } else { refresh::refresh_from(session, app).await };
        match &self.condition {
            // The request stays, so the first comparison under the restored policy reads Git afresh.
            Condition::Discarding => refreshed.err().into_iter().for_each(|error| run.warn(error.cause)),
            Condition::Vouched => {}
            Condition::Expired => {
                let seen = inspect::inspect(session, &refreshed?.app, At::Offline).await;
                let edit = seen.diff.hand_edits().next().map(Change::summary);
                let why = edit.or_else(|| Some(runbook::unsettled(&seen.app, &seen.diff)?.to_string()));
                why.map_or(Ok(()), |why| Err(Error::refused(why)))?;
            }
            Condition::AsPlanned(planned) => {
                let seen = inspect::inspect(session, &refreshed?.app, At::Argo).await;
                check(&seen, &run.so_far.moved.revisions(&self.app, planned))?;
            }
        }
        if self.only_checks {
            return Ok(Outcome::default());
        }
        running::idle(session, &hold.owners).await.map_err(|error| error.details(["the hold is still on"]))?;
        let how = if expires { "expired clean and is released" } else { "is released" };
        let resume = |object: &mut Value, hold: &Hold| {
            if expires && !hold.is_overdue(session.now()) {
                return Err(refused!("it was extended just now"));
            }
            wake(object);
            Ok(())
        };
        lift(run, &self.app, &self.id, how, resume).await.map(|()| Outcome::default())
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        let node = &self.app.node();
        script.refresh(node, "normal")?;
        let Some(hold) = Hold::of(&script.object(node)?)? else { return Ok(()) };
        // A parent that read the pause before it was lifted would write it back.
        for parent in hold.owners.iter().filter(|owner| owner.kind == NodeKind::Application) {
            script.until_idle(parent, PATIENCE)?;
        }
        script.change(
            node,
            surely(|object| {
                pause::restore(object, &hold);
                wake(object);
            }),
        )
    }
}

fn wake(object: &mut Value) {
    if pause::policy(object).auto_sync {
        operation::wake(object);
    }
}

fn check(seen: &Inspection, planned: &[String]) -> Result<()> {
    seen.refuse_loss(seen.diff.hand_edits().collect(), "release")?;
    if seen.diff.revisions == planned || seen.diff.git_ahead().next().is_none() {
        return Ok(());
    }
    let (name, unplanned) = (seen.app.name(), short_revisions(&seen.diff.revisions));
    Err(refused!("Argo CD would now deploy {unplanned}, which the plan did not show")
        .details(seen.diff.git_ahead().map(Change::summary))
        .hint(format!("{name} is still held; run `synchold release {name}` again")))
}

/// Undoes the pause if it is still that hold's, in one patch with what `then` does.
pub async fn lift(
    run: &Run<'_>,
    app: &AppId,
    id: &str,
    how: &str,
    then: impl Fn(&mut Value, &Hold) -> Result<()>,
) -> Result<()> {
    let mut lifted = false;
    let lift = |object: &mut Value| {
        let Some(mut hold) = Hold::of(object)?.filter(|hold| hold.id == id) else { return Ok(()) };
        lifted = true;
        if hold.sets_skip() {
            pause::unskip(object, &mut hold);
        }
        pause::restore(object, &hold);
        then(object, &hold)
    };
    let Some(before) = run.session.apps.find_object(app.node()).await? else { return Ok(()) };
    if let (Some(after), true) = (absent_is_none(run.write(before, lift).await)?, lifted) {
        let policy = pause::policy(&after).label();
        run.note(Event::Released, app, format!("{} {how}; its policy is {policy}", app.name), []);
    }
    Ok(())
}
