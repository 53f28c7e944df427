//! Argo CD's Applications, sets and operations.

pub mod app;
pub mod operation;
pub mod refresh_request;
pub mod rollout;
pub mod spec;
pub mod tree;
pub mod window;

pub use app::{App, Deployed, Meta, ResourceStatus};
pub use operation::{Initiator, MESSAGE, Operation, OperationState, PASS_MARK, ROLLOUT, ResourceResult};
pub use refresh_request::{is_pending, request_of_set, reword, set_has_failed, set_owes_answer};
pub use rollout::Rollout;
pub use spec::{Automated, IgnoreRule, Policy, Source};
pub use tree::{Resource, Tree};
pub use window::{Timed, Window, glob};
