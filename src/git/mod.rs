//! synchold's own cached clones. git2 reads them; the user's `git` does whatever needs the network or a signature.

mod commit;
#[cfg(test)]
pub mod fixture;
pub mod forge;
mod history;
mod repo;
mod run;
mod tree;

pub use history::Logged;
pub use repo::{Repo, digest};
pub use run::{Git, Head, confine};
pub use tree::{Tree, folder_of, normalize};
