//! Making up for what a guard costs a held Application's siblings, up to Argo CD 3.4.3.

use jiff::Timestamp;
use serde_json::Value;

use crate::base::{Result, each, json};
use crate::cluster::{absent_is_none, surely};
use crate::model::argo::operation;
use crate::model::{Node, guard};
use crate::ops::session::Session;

/// Clears the phantom operations that a sync of `parent` has left in its children, if one has ended since `after`.
pub async fn mend(session: &Session, parent: &Node, after: Timestamp) -> Result<()> {
    let parent = session.apps.find_object(parent.clone()).await?.unwrap_or_default();
    let ended = json::text(&parent, "/status/operationState/finishedAt").parse::<Timestamp>();
    if !operation::is_busy(&parent) && !ended.is_ok_and(|at| at.as_second() >= after.as_second()) {
        return Ok(());
    }
    let one = async |child: &Node| {
        absent_is_none(session.apps.update(child.clone(), surely(operation::clear_phantom)).await).map(drop)
    };
    let children = guard::children_with_copied_status(&parent, &Value::Null);
    each(children.iter().map(one).collect()).await.into_iter().collect()
}
