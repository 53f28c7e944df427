//! Why an Application is unwell, from its resources.

use jiff::Timestamp;

use super::rollout::{self, Rollout};
use super::tree::{Resource, Tree};
use crate::base::count;
use crate::model::k8s::State;

/// Older restarts are no part of tonight's trouble.
const RECENT_SECONDS: i64 = 3600;
const MOST_CAUSES: usize = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    /// The worst first, and each reason once.
    pub causes: Vec<String>,
    /// The Pod of the first cause, if it has one.
    pub pod: Option<String>,
    pub ready: usize,
    pub pods: usize,
    /// `None` if not everything could be read.
    pub rollout: Option<Rollout>,
    pub gaps: Vec<String>,
    pub last_change: Option<String>,
}

impl Trouble {
    pub fn of(Tree { resources, gaps }: &Tree, now: Timestamp) -> Self {
        let has_crashed =
            |one: &Resource| one.restarted.is_some_and(|at| now.duration_since(at).as_secs() < RECENT_SECONDS);
        let mut unwell: Vec<&Resource> =
            resources.iter().filter(|one| one.health.state >= State::Progressing || has_crashed(one)).collect();
        // What owns a Pod only repeats that it is unwell.
        if unwell.iter().any(|one| one.is_pod()) {
            unwell.retain(|one| one.is_pod() || !matches!(one.key.group.as_str(), "apps" | "batch"));
        }
        unwell.sort_by_key(|one| std::cmp::Reverse((one.health.state, one.is_pod(), one.restarts)));
        let mut reasons = std::collections::HashSet::new();
        unwell.retain(|one| reasons.insert(&one.health.reason));
        let cause = |one: &&Resource| {
            let reason = if one.health.reason.is_empty() { one.health.state.into() } else { &*one.health.reason };
            let restarts =
                if one.restarts > 0 { format!(", {}", count(one.restarts as usize, "restart")) } else { String::new() };
            format!("{}  {reason}{restarts}", one.key)
        };
        let serving =
            resources.chunk_by(|_, next| next.depth > 0).filter(|tree| tree[0].key.group != "batch" && !tree[0].hook);
        let pods: Vec<&Resource> = serving.flatten().filter(|one| one.is_pod()).collect();
        let is_read = resources.iter().all(|one| one.health.state != State::Unknown || one.key.group != "apps");
        Self {
            causes: unwell.iter().take(MOST_CAUSES).map(cause).collect(),
            pod: unwell.first().filter(|one| one.is_pod()).map(|one| one.key.name.clone()),
            ready: pods.iter().filter(|pod| pod.health.state == State::Healthy).count(),
            pods: pods.len(),
            rollout: is_read.then(|| rollout::of(resources, now)),
            gaps: gaps.clone(),
            last_change: None,
        }
    }

    pub fn readiness(&self) -> Option<String> {
        (self.pods > 0).then(|| format!("{} of {} ready", self.ready, count(self.pods, "Pod")))
    }

    /// Empty if it is well.
    pub fn lines(&self) -> Vec<String> {
        let last = self.last_change.iter().map(|change| format!("last change: {change}"));
        let rest = Vec::from_iter(self.readiness().into_iter().chain(last)).join("; ");
        let rest = (!self.causes.is_empty() && !rest.is_empty()).then_some(rest);
        self.causes.iter().cloned().chain(rest).collect()
    }
}
