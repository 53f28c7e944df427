//! Joining the Plans of several Applications into one.

use std::sync::Arc;
use std::time::Duration;

use crate::base::{Memo, Result, each, joined};
use crate::model::Stored;
use crate::ops::Session;
use crate::ops::apply::{Plan, Step, Verb, executor, together};

/// To plan the parts with: they then start from the same commit, and read the fleet once.
pub fn session_for(session: &Session, apps: &[Stored]) -> Session {
    if apps.len() < 2 {
        return session.clone();
    }
    let mut session = session.asking_git_once();
    session.fleet = Some(Arc::new(Memo::new(Duration::MAX)));
    session
}

/// `parts` has one for each Application. A single one is the Plan itself.
pub async fn join(session: &Session, verb: Verb, apps: &[Stored], mut parts: Vec<Result<Plan>>) -> Result<Plan> {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    let mut plan = Plan::new(verb, session.context(), apps.iter().map(|app| &app.app));
    let mut allowed = Vec::new();
    for part in parts {
        allowed
            .push(async move { executor::check_rights(session, part.as_ref().map_err(Clone::clone)?).await.and(part) });
    }
    for (app, part) in apps.iter().zip(each(allowed).await) {
        match part {
            Ok(mut part) => {
                // Each of them has its own sync.
                part.steps.retain(|step| match step {
                    Step::Sync(sync) => sync.app == app.id() || !plan.subjects.contains_key(&sync.app),
                    Step::Verify(verify) => verify.app == app.id() || !plan.subjects.contains_key(&verify.app),
                    _ => true,
                });
                plan.prunes |= part.prunes;
                plan.parts.push(part);
            }
            Err(error) => {
                plan.warn(format!("{} is LEFT OUT, and any hold stays: {}", app.name(), error.summary()));
                plan.left_out.insert(app.name(), error);
            }
        }
    }
    if plan.is_empty() && !plan.left_out.is_empty() {
        let why = plan.left_out.iter().flat_map(|(name, error)| error.clone().about(name).lines());
        return Err(refused!("nothing can be done for any of them")
            .details(why)
            .hint("run it for one of them at a time"));
    }
    for bundle in
        together::bundles(session, plan.parts.iter().collect()).await.iter().filter(|bundle| bundle.members.len() > 1)
    {
        let (commit, names) = (&bundle.commit, joined(bundle.members.iter().map(|member| &member.app.name), ", "));
        plan.notes.push(format!("The commits of {names} go to {} as one: \"{}\"", commit.branch, commit.subject()));
    }
    if plan.is_empty() {
        plan.notes = plan.parts.drain(..).flat_map(|part| part.notes).collect();
    }
    Ok(plan)
}
