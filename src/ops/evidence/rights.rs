//! Whether the user may do all that a Plan needs, asked before anything is written.

use super::destination::Destination;
use crate::base::{Error, Kind, Result, each, json, unique};
use crate::model::{AppId, Change, Key, Node, Objects, app_diff};
use crate::ops::session::Session;

#[derive(Clone, PartialEq)]
pub enum Need {
    /// To hold, guard or sync it.
    Control(Node),
    /// To make these edits to its spec.
    Respec(Node, Vec<Change>),
    /// To patch a live object of the Application.
    Patch(AppId, Key),
}

pub async fn check(session: &Session, needs: Vec<Need>) -> Result<()> {
    let needs = unique(needs);
    let lacking = each(needs.iter().map(|need| lack(session, need)).collect()).await;
    let lacking: Vec<String> = lacking.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    if lacking.is_empty() {
        return Ok(());
    }
    Err(refused!("this needs more than the rights of {}, so nothing was changed", session.user().await)
        .details(lacking)
        .hint("ask for that, or have someone do it who may; `synchold doctor` checks your rights"))
}

async fn lack(session: &Session, need: &Need) -> Result<Option<String>> {
    let apps = &session.apps;
    match need {
        Need::Control(node) => {
            let verb = if apps.login().is_some() { "sync" } else { "patch" };
            Ok((!apps.may_write(node).await?).then(|| format!("you may not {verb} {node}")))
        }
        Need::Respec(node, edits) => {
            let before = apps.object(node).await?;
            let mut after = before.clone();
            edits.iter().for_each(|edit| edit.apply_to(&mut after));
            match apps.rehearse(node, &json::merge_patch(&before, &after)).await {
                Err(error @ Error { kind: Kind::Forbidden | Kind::Invalid, .. }) => {
                    Ok(Some(format!("you may not change the spec of {node}: {}", error.summary())))
                }
                _ => Ok(None),
            }
        }
        Need::Patch(app, key) => {
            let app = apps.get(app).await?.app;
            let Some(version) = app_diff::resources(&app, &Objects::new()).remove(key) else { return Ok(None) };
            Ok(match Destination::of(session, &app).await? {
                Destination::Kube(there) => {
                    let may = there.allows("patch", &there.target(key, &version).await?).await.unwrap_or(true);
                    (!may).then(|| format!("you may not patch {key}"))
                }
                Destination::Argo(api, _) => (!api.may_patch(&app, key, &version).await).then(|| {
                    format!("you may not patch {key}; in Argo CD's RBAC that is `update/*` on {}", app.name())
                }),
            })
        }
    }
}
