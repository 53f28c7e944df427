//! The Kubernetes API: lists, watches and guarded patches.

pub mod connect;
mod handle;
mod kinds;
mod log;
mod read;
mod request;
mod served;
mod stream;
mod target;
mod transport;
pub mod watch;
mod write;

pub use handle::Cluster;
pub use read::absent_is_none;
pub use served::Served;
pub use stream::{Item, each_item};
pub use target::Target;
pub use write::{guarded_patch, surely};
