//! Gives each input to the check that `CHECK` names.
#![no_main]

use std::sync::LazyLock;

use fastrand::Rng;

#[path = "../tests/it/fuzz_checks.rs"]
mod checks;

static CHECK: LazyLock<fn(&str, &mut Rng)> = LazyLock::new(|| match std::env::var("CHECK").as_deref() {
    Ok("yaml") => checks::yaml,
    Ok("stored") => checks::stored,
    Ok("typed") => checks::typed,
    Ok("errand") => checks::errand,
    Ok("cleaned") => checks::cleaned,
    _ => panic!("CHECK must be yaml, stored, typed, errand or cleaned"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(input) = str::from_utf8(bytes) {
        CHECK(input, &mut Rng::with_seed(bytes.len() as u64));
    }
});
