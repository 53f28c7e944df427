//! What holds for random values in every style.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::emit::Style;
use super::*;

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        select(vec![json!(null), json!(true), json!(1), json!(-2.5), json!("y"), json!("a\n\n"), json!("a\nb\n")]),
        "[ab1é \n\t:#'\",\\[|*?.~-]{0,4}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        let fields = prop::collection::vec((select(vec!["a", "b", "name", "no", "é: "]), inner.clone()), 0..4);
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::from), fields.prop_map(Value::from_iter)]
    })
}

/// The value in one of five layouts, with or without CRLF, a BOM and a final newline.
fn written(value: &Value, habits: u8) -> String {
    let mut wide = Style::KUBECTL;
    (wide.step, wide.block_scalars) = (4, false);
    let text = match (habits >> 3) % 5 {
        0 => to_text(value),
        1 => wide.document(value).replace('\n', " # note\n\n  # more\n"),
        2 => wide.flow(value, None) + "\n",
        3 => format!("{value:#}\n"),
        _ => format!("{value}\n"),
    };
    let text = if habits & 1 == 0 { text } else { text.trim_end_matches('\n').to_owned() };
    let text = if habits & 2 == 0 { text } else { text.replace('\n', "\r\n") };
    if habits & 4 == 0 { text } else { format!("\u{feff}{text}") }
}

/// Replaces, inserts or removes something at the end of a random path.
fn mutate(value: &mut Value, path: &[usize], new: Value) {
    match (value, path) {
        (Value::Array(items), [step]) if step % 2 == 0 => items.insert(step / 2 % (items.len() + 1), new),
        (Value::Object(fields), [step]) if step % 2 == 0 => drop(fields.insert(format!("k{step}"), new)),
        (Value::Array(items), [step, rest @ ..]) if !items.is_empty() => {
            let index = step / 2 % items.len();
            if rest.is_empty() { drop(items.remove(index)) } else { mutate(&mut items[index], rest, new) }
        }
        (Value::Object(fields), [step, rest @ ..]) if !fields.is_empty() => {
            let key = fields.keys().nth(step / 2 % fields.len()).unwrap().clone();
            if rest.is_empty() { drop(fields.shift_remove(&key)) } else { mutate(&mut fields[&key], rest, new) }
        }
        (value, _) => *value = new,
    }
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_change_reads_back_and_no_change_is_the_identity(
        (a, b, habits) in (value(), value(), any::<u8>()),
        changes in prop::collection::vec((prop::collection::vec(0..24usize, 1..5), value()), 1..4),
    ) {
        let mut wanted = json!({"a": a, "b": b});
        prop_assert_eq!(documents(&to_text(&wanted))?, [wanted.clone()]);
        let text = written(&wanted, habits);
        prop_assert_eq!(&rewrite(&text, 0, &documents(&text)?[0])?, &text);
        for (path, new) in changes {
            mutate(&mut wanted, &path, new);
        }
        let result = rewrite(&text, 0, &wanted).map_err(|error| TestCaseError::fail(format!("{error} {text:?} {wanted}")))?;
        if (habits >> 3) % 5 >= 3 {
            prop_assert_eq!(&serde_json::from_str::<Value>(result.trim_start_matches('\u{feff}'))?, &wanted);
        }
        prop_assert_eq!(documents(&result)?, [wanted]);
    }

    #[test]
    fn a_scalar_change_touches_only_its_own_bytes(a in value(), b in value(), habits in any::<u8>()) {
        let text = written(&json!([a, {"k": 777}, b]), habits);
        let mut wanted = documents(&text)?.remove(0);
        wanted[1]["k"] = json!(888);
        prop_assert_eq!(rewrite(&text, 0, &wanted)?, text.replace("777", "888"));
    }

    #[test]
    fn arbitrary_text_is_edited_faithfully_or_refused(
        text in "(a|é|: |:|- |\n|\n  |\r| |\\? |&x |\\*x|<<: |!t |\\||>|#|\\[|\\]|\\{|\\}|,|'|\"|---\n|\u{feff}){0,12}",
        new in value(),
        path in prop::collection::vec(0..24usize, 1..3),
    ) {
        let mut wanted = documents(&text).ok().and_then(|all| all.into_iter().next()).unwrap_or_default();
        mutate(&mut wanted, &path, new);
        if let Ok(result) = rewrite(&text, 0, &wanted) {
            prop_assert_eq!(documents(&result)?.into_iter().next().unwrap_or_default(), wanted);
        }
        if let Ok(result) = remove_document(&text, 0) {
            prop_assert_eq!(&documents(&result)?[..], &documents(&text)?[1..]);
        }
    }
}
