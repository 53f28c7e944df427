//! Getting a new spec to an Application or a set, by whatever makes it.

use serde::Serialize;
use serde_json::Value;

use super::sync::SyncStep;
use crate::base::Result;
use crate::model::Node;
use crate::model::{Affected, AppId, Event, Giver, Handover, Key, compare};
use crate::ops::apply::action::{Action, Lines, Tone, summaries};
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use crate::ops::evidence::refresh;
use crate::ops::evidence::rights::Need;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HandDownStep {
    pub app: AppId,
    #[serde(flatten)]
    pub handover: Handover,
    pub others: Vec<Affected>,
}

impl HandDownStep {
    fn has_arrived(&self, object: &Value) -> bool {
        self.handover
            .edits
            .iter()
            .all(|edit| compare::matches(edit.live.as_ref(), edit.path.read(object).as_ref(), true))
    }

    fn sync_of(&self, app: &AppId, revisions: &[String], also: &[Key]) -> SyncStep {
        let resources = [&[self.handover.to.key()], also].concat();
        SyncStep {
            app: app.clone(),
            revisions: revisions.into(),
            after_push: true,
            prune: false,
            resources,
            discard: false,
        }
    }

    /// A set can answer from Git as it was before the push, so it is asked until its child shows otherwise.
    async fn regenerate(&self, run: &Run<'_>, set: &Node, mut child: Value) -> Result<()> {
        let apps = &run.session.apps;
        while !self.has_arrived(&child) {
            refresh::regenerate(apps, set, &self.app).await?;
            child = apps.wait(child, refresh::FIRST_REMINDER, |child| self.has_arrived(child)).await?;
        }
        Ok(())
    }

    fn patch(&self, object: &mut Value) -> Result<()> {
        for edit in &self.handover.edits {
            let now = edit.path.read(object);
            if now != edit.live && !compare::matches(edit.git.as_ref(), now.as_ref(), false) {
                return Err(refused!("someone changed {} just now", self.handover.to)
                    .hint("run the command again to see the new plan"));
            }
            edit.apply_to(object);
        }
        Ok(())
    }
}

impl Action for HandDownStep {
    fn describe(&self) -> String {
        let to = &self.handover.to;
        match &self.handover.by {
            Giver::Parent { app, .. } => {
                format!("sync only what the commit changes in {}, so that {to} gets its new spec", app.name)
            }
            Giver::Set { set, .. } => format!("wait until {set} gives {to} its new spec"),
            Giver::Patch => format!("patch {to} in the cluster"),
        }
    }

    fn details(&self) -> Lines {
        summaries(Tone::Detail, &self.handover.edits)
    }

    fn writes_for(&self) -> Vec<&AppId> {
        vec![&self.app]
    }

    fn needs(&self) -> Vec<Need> {
        match &self.handover.by {
            Giver::Parent { app, .. } => vec![Need::Control(app.node())],
            Giver::Set { set, reads_git } => Vec::from_iter(reads_git.then(|| Need::Control(set.clone()))),
            Giver::Patch => vec![Need::Respec(self.handover.to.clone(), self.handover.edits.clone())],
        }
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let (session, Handover { to, by, edits }) = (run.session, &self.handover);
        let object = session.apps.object(to.clone()).await?;
        match by {
            _ if self.has_arrived(&object) => {}
            Giver::Parent { app, revisions, also } => drop(self.sync_of(app, revisions, also).apply(run).await?),
            Giver::Set { .. } => {}
            Giver::Patch => drop(run.write(object.clone(), |object| self.patch(object)).await?),
        }
        let arrived = async {
            match by {
                Giver::Set { set, reads_git: true } => self.regenerate(run, set, object).await,
                _ => session.apps.until(object, |object| self.has_arrived(object)).await.map(drop),
            }
        };
        let stays = format!(
            "nothing was synced with the old one, and any hold stays; `synchold finish {}` goes on from here",
            self.app.name
        );
        session
            .patiently(&format!("the new spec of {to}"), session.deadline(), arrived)
            .await
            .map_err(|error| error.hint(stays))?;
        run.note(Event::Captured, &self.app, format!("{to} has its new spec"), edits.iter().map(|edit| edit.summary()));
        Ok(Outcome::default())
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        let to = &self.handover.to;
        match &self.handover.by {
            Giver::Parent { app, revisions, also } => {
                script.read(&[app.node()]).await?;
                self.sync_of(app, revisions, also).shell(script).await
            }
            Giver::Set { set, .. } => Err(failed!("{set} has to give {to} its new spec first")),
            Giver::Patch => Err(failed!("{to} has to be changed with `kubectl edit`, as its values may have a secret")),
        }
    }
}
