//! What Plans are made of: commits, previews and the choice of mode.

pub mod commit;
pub mod mode;
pub mod preview;
pub mod proved;
pub mod terms;

pub use commit::{Affected, Commit, FileEdit, Files, Moved, Submodule};
pub use mode::{Choice, Wanted};
pub use proved::{Follower, Giver, Handover, Proved};
pub use terms::{ProjectRules, Restore, Terms};
