//! The keymap and the theme: the default, then the preset that the config names, then the user's own file.

use super::keymap::Keymap;
use super::theme::Theme;
use crate::base::Result;
use crate::ops::Session;
use crate::ops::session::read_optional;

type Presets = [(&'static str, &'static str); 3];

pub const KEYMAPS: Presets = [
    ("default", include_str!("../../keymaps/default.toml")),
    ("vim", include_str!("../../keymaps/vim.toml")),
    ("emacs", include_str!("../../keymaps/emacs.toml")),
];
pub const THEMES: Presets = [
    ("default", include_str!("../../themes/default.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("mono", include_str!("../../themes/mono.toml")),
];

/// The names and texts of the files, lowest first.
pub fn layers(kind: &str, presets: &Presets, chosen: &str) -> Result<Vec<(String, String)>> {
    let preset = presets.iter().find(|(name, _)| *name == chosen).ok_or_else(|| {
        let names = presets.map(|(name, _)| name).join(", ");
        failed!("there is no {kind} {chosen}").hint(format!("in config.toml, choose one of {names}"))
    })?;
    Ok([&presets[0], preset].map(|(name, text)| (format!("{kind}s/{name}.toml"), (*text).to_owned())).into())
}

pub fn of_user(session: &Session) -> Result<(Keymap, Theme)> {
    let own = |name: &str| {
        let path = session.folders.config.join(name);
        read_optional(&path).map(|text| text.map(|text| (path.display().to_string(), text)))
    };
    let mut keys = layers("keymap", &KEYMAPS, &session.config.keymap)?;
    keys.extend(own("keys.toml")?);
    let mut styles = layers("theme", &THEMES, &session.config.theme)?;
    styles.extend(own("theme.toml")?);
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        styles = layers("theme", &THEMES, "mono")?;
    }
    Ok((Keymap::read(&keys)?, Theme::read(&styles)?))
}

/// With no file of the user's.
pub fn embedded(keymap: &str) -> Result<(Keymap, Theme)> {
    Ok((Keymap::read(&layers("keymap", &KEYMAPS, keymap)?)?, Theme::read(&layers("theme", &THEMES, "default")?)?))
}
