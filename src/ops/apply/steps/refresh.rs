//! Having Argo CD read Git again.

use crate::base::Result;
use crate::model::AppId;
use crate::ops::apply::action::Action;
use crate::ops::apply::outcome::Outcome;
use crate::ops::apply::run::Run;
use crate::ops::apply::shell_script::Script;
use crate::ops::evidence::refresh;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RefreshStep {
    pub app: AppId,
    /// Argo CD also renders again what it has cached.
    pub hard: bool,
}

impl Action for RefreshStep {
    fn describe(&self) -> String {
        format!(
            "{}refresh {}, so that Argo CD sees Git as it is now",
            if self.hard { "hard " } else { "" },
            self.app.name
        )
    }

    async fn apply(&self, run: &Run<'_>) -> Result<Outcome> {
        let session = run.session;
        let refreshed = refresh::refresh(session, &self.app).await?;
        if self.hard {
            let (asked, _) = session.apps.request_refresh(refreshed.object, true).await?;
            session.patiently("the hard refresh", session.deadline(), refresh::answered(&session.apps, asked)).await?;
        }
        Ok(Outcome::saying([format!("{} is refreshed", self.app.name)]))
    }

    async fn shell(&self, script: &mut Script<'_>) -> Result<()> {
        script.refresh(&self.app.node(), if self.hard { "hard" } else { "normal" })
    }
}
