//! The API by which the warden acts for people who have an Argo CD login alone.

mod caller;
mod errands;
mod gate;
mod veil;

pub use gate::router;
