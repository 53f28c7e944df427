//! A hold: its record, its pause, and the guards on its owners.

pub mod amendment;
pub mod ancestry;
pub mod baseline;
pub mod decision;
pub mod foreign;
pub mod guard;
pub mod lineage;
pub mod notice;
pub mod pause;
pub mod record;

pub use amendment::Amendment;
pub use ancestry::Ancestry;
pub use baseline::{Baseline, Fact};
pub use decision::{Decision, MOST_DECISIONS, Mark};
pub use foreign::Foreign;
pub use guard::{Entry, Guards, RESPECT_IGNORES};
pub use lineage::{DEEPEST, Lineage};
pub use pause::{Adoption, Breach, Switch};
pub use record::{
    Extension, Hold, LONGEST_REASON, LONGEST_TICKET, Mode, OnExpiry, Pause, Pushed, Waiting, already_held,
    checked_text, exposure, not_held, read_record,
};
