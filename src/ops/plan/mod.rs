//! One file for each verb: evidence in, Plan out.

pub mod auto_sync;
pub mod capture;
pub mod commit;
pub mod discard;
pub mod edit;
pub mod finish;
pub mod fix;
pub mod hold;
pub mod mark;
pub mod reapply;
pub mod release;
pub mod revert;
pub mod sync;
pub mod terminate;
pub mod verify;
