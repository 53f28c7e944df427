//! Waiting for Argo CD with a bound, and telling the user meanwhile.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use super::session::Session;
use crate::base::{Error, Kind, Progress, Result, brief};

/// A shorter wait is not worth a line.
const QUIET: Duration = Duration::from_secs(1);
const REPEAT: Duration = Duration::from_secs(15);
/// Whatever is waited for gets one look, even when earlier waits have used up the time.
const LEAST: Duration = Duration::from_millis(500);

impl Session {
    pub fn deadline(&self) -> Instant {
        Instant::now() + self.config.wait.unsigned_abs()
    }

    /// Awaits `work`, which ends when `what` has come. At the deadline it fails with [`Kind::Unanswered`].
    pub async fn patiently<T>(
        &self,
        what: &str,
        deadline: Instant,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let remind = async {
            sleep(QUIET).await;
            loop {
                let left = deadline.saturating_duration_since(Instant::now()).try_into().unwrap_or_default();
                self.tell(Progress::Waiting(format!("waiting for {what}, for up to {} more", brief(left))));
                sleep(REPEAT).await;
            }
        };
        tokio::select! {
            done = timeout_at(deadline.max(Instant::now() + LEAST), work) => done.unwrap_or_else(|_| {
                Err(Error::new(Kind::Unanswered, format!("{what} has not come in time"))
                    .hint("check Argo CD's controllers, its repo server and Git, then run it again; --wait allows longer"))
            }),
            never = remind => never,
        }
    }
}
