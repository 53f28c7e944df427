//! Reading objects, lists and tables.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::request::{ANSWER_TIMEOUT, Call};
use super::stream::Item;
use super::{Cluster, Target};
use crate::base::{Error, Kind, Result, json};
use crate::model::{Meta, Row, SyncState};

const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";
const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Partial {
    metadata: Meta,
}

#[derive(Deserialize)]
struct TableRow {
    cells: Vec<Value>,
    object: Option<Partial>,
}

impl Item for Partial {}
impl Item for TableRow {}

impl Cluster {
    pub async fn get(&self, target: &Target) -> Result<Value> {
        // A write in progress must not be abandoned for one lost read.
        let (asked, once) = (tokio::time::Instant::now(), || self.call(Call::new("get", target)));
        match once().await {
            Err(error) if error.kind == Kind::Unavailable && asked.elapsed() < ANSWER_TIMEOUT => {
                tokio::time::sleep(Duration::from_millis(100)).await;
                once().await
            }
            done => done,
        }
    }

    pub async fn find(&self, target: &Target) -> Result<Option<Value>> {
        absent_is_none(self.get(target).await)
    }

    pub async fn list<T: Item>(&self, target: &Target) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.list_each(target, |item| items.push(item)).await.map(|_| items)
    }

    /// Gives the list's version, from which a watch can go on.
    pub async fn list_each<T: Item>(&self, target: &Target, each: impl FnMut(T)) -> Result<String> {
        Ok(json::text(&self.stream(Call::new("list", target), each).await?, "/metadata/resourceVersion").into())
    }

    /// The metadata of those objects that `keep` wants.
    pub async fn list_metadata(&self, target: &Target, keep: impl Fn(&Meta) -> bool) -> Result<Vec<Meta>> {
        let mut kept = Vec::new();
        self.each_metadata(target, |item: Partial| kept.extend(Some(item.metadata).filter(&keep))).await.map(|()| kept)
    }

    /// Each item has only `metadata`.
    pub async fn each_metadata<T: Item>(&self, target: &Target, each: impl FnMut(T)) -> Result<()> {
        self.stream(Call { accept: METADATA, ..Call::new("list", target) }, each).await.map(drop)
    }

    /// Applications as the API server tabulates them: a tenth of the bytes of a full list.
    pub async fn outlines(&self, target: &Target) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        let each = |TableRow { cells, object }: TableRow| {
            // The columns are Name, Sync Status, Health Status, Revision and, in every supported version, Project.
            let [name, sync, health, project] =
                [0, 1, 2, 4].map(|at| cells.get(at).and_then(Value::as_str).unwrap_or_default());
            let unknown = || Meta { name: name.into(), namespace: target.namespace.clone(), ..Meta::default() };
            let meta = object.map_or_else(unknown, |object| object.metadata);
            let sync = SyncState::deserialize(json!(sync)).unwrap_or_default();
            rows.push(Row::outline(&meta, sync, health.to_owned().into(), project));
        };
        let table = self.stream(Call { accept: TABLE, ..Call::new("list", target) }, each).await?;
        if [1, 2].map(|at| &table["columnDefinitions"][at]["name"]) == ["Sync Status", "Health Status"] {
            Ok(rows)
        } else {
            Err(failed!("the Application CRD does not have Argo CD's usual printer columns")
                .hint("apply Argo CD's own CRDs"))
        }
    }

    /// An error if the API server cannot say.
    pub async fn allows(&self, verb: &str, target: &Target) -> Result<bool> {
        let group = target.api_version.rsplit_once('/').map_or("", |(group, _)| group);
        let Target { plural, namespace, name, .. } = target;
        let action = json!({"verb": verb, "group": group, "resource": plural, "namespace": namespace, "name": name});
        let reviews = Target::new("authorization.k8s.io/v1", "selfsubjectaccessreviews", "");
        let answer = self.create(&reviews, &json!({"spec": {"resourceAttributes": action}})).await?;
        answer["status"]["allowed"].as_bool().ok_or_else(|| failed!("the API server does not say what you may do"))
    }

    /// Who the API server takes us for.
    pub async fn user(&self) -> &str {
        let ask = async || {
            let target = Target::new("authentication.k8s.io/v1", "selfsubjectreviews", "");
            let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
            let answer = self.create(&target, &review).await.unwrap_or_default();
            answer["status"]["userInfo"]["username"].as_str().unwrap_or(&self.login).to_owned()
        };
        self.shared.user.get_or_init(ask).await
    }
}

pub fn absent_is_none<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error { kind: Kind::NotFound, .. }) => Ok(None),
        other => other.map(Some),
    }
}
