//! Moving a hold's expiry.

use crate::base::{Result, stamp};
use crate::model::{AppId, Extension, Hold, not_held};
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ExtendStep {
    pub app: AppId,
    pub id: String,
    pub extension: Extension,
}

impl Action for ExtendStep {
    const TOGETHER: bool = true;

    fn describe(&self) -> String {
        format!("move the expiry of {} to {}", self.app.name, stamp(self.extension.until))
    }

    fn writes_for(&self) -> Vec<&AppId> {
        vec![&self.app]
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        run.keep_time().await?;
        let extend = |object: &mut Value| {
            let mut hold =
                Hold::of(object)?.filter(|hold| hold.id == self.id).ok_or_else(|| not_held(&self.app.name))?;
            hold.extend(&self.extension);
            hold.write(object);
            Ok(())
        };
        run.session.apps.update(&self.app, extend).await.map(|_| Outcome::default())
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        script.record(&self.app, |_, hold| hold.extend(&self.extension))
    }
}
