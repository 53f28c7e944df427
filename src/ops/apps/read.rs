//! Reading them.

use serde_json::Value;

use super::way::{Apps, Scope, target};
use crate::argocd::{Api, NAMES, OUTLINE};
use crate::base::{Kind, Result, each};
use crate::cluster::{Target, absent_is_none};
use crate::model::{App, AppId, HOLD, Meta, Node, NodeKind, Row, Stored};

impl Apps {
    pub async fn get(&self, id: &AppId) -> Result<Stored> {
        Stored::read(self.object(id).await?)
    }

    pub async fn find(&self, id: &AppId) -> Result<Option<Stored>> {
        absent_is_none(self.get(id).await)
    }

    /// At most a moment old.
    pub async fn glance(&self, id: &AppId) -> Result<App> {
        match self {
            Self::Kube(cluster) => App::read(&cluster.get(&target(id).cached()).await?),
            Self::Login(_) => Ok(self.get(id).await?.app),
        }
    }

    pub async fn object(&self, node: impl Into<Node>) -> Result<Value> {
        match self {
            Self::Kube(cluster) => cluster.get(&target(node)).await,
            Self::Login(api) => api.object(&node.into()).await,
        }
    }

    pub async fn find_object(&self, node: impl Into<Node>) -> Result<Option<Value>> {
        absent_is_none(self.object(node).await)
    }

    /// In outline.
    pub async fn rows(&self, scope: &Scope) -> Result<Vec<Row>> {
        match self {
            Self::Kube(cluster) => cluster.outlines(&scope.target().cached()).await,
            Self::Login(api) => outlines(api, scope).await,
        }
    }

    /// Quicker still: the rows may have no metadata but their name.
    pub async fn bare_rows(&self, scope: &Scope) -> Result<Vec<Row>> {
        let api = match self {
            Self::Kube(cluster) => {
                return cluster.outlines(&scope.target().cached().with("includeObject", "None")).await;
            }
            Self::Login(api) => api,
        };
        let (fields, mut rows) = (format!("{NAMES},items.status.sync.status,items.status.health"), Vec::new());
        api.each(&[scope.query(), vec![("fields", fields)]].concat(), |app| rows.push(outline(&app))).await?;
        Ok(rows)
    }

    /// As in the rows of [`Self::rows`].
    pub fn spec_stamp(&self, app: &App) -> String {
        match self {
            Self::Kube(_) => app.metadata.spec_stamp(),
            Self::Login(_) => outline(app).spec_stamp,
        }
    }

    /// Gives the version from which [`Self::watch`] can go on.
    pub async fn each(&self, scope: &Scope, each: impl FnMut(App)) -> Result<String> {
        match self {
            Self::Kube(cluster) => cluster.list_each(&scope.target().cached(), each).await,
            Self::Login(api) => api.each(&scope.query(), each).await.map(|()| String::new()),
        }
    }

    /// In any namespace. Only a kubeconfig reaches the Applications of another Argo CD.
    pub async fn namesakes(&self, name: &str) -> Result<Vec<Value>> {
        match self {
            Self::Kube(cluster) => cluster.list(&Scope::named("", name).target().cached()).await,
            Self::Login(_) => Ok(Vec::new()),
        }
    }

    /// Those of every namespace, or else those that the user may list.
    pub async fn sets(&self, home: &str) -> Result<Vec<Value>> {
        let cluster = match self {
            Self::Kube(cluster) => cluster,
            Self::Login(api) => return api.sets().await,
        };
        let list = async |namespace| cluster.list(&Target::argo("applicationsets", namespace).cached()).await;
        match list("").await {
            Err(error) if error.kind == Kind::Forbidden => list(home).await,
            listed => listed,
        }
    }

    pub async fn any(&self, scope: &Scope) -> Result<Option<App>> {
        match self {
            Self::Kube(cluster) => Ok(cluster.list(&scope.target().with("limit", "1")).await?.pop()),
            Self::Login(api) => match api.any().await? {
                Some(id) => self.glance(&id).await.map(Some),
                None => Ok(None),
            },
        }
    }

    pub async fn names(&self, namespace: String) -> Result<Vec<AppId>> {
        match self {
            Self::Kube(_) => {
                Ok(self.metadata(NodeKind::Application, namespace, |_| true).await?.iter().map(Meta::id).collect())
            }
            Self::Login(api) => api.names().await,
        }
    }

    pub async fn metadata(&self, kind: NodeKind, namespace: String, keep: fn(&Meta) -> bool) -> Result<Vec<Meta>> {
        self.kube()?.list_metadata(&target(Node { kind, namespace, name: String::new() }).cached(), keep).await
    }
}

fn outline(app: &App) -> Row {
    let row = Row::outline(&app.metadata, app.status.sync.status, app.status.health.status, &app.spec.project);
    Row { spec_stamp: crate::git::digest(&format!("{:?}", app.spec)), ..row }
}

/// A short list has no UIDs, and a record counts only with its own. So the few that have one are read again.
async fn outlines(api: &Api, scope: &Scope) -> Result<Vec<Row>> {
    let (mut query, mut rows, mut recorded) = (scope.query(), Vec::new(), Vec::new());
    query.extend((!scope.with_sets).then(|| ("fields", OUTLINE.into())));
    let sort = |app: App| match app.metadata.annotation(HOLD) {
        Some(_) if app.metadata.uid.is_empty() => recorded.push(app.id().node()),
        _ => rows.push(outline(&app)),
    };
    api.each(&query, sort).await?;
    for object in each(recorded.iter().map(|node| api.object(node)).collect()).await {
        match object {
            Err(deleted) if deleted.kind == Kind::Forbidden => {}
            object => rows.push(outline(&App::read(&object?)?)),
        }
    }
    Ok(rows)
}
