//! Argo CD's Applications, sets and operations.

pub mod app;
pub mod footprint;
pub mod operation;
pub mod operation_state;
pub mod refresh_request;
pub mod rollout;
pub mod spec;
pub mod states;
pub mod sync_order;
pub mod tree;
pub mod trouble;
pub mod window;

pub use app::{App, Deployed, FIGHT, Meta, ResourceStatus, Stored};
pub use operation::{MESSAGE, PASS_MARK, ROLLOUT};
pub use operation_state::{Initiator, Operation, OperationState, ResourceResult};
pub use refresh_request::{is_pending, reword, set_has_failed, set_owes_answer};
pub use rollout::Rollout;
pub use spec::{Automated, IgnoreRule, Policy, Source};
pub use states::{Phase, SyncState};
pub use sync_order::{OUT_OF_SYNC_ONLY, PHASES, phases, wave};
pub use tree::{Resource, Tree};
pub use window::{Timed, Window, glob};
