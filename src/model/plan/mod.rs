//! What Plans are made of: commits, previews and the choice of mode.

pub mod mode;
pub mod preview;

pub use mode::{Choice, Wanted};
pub use preview::PHASES;
