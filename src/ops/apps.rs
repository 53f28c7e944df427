//! The one way to Applications and ApplicationSets. Nothing else in `ops` knows where they are served.

use std::time::Duration;

use serde_json::{Value, json};

use crate::base::Result;
use crate::cluster::watch::Watch;
use crate::cluster::{Cluster, Target, absent_is_none};
use crate::model::{App, AppId, Meta, Node, NodeKind, Row, Stored};

#[derive(Clone)]
pub struct Apps(pub Cluster);

/// A part of the fleet. What is empty selects all.
#[derive(Clone, Default)]
pub struct Scope {
    pub namespace: String,
    pub name: String,
    pub labels: String,
}

impl Scope {
    pub fn of(namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..Self::default() }
    }

    pub fn named(namespace: &str, name: &str) -> Self {
        Self { name: name.into(), ..Self::of(namespace) }
    }

    fn target(&self) -> Target {
        Target::apps(&self.namespace).named(&self.name).as_collection().with("labelSelector", &self.labels)
    }
}

fn target(node: impl Into<Node>) -> Target {
    let Node { kind, namespace, name } = node.into();
    Target::argo(&format!("{kind}s").to_lowercase(), &namespace).named(&name)
}

impl Apps {
    pub async fn get(&self, id: &AppId) -> Result<Stored> {
        Stored::read(self.object(id).await?)
    }

    pub async fn find(&self, id: &AppId) -> Result<Option<Stored>> {
        absent_is_none(self.get(id).await)
    }

    /// At most a moment old.
    pub async fn glance(&self, id: &AppId) -> Result<App> {
        App::read(&self.0.get(&target(id).cached()).await?)
    }

    pub async fn object(&self, node: impl Into<Node>) -> Result<Value> {
        self.0.get(&target(node)).await
    }

    pub async fn find_object(&self, node: impl Into<Node>) -> Result<Option<Value>> {
        absent_is_none(self.object(node).await)
    }

    /// In outline.
    pub async fn rows(&self, scope: &Scope) -> Result<Vec<Row>> {
        self.0.outlines(&scope.target().cached()).await
    }

    /// Quicker still: the rows have no metadata but their name.
    pub async fn bare_rows(&self, scope: &Scope) -> Result<Vec<Row>> {
        self.0.outlines(&scope.target().cached().with("includeObject", "None")).await
    }

    /// Gives the version from which [`Self::watch`] can go on.
    pub async fn each(&self, scope: &Scope, each: impl FnMut(App)) -> Result<String> {
        self.0.list_each(&scope.target().cached(), each).await
    }

    pub async fn objects(&self, scope: &Scope) -> Result<Vec<Value>> {
        self.0.list(&scope.target().cached()).await
    }

    /// Those of every namespace, or else of the one that the user may list.
    pub async fn sets(&self, home: &str) -> Result<Vec<Value>> {
        let list = async |namespace| self.0.list(&Target::argo("applicationsets", namespace).cached()).await;
        match list("").await {
            Err(error) if error.kind == crate::base::Kind::Forbidden => list(home).await,
            listed => listed,
        }
    }

    pub async fn any(&self, scope: &Scope) -> Result<Option<App>> {
        Ok(self.0.list(&scope.target().with("limit", "1")).await?.pop())
    }

    pub async fn metadata(&self, kind: NodeKind, namespace: String, keep: fn(&Meta) -> bool) -> Result<Vec<Meta>> {
        self.0.list_metadata(&target(Node { kind, namespace, name: String::new() }).cached(), keep).await
    }

    pub fn watch(&self, scope: &Scope, version: &str) -> Watch {
        self.0.watch(&scope.target(), Some(version))
    }

    pub fn watch_from(&self, object: &Value) -> Watch {
        self.0.watch(&target(Node::of(object)), object["metadata"]["resourceVersion"].as_str())
    }

    pub async fn until(&self, object: Value, done: impl FnMut(&Value) -> bool) -> Result<Value> {
        self.0.until(&target(Node::of(&object)), object, done).await
    }

    /// The same, or the object as it is when `limit` is over.
    pub async fn wait(&self, object: Value, limit: Duration, done: impl FnMut(&Value) -> bool) -> Result<Value> {
        let node = Node::of(&object);
        let Ok(ended) = tokio::time::timeout(limit, self.until(object, done)).await else {
            return self.object(node).await;
        };
        ended
    }

    /// `None` if that has not come when `limit` is over.
    pub async fn wait_for(&self, app: &App, limit: Duration, done: impl FnMut(&App) -> bool) -> Option<App> {
        tokio::time::timeout(limit, self.0.until(&target(&app.id()), app.clone(), done)).await.ok()?.ok()
    }

    /// As [`Cluster::update`].
    pub async fn update(&self, node: impl Into<Node>, edit: impl FnMut(&mut Value) -> Result<()>) -> Result<Value> {
        self.0.update(&target(node), edit).await
    }

    pub async fn update_from(&self, object: Value, edit: impl FnMut(&mut Value) -> Result<()>) -> Result<Value> {
        self.0.update_from(&target(Node::of(&object)), object, edit).await
    }

    pub async fn rehearse(&self, id: &AppId, patch: &Value) -> Result<Value> {
        self.0.rehearse(&target(id), patch).await
    }

    pub async fn clear_conditions(&self, set: &Node) -> Result<Value> {
        self.0.patch_status(&target(set), json!({"conditions": null})).await
    }
}
