//! What synchold does. Each write is first built as a Plan, then handed to [`apply::apply`].

pub mod apply;
mod ask;
mod autosync;
mod barrier;
pub mod capture;
pub mod commands;
pub mod commit;
mod discard;
pub mod doctor;
pub mod edit;
pub mod editor;
pub mod finish;
pub mod fix;
pub mod fleet;
pub mod follow;
pub mod gate;
pub mod history;
pub mod hold;
pub mod inspect;
pub mod journal;
pub mod keeper;
pub mod lease;
mod live;
pub mod locate;
mod lock;
pub mod logs;
mod loss;
pub mod lost;
pub mod made;
mod manifests;
pub mod mark;
pub mod orphans;
mod owners;
mod pause;
pub mod progress;
mod push;
pub mod recollection;
mod refresh;
pub mod release;
pub mod reminders;
pub mod resources;
mod restore;
pub mod revert;
mod rollback;
mod rollout;
mod running;
pub mod sentry;
pub mod session;
pub mod siblings;
pub mod signals;
pub mod situation;
pub mod store;
mod suspects;
pub mod sync;
pub mod terminate;
mod tidy;
pub mod timeline;
mod trial;
mod twins;
pub mod verify;
mod windows;
pub mod witness;

/// How many requests one command has in flight at once.
const AT_ONCE: usize = 16;

/// For a hold or a journal entry.
fn new_id() -> String {
    format!("{:012x}", fastrand::u64(..1 << 48))
}

/// Runs `work` a few at a time, and gives the results in order.
async fn each<T>(work: Vec<impl Future<Output = T>>) -> Vec<T> {
    use futures::StreamExt;
    futures::stream::iter(work).buffered(AT_ONCE).collect().await
}

/// Runs rendering or other long computation off the threads that serve requests.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
}
