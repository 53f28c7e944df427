//! One file for each verb: evidence in, Plan out.

pub mod capture;
pub mod commit;
pub mod delegate;
pub mod delivery;
pub mod discard;
pub mod edit;
pub mod finish;
pub mod fix;
pub mod handover;
pub mod hold;
pub mod mark;
pub mod reapply;
pub mod refresh;
pub mod release;
pub mod revert;
pub mod sync;
pub mod terminate;
pub mod together;
pub mod verify;
