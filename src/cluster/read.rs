//! Reading objects, lists and tables.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::request::Call;
use super::{Cluster, Target};
use crate::model::app::Meta;
use crate::model::error::{Error, Kind, Result};
use crate::model::row::Row;

const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";
const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

#[derive(Deserialize)]
struct List<T> {
    items: Option<Vec<T>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Partial {
    metadata: Meta,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Table {
    metadata: Meta,
    column_definitions: Vec<Value>,
    rows: Option<Vec<TableRow>>,
}

#[derive(Deserialize)]
struct TableRow {
    cells: Vec<Value>,
    object: Option<Partial>,
}

impl Cluster {
    pub async fn get(&self, target: &Target) -> Result<Value> {
        // A write in progress must not be abandoned for one lost read.
        let once = || self.call(Call::new("get", target));
        match once().await {
            Err(error) if error.kind == Kind::Unavailable && !error.summary().contains("no answer") => {
                tokio::time::sleep(Duration::from_millis(100)).await;
                once().await
            }
            done => done,
        }
    }

    pub async fn find(&self, target: &Target) -> Result<Option<Value>> {
        absent_is_none(self.get(target).await)
    }

    pub async fn list<T: DeserializeOwned>(&self, target: &Target) -> Result<Vec<T>> {
        Ok(self.call::<List<T>>(Call::new("list", target)).await?.items.unwrap_or_default())
    }

    pub async fn list_metadata(&self, target: &Target) -> Result<Vec<Meta>> {
        let list: List<Partial> = self.call(Call { accept: METADATA, ..Call::new("list", target) }).await?;
        Ok(list.items.into_iter().flatten().map(|item| item.metadata).collect())
    }

    /// Applications as the API server tabulates them: a tenth of the bytes of a full list. Also the list's version.
    pub async fn outlines(&self, target: &Target) -> Result<(Vec<Row>, String)> {
        let table: Table = self.call(Call { accept: TABLE, ..Call::new("list", target) }).await?;
        let column = |name: &str| table.column_definitions.iter().position(|column| column["name"] == name);
        let columns = ["Sync Status", "Health Status", "Project"].map(column);
        let rows = table.rows.into_iter().flatten().map(|row| {
            let [sync, health, project] =
                columns.map(|at| at.and_then(|at| row.cells.get(at)?.as_str()).unwrap_or_default());
            Row::outline(&row.object.unwrap_or_default().metadata, sync, health, project)
        });
        Ok((rows.collect(), table.metadata.resource_version))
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
