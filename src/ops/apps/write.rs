//! Writing to them. A login has only the writes that are named here, and no `update`.

use serde_json::{Value, json};

use super::way::{Apps, target};
use crate::base::{Kind, Result};
use crate::cluster::surely;
use crate::model::argo::operation::{self, Order};
use crate::model::{Amendment, App, AppId, Errand, Node, NodeKind, REFRESH, object, refresh_request};

impl Apps {
    /// As [`crate::cluster::Cluster::update`].
    pub async fn update(&self, node: impl Into<Node>, edit: impl FnMut(&mut Value) -> Result<()>) -> Result<Value> {
        self.kube()?.update(&target(node), edit).await
    }

    pub async fn update_from(&self, object: Value, edit: impl FnMut(&mut Value) -> Result<()>) -> Result<Value> {
        self.kube()?.update_from(&target(Node::of(&object)), object, edit).await
    }

    pub async fn rehearse(&self, node: impl Into<Node>, patch: &Value) -> Result<Value> {
        self.kube()?.rehearse(&target(node), patch).await
    }

    pub async fn clear_conditions(&self, set: &Node) -> Result<Value> {
        self.kube()?.patch_status(&target(set), json!({"conditions": null})).await
    }

    /// Whether the user has what a hold or a sync of it takes. An API server that cannot say still checks the write.
    pub async fn may_write(&self, node: &Node) -> Result<bool> {
        match self {
            Self::Kube(cluster) => Ok(cluster.allows("patch", &target(node)).await.unwrap_or(true)),
            Self::Login(_) if node.kind == NodeKind::ApplicationSet => Ok(true),
            Self::Login(api) => match self.get(&node.id()).await {
                Err(error) if error.kind == Kind::Forbidden => Ok(false),
                app => api.may_sync(&app?.app).await,
            },
        }
    }

    pub async fn amend(&self, app: &AppId, hold: &str, amendment: Amendment) -> Result<()> {
        match self {
            Self::Kube(_) => self.update(app, |object| amendment.apply(object, hold, self.now())).await.map(drop),
            Self::Login(api) => {
                api.errand(&Errand::Amend { app: app.clone(), hold: hold.into(), amendment }, &drop).await
            }
        }
    }

    /// Also says whether someone else's request was there already. Through a login it has been answered too.
    pub async fn request_refresh(&self, object: Value, hard: bool) -> Result<(Value, bool)> {
        let mut shared = refresh_request::is_pending(&object);
        let ask = |object: &mut Value| {
            shared = refresh_request::is_pending(object);
            if hard { object::annotate(object, REFRESH, "hard") } else { refresh_request::request(object) }
        };
        let asked = match self {
            Self::Kube(_) => self.update_from(object, surely(ask)).await?,
            Self::Login(_) if object::skips_reconcile(&object) => object,
            Self::Login(api) => api.refreshed(&Node::of(&object).id(), hard).await?,
        };
        Ok((asked, shared))
    }

    /// Changes a request that the controller's cache may have buried. A login cannot.
    pub async fn reword_refresh(&self, object: Value) -> Result<Value> {
        match self {
            Self::Kube(_) => self.update_from(object, surely(refresh_request::reword)).await,
            Self::Login(_) => Ok(object),
        }
    }

    /// The next refresh then hydrates it, as every one does that is asked for through a login.
    pub async fn request_hydration(&self, app: &AppId) -> Result<Value> {
        match self {
            Self::Kube(_) => {
                self.update(app, surely(|app| object::annotate(app, "argocd.argoproj.io/hydrate", "normal"))).await
            }
            Self::Login(_) => self.object(app).await,
        }
    }

    /// Asks for the sync if `is_needed`, which decides again whenever the Application has changed meanwhile.
    pub async fn sync(
        &self,
        mut object: Value,
        order: &Order<'_>,
        mut is_needed: impl FnMut(&App) -> Result<bool>,
    ) -> Result<Value> {
        let Self::Login(api) = self else {
            let user = self.user().await;
            let ask = |object: &mut Value| {
                let app = App::read(object)?;
                if is_needed(&app)? {
                    operation::request(object, &app, user, order);
                }
                Ok(())
            };
            return self.update_from(object, ask).await;
        };
        let node = Node::of(&object);
        object = api.object(&node).await?;
        loop {
            let app = App::read(&object)?;
            if !is_needed(&app)? {
                return Ok(object);
            }
            let error = match api.sync(&app, order).await {
                Ok(asked) => return Ok(asked),
                Err(error) => error,
            };
            object = api.object(&node).await?;
            let now = App::read(&object)?;
            if (&now.operation, &now.status.operation_state) == (&app.operation, &app.status.operation_state) {
                return Err(error);
            }
        }
    }

    /// One try to stop its operation. A `walled` one waits behind a sync window.
    pub async fn terminate(&self, object: Value, walled: bool) -> Result<Value> {
        let Self::Login(api) = self else {
            return self
                .update_from(object, surely(if walled { operation::drop_blocked } else { operation::terminate }))
                .await;
        };
        let app = App::read(&object)?;
        if app.metadata.skips_reconcile() {
            return Err(refused!(
                "the operation of {} is parked by skip-reconcile, where Argo CD cannot end it",
                app.name()
            )
            .hint("under a hold, the warden turns it away"));
        }
        // Argo CD also refuses one that has not started, or has just ended.
        match api.terminate(&app).await {
            Err(error) if error.kind == Kind::Forbidden => Err(error),
            _ => api.object(&app.id().node()).await,
        }
    }
}
