//! Gathering what a decision needs.

pub mod ask;
pub mod destination;
pub mod drift_scan;
pub mod history;
pub mod inspect;
pub mod locate;
pub mod lock;
pub mod made_scan;
pub mod manifests;
pub mod orphans;
pub mod owners;
pub mod refresh;
pub mod refuse_loss;
pub mod resources;
pub mod rollback;
pub mod rollout_wait;
pub mod trial;
pub mod twins;
pub mod windows;
pub mod witness;
