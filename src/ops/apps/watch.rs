//! Following them, and waiting for one to change.

use std::time::Duration;

use serde_json::Value;

use super::way::{Apps, Scope, target};
use crate::base::Result;
use crate::cluster::watch::{Signal, Versioned};
use crate::model::{App, Node};

/// Argo CD's stream can drop an event, so a wait through a login asks again and again: at first, and at most.
const POLL: [Duration; 2] = [Duration::from_millis(30), Duration::from_millis(500)];

pub enum Watch {
    Kube(Box<crate::cluster::watch::Watch>),
    Login(Box<crate::argocd::Watch>),
}

impl Watch {
    /// Whether it can go on without a fresh list.
    pub fn can_resume(&self) -> bool {
        match self {
            Self::Kube(watch) => watch.can_resume(),
            Self::Login(watch) => watch.has_missed_nothing(),
        }
    }

    pub async fn next<T: Versioned>(&mut self) -> Signal<T> {
        match self {
            Self::Kube(watch) => watch.next().await,
            Self::Login(watch) => watch.next().await,
        }
    }
}

impl Apps {
    pub fn watch(&self, scope: &Scope, version: &str) -> Watch {
        match self {
            Self::Kube(cluster) => Watch::Kube(cluster.watch(&scope.target(), Some(version)).into()),
            Self::Login(api) => Watch::Login(crate::argocd::Watch::new(api.clone(), scope.query()).into()),
        }
    }

    /// Through a login, only an Application.
    pub fn watch_from(&self, object: &Value) -> Watch {
        let (node, version) = (Node::of(object), object["metadata"]["resourceVersion"].as_str());
        match self {
            Self::Kube(cluster) => Watch::Kube(cluster.watch(&target(node), version).into()),
            Self::Login(_) => self.watch(&Scope::named(&node.namespace, &node.name), ""),
        }
    }

    pub async fn until(&self, object: Value, done: impl FnMut(&Value) -> bool) -> Result<Value> {
        self.until_as(Node::of(&object), object, Ok, done).await
    }

    async fn until_as<T: Versioned>(
        &self,
        node: Node,
        mut object: T,
        read: fn(Value) -> Result<T>,
        mut done: impl FnMut(&T) -> bool,
    ) -> Result<T> {
        let (api, mut pause) = match self {
            Self::Kube(cluster) => return cluster.until(&target(node), object, done).await,
            Self::Login(api) => (api, POLL[0]),
        };
        while !done(&object) {
            tokio::time::sleep(pause).await;
            (object, pause) = (read(api.object(&node).await?)?, (pause * 5 / 4).min(POLL[1]));
        }
        Ok(object)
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
        let until = self.until_as(app.id().node(), app.clone(), |object| App::read(&object), done);
        tokio::time::timeout(limit, until).await.ok()?.ok()
    }
}
