//! Which keys do what, read from keymap files.

use std::collections::BTreeMap;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use toml::Spanned;

use super::action::{ACTIONS, Action, Mode, Scope};
use crate::base::Result;
use crate::model::{at_offset, read_toml};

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

#[derive(Clone)]
struct Binding {
    keys: Vec<KeyEvent>,
    spelling: String,
    action: Action,
}

#[derive(Clone, Default)]
pub struct Keymap(Vec<Binding>);

#[derive(Debug, PartialEq)]
pub enum Found {
    Action(Action),
    /// A sequence has begun.
    Prefix,
    Nothing,
}

impl Keymap {
    /// Each file, given by name and text, replaces the keys of the actions that it names.
    pub fn read(files: &[(String, String)]) -> Result<Self> {
        let mut bindings: Vec<Binding> = Vec::new();
        for (file, text) in files {
            let mut lines = Vec::from_iter(read_toml::<BTreeMap<String, Spanned<Vec<String>>>>(file, text)?);
            lines.sort_by_key(|(_, keys)| keys.span().start);
            bindings.retain(|old| lines.iter().all(|(name, _)| name != old.action.about().name));
            for (name, spellings) in lines {
                let fault = |problem: String| at_offset(file, text, spellings.span().start, &problem);
                let about = ACTIONS.iter().find(|about| about.name == name);
                let action = about.ok_or_else(|| fault(format!("there is no action {name}")))?.action;
                for spelling in spellings.get_ref() {
                    let keys = sequence(spelling).ok_or_else(|| fault(format!("there is no key {spelling}")))?;
                    let new = Binding { keys, spelling: spelling.clone(), action };
                    if let Some(old) = bindings.iter().find(|old| old.conflicts_with(&new)) {
                        let other = old.action.about().name;
                        let problem = format!("{spelling} for {name} conflicts with {} for {other}", old.spelling);
                        let hint = format!("give {other} other keys in the same file, or none: {other} = []");
                        return Err(fault(problem).hint(hint));
                    }
                    bindings.push(new);
                }
            }
        }
        Ok(Self(bindings))
    }

    pub fn find(&self, scopes: &[Scope], pressed: &[KeyEvent]) -> Found {
        let fits =
            |binding: &&Binding| binding.keys.starts_with(pressed) && scopes.contains(&binding.action.about().scope);
        match self.0.iter().find(fits) {
            Some(binding) if binding.keys.len() == pressed.len() => Found::Action(binding.action),
            Some(_) => Found::Prefix,
            None => Found::Nothing,
        }
    }

    pub fn keys(&self, action: Action) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |binding| binding.action == action).map(|binding| binding.spelling.as_str())
    }

    /// What hints show: the first key, or the way through the palette.
    pub fn key(&self, action: Action) -> String {
        self.keys(action).next().map_or_else(|| format!(":{}", action.about().name), str::to_owned)
    }
}

impl Binding {
    fn conflicts_with(&self, other: &Self) -> bool {
        let together = |mode: &Mode| [self, other].iter().all(|one| mode.scopes().contains(&one.action.about().scope));
        (self.keys.starts_with(&other.keys) || other.keys.starts_with(&self.keys)) && Mode::ALL.iter().any(together)
    }
}

/// Shift is already in the character, and terminals differ on whether they report it as well.
pub fn normal(key: KeyEvent) -> KeyEvent {
    KeyEvent::new(key.code, key.modifiers - KeyModifiers::SHIFT)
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

/// Keys with spaces between. Two characters, such as `gg`, need none.
fn sequence(spelling: &str) -> Option<Vec<KeyEvent>> {
    let pair = || (spelling.chars().count() == 2).then(|| spelling.chars().map(|c| KeyCode::Char(c).into()).collect());
    spelling.split(' ').map(parse).collect::<Option<_>>().or_else(pair)
}
