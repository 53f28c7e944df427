//! Writes. Every patch carries the resourceVersion that it was decided on.

use std::time::Duration;

use serde_json::Value;

use super::request::Call;
use super::{Cluster, Target};
use crate::base::{Kind, Result, json};

/// An Application has no status subresource, so its controller causes conflicts all the time.
const CONFLICTS: u64 = 40;
const FAULTS: u64 = 3;

impl Cluster {
    /// Reads the object, lets `edit` change it, and writes the difference. After a conflict or a lost reply `edit`
    /// decides again from the new state, so it must change nothing where its work is already done.
    pub async fn update(&self, target: &Target, edit: impl FnMut(&mut Value) -> Result<()>) -> Result<Value> {
        self.update_from(target, self.get(target).await?, edit).await
    }

    /// The same, a round trip sooner, for whoever has just read the object.
    pub async fn update_from(
        &self,
        target: &Target,
        mut before: Value,
        mut edit: impl FnMut(&mut Value) -> Result<()>,
    ) -> Result<Value> {
        let (mut conflicts, mut faults) = (0, 0);
        loop {
            let mut after = before.clone();
            edit(&mut after)?;
            if after == before {
                return Ok(before);
            }
            let pause = match self.patch(target, &guarded_patch(&before, &after)).await {
                Err(error) if error.kind == Kind::Conflict && conflicts < CONFLICTS => {
                    conflicts += 1;
                    fastrand::u64(..conflicts * 5)
                }
                Err(error) if error.kind == Kind::Unavailable && faults < FAULTS => {
                    faults += 1;
                    faults * 150
                }
                done => return done,
            };
            tokio::time::sleep(Duration::from_millis(pause)).await;
            before = self.get(target).await?;
        }
    }

    /// What the object would become. It changes nothing, and needs the same permission as the patch itself.
    pub async fn rehearse(&self, target: &Target, patch: &Value) -> Result<Value> {
        self.patch(&target.clone().with("dryRun", "All"), patch).await
    }

    /// With no precondition: only for keys that nobody else writes.
    pub async fn patch(&self, target: &Target, patch: &Value) -> Result<Value> {
        self.call(Call { body: Some(patch), ..Call::new("patch", target) }).await
    }

    /// For a kind whose status is a subresource, with no precondition.
    pub async fn patch_status(&self, target: &Target, status: Value) -> Result<Value> {
        let (uri, patch) = (format!("{}/status", target.uri()), serde_json::json!({"status": status}));
        self.call(Call { uri, body: Some(&patch), ..Call::new("patch", target) }).await
    }

    pub async fn delete(&self, target: &Target) -> Result<Value> {
        self.call(Call::new("delete", target)).await
    }

    pub async fn create(&self, collection: &Target, object: &Value) -> Result<Value> {
        self.call(Call { body: Some(object), ..Call::new("create", collection) }).await
    }
}

pub fn guarded_patch(before: &Value, after: &Value) -> Value {
    let mut patch = json::merge_patch(before, after);
    *json::slot(&mut patch, "/metadata/resourceVersion") = before["metadata"]["resourceVersion"].clone();
    patch
}

/// An edit that cannot fail, as [`Cluster::update`] takes it.
pub fn surely(mut edit: impl FnMut(&mut Value)) -> impl FnMut(&mut Value) -> Result<()> {
    move |object| {
        edit(object);
        Ok(())
    }
}
