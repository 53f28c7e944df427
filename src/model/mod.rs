//! Plain data and decisions. Nothing here does I/O.

pub mod argo;
pub mod config;
pub mod diff;
pub mod errand;
pub mod hold;
pub mod k8s;
pub mod plan;
pub mod status;
#[cfg(test)]
mod tests;

pub use argo::footprint::{Clue, Footprint};
pub use argo::trouble::Trouble;
pub use argo::{
    App, Automated, FIGHT, MESSAGE, Meta, Operation, OperationState, PASS_MARK, Phase, Policy, Resource, Rollout,
    Source, Stored, SyncState, Timed, Tree, Window, app, glob, is_pending, refresh_request, reword, rollout,
    set_has_failed, set_owes_answer, sync_order, tree, window,
};
pub use config::{Config, at_offset, length, read_toml};
pub use diff::{
    Answer, Answers, Change, Class, Diff, Doubt, HIDDEN, Live, Manifests, Origin, Question, RETURNED_TO, REVISION,
    Rendering, Verdict, app_diff, compare, made, normalize, replicasets, resource_diff, sync_effect, yaml_diff,
};
pub use errand::{Errand, Intent, Offer, Reply};
pub use hold::{
    Adoption, Amendment, Ancestry, Baseline, Breach, DEEPEST, Extension, Fact, Guards, Hold, LONGEST_REASON,
    LONGEST_TICKET, Lineage, MOST_DECISIONS, Mark, Mode, OnExpiry, Pause, Pushed, RESPECT_IGNORES, Switch, Waiting,
    already_held, checked_text, decision, exposure, foreign, guard, lineage, not_held, notice, pause, read_record,
    record,
};
pub use k8s::{
    ARGO_GROUP, Actor, AppId, DISCARD_MANAGER, GUARDS, HELD, HOLD, Key, LAST_APPLIED, Node, NodeKind, OWN_MANAGER,
    Objects, QUANTITIES, REFRESH, SET_REFRESH, SKIP_RECONCILE, Schema, Setting, State, Workload, managed_fields,
    object, pick, same_quantity, subject,
};
pub use plan::{
    Affected, Choice, Commit, FileEdit, Files, Follower, Giver, Handover, Moved, ProjectRules, Proved, Restore,
    Submodule, Terms, Wanted, mode, preview,
};
pub use status::explain::operation::{Progress, Task};
pub use status::{
    Check, Control, CutOff, Detail, Event, Fate, Kept, Ledger, Next, Outcome, REMEMBERED, Reverts, Row, Unsettled,
    Windows, alert, checks, explain, ledger, literal, passed, report, runbook, table, told,
};
