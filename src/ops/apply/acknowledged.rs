//! The writes of a hold. They wait for nothing, so that one stall hides behind another; confirming the hold waits.

use serde_json::Value;

use super::run::Run;
use crate::base::{Error, Kind, Result};
use crate::model::{Node, refresh_request};
use crate::ops::evidence::Asked;

/// `edit` says whether Argo CD has to acknowledge it. The request for that goes in the same patch.
pub async fn write(run: &Run<'_>, node: &Node, mut edit: impl FnMut(&mut Value) -> Result<bool>) -> Result<()> {
    let (mut object, ()) = tokio::try_join!(run.session.apps.object(node.clone()), run.keep_time())?;
    let (mut asks, mut shared) = (false, false);
    loop {
        let mut deferred = false;
        let written = run.write(object, |object| {
            deferred = refresh_request::would_erase_annotations(object);
            // After a lost reply the work is found done, and still has to be acknowledged.
            if !deferred && edit(object)? {
                (asks, shared) = (true, refresh_request::is_pending(object));
                refresh_request::request(object);
            }
            Ok(())
        });
        object = written.await?;
        if !deferred {
            run.asked().extend(asks.then(|| (node.clone(), Asked { object, shared })));
            return Ok(());
        }
        let what = format!("the end of a refresh of {node}, which would erase the hold's record");
        let safe = run.session.apps.until(object, |object| !refresh_request::would_erase_annotations(object));
        object = (run.session.patiently(&what, run.deadline, safe).await).map_err(|error| match error.kind {
            Kind::Unanswered => Error { kind: Kind::Refused, ..error },
            _ => error,
        })?;
    }
}
