//! Plans, their steps, and the executor that carries them out.

pub mod executor;
pub mod plan;
pub mod running;
pub mod steps;

pub use executor::{Outcome, Run};
pub use plan::{Affected, Commit, Condition, FileEdit, Plan, Step, Sync, Verb};
