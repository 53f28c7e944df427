//! Taking holds' guards off an owner.

use serde::Serialize;
use serde_json::Value;
use tokio::time::Instant;

use crate::base::{Result, each};
use crate::cluster::absent_is_none;
use crate::model::{Guards, Node, guard};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::running;
use crate::ops::apply::shell_script::Script;
use crate::ops::evidence::rights::Need;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UnguardStep {
    pub owner: Node,
    pub ids: Vec<String>,
}

impl UnguardStep {
    pub fn is_on(&self, owner: &Value) -> Result<bool> {
        Ok(Guards::of(owner)?.is_some_and(|guards| self.ids.iter().any(|id| guards.entry(id).is_some())))
    }

    fn remove(&self, owner: &mut Value) -> Result<()> {
        guard::remove(owner, |entry| self.ids.contains(&entry.id))
    }

    fn children_at_risk(&self, before: &Value) -> Result<Vec<Node>> {
        let mut after = before.clone();
        self.remove(&mut after).map(|()| guard::children_with_copied_status(before, &after))
    }

    pub async fn by(&self, run: &Run<'_>, deadline: Instant) -> Result<()> {
        let (apps, owner) = (&run.session.apps, &self.owner);
        let before = apps.find_object(owner.clone()).await?.unwrap_or_default();
        if !self.is_on(&before)? {
            return Ok(());
        }
        // While the guard is there, a pause that this sync writes back can still be traced and swept.
        let before = running::drain(run.session, before, false, deadline).await?;
        // First, so that an interrupted release still has the guard to tell it that this is left to do.
        let forget = |child: Node| apps.update(child, guard::forget_copied_status);
        for done in each(self.children_at_risk(&before)?.into_iter().map(forget).collect()).await {
            if let Err(error) = absent_is_none(done) {
                run.warn(format!("A child of {owner} may lose its sync history: {}", error.cause));
            }
        }
        absent_is_none(run.write(before, |owner| self.remove(owner)).await).map(drop)
    }
}

impl Action for UnguardStep {
    fn describe(&self) -> String {
        format!("remove the guard from {}", self.owner)
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::Control(self.owner.clone())]
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        self.by(run, run.session.deadline()).await.map(|()| Outcome::default())
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        script.read(std::slice::from_ref(&self.owner)).await?;
        let children = self.children_at_risk(&script.object(&self.owner)?)?;
        script.read(&children).await?;
        for child in children {
            if script.objects.contains_key(&child) {
                script.change(&child, guard::forget_copied_status)?;
            }
        }
        script.change(&self.owner, |owner| self.remove(owner))
    }
}
