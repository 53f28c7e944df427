//! Making a diff, and answering the questions that it has for the destination's API server.

use std::sync::Arc;

use serde_json::Value;

use super::destination::Destination;
use crate::base::{Kind, Result, each, secrets};
use crate::cluster::{Cluster, Target};
use crate::model::k8s::autoscaler::scales;
use crate::model::{Answer, Answers, App, Diff, Key, Live, Manifests, Question, app_diff};
use crate::ops::session::Session;

/// One answer leads to the next question. What is open after this many is taken to be a real difference.
const ROUNDS: usize = 8;

pub async fn diff(session: &Session, app: &App, manifests: &Manifests, live: &Live) -> Diff {
    let mut answers = Answers::default();
    for _ in 0..ROUNDS {
        let diff = app_diff::diff(app, manifests, live, &mut answers);
        if answers.open.is_empty() {
            let is_unread = |(question, answer): (&Question, &Answer)| {
                matches!((question, answer), (Question::Secret(_), Answer::Unknown(_)))
            };
            // A warden is not meant to read Secrets, and tells a whole channel what it sees.
            if session.options.is_warden
                && (live.unreadable.keys().any(Key::is_secret) || answers.known.iter().any(is_unread))
            {
                diff.hand_edits().for_each(|edit| {
                    edit.live
                        .iter()
                        .for_each(|value| secrets::suspect(edit.path.keys().next_back().unwrap_or_default(), value))
                });
            }
            return diff;
        }
        let (open, destination) = (std::mem::take(&mut answers.open), Destination::of(session, app).await);
        let one = async |question: Question| {
            let ask = async {
                let answer = match destination.clone() {
                    Ok(Destination::Kube(there)) => answer(session, &there, &question).await,
                    other => other.and_then(|_| without_a_cluster(&question, live)),
                };
                Ok(answer.unwrap_or_else(|error| Answer::Unknown(error.cause)))
            };
            let answer = session.answered.get((app.spec.destination.cluster().into(), question.clone()), ask).await;
            answer.map(|answer| (question, answer))
        };
        answers.known.extend(each(open.into_iter().map(one).collect()).await.into_iter().flatten());
    }
    app_diff::diff(app, manifests, live, &mut answers)
}

async fn answer(session: &Session, cluster: &Cluster, question: &Question) -> Result<Answer> {
    match question {
        Question::Schema { kind, version } => Ok(Answer::Schema(Arc::new(cluster.schema(kind, version).await?))),
        Question::Rehearsal { key, version, patch, .. } => {
            session.may_rehearse()?;
            let patch = serde_json::from_str(patch).unwrap_or_default();
            match cluster.rehearse(&cluster.target(key, version).await?, &patch).await {
                Err(error) if error.kind == Kind::Invalid => Ok(Answer::Invalid),
                became => Ok(Answer::Becomes(Arc::new(became?))),
            }
        }
        Question::IsAutoscaled { key, .. } => {
            let all: Vec<Value> =
                cluster.list(&Target::new("autoscaling/v2", "horizontalpodautoscalers", &key.namespace)).await?;
            Ok(Answer::Is(all.iter().any(|autoscaler| scales(autoscaler, key))))
        }
        Question::Secret(key) => {
            cluster.find(&cluster.target(key, "v1").await?).await?.iter().for_each(secrets::learn);
            Ok(Answer::Is(true))
        }
    }
}

fn without_a_cluster(question: &Question, live: &Live) -> Result<Answer> {
    match question {
        Question::IsAutoscaled { key, .. } if live.objects.values().any(|object| scales(object, key)) => {
            Ok(Answer::Is(true))
        }
        _ => Err(failed!("the destination is reached only through Argo CD's API")),
    }
}
