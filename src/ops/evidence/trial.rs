//! Trying what a commit renders to on the API server, before it is pushed.

use serde_json::Value;

use super::destination::Destination;
use super::inspect::Inspection;
use crate::base::{Kind, Result, each, json, secrets};
use crate::cluster::{Cluster, Target};
use crate::model::object;
use crate::ops::session::Session;
use crate::source::impact::Rendered;
use crate::source::proposal::Proposal;

pub async fn rehearse(session: &Session, seen: &Inspection, proposal: &mut Proposal) -> Result<()> {
    let Proposal { rendered, notes, warnings, .. } = proposal;
    let mut untried = |why: &str| warnings.push(format!("The commit has not passed a dry run: {why}"));
    // Those are deleted and made anew, so what cannot be changed in them does not matter.
    let is_patched =
        |one: &&Rendered| object::hook(&one.after).is_none() && !object::has_sync_option(&one.after, "Force=true");
    let changed: Vec<&Rendered> = rendered.iter().filter(is_patched).collect();
    if changed.is_empty() {
        return Ok(());
    }
    let destination = Destination::cluster_of(session, &seen.app).await;
    let cluster = match session.may_rehearse().and(destination) {
        Ok(cluster) => cluster,
        Err(error) => {
            untried(&error.cause);
            return Ok(());
        }
    };
    let brings_a_kind = rendered.iter().any(|one| one.key.kind == "CustomResourceDefinition");
    let tried = each(changed.iter().map(|one| try_one(&cluster, seen, one)).collect()).await;
    if tried.iter().all(Result::is_ok) {
        notes.push("The API server accepted it in a dry run.".into());
    }
    for (one, error) in changed.iter().zip(tried).filter_map(|(one, tried)| Some((one, tried.err()?))) {
        if error.kind == Kind::Invalid && !brings_a_kind {
            return Err(refused!("the API server would not take {} as this commit renders it", one.key)
                .details(error.details)
                .hint("nothing was pushed; correct the value and run it again"));
        }
        untried(&format!("{}: {}", one.key, error.summary()));
    }
    Ok(())
}

async fn try_one(cluster: &Cluster, seen: &Inspection, Rendered { key, before, after }: &Rendered) -> Result<()> {
    secrets::learn(after);
    let target = cluster.target(key, object::api_version(after).1).await?;
    let exists = seen.live.objects.contains_key(key) || seen.live.made.contains_key(key);
    let patch = |from: &Value, to: &Value| without_namespace(json::merge_patch(from, to));
    let send = async |target: Target, from: &Value, to: &Value| {
        if exists {
            return cluster.rehearse(&target, &patch(from, to)).await;
        }
        cluster.create(&target.named("").with("dryRun", "All"), &without_namespace(to.clone())).await
    };
    let nothing = Value::Null;
    let before = before.as_ref().unwrap_or(&nothing);
    // Otherwise a misspelt field is dropped without an error.
    let strict = target.clone().with("fieldValidation", "Strict");
    match send(strict.clone(), before, after).await {
        // What Git has had all along is not this commit's fault.
        Err(error)
            if error.kind == Kind::Invalid
                && !before.is_null()
                && send(strict, after, before).await.is_err_and(|old| old == error) =>
        {
            send(target, before, after).await.map(drop)
        }
        Err(error) if error.kind == Kind::Conflict => Ok(()),
        tried => tried.map(drop),
    }
}

fn without_namespace(mut object: Value) -> Value {
    json::remove(&mut object, "/metadata/namespace");
    object
}
