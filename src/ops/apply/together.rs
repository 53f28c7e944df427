//! Carrying out a Plan that has a part for each Application: one commit where they share a branch, and each to its own end.

use futures::future::BoxFuture;

use super::outcome::Outcome;
use super::plan::Plan;
use super::step::Step;
use super::steps::push::Share;
use crate::base::{Kind, Result, add_once, each, joined, text, unique};
use crate::model::{AppId, Commit};
use crate::ops::Session;
use crate::ops::evidence::sharing::{self, Bundle};

type CarryOut<'a> = &'a (dyn Fn(Plan, Outcome) -> BoxFuture<'a, Result<Outcome>> + Sync);

/// A part, with the steps that are left.
struct Lane {
    plan: Plan,
    so_far: Result<Outcome>,
}

impl Lane {
    /// The first `steps` of those that are left.
    async fn go(&mut self, steps: usize, carry_out: CarryOut<'_>) {
        let (Ok(so_far), 1..) = (&mut self.so_far, steps) else { return };
        let later = self.plan.steps.split_off(steps);
        let (now, warnings) = (std::mem::replace(&mut self.plan.steps, later), std::mem::take(&mut so_far.warnings));
        let done =
            carry_out(Plan { steps: now, ..self.plan.clone() }, Outcome { noted: Vec::new(), ..so_far.clone() }).await;
        self.so_far = done.map(|done| Outcome { warnings: [warnings, done.warnings.clone()].concat(), ..done });
    }

    fn until(&self, is_next: fn(&Step) -> bool) -> usize {
        self.plan.steps.iter().position(is_next).unwrap_or(self.plan.steps.len())
    }

    fn through(&self, is_last: fn(&Step) -> bool) -> usize {
        self.plan.steps.iter().rposition(is_last).map_or(0, |at| at + 1)
    }
}

fn pushes(plan: &Plan) -> impl Iterator<Item = (&AppId, &Commit)> {
    plan.steps
        .iter()
        .filter_map(|step| if let Step::Push(push) = step { Some((&push.app, &*push.commit)) } else { None })
}

/// The commits that `parts` come to.
pub async fn bundles(session: &Session, parts: Vec<&Plan>) -> Vec<Bundle> {
    let specs = |plan: &Plan| {
        let handed = plan
            .steps
            .iter()
            .filter_map(|step| if let Step::HandDown(step) = step { Some(&step.handover) } else { None });
        handed.flat_map(|one| one.edits.iter().map(|edit| (one.to.clone(), edit.path.clone()))).collect::<Vec<_>>()
    };
    let mut bundles: Vec<Bundle> = Vec::new();
    for part in parts {
        for (app, commit) in pushes(part) {
            sharing::add(
                session,
                &mut bundles,
                sharing::Member { app: app.clone(), commit: commit.clone(), specs: specs(part) },
            )
            .await;
        }
    }
    for bundle in &mut bundles {
        bundle.commit.message = message(bundle);
    }
    bundles
}

/// The one that they all have, or else their own together.
fn message(bundle: &Bundle) -> String {
    let commits = || bundle.members.iter().map(|member| &member.commit);
    if let [same] = &unique(commits().map(|commit| &commit.message))[..] {
        return (*same).clone();
    }
    let names = joined(bundle.members.iter().map(|member| &member.app.name), ", ");
    let reasons =
        unique(commits().map(|commit| commit.subject().split_once(": ").map_or(commit.subject(), |(_, why)| why)));
    let mut lines = vec![text::shorten(&format!("{names}: {}", reasons.join("; ")), 100), String::new()];
    lines.extend(
        bundle.members.iter().flat_map(|member| {
            member.commit.edits.iter().map(|edit| format!("{}: {}", member.app.name, edit.summary()))
        }),
    );
    let trailers = commits().filter_map(|commit| Some(commit.message.rsplit_once("\n\n")?.1)).flat_map(str::lines);
    lines.push(String::new());
    lines.extend(
        unique(trailers.filter(|line| line.starts_with("Held-by: ") || line.starts_with("Ticket: ")))
            .into_iter()
            .map(str::to_owned),
    );
    joined(lines.iter().map(|line| text::clean(line)), "\n").trim_end().into()
}

pub async fn apply(session: &Session, plan: &Plan, carry_out: CarryOut<'_>) -> Result<Outcome> {
    let mut lanes: Vec<Lane> =
        plan.parts.iter().map(|part| Lane { plan: part.clone(), so_far: Ok(Outcome::default()) }).collect();
    // A fix that does not work stays out of the commit.
    let mut checks = Vec::new();
    for lane in &mut lanes {
        checks.push(lane.go(
            lane.until(|step| matches!(step, Step::Push(_) | Step::HandDown(_) | Step::LeaveSkip(_) | Step::Sync(_))),
            carry_out,
        ));
    }
    each(checks).await;
    let mut bundles =
        bundles(session, lanes.iter().filter(|lane| lane.so_far.is_ok()).map(|lane| &lane.plan).collect()).await;
    bundles.retain(|bundle| bundle.members.len() > 1);
    for bundle in &bundles {
        share(&mut lanes, bundle);
    }
    // One after the other: the first pushes for all, and a parent takes one sync at a time.
    let through: [fn(&Step) -> bool; 2] =
        [|step| matches!(step, Step::Push(_)), |step| matches!(step, Step::HandDown(_))];
    for is_last in through {
        for n in 0..lanes.len() {
            let steps = lanes[n].through(is_last);
            lanes[n].go(steps, carry_out).await;
            // Nothing is committed, and the caller can offer a pull request for them all.
            if let Err(error) = &lanes[n].so_far
                && error.kind == Kind::Protected
                && lanes.iter().flat_map(|lane| &lane.so_far).all(|so_far| so_far.commit.is_none())
            {
                return Err(error.clone());
            }
        }
    }
    let mut ends = Vec::new();
    for lane in &mut lanes {
        ends.push(lane.go(lane.plan.steps.len(), carry_out));
    }
    each(ends).await;
    Ok(outcome(plan, lanes))
}

fn share(lanes: &mut [Lane], bundle: &Bundle) {
    let shared = Share::new(bundle.commit.clone());
    let is_in = |app: &AppId, commit: &Commit| {
        bundle.members.iter().any(|member| {
            member.app == *app && (&member.commit.repo, &member.commit.branch) == (&commit.repo, &commit.branch)
        })
    };
    for step in lanes.iter_mut().flat_map(|lane| &mut lane.plan.steps) {
        let commit = match step {
            Step::Push(push) if is_in(&push.app, &push.commit) => {
                push.share = Some(shared.clone());
                &mut push.commit
            }
            Step::AwaitMerge(merge) if is_in(&merge.app, &merge.commit) => &mut merge.commit,
            _ => continue,
        };
        commit.review_branch.clone_from(&bundle.commit.review_branch);
    }
}

fn outcome(plan: &Plan, lanes: Vec<Lane>) -> Outcome {
    let mut all = Outcome { stopped: plan.left_out.clone(), ..Outcome::default() };
    for (part, lane) in plan.parts.iter().zip(lanes) {
        let name = joined(&part.apps, ", ");
        match lane.so_far {
            Ok(Outcome { results, warnings, commit, .. }) => {
                let stays = part.subjects.values().any(|(_, hold)| hold.is_some())
                    && !part.steps.iter().any(|step| matches!(step, Step::Restore(_)));
                let said: Vec<String> = results.into_iter().chain(stays.then(|| "it stays held".into())).collect();
                all.results.push(format!(
                    "{name}: {}",
                    if said.is_empty() { "nothing to do".into() } else { said.join("; ") }
                ));
                warnings.into_iter().for_each(|warning| add_once(&mut all.warnings, warning));
                all.commit = commit.or(all.commit);
            }
            Err(error) => drop(all.stopped.insert(name, error)),
        }
    }
    all.results.extend(
        all.stopped.iter().map(|(name, error)| format!("{name}: NOT DONE, and any hold stays: {}", error.cause)),
    );
    all
}
