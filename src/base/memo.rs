//! Answers that are asked for again and again.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;

use super::error::Result;
use super::tasks::locked;

type Slot<V> = (Instant, Arc<OnceCell<V>>);

/// Whoever asks while the answer is on its way waits for that one. A failure is not remembered.
#[derive(Debug)]
pub struct Memo<K, V> {
    known: Mutex<HashMap<K, Slot<V>>>,
    good_for: Duration,
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub fn new(good_for: Duration) -> Self {
        Self { known: Mutex::default(), good_for }
    }

    pub async fn get(&self, key: K, ask: impl Future<Output = Result<V>>) -> Result<V> {
        let cell = {
            let (mut known, now) = (locked(&self.known), Instant::now());
            known.retain(|_, (asked, _)| now - *asked < self.good_for);
            known.entry(key).or_insert_with(|| (now, Arc::default())).1.clone()
        };
        cell.get_or_try_init(|| ask).await.cloned()
    }
}
