//! Quantities, such as `512Mi`, in all their spellings.

use serde_json::Value;

/// `1Gi` and `1024Mi`, or `0.5` and `500m`.
pub fn same_quantity(a: &Value, b: &Value) -> bool {
    quantity(a).is_some_and(|a| Some(a) == quantity(b))
}

/// A Kubernetes quantity in billionths.
pub fn quantity(value: &Value) -> Option<i128> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let (number, suffix) = text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let rank = |prefixes: &[&str]| prefixes.iter().position(|&prefix| prefix == suffix).map(|at| at as i32);
    let (binary, decimal) =
        match (rank(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]), rank(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"])) {
            (Some(rank), _) => (1i128 << (10 * (rank + 1)), 0),
            (_, Some(rank)) => (1, 3 * rank - 9),
            _ => (1, i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?)),
        };
    let power = decimal + 9 - i32::try_from(fraction.len()).ok()?;
    let (scaled, ten) = (digits.checked_mul(binary)?, 10i128.checked_pow(power.unsigned_abs())?);
    if power >= 0 { scaled.checked_mul(ten) } else { Some(scaled / ten) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn spellings_of_one_quantity_are_equal() {
        for (a, b) in [(json!("1Gi"), json!("1024Mi")), (json!(0.5), json!("500m")), (json!("1e3"), json!("1k"))] {
            assert_eq!(quantity(&a).unwrap(), quantity(&b).unwrap());
        }
        assert_ne!(quantity(&json!("1G")), quantity(&json!("1Gi")));
        assert_eq!(quantity(&json!("lots")), None);
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn quantities_scale_and_never_panic(n in 0u32.., noise in "[0-9.eEKiMm+é-]{0,48}") {
            quantity(&json!(noise));
            proptest::prop_assert_eq!(quantity(&json!(format!("{n}Gi"))), quantity(&json!(format!("{}Mi", u64::from(n) * 1024))));
            proptest::prop_assert_eq!(quantity(&json!(format!("{n}m"))), Some(i128::from(n) * 1_000_000));
        }
    }
}
