//! What people are told: rows, alerts, checks and the journal.

pub mod alert;
pub mod checks;
pub mod explain;
pub mod journal;
pub mod ledger;
pub mod report;
pub mod row;
pub mod runbook;

pub use alert::CutOff;
pub use checks::{Check, Evidence, Outcome, passed};
pub use explain::Windows;
pub use journal::{Entry, Event, Fate, Kept, told};
pub use ledger::{Ledger, REMEMBERED};
pub use report::{literal, table};
pub use row::{Control, Detail, Reverts, Row};
pub use runbook::{Next, Stage, Unsettled};
