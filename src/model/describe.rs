//! A Plan in words.

use super::hold::Mode;
use super::k8s::NodeKind;
use crate::base::{count, duration, short_revisions, stamp};
use crate::ops::apply::{Plan, Step};

/// How a line of a Plan is to be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Step,
    Detail,
    Added,
    Removed,
    Note,
    Warning,
}

impl Plan {
    pub fn lines(&self) -> Vec<(Tone, String)> {
        let mut lines = Vec::new();
        for (n, step) in self.steps.iter().enumerate() {
            lines.push((Tone::Step, format!("{}. {}", n + 1, step.describe())));
            lines.extend(step.details().into_iter().map(|(tone, line)| (tone, format!("     {line}"))));
        }
        lines.extend(self.notes.iter().map(|note| (Tone::Note, note.clone())));
        lines.extend(self.warnings.iter().map(|warning| (Tone::Warning, format!("warning: {warning}"))));
        lines
    }
}

impl Step {
    pub fn describe(&self) -> String {
        match self {
            Self::Guard { owner, entries } => {
                let how = match owner.kind {
                    NodeKind::Application => "ignoreDifferences",
                    NodeKind::ApplicationSet => "ignoreApplicationDifferences",
                };
                let holds = if entries.len() == 1 { "the hold".into() } else { count(entries.len(), "hold") };
                format!("guard {owner}: add {how} so that it leaves {holds} alone")
            }
            Self::Pause { app, renew: true, .. } => {
                format!("check the pause of {}, and put it back if it is gone", app.name)
            }
            Self::Pause { app, hold, .. } => {
                let skip = if hold.mode == Mode::Reconcile { ", set skip-reconcile" } else { "" };
                let length = duration::exact(hold.expires.duration_since(hold.since));
                format!("pause {} for {length}: turn off auto-sync, stop any running sync{skip}", app.name)
            }
            Self::Extend { app, extension, .. } => {
                format!("move the expiry of {} to {}", app.name, stamp(extension.until))
            }
            Self::ConfirmHeld { .. } => "wait for Argo CD's answer, then read everything back".into(),
            Self::ConfirmReleased => "read everything back".into(),
            Self::GiveUp { app, edits } => format!("give up {} of {}", count(edits.len(), "lost hand edit"), app.name),
            Self::Edit { app, edits } => {
                format!("make {} to the live objects of {}", count(edits.len(), "hand edit"), app.name)
            }
            Self::LeaveSkip { app } => {
                format!("lift skip-reconcile from {} for the next steps; auto-sync stays off", app.name)
            }
            Self::TurnAway { app } => format!("turn away the sync that is parked on {}", app.name),
            Self::Terminate { app } => format!("terminate the running operation of {}", app.name),
            Self::Mark { app, edits } => {
                format!("record what is to become of {} of {}", count(edits.len(), "change"), app.name)
            }
            Self::Tidy { resources, .. } => format!(
                "take the uid and resourceVersion out of the last-applied annotation of {}",
                count(resources.len(), "resource")
            ),
            Self::AwaitRollout { app } => format!("wait until the Pods of {} are well", app.name),
            Self::Discard { app, edits, .. } if edits.is_empty() => {
                format!("check that {} still has no hand edit", app.name)
            }
            Self::Discard { app, edits, .. } => {
                format!("save, then UNDO {} of {}", count(edits.len(), "hand edit"), app.name)
            }
            Self::Push { commit, .. } => match &commit.review_branch {
                Some(review) => {
                    format!("commit, push {review} to {}, and open a pull request into {}", commit.repo, commit.branch)
                }
                None => format!("commit and push to {} of {}", commit.branch, commit.repo),
            },
            Self::AwaitMerge { .. } => "wait until the pull request is merged".into(),
            Self::Refresh { app, hard } => format!(
                "{}refresh {}, so that Argo CD sees Git as it is now",
                if *hard { "hard " } else { "" },
                app.name
            ),
            Self::Sync(sync) => {
                let what = if sync.resources.is_empty() {
                    String::new()
                } else {
                    format!("{} of ", count(sync.resources.len(), "resource"))
                };
                let to = if sync.after_push { "that commit".into() } else { short_revisions(&sync.revisions) };
                format!(
                    "refresh, then sync {what}{} to {to}{}",
                    sync.app.name,
                    if sync.prune { ", with prune" } else { "" }
                )
            }
            Self::Verify { app, .. } => format!("verify {}", app.name),
            Self::Restore { app, policy, .. } => {
                format!("refresh {}, check it again, and restore its policy: {policy}", app.name)
            }
            Self::Unguard { owner, .. } => format!("remove the guard from {owner}"),
        }
    }

    pub fn details(&self) -> Vec<(Tone, String)> {
        let detail = |line: String| (Tone::Detail, line);
        match self {
            Self::Pause { hold, renew: false, .. } => vec![detail(format!("as {}: {}", hold.owner, hold.reason))],
            Self::Discard { edits, .. } | Self::GiveUp { edits, .. } => {
                edits.iter().map(|edit| (Tone::Removed, edit.summary())).collect()
            }
            Self::Edit { edits, .. } => edits.iter().map(|edit| (Tone::Added, edit.summary())).collect(),
            Self::Mark { edits, .. } => edits.iter().map(|edit| detail(edit.marked())).collect(),
            Self::Sync(sync) => sync.resources.iter().map(|key| detail(key.to_string())).collect(),
            Self::Push { commit, .. } => {
                let mut lines = vec![detail(format!("\"{}\"", commit.message.lines().next().unwrap_or_default()))];
                for file in &commit.files {
                    let n = |sign| file.patch.iter().filter(|line| line.starts_with(sign)).count();
                    lines.push(detail(format!("{}  +{} -{}", file.path, n('+'), n('-'))));
                    let tone = |line: &str| if line.starts_with('+') { Tone::Added } else { Tone::Removed };
                    lines.extend(file.patch.iter().map(|line| (tone(line), line.clone())));
                }
                lines
            }
            _ => Vec::new(),
        }
    }
}
