//! Planning a commit: its branch, its message, and whom else it changes.

use crate::base::{Result, text};
use crate::model::{Change, Commit, Proved};
use crate::ops::apply::{AwaitMergeStep, HandDownStep, Plan, ProveStep, PushStep};
use crate::ops::evidence::Inspection;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub message: Option<String>,
    /// Push a branch and open a pull request.
    pub pr: bool,
    /// For the checks that follow it.
    pub allow_unhealthy: bool,
}

impl Request {
    /// `default` is the message if the request has none.
    pub fn add_push(
        &self,
        plan: &mut Plan,
        seen: &Inspection,
        proved: Proved,
        default: String,
        edits: Vec<Change>,
    ) -> Result<()> {
        let message = match self.message.as_deref().map(str::trim) {
            Some("") => {
                return Err(failed!("the commit message is empty").hint("leave out -m to have one written"));
            }
            message => message.map_or(default, str::to_owned),
        };
        let (app, Proved { commits, handovers, followers, needs_argos_proof, prunes, others, notes, warnings }) =
            (seen.app.id(), proved);
        plan.notes.extend(notes);
        warnings.into_iter().for_each(|warning| plan.warn(warning));
        for other in &others {
            plan.warn(format!("This ALSO CHANGES {}: {}", other.app, text::shorten(&other.changes.join("; "), 400)));
        }
        plan.followers = followers;
        let is_alone = commits.len() == 1 && handovers.is_empty();
        let unasked = if commits.is_empty() { others.clone() } else { Vec::new() };
        for commit in commits {
            let commit = Box::new(Commit {
                message: message.clone(),
                edits: edits.clone(),
                prunes: prunes.clone(),
                others: others.clone(),
                ..commit
            });
            if commit.under_review.is_some() {
                plan.notes.push(format!("The hand edits are in the pull request from {}.", commit.target()));
                plan.add(AwaitMergeStep { app: app.clone(), commit, is_fix: true });
                continue;
            }
            if needs_argos_proof {
                let branch = format!("synchold/proof-{:06x}", fastrand::u32(..1 << 24));
                plan.add(ProveStep {
                    app: app.clone(),
                    branch,
                    revisions: seen.diff.revisions.clone(),
                    commit: commit.clone(),
                });
            }
            plan.add(PushStep { app: app.clone(), commit, is_alone, share: None });
        }
        for handover in handovers {
            plan.add(HandDownStep { app: app.clone(), handover, others: unasked.clone() });
        }
        if self.pr {
            plan.by_pull_request();
        }
        Ok(())
    }
}
