//! Who is asking, and whether they may. Argo CD is asked each time, with their own token.

use std::sync::Arc;

use crate::argocd::Api;
use crate::base::{Error, Kind, Result, each};
use crate::model::{App, AppId, Errand, Stored};
use crate::ops::Session;

const MOST_APPS: usize = 500;

pub struct Caller {
    pub user: String,
    /// The warden's rights, in the user's name.
    pub session: Session,
    /// Those of the errand, in its order.
    pub apps: Vec<Stored>,
}

impl Caller {
    pub async fn admit(warden: &Session, login: Api, errand: &Errand) -> Result<Self> {
        let ids = errand.apps();
        if ids.len() > MOST_APPS {
            return Err(failed!("the warden takes at most {MOST_APPS} Applications at once").hint("name fewer"));
        }
        // First, so that a stranger costs Argo CD one request and the API server none.
        let user = login.user().await.map_err(unvouched)?.to_owned();
        let one = |id| app(warden, &login, &user, id, errand.needs_sync());
        let apps = each(ids.into_iter().map(one).collect()).await.into_iter().collect::<Result<_>>()?;
        let mut session = warden.clone();
        (session.options.acting_for, session.options.is_warden) = (Some(user.clone()), false);
        session.argo = Ok(Some(Arc::new(login)));
        Ok(Self { user, session, apps })
    }
}

async fn app(warden: &Session, login: &Api, user: &str, id: &AppId, needs_sync: bool) -> Result<Stored> {
    let ask = "ask the platform team for `get` and `sync` on it in Argo CD's RBAC";
    let unseen = || refused!("{user} sees no Application {id}").hint(ask);
    let is_a_name = |part: &String| part.starts_with(|c: char| c.is_ascii_alphanumeric());
    let theirs = match login.object(&id.node()).await {
        _ if ![&id.namespace, &id.name].into_iter().all(is_a_name) => return Err(unseen()),
        Err(error) if matches!(error.kind, Kind::Forbidden | Kind::NotFound) => return Err(unseen()),
        object => App::read(&object.map_err(unvouched)?)?,
    };
    if needs_sync && !login.may_sync(&theirs).await.map_err(unvouched)? {
        return Err(refused!("{user} may not sync {}, and so may not hold or release it", theirs.name()).hint(ask));
    }
    let is_watched = warden.options.namespace.as_ref().is_none_or(|only| *only == id.namespace);
    let ours = if is_watched { warden.apps.find(id).await? } else { None };
    ours.filter(|ours| ours.metadata.uid == theirs.metadata.uid && ours.spec.project == theirs.spec.project).ok_or_else(
        || {
            refused!("this warden does not keep time for {id}")
                .hint("ask the platform team to check its namespace and its ARGOCD_SERVER")
        },
    )
}

/// No answer is never a yes.
fn unvouched(error: Error) -> Error {
    if error.kind == Kind::Refused {
        return error;
    }
    refused!("the warden cannot ask Argo CD what you may do, so it does nothing")
        .details([error.cause])
        .hint("try again; if that lasts, the platform team should check the warden's ARGOCD_SERVER and ARGOCD_OPTS")
}
