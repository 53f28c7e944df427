//! Keymaps and themes, and the page of the manual that is made from them.

use super::*;
use crate::ops::TerminateStep;
use crate::tui::action::{ACTIONS, About, Action, Mode, Scope};
use crate::tui::keymap::{Found, Keymap};
use crate::tui::settings::{KEYMAPS, THEMES, layers};
use crate::tui::theme::Theme;

fn with_own(text: &str) -> Result<Keymap, Error> {
    Keymap::read(&[layers("keymap", &KEYMAPS, "default")?, vec![("keys.toml".into(), text.into())]].concat())
}

#[test]
fn no_key_writes_on_any_screen_however_long_it_is_held_down() {
    for (name, _) in KEYMAPS {
        let keymap = settings::embedded(name).unwrap().0;
        let keys = std::collections::BTreeSet::from_iter(ACTIONS.iter().flat_map(|about| keymap.keys(about.action)));
        for key in keys {
            for (screen, open) in screens::ALL {
                let mut tui = open();
                tui.0.keymap = keymap.clone();
                for _ in 0..6 {
                    assert!(!writes(&tui.press(key)), "{key} on {screen}");
                    tui.answer(plan(TerminateStep { app: id("shop") }.into()));
                }
                assert!(!writes(&tui.press("enter")), "{key} on {screen}");
            }
        }
    }
}

#[test]
fn every_action_has_a_key_or_is_in_the_palette() {
    let keymap = Tui::new().0.keymap;
    for about in ACTIONS.iter().filter(|about| !matches!(about.scope, Scope::Write | Scope::App | Scope::Browse)) {
        assert!(keymap.keys(about.action).next().is_some(), "{}", about.name);
    }
}

#[test]
fn the_users_file_replaces_keys_and_has_sequences() {
    let mut tui = Tui::new();
    tui.0.keymap = with_own("bottom = ['gg']\ntop = ['G']").unwrap();
    assert_eq!(tui.0.keymap.find(Mode::Browsing.scopes(), &[keymap::parse("home").unwrap()]), Found::Nothing);
    assert_eq!(tui.press("g s g"), []);
    tui.press("g");
    tui.shows("> api");
    assert_eq!(tui.0.keymap.key(Action::Gate), ":gate");
}

#[test]
fn a_bad_keymap_or_theme_is_refused_with_its_line() {
    let cause = |text| with_own(text).err().unwrap().cause;
    assert_eq!(cause("up = ['k']\nfly = ['x']"), "keys.toml, line 2: there is no action fly");
    assert_eq!(cause("up = ['hyper-k']"), "keys.toml, line 1: there is no key hyper-k");
    assert_eq!(cause("\n\nup = ['h']"), "keys.toml, line 3: h for up conflicts with h for hold");
    assert_eq!(cause("gate = ['g a']"), "keys.toml, line 1: g a for gate conflicts with g for top");
    let theme = Theme::read(&[("theme.toml".into(), "\nbad = 'bold puce'".into())]);
    assert_eq!(theme.err().unwrap().cause, "theme.toml, line 2: there is no colour puce");
}

#[test]
fn the_mono_theme_has_no_colour() {
    let mut tui = Tui::new();
    for (name, _) in THEMES {
        tui.0.theme = Theme::read(&layers("theme", &THEMES, name).unwrap()).unwrap();
        let mut buffer = Buffer::empty(Rect::new(0, 0, 80, 24));
        views::draw(buffer.area, &mut buffer, &tui.0);
        assert_eq!(buffer.content.iter().all(|cell| cell.fg == ratatui::style::Color::Reset), name == "mono");
    }
}

/// `UPDATE_DOCS=1 cargo test --lib the_manual` writes the tables anew.
#[test]
fn the_manual_has_every_key() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
    let page = std::fs::read_to_string(path).unwrap();
    let mut expected = page.split_inclusive("-->\n").next().unwrap().to_owned();
    let keymaps = KEYMAPS.map(|(name, _)| settings::embedded(name).unwrap().0);
    for group in ACTIONS.chunk_by(|a, b| a.scope.heading() == b.scope.heading()) {
        expected += &format!("\n## {}\n\n| action | keys | what it does | vim | emacs |\n", group[0].scope.heading());
        expected += "| --- | --- | --- | --- | --- |\n";
        for About { action, name, description, .. } in group {
            let [keys, vim, emacs] = keymaps
                .each_ref()
                .map(|map| map.keys(*action).map(|key| format!("`{key}`")).collect::<Vec<_>>().join(" "));
            let [vim, emacs] = [vim, emacs].map(|own| if own == keys { String::new() } else { own });
            expected += &format!("| `{name}` | {keys} | {description} | {vim} | {emacs} |\n");
        }
    }
    match std::env::var_os("UPDATE_DOCS") {
        Some(_) => std::fs::write(path, expected).unwrap(),
        None => assert!(page == expected, "docs/keys.md is out of date: run this test with UPDATE_DOCS=1"),
    }
}
