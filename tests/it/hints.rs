//! Every drill is solved by pressing exactly what its hints say, in each keymap.

use serde_json::Value;

use crate::drill::in_sandbox;
use crate::support::{Terminal, World, poll};

/// A key as the screen names it, or text to type.
#[derive(Debug)]
enum Press {
    Key(String),
    Text(String),
}

fn bytes(key: &str) -> String {
    match (key, key.strip_prefix("ctrl-")) {
        ("enter", _) => "\r".into(),
        (_, Some(letter)) => char::from(letter.as_bytes()[0] & 0x1f).into(),
        _ => key.into(),
    }
}

/// What `shown` says, if it is that hint with the keys filled in. Text to type stands in backticks.
fn read(hint: &str, mut shown: &str) -> Option<Vec<Press>> {
    let (mut presses, mut parts) = (Vec::new(), hint.split(['{', '}']).enumerate().peekable());
    while let Some((n, part)) = parts.next() {
        if n % 2 == 0 {
            shown = shown.strip_prefix(part)?;
            presses.extend(
                part.split('`')
                    .skip(1)
                    .step_by(2)
                    .filter(|_| part.matches('`').count() > 1)
                    .map(|text| Press::Text(text.into())),
            );
        } else {
            let (said, rest) = shown.split_at(shown.find(parts.peek()?.1)?);
            presses.push(if part == "pod" { Press::Text(said.into()) } else { Press::Key(said.into()) });
            shown = rest;
        }
    }
    Some(presses)
}

fn play(scenario: &str, keymap: &str) {
    let (world, file) = (World::new(), format!("{}/scenarios/{scenario}.toml", env!("CARGO_MANIFEST_DIR")));
    let hints = toml::from_str::<Value>(&std::fs::read_to_string(file).unwrap()).unwrap()["hints"].take();
    world.home.write(".config/synchold/config.toml", &format!("keymap = \"{keymap}\"\n"));
    let mut terminal = Terminal::start(&in_sandbox(&world, &format!("drill {scenario}")));
    terminal.resize(170, 40);
    let keys_line = |screen: &str| screen.trim_end().lines().last().unwrap_or_default().trim_end().to_owned();
    for hint in hints.as_array().unwrap() {
        let presses = poll(&format!("{hint} is shown in {keymap}"), || {
            let screen = terminal.text();
            let is_ready =
                screen.contains("Next: ") && screen.contains(" live  ") && !screen.contains("Git has not answered");
            let shown = screen.split_once("Hint: ").filter(|_| is_ready);
            shown.and_then(|(_, shown)| read(hint["text"].as_str().unwrap(), shown)).ok_or(screen.clone())
        });
        for press in presses {
            let before = terminal.text();
            match press {
                Press::Key(keys) => {
                    terminal.send(&keys.split(' ').map(bytes).collect::<String>());
                    let has_moved = |screen: &str| {
                        keys_line(screen) != keys_line(&before) && !screen.contains("Reading the latest")
                    };
                    terminal.wait_until(&format!("{keys} has its effect in {keymap}"), has_moved);
                }
                Press::Text(text) => terminal.send(&text),
            }
        }
        terminal.wait_for("Type yes");
        terminal.send("yes\r");
        terminal.wait_until("it is done", |screen| screen.contains("Done: ") && !screen.contains("Reading the latest"));
        assert!(!terminal.raw().contains(" , wave"));
        terminal.send("\r");
    }
    terminal.wait_for("SOLVED");
    terminal.wait_for("Next: ");
    terminal.send("q");
    assert!(terminal.wait_exit().success(), "{}", terminal.text());
}

#[test]
fn in_each_keymap() {
    let listed = World::new().synchold("drill --list").ok().stdout;
    let scenarios: Vec<&str> = listed.lines().map(|line| line.split_whitespace().nth(1).unwrap()).collect();
    assert_eq!(scenarios.len(), 11);
    std::thread::scope(|scope| {
        for keymap in ["default", "vim", "emacs"] {
            let scenarios = &scenarios;
            scope.spawn(move || scenarios.iter().for_each(|scenario| play(scenario, keymap)));
        }
    });
}
