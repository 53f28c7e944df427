//! Durations as people type and read them: `10s`, `30m`, `1h30m`, `9d`.

use jiff::{SignedDuration, Timestamp};

use super::error::Result;

const UNITS: [(char, i64); 4] = [('d', 86_400), ('h', 3_600), ('m', 60), ('s', 1)];
const LONGEST_SECONDS: i64 = 3_650 * 86_400;

/// A duration above zero.
pub fn parse(text: &str) -> Result<SignedDuration> {
    let bad = |why: &str| failed!("the duration `{text}` {why}").hint("write it like 10s, 30m or 1h30m");
    let lower = text.trim().to_ascii_lowercase();
    let mut seconds: i64 = 0;
    for part in lower.split_inclusive(|c: char| c.is_ascii_alphabetic()) {
        let split = UNITS.iter().find_map(|&(unit, size)| Some((part.strip_suffix(unit)?.trim(), size)));
        let (digits, size) = split.ok_or_else(|| bad("needs a unit: s, m, h or d"))?;
        if digits.is_empty() || !digits.bytes().all(|b| b.is_ascii_digit()) {
            return Err(bad("is not whole numbers with units"));
        }
        seconds = seconds.saturating_add(digits.parse().unwrap_or(i64::MAX).saturating_mul(size));
    }
    match seconds {
        0 => Err(bad("is zero")),
        1..=LONGEST_SECONDS => Ok(SignedDuration::from_secs(seconds)),
        _ => Err(bad("is longer than ten years")),
    }
}

/// Every unit that is not zero, so that [`parse`] gives the same duration back.
pub fn exact(duration: SignedDuration) -> String {
    spell(duration.as_secs(), 1)
}

/// As precise as a glance needs: `45s`, `4m10s`, `42m`, `1h30m`, `9d2h`, `-14m`.
pub fn brief(duration: SignedDuration) -> String {
    let grain = match duration.as_secs().unsigned_abs() {
        0..600 => 1,
        600..86_400 => 60,
        _ => 3_600,
    };
    spell(duration.as_secs() + duration.as_secs().signum() * (grain / 2), grain)
}

pub fn ago(then: Timestamp, now: Timestamp) -> String {
    format!("{} ago", brief(now.duration_since(then).max(SignedDuration::ZERO)))
}

/// RFC 3339, in whole seconds, as Kubernetes writes it.
pub fn stamp(at: Timestamp) -> String {
    at.strftime("%FT%TZ").to_string()
}

pub fn whole_second(at: Timestamp) -> Timestamp {
    Timestamp::from_second(at.as_second()).unwrap_or(at)
}

fn spell(seconds: i64, grain: i64) -> String {
    let mut left = seconds.abs() / grain * grain;
    if left == 0 {
        return "0s".into();
    }
    let mut text = String::from(if seconds < 0 { "-" } else { "" });
    for (unit, size) in UNITS {
        if left >= size {
            text += &format!("{}{unit}", left / size);
            left %= size;
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_durations_name_their_fault() {
        for (text, why) in [
            ("0m", "zero"),
            ("", "zero"),
            ("30", "needs a unit"),
            ("-5m", "whole numbers"),
            ("1.5h", "whole numbers"),
            ("99999999999999999999h", "ten years"),
        ] {
            assert!(parse(text).unwrap_err().cause.contains(why), "{text}");
        }
        assert_eq!(parse(" 1H 30m").unwrap().as_secs(), 5400);
    }

    #[test]
    fn brief_drops_what_a_glance_does_not_need() {
        let shown = [45, 250, 2530, -850, 9 * 86_400 + 7300].map(|s| brief(SignedDuration::from_secs(s)));
        assert_eq!(shown, ["45s", "4m10s", "42m", "-14m", "9d2h"]);
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn exact_round_trips(seconds in 1..LONGEST_SECONDS) {
            let duration = SignedDuration::from_secs(seconds);
            proptest::prop_assert_eq!(parse(&exact(duration)).unwrap(), duration);
        }

        #[test]
        fn whatever_parses_is_positive(text in "[0-9smhdé .+-]{0,24}") {
            proptest::prop_assert!(parse(&text).map_or(true, |duration| duration.is_positive()));
        }
    }
}
