//! Running work side by side, or off the threads that serve requests.

/// How many requests one command has in flight at once.
const AT_ONCE: usize = 16;

/// For a hold or a journal entry.
pub fn new_id() -> String {
    format!("{:012x}", fastrand::u64(..1 << 48))
}

/// Runs `work` a few at a time, and gives the results in order.
pub async fn each<T>(work: Vec<impl Future<Output = T>>) -> Vec<T> {
    use futures::StreamExt;
    futures::stream::iter(work).buffered(AT_ONCE).collect().await
}

/// Runs rendering or other long computation off the threads that serve requests.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
}

/// A panic elsewhere is no reason to lose what the mutex guards.
pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
