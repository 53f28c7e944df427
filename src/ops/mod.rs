//! What synchold does: evidence is gathered, a Plan is decided on it, and the Plan is applied.

pub mod apply;
pub mod apps;
pub mod evidence;
pub mod plan;
pub mod query;
pub mod session;
pub mod signals;
pub mod state;
pub mod waiting;
pub mod watch;

pub use apply::{Commands, EditStep, Outcome, Plan, PushStep, Step, TerminateStep, Tone, Verb};
pub use evidence::{At, Audience, Ground, History, Incident, Inspection, Outset, Revision, Selection, Synced};
pub use plan::edit::Place;
pub use plan::fix::{Fate, Fix};
pub use query::gate::{Finding, Gate};
pub use query::logs::{LONGEST_LINE, MOST_LINES, News};
pub use query::situation::Situation;
pub use query::timeline::{Moment, Timeline, What};
pub use session::{Folders, Options, Session};
pub use signals::Signals;
pub use state::journal_store::{Journal, Noted};
pub use state::lease::Holder;
pub use state::local_warden::Briefing;
pub use watch::warden_state::Recollection;
