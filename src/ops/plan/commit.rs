//! Planning a commit: its branch, its message, and whom else it changes.

use crate::base::{Result, text};
use crate::model::Change;
use crate::ops::apply::{Plan, PushStep};
use crate::ops::evidence::{Inspection, commit_of};
use crate::source::proposal::Proposal;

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
        mut proposal: Proposal,
        default: String,
        edits: Vec<Change>,
    ) -> Result<()> {
        let message = match self.message.as_deref().map(str::trim) {
            Some("") => {
                return Err(failed!("the commit message is empty").hint("leave out -m to have one written"));
            }
            message => message.map_or(default, str::to_owned),
        };
        plan.notes.append(&mut proposal.notes);
        proposal.warnings.drain(..).for_each(|warning| plan.warn(warning));
        for app in &proposal.unreadable {
            plan.warn(format!("Whether this changes {app} is unknown: that Application cannot be read."));
        }
        if proposal.others.is_empty() {
            plan.notes.push(format!("Other Applications changed: none, of the {} that you can list.", proposal.listed));
        }
        for other in &proposal.others {
            plan.warn(format!("This ALSO CHANGES {}: {}", other.app, text::shorten(&other.changes.join("; "), 400)));
        }
        plan.add(PushStep { app: seen.app.id(), commit: Box::new(commit_of(seen, proposal, message, edits)?) });
        if self.pr {
            plan.by_pull_request();
        }
        Ok(())
    }
}
