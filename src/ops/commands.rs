//! Reading what a Plan's equivalent commands are worked out from.

use super::apply::{Plan, Step};
use super::evidence::destination::Destination;
use super::session::Session;
use crate::base::{Result, each};
use crate::model::argo::App;
use crate::model::commands::{Commands, Ground};
use crate::model::diff::app_diff;
use crate::model::hold::guard;
use crate::model::k8s::{Key, Node};

/// Call it as soon as the Plan is made, and before it is applied.
pub async fn of(session: &Session, plan: &Plan) -> Result<Commands> {
    let kubeconfig = session.options.kubeconfig.as_ref().and_then(|path| std::path::absolute(path).ok());
    let kubeconfig = kubeconfig.map(|path| path.display().to_string());
    let mut ground = Ground { user: session.cluster.user().await.into(), kubeconfig, ..Ground::default() };
    let owners = plan.steps.iter().filter_map(|step| match step {
        Step::Guard { owner, .. } | Step::Unguard { owner, .. } => Some(owner.clone()),
        _ => None,
    });
    read(session, plan.subjects.keys().map(|app| app.node()).chain(owners).collect(), &mut ground).await?;
    for step in &plan.steps {
        match step {
            Step::Unguard { owner, .. } => {
                let children = ground.objects.get(&owner.key());
                let children = children.map(|owner| guard::children_with_copied_status(owner, &Default::default()));
                read(session, children.unwrap_or_default(), &mut ground).await?;
            }
            Step::Edit { app: id, edits } | Step::Discard { app: id, edits, .. } => {
                let Some(app) = ground.objects.get(&id.node().key()).map(App::read).transpose()? else { continue };
                let Ok(Destination::Kube(there)) = Destination::of(session, &app).await else { continue };
                ground.destinations.insert(id.clone(), there.context.to_string());
                let mut edited = app_diff::resources(&app, &Default::default());
                edited.retain(|key: &Key, _| !key.is_secret() && edits.iter().any(|edit| edit.resource == *key));
                let live = Destination::Kube(there).read(&edited).await;
                ground.objects.extend(live.objects.into_iter().map(|(key, object)| (key, (*object).clone())));
            }
            _ => {}
        }
    }
    Ok(plan.commands(ground))
}

async fn read(session: &Session, nodes: Vec<Node>, ground: &mut Ground) -> Result<()> {
    let targets: Vec<_> = nodes.iter().map(Into::into).collect();
    let found = each(targets.iter().map(|target| session.cluster.find(target)).collect()).await;
    for (node, object) in nodes.iter().zip(found) {
        ground.objects.extend(object?.map(|object| (node.key(), object)));
    }
    Ok(())
}
