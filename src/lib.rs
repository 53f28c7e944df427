//! Incident-time sync control for Argo CD. `docs/architecture.md` maps the modules.

/// An error in which a safety rule or a check says no. Its cause is written as for `format!`.
macro_rules! refused {
    ($($cause:tt)*) => { $crate::base::Error::refused(format!($($cause)*)) };
}

/// The same for any other failure.
macro_rules! failed {
    ($($cause:tt)*) => { $crate::base::Error::failed(format!($($cause)*)) };
}

pub mod argocd;
pub mod base;
pub mod cli;
pub mod cluster;
pub mod drill;
pub mod git;
pub mod model;
pub mod ops;
pub mod source;
pub mod tui;
pub mod warden;

/// The same cases on every run, so that a property test cannot flake.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
