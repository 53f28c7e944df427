//! Which key does what, read from a keymap file.

use std::collections::BTreeMap;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use toml::Spanned;

use super::action::{ACTIONS, Action, Scope};
use crate::model::config::{at_offset, read_toml};
use crate::model::error::Result;

const NAMED: [(&str, KeyCode); 13] = [
    ("enter", KeyCode::Enter),
    ("esc", KeyCode::Esc),
    ("tab", KeyCode::Tab),
    ("backtab", KeyCode::BackTab),
    ("space", KeyCode::Char(' ')),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("pgup", KeyCode::PageUp),
    ("pgdn", KeyCode::PageDown),
];

struct Binding {
    key: KeyEvent,
    spelling: String,
    action: Action,
}

pub struct Keymap(Vec<Binding>);

impl Keymap {
    pub fn embedded() -> Result<Self> {
        Self::read("keymaps/default.toml", include_str!("../../keymaps/default.toml"))
    }

    fn read(file: &str, text: &str) -> Result<Self> {
        let mut bindings = Vec::new();
        for (name, keys) in read_toml::<BTreeMap<String, Spanned<Vec<String>>>>(file, text)? {
            let fault = |problem: String| at_offset(file, text, keys.span().start, &problem);
            let about = ACTIONS.iter().find(|about| about.name == name);
            let action = about.ok_or_else(|| fault(format!("there is no action {name}")))?.action;
            for spelling in keys.get_ref() {
                let key = parse(spelling).ok_or_else(|| fault(format!("there is no key {spelling}")))?;
                bindings.push(Binding { key, spelling: spelling.clone(), action });
            }
        }
        Ok(Self(bindings))
    }

    /// The first of `scopes` that binds the key decides.
    pub fn action(&self, scopes: &[Scope], key: KeyEvent) -> Option<Action> {
        // Shift is already in the character, and terminals differ on whether they report it as well.
        let pressed = (key.code, key.modifiers - KeyModifiers::SHIFT);
        let bound = self.0.iter().filter(|binding| (binding.key.code, binding.key.modifiers) == pressed);
        let actions = bound.map(|binding| binding.action);
        scopes.iter().find_map(|scope| actions.clone().find(|action| action.about().scope == *scope))
    }

    pub fn keys(&self, action: Action) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |binding| binding.action == action).map(|binding| binding.spelling.as_str())
    }

    /// The key that hints show.
    pub fn key(&self, action: Action) -> &str {
        self.keys(action).next().unwrap_or("(no key)")
    }
}

pub fn parse(spelling: &str) -> Option<KeyEvent> {
    let (modifiers, name) = match spelling.split_once('-') {
        Some(("ctrl", name)) => (KeyModifiers::CONTROL, name),
        Some(("alt", name)) => (KeyModifiers::ALT, name),
        _ => (KeyModifiers::NONE, spelling),
    };
    let named = NAMED.iter().find(|(known, _)| *known == name).map(|(_, code)| *code);
    Some(KeyEvent::new(named.or(name.parse().ok().map(KeyCode::Char))?, modifiers))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_action_has_keys_of_its_own() {
        let keymap = Keymap::embedded().unwrap();
        for about in ACTIONS {
            assert!(keymap.keys(about.action).next().is_some(), "{}", about.name);
            for key in keymap.keys(about.action) {
                assert_eq!(keymap.action(&[about.scope], parse(key).unwrap()), Some(about.action));
            }
        }
    }

    #[test]
    fn a_bad_keymap_is_refused_with_its_line() {
        let cause = |text| Keymap::read("keys.toml", text).err().unwrap().cause;
        assert_eq!(cause("up = ['k']\nfly = ['x']"), "keys.toml, line 2: there is no action fly");
        assert_eq!(cause("up = ['hyper-k']"), "keys.toml, line 1: there is no key hyper-k");
    }
}
