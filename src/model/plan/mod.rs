//! What Plans are made of: commits, previews and the choice of mode.

pub mod commit;
pub mod mode;
pub mod preview;

pub use commit::{Affected, Commit, FileEdit, Files, Moved};
pub use mode::{Choice, Wanted};
