//! The harness. Each test makes a [`World`] of its own in the shared lab, and the world cleans up after itself.

mod app;
mod background;
mod family;
mod fixtures;
mod home;
mod lab;
mod library;
mod lock;
mod login;
mod net;
mod object;
mod pty;
mod relay;
mod repo;
mod run;
mod snapshot;
mod sources;
mod stall;
mod stuck;
mod unsteady;
mod users;
mod wait;
mod webhook;
mod world;

pub use app::App;
pub use background::{Background, the_lease};
pub use fixtures::WEB;
pub use lab::lab;
pub use library::block_on;
pub use net::{Server, free_port};
pub use object::Object;
pub use pty::Terminal;
pub use relay::{Fault, Relay};
pub use repo::Repo;
pub use run::Run;
pub use snapshot::Snapshot;
pub use sources::chart;
pub use stall::Frozen;
pub use unsteady::{Mood, Unsteady};
pub use wait::{poll, stays, until, until_eq};
pub use webhook::Webhook;
pub use world::World;

/// A file of this repository.
pub fn project_file(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}
pub use login::warden_address;
