//! A server's time, so that a laptop's wrong clock cannot move an expiry.

use std::sync::atomic::{AtomicI64, Ordering};

use jiff::{SignedDuration, Timestamp};

#[derive(Default)]
pub struct Clock {
    /// Milliseconds to add to this machine's time.
    offset: AtomicI64,
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        let here = Timestamp::now();
        here.checked_add(SignedDuration::from_millis(self.offset.load(Ordering::Relaxed))).unwrap_or(here)
    }

    /// Takes in a reply's `Date`, which was stamped between `sent` and `received` and cut to a whole second.
    /// That bounds the offset; it moves only as far as it must, so a right clock is left alone.
    pub fn observe(&self, date: &str, sent: Timestamp, received: Timestamp) {
        let Ok(date) = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date) else { return };
        let least = date.as_millisecond() - received.as_millisecond();
        let most = (date.as_millisecond() + 1000 - sent.as_millisecond()).max(least);
        self.offset.store(self.offset.load(Ordering::Relaxed).clamp(least, most), Ordering::Relaxed);
    }
}
