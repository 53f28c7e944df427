//! Applications and ApplicationSets through Argo CD's API, for whoever has nothing else.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use super::Api;
use super::api::{Query, chunks, encode};
use crate::base::{Context, Error, Kind, Result, json, locked};
use crate::cluster::{Item, each_item};
use crate::model::argo::operation::{self, Order};
use crate::model::argo::operation_state::signature;
use crate::model::{ARGO_GROUP, App, AppId, Node, NodeKind};

/// What a list can be cut down to, and a row needs. It has no UID, and no owners.
pub const OUTLINE: &str = "items.metadata.name,items.metadata.namespace,items.metadata.labels,\
    items.metadata.annotations,items.spec,items.status.sync.status,items.status.health";
pub const NAMES: &str = "items.metadata.name,items.metadata.namespace";
const LIST_TIMEOUT: Duration = Duration::from_secs(120);

/// Argo CD leaves these out.
pub(super) fn typed(mut object: Value, kind: NodeKind) -> Value {
    *json::member(&mut object, "apiVersion") = format!("{ARGO_GROUP}/v1alpha1").into();
    object["kind"] = kind.to_string().into();
    object
}

impl Api {
    /// An empty namespace is Argo CD's own. To Argo CD, what is missing and what may not be seen are the same.
    pub async fn object(&self, node: &Node) -> Result<Value> {
        self.object_with(node, &[]).await
    }

    async fn object_with(&self, Node { kind, namespace, name }: &Node, query: Query<'_>) -> Result<Value> {
        let (plural, place) = match kind {
            NodeKind::Application => ("applications", "appNamespace"),
            NodeKind::ApplicationSet => ("applicationsets", "appsetNamespace"),
        };
        let request = self.call(Method::GET, &format!("/{plural}/{}", encode(name))).query(&[(place, namespace)]);
        let object = typed(self.json(request.query(query)).await.map_err(|error| unseen(error, *kind))?, *kind);
        if *kind == NodeKind::Application {
            locked(&self.projects).insert(Node::of(&object).id(), json::text(&object, "/spec/project").into());
        }
        Ok(object)
    }

    /// The Application once Argo CD has refreshed it. That also has it hydrated.
    pub async fn refreshed(&self, app: &AppId, hard: bool) -> Result<Value> {
        self.object_with(&app.node(), &[("refresh", if hard { "hard" } else { "normal" }.into())]).await
    }

    /// Those that the user may see.
    pub async fn each<T: Item>(&self, query: Query<'_>, each: impl FnMut(T)) -> Result<()> {
        let response = self.send(self.call(Method::GET, "/applications").query(query).timeout(LIST_TIMEOUT)).await?;
        each_item(chunks(response), each).await.map(drop).context("cannot read Argo CD's list of Applications")
    }

    /// Of all that the user may see.
    pub async fn names(&self) -> Result<Vec<AppId>> {
        let mut all = Vec::new();
        self.each(&[("fields", NAMES.into())], |app: App| all.push(app.id())).await.map(|()| all)
    }

    /// One that the user may see.
    pub async fn any(&self) -> Result<Option<AppId>> {
        let known = locked(&self.projects).keys().next().cloned();
        Ok(if known.is_some() { known } else { self.names().await?.into_iter().next() })
    }

    /// Those that the user may see.
    pub async fn sets(&self) -> Result<Vec<Value>> {
        let list = self.json(self.call(Method::GET, "/applicationsets")).await?;
        Ok(json::items(&list, "/items").iter().map(|set| typed(set.clone(), NodeKind::ApplicationSet)).collect())
    }

    /// With auto-sync on, or where that needs `override`, Argo CD takes no commit. It is then asked for the newest, if
    /// it has just seen that to be the same.
    pub async fn sync(&self, app: &App, order: &Order<'_>) -> Result<Value> {
        let mut body = json!({"appNamespace": app.metadata.namespace, "prune": order.prune, "strategy": {"hook": {}},
            "resources": order.resources, "infos": [signature()], "retryStrategy": operation::retry(app)});
        let (newest, is_newest) = (body.clone(), app.revisions() == order.revisions);
        match order.revisions {
            [one] if app.spec.sources.is_empty() => body["revision"] = json!(one),
            many => (body["revisions"], body["sourcePositions"]) = (json!(many), (1..=many.len()).collect()),
        }
        let send = |body: &Value| self.json(self.request(Method::POST, app, "/sync", &[]).json(body));
        let asked = match send(if is_newest && app.policy().auto_sync { &newest } else { &body }).await {
            Err(error) if error.kind == Kind::Forbidden && is_newest => send(&newest).await,
            asked => asked,
        };
        Ok(typed(asked?, NodeKind::Application))
    }

    pub async fn terminate(&self, app: &App) -> Result<()> {
        self.json(self.request(Method::DELETE, app, "/operation", &[]).header("content-type", "application/json"))
            .await
            .map(drop)
    }
}

/// It has no name in it, which may be one that the user is not meant to see.
fn unseen(error: Error, kind: NodeKind) -> Error {
    match error.kind {
        Kind::Forbidden => Error::new(Kind::Forbidden, format!("Argo CD does not let you see that {kind}")),
        _ => error,
    }
}
