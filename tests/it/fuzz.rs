//! Seeded mutations of real samples, through the parsers and the YAML editor. `FUZZ_CASES=100000` runs longer.

use std::panic::catch_unwind;

use fastrand::Rng;

use crate::fuzz_checks as checks;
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

#[test]
fn yaml_is_edited_faithfully_or_refused() {
    fuzz(&[WEB, STYLES], checks::yaml);
}

#[test]
fn a_stored_format_is_read_and_used_or_refused() {
    let files = ["hold.json", "guards-on-set.json", "guards-on-parent.json", "config.toml", "journal.jsonl"];
    let texts = files.map(|file| project_file(&format!("tests/fixtures/v1/{file}")));
    let samples: Vec<_> = texts[..4].iter().map(String::as_str).chain(texts[4].lines().skip(14)).collect();
    fuzz(&samples, checks::stored);
}

#[test]
fn a_typed_line_is_read_or_refused() {
    let samples = [
        "1h30m",
        "containers[web].env[\"a.b\"].value",
        "auto+heal+prune",
        "ctrl-r",
        "state:held !team=pay shop/web-7d9c-x2k",
        "*/5 1-3 * * 1,2",
    ];
    fuzz(&samples, checks::typed);
}

#[test]
fn a_request_to_the_warden_is_read_back_as_it_was_understood() {
    fuzz(
        &[
            r#"{"plan": {"apps": [{"namespace": "argocd", "name": "shop"}], "intent": {"extend": {"length": "30m", "reason": "more"}}}}"#,
        ],
        checks::errand,
    );
}

#[test]
fn cleaned_text_has_no_control_character_and_no_password() {
    fuzz(&["clone https://token@host/a.git, then", "{\"db\": \"postgres://web:pw@db/shop\"}"], checks::cleaned);
}
