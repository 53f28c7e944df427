//! Changing live objects by hand.

use serde::Serialize;
use serde_json::Value;

use crate::base::{Result, count, json_patch};
use crate::model::{App, AppId, Change, Event, OWN_MANAGER, Objects, app_diff, compare, same_quantity};
use crate::ops::apply::action::{Action, Lines, Tone, summaries};
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use crate::ops::evidence::Destination;
use crate::ops::evidence::rights::Need;
use crate::ops::session::Session;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct EditStep {
    pub app: AppId,
    pub edits: Vec<Change>,
}

impl EditStep {
    /// To the resources that Argo CD lists, or that are `declared`.
    pub async fn write(
        &self,
        session: &Session,
        app: &App,
        declared: &Objects,
        manager: &str,
        apply: fn(&[Change], &mut Value) -> Result<()>,
    ) -> Result<()> {
        let (destination, versions) = (Destination::of(session, app).await?, app_diff::resources(app, declared));
        for edits in self.edits.chunk_by(|a, b| a.resource == b.resource) {
            let key = &edits[0].resource;
            let foreign = || refused!("{key} is not one of the resources of {}", app.name());
            destination
                .update(key, versions.get(key).ok_or_else(foreign)?, manager, |object| apply(edits, object))
                .await?;
        }
        Ok(())
    }
}

impl Action for EditStep {
    fn describe(&self) -> String {
        format!("make {} to the live objects of {}", count(self.edits.len(), "hand edit"), self.app.name)
    }

    fn details(&self) -> Lines {
        summaries(Tone::Added, &self.edits)
    }

    fn writes_for(&self) -> Vec<&AppId> {
        vec![&self.app]
    }

    fn needs(&self) -> Vec<Need> {
        self.edits.iter().map(|edit| Need::Patch(self.app.clone(), edit.resource.clone())).collect()
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let app = run.session.apps.get(&self.app).await?;
        let _shield = run.shield().await;
        self.write(run.session, &app, &Objects::new(), OWN_MANAGER, apply_unless_changed).await?;
        let sentence = format!("applied {} to {}", count(self.edits.len(), "hand edit"), self.app.name);
        run.note(Event::Applied, &self.app, sentence, self.edits.iter().map(Change::summary));
        Ok(Outcome::default())
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        let app = App::read(&script.object(&self.app.node())?)?;
        let unreached = |_| failed!("no kube context leads to the destination");
        let there = Destination::cluster_of(script.session, &app).await.map_err(unreached)?;
        let versions = app_diff::resources(&app, &Objects::new());
        for edits in self.edits.chunk_by(|a, b| a.resource == b.resource) {
            let key = &edits[0].resource;
            let (Some(version), false) = (versions.get(key), key.is_secret() || edits[0].path.is_whole()) else {
                return Err(failed!("{key} is a Secret or was deleted, and no patch can be shown"));
            };
            let before = there.get(&there.target(key, version).await?).await?;
            let mut after = before.clone();
            edits.iter().for_each(|edit| edit.apply_to(&mut after));
            let patch = json_patch::between(&before, &after);
            script.lines.push(script.kubectl_in(&there.context, "patch", key, &["--type", "json", "-p", &patch])?);
        }
        Ok(())
    }
}

/// Makes the edits, provided that each field still has the value that it was to replace.
pub fn apply_unless_changed(edits: &[Change], object: &mut Value) -> Result<()> {
    for edit in edits {
        let now = edit.path.read(object);
        // What was written has since got its defaults, and a quantity its usual spelling.
        let is_respelt = edit.live.as_ref().zip(now.as_ref()).is_some_and(|(a, b)| same_quantity(a, b));
        if edit.git != now && !compare::matches(edit.live.as_ref(), now.as_ref(), false) && !is_respelt {
            return Err(refused!("someone changed {} meanwhile", edit.resource)
                .details([Change { live: now, ..edit.clone() }.summary()])
                .hint("their change stays; look at it, then make yours again"));
        }
    }
    edits.iter().for_each(|edit| edit.apply_to(object));
    Ok(())
}
