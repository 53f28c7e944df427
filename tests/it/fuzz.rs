//! Seeded mutations of real samples, through the parsers and the YAML editor. `FUZZ_CASES=100000` runs longer.

use std::panic::catch_unwind;

use fastrand::Rng;
use serde_json::{Value, json};
use synchold::base::{duration, text};
use synchold::model::status::Entry;
use synchold::model::{Config, Hold, Window, foreign, guard, pause, pick, read_toml};
use synchold::source::yaml;
use synchold::tui::keymap;

use crate::support::{WEB, project_file};

const PIECES: &str = "\n¦\r\n¦\r¦\t¦ ¦  ¦: ¦- ¦? ¦#¦ #¦&a ¦*a¦<<: ¦!!str ¦! ¦|¦>-¦|+2¦[¦]¦{¦}¦,¦'¦\"¦\\¦---\n¦...\n¦~¦é¦\u{feff}¦\
    \u{2028}¦\u{85}¦\x1b¦://¦@¦/¦.¦-¦*¦0¦9999999999999999999¦null¦ctrl-";
const STYLES: &str = "base: &a\n  k: 'v'  # note\n  n: [1, {b: c}]\nuse:\n  <<: *a\n  text: |\n    one\n\n    two\nlist:\n\
    - a\n- ? x\n  : >-\n    y\n-\n---\n{\"json\": [true, null]}\n";

fn fuzz(samples: &[&str], check: fn(&str, &mut Rng)) {
    let pieces: Vec<_> = PIECES.split('¦').collect();
    for seed in 0..std::env::var("FUZZ_CASES").map_or(1000, |cases| cases.parse().unwrap()) {
        let mut rng = Rng::with_seed(seed);
        let mut input = rng.choice(samples).unwrap().to_string();
        for _ in 0..rng.usize(1..5) {
            let start = input.floor_char_boundary(rng.usize(..=input.len()));
            let span = start..input.floor_char_boundary(start + rng.usize(..12));
            match rng.u8(..4) {
                0 => input.replace_range(span, ""),
                1 => input.replace_range(span, rng.choice(&pieces).unwrap()),
                2 => input = [&input[..span.end], &input[start..]].concat(),
                _ => input.insert_str(start, rng.choice(&pieces).unwrap()),
            }
        }
        assert!(catch_unwind(|| check(&input, &mut rng.clone())).is_ok(), "case {seed}: {input:?}");
    }
}

fn change(value: &mut Value, rng: &mut Rng) {
    let new = [json!("on"), json!(7), json!("a\n b\n"), json!({"k": [1]}), json!([]), json!("# x: y")];
    let new = rng.choice(new).unwrap();
    match (value, rng.u8(..8)) {
        (Value::Object(fields), 0) => drop(fields.insert("added".into(), new)),
        (Value::Object(fields), 1) => fields.retain(|_, _| rng.bool()),
        (Value::Object(fields), 2..) if !fields.is_empty() => change(rng.choice(fields.values_mut()).unwrap(), rng),
        (Value::Array(items), 0 | 1) => items.insert(rng.usize(..=items.len()), new),
        (Value::Array(items), 2) => items.retain(|_| rng.bool()),
        (Value::Array(items), _) if !items.is_empty() => change(rng.choice(items.iter_mut()).unwrap(), rng),
        (value, _) => *value = new,
    }
}

#[test]
fn yaml_is_edited_faithfully_or_refused() {
    fuzz(&[WEB, STYLES], |input, rng| {
        yaml::line_of(input, 0, "/spec/template/spec/containers/0");
        let Some(mut documents) = yaml::documents(input).ok().filter(|found| !found.is_empty()) else { return };
        let which = rng.usize(..documents.len());
        assert_eq!(yaml::rewrite(input, which, &documents[which]).unwrap(), input);
        change(&mut documents[which], rng);
        if let Ok(edited) = yaml::rewrite(input, which, &documents[which]) {
            assert_eq!(yaml::documents(&edited).unwrap(), documents);
        }
        documents.remove(which);
        if let Ok(edited) = yaml::remove_document(input, which) {
            assert_eq!(yaml::documents(&edited).unwrap(), documents);
        }
    });
}

#[test]
fn a_stored_format_is_read_and_used_or_refused() {
    let files = ["hold.json", "guards-on-set.json", "guards-on-parent.json", "config.toml", "journal.jsonl"];
    let texts = files.map(|file| project_file(&format!("tests/fixtures/v1/{file}")));
    let samples: Vec<_> = texts[..4].iter().map(String::as_str).chain(texts[4].lines().skip(14)).collect();
    fuzz(&samples, |input, _| {
        read_toml::<Config>("config.toml", input).ok();
        if let Some(entry) = Entry::read(input) {
            assert!(!entry.lines().concat().contains(char::is_control));
        }
        for uid in ["uid-of-checkout", "uid-of-shops", "uid-of-platform"] {
            let annotations = json!({"synchold.dev/hold": input, "synchold.dev/guards": input});
            let mut object = json!({"metadata": {"uid": uid, "annotations": annotations}, "spec": {}});
            if let Ok(Some(hold)) = Hold::of(&object) {
                hold.summary(jiff::Timestamp::UNIX_EPOCH);
                pause::restore(&mut object, &hold);
                assert_eq!(Hold::of(&object).unwrap(), None);
            }
            guard::remove(&mut object, |_| true).ok();
        }
    });
}

#[test]
fn a_typed_line_is_read_or_refused() {
    let samples = ["1h30m", "containers[web].env[\"a.b\"].value", "auto+heal+prune", "ctrl-r", "*/5 1-3 * * 1,2"];
    fuzz(&samples, |input, _| {
        if let Ok(length) = duration::parse(input) {
            assert_eq!(duration::parse(&duration::exact(length)).unwrap(), length);
        }
        pick::parse(input).short();
        foreign::parse_policy(input);
        keymap::parse(input);
        Window { schedule: input.into(), duration: "1h".into(), ..Window::default() }
            .at(jiff::Timestamp::UNIX_EPOCH)
            .ok();
    });
}

#[test]
fn cleaned_text_has_no_control_character_and_no_password() {
    fuzz(&["clone https://token@host/a.git, then", "{\"db\": \"postgres://web:pw@db/shop\"}"], |input, _| {
        let cleaned = text::clean(&format!("{input} https://oncall:marker@host/ {input}"));
        assert!(!cleaned.contains(char::is_control) && !cleaned.contains("marker"));
        assert_eq!(text::clean(&cleaned), cleaned);
    });
}
