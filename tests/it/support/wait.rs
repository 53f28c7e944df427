//! Waiting for a condition, with a deadline.

use std::fmt::Debug;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Generous, because it only decides how long a failing test takes.
pub const DEADLINE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(60);

/// Polls until `probe` succeeds. Its last error goes into the failure message.
#[track_caller]
pub fn poll<T>(what: &str, mut probe: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match probe() {
            Ok(value) => return value,
            Err(seen) => assert!(start.elapsed() < DEADLINE, "timed out waiting until {what}\n{seen}"),
        }
        sleep((start.elapsed() / 5).clamp(POLL, POLL * 5));
    }
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    poll(what, || holds().then_some(()).ok_or_else(String::new));
}

#[track_caller]
pub fn until_eq<T: Debug + PartialEq<U>, U: Debug>(what: &str, mut read: impl FnMut() -> T, wanted: U) {
    poll(&format!("{what} is {wanted:?}"), || {
        let seen = read();
        if seen == wanted { Ok(()) } else { Err(format!("it is {seen:?}")) }
    });
}

/// Proves that nothing happens for that many seconds.
#[track_caller]
pub fn stays(what: &str, seconds: u64, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(seconds) {
        assert!(holds(), "after {:?} it is no longer true that {what}", start.elapsed());
        sleep(POLL * 3);
    }
}
