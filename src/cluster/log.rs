//! A Pod's log, as it is written.

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use http_body_util::BodyExt;

use super::request::Call;
use super::{Cluster, Target};
use crate::base::Result;

impl Cluster {
    /// The query of `pod` has the log's options.
    pub async fn log(&self, pod: &Target) -> Result<BoxStream<'static, Result<Vec<u8>>>> {
        let uri = pod.uri().replacen('?', "/log?", 1);
        // Its own name in RBAC, for a refusal to quote.
        let log = Target { plural: "pods/log".into(), ..pod.clone() };
        let body = self.open(&Call { uri, accept: "*/*", ..Call::new("get", &log) }).await?;
        let cluster = self.clone();
        let lost = move |error: kube::Error| cluster.unreachable(&error.to_string());
        Ok(body.into_data_stream().map_ok(Vec::from).map_err(lost).boxed())
    }
}
