//! Making an owner leave holds alone.

use serde::Serialize;
use serde_json::{Value, json};

use super::unguard::UnguardStep;
use crate::base::{Result, count};
use crate::model::hold::Entry;
use crate::model::{AppId, Guards, Node, NodeKind, guard};
use crate::ops::apply::acknowledged;
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::{PATIENCE, Script};
use crate::ops::evidence::rights::Need;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct GuardStep {
    pub owner: Node,
    pub entries: Vec<Entry>,
}

impl GuardStep {
    pub fn undoing(&self) -> UnguardStep {
        UnguardStep { owner: self.owner.clone(), ids: self.entries.iter().map(|entry| entry.id.clone()).collect() }
    }
}

impl Action for GuardStep {
    fn describe(&self) -> String {
        let how =
            if self.owner.kind == NodeKind::Application { "ignoreDifferences" } else { "ignoreApplicationDifferences" };
        let holds = if self.entries.len() == 1 { "the hold".into() } else { count(self.entries.len(), "hold") };
        format!("guard {}: add {how} so that it leaves {holds} alone", self.owner)
    }

    fn writes_for(&self) -> Vec<&AppId> {
        self.entries.iter().map(|entry| &entry.app).collect()
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::Control(self.owner.clone())]
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let add = |object: &mut Value| {
            let spec = object["spec"].clone();
            guard::add(object, &self.entries)?;
            guard::protect_operation(object);
            Ok(object["spec"] != spec)
        };
        acknowledged::write(run, &self.owner, add).await.map(|()| Outcome::default())
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        let owner = &self.owner;
        script.read(std::slice::from_ref(owner)).await?;
        script.await_refresh(owner)?;
        script.change(owner, |object| guard::add(object, &self.entries))?;
        if owner.kind == NodeKind::Application {
            script.refresh(owner, "normal")?;
            // A sync that began without the guard would undo the pause.
            return script.until_idle(owner, PATIENCE);
        }
        script.refresh(owner, "true")?;
        // In answering, the controller adds a blank template to each generator.
        let guarded = script.object(owner)?;
        if Guards::of(&guarded)?.is_some_and(|guards| guards.bare_generators) {
            script.patch(owner, &json!({"spec": {"generators": guarded["spec"]["generators"]}}))?;
        }
        Ok(())
    }
}
